# pT of central jets.
include: input.yaml
objects:
  jet: {from: Jet, select: abs(eta) < 1}
histograms:
  jet pT: {of: jet_pt, bins: [100, 0, 200]}
