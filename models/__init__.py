"""Features to scores: training and inline inference."""
