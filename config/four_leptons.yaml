# The four-lepton mass in the 13 TeV ATLAS Open Data of 2020 (CERN Open Data record 15005, CC0).
# Put the files of its `4lep` collection into 4lep/ beside this config. The ZZ and Higgs samples,
# which make up most of the data, are further rows for four_leptons.csv.
title: Four leptons
luminosity: 10 /fb
input: {preset: atlas_open_data}
samples:
  data: {role: data, files: 4lep/data_*.4lep.root}
  $name:
    for: four_leptons.csv
    role: background
    process: $process
    files: 4lep/mc_$channel.$name.4lep.root
    cross_section: $pb pb
weights:
  scale_factors: scaleFactor_PILEUP * scaleFactor_ELE * scaleFactor_MUON * scaleFactor_LepTRIGGER
triggers: [trigE, trigM]
objects:
  electron: {from: Electron}
  muon: {from: Muon}
  lepton: {from: [electron, muon]}
candidates:
  z1:
    pick: {a: lepton, b: lepton}
    where: a_source == b_source && a_charge != b_charge
    best: abs(z1_mass - 91.19)
  z2:
    pick: {c: lepton, d: lepton}
    without: z1
    where: c_source == d_source && c_charge != d_charge
define:
  m4l: mass(z1 + z2)
cuts:
  two pairs: has_z2
  a Z: z1_mass > 50 && z1_mass < 106
histograms:
  m4l: {of: m4l, bins: [34, 80, 250], label: "Four-lepton mass [GeV]"}
  first pair: {of: z1_mass, bins: [30, 0, 120], without: a Z, label: "Mass of the first pair [GeV]"}
report: {style: atlas, label: Open Data}
