# Missing momentum of events with opposite muons whose mass is from 60 to 120 GeV.
include: input.yaml
objects:
  muon: {from: Muon}
candidates:
  z:
    pick: {a: muon, b: muon}
    where: a_charge != b_charge && z_mass > 60 && z_mass < 120
cuts:
  muon pair: has_z
histograms:
  met: {of: MET_pt, bins: [100, 0, 200]}
