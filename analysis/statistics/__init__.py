"""Templates, likelihoods and counting results. Takes arrays, and knows no config."""
