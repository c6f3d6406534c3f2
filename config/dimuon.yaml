# The dimuon spectrum of any CMS NanoAOD data, or of the reduced 2012 Open Data:
#   hepsift run config/dimuon.yaml --files FILE.root
title: Dimuon spectrum
input: {preset: nanoaod}
samples:
  data: {role: data}
objects:
  muon: {from: Muon}
candidates:
  pair: {pick: {a: muon, b: muon}, where: a_charge != b_charge}
cuts:
  two muons: n_muon == 2
  opposite charges: has_pair
histograms:
  mass: {of: log10(pair_mass), bins: [60, -0.6, 2.4], log: true, label: "log10 of the mass in GeV"}
report: {style: cms, label: Open Data}
