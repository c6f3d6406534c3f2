# Missing momentum of events with two jets above 40 GeV.
include: input.yaml
objects:
  jet: {from: Jet, select: pt > 40}
cuts:
  two jets: n_jet >= 2
histograms:
  met: {of: MET_pt, bins: [100, 0, 200]}
