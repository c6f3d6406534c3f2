# pT of all jets.
include: input.yaml
histograms:
  jet pT: {of: Jet_pt, bins: [100, 0, 200]}
