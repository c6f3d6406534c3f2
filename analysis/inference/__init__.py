"""Limits, p-values and fit diagnostics for any RooFit likelihood, and its exchange formats."""
