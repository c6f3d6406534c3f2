"""Scores to answers: statistics, the stages, the report and the command line."""
