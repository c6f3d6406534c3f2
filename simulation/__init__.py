"""Generator events to ntuples."""
