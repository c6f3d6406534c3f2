"""Ntuples to selected events: inputs, objects, overlap removal, cut flow and cut scan."""
