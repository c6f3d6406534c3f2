# Delphes. Its taus are the jets with a tau tag, which also remain in `Jet`.
tree: Delphes
recognised_by: Jet.PT
weight: genWeight
event: event
collections:
  Electron: &particle
    from: Electron.
    rename: {PT: pt, Eta: eta, Phi: phi, Mass: mass, Charge: charge}
    plain: ["*"]
  Muon: {<<: *particle, from: Muon.}
  Photon: {<<: *particle, from: Photon.}
  Jet: {<<: *particle, from: Jet.}
  FatJet: {<<: *particle, from: FatJet.}
  Tau: {<<: *particle, from: Jet., where: "`Jet.TauTag` > 0"}
branches:
  Electron_mass: 0 * Electron_pt + 0.000511
  Muon_mass: 0 * Muon_pt + 0.10566
  MET_pt: "`MissingET.MET`[0]"
  MET_phi: "`MissingET.Phi`[0]"
  event: "`Event.Number`[0]"
  genWeight: ["`Event.Weight`[0]", "1.0"]
