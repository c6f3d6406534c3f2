"""Ntuples to selected events: inputs, objects, overlap removal, cut flow and cut scan."""

# What every selecting worker would otherwise do for itself.
WARM_UP = "import hepsift.selections.units, hepsift._selections as kernels; kernels.warm_up()"
