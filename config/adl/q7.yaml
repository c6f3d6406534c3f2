# The pT sum of jets above 30 GeV that are not within 0.4 of a light lepton above 10 GeV.
include: input.yaml
objects:
  electron: {from: Electron, select: pt > 10}
  muon: {from: Muon, select: pt > 10}
  jet: {from: Jet, select: pt > 30}
overlap_removal:
  - {discard: jet, keep: electron, delta_r: 0.4}
  - {discard: jet, keep: muon, delta_r: 0.4}
histograms:
  ht: {of: Sum(jet_pt), bins: [100, 0, 200]}
