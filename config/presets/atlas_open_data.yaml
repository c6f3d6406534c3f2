# The 13 TeV ATLAS Open Data ntuples of 2020. They are in MeV, and hold both lepton flavours in `lep`.
tree: mini
recognised_by: lep_pt
weight: mcWeight
event: eventNumber
bookkeeping: {tree: mini, sum: SumWeights, whole: true, cross_section: XSection}
channel: channelNumber
energy_unit: 1000
collections:
  Electron: &lepton
    from: lep_
    where: lep_type == 11
    energies: [pt, E, pt_syst, "ptcone*", "etcone*"]
    plain: [eta, phi, z0, "track*"]
  Muon: {<<: *lepton, where: lep_type == 13}
  Tau: {from: tau_, energies: [pt, E, pt_syst], plain: [eta, phi, BDTid]}
  Photon: {from: photon_, energies: [pt, E, pt_syst, "ptcone*", "etcone*"], plain: [eta, phi]}
  Jet: {from: jet_, energies: [pt, E, pt_syst], plain: [eta, phi, jvt, MV2c10]}
  FatJet:
    {from: largeRjet_, rename: {m: mass}, energies: [pt, E, m, pt_syst], plain: [eta, phi, D2, tau32]}
branches:
  Electron_mass: 0 * Electron_pt + 0.000511
  Muon_mass: 0 * Muon_pt + 0.10566
  Tau_mass: sqrt(abs(Tau_E * Tau_E - pow(Tau_pt * cosh(Tau_eta), 2)))
  Jet_mass: sqrt(abs(Jet_E * Jet_E - pow(Jet_pt * cosh(Jet_eta), 2)))
  MET_pt: met_et / 1000.0
  MET_phi: met_phi
  run: runNumber
usual_weights: [scaleFactor_PILEUP, scaleFactor_ELE, scaleFactor_MUON, scaleFactor_LepTRIGGER]
