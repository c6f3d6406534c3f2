# ATLAS DAOD_PHYSLITE, as a TTree or an RNTuple. It is in MeV.
tree: [CollectionTree, EventData]
recognised_by: AnalysisJetsAuxDyn.pt
weight: genWeight
event: event
bookkeeping:
  tree: MetaData
  sum: CutBookkeepersAux.sumOfEventWeights
  where:
    CutBookkeepersAux.name: [AllExecutedEvents]
    CutBookkeepersAux.inputStream: [StreamAOD]
  latest: CutBookkeepersAux.cycle
channel: EventInfoAuxDyn.mcChannelNumber
energy_unit: 1000
collections:
  Electron: &particle
    from: AnalysisElectronsAuxDyn.
    rename: {m: mass}
    energies: [pt, m, "ptcone*", "ptvarcone*", "etcone*", "topoetcone*", "neflowisol*"]
    plain: [eta, phi, charge, "RNN*"]
  Muon: {<<: *particle, from: AnalysisMuonsAuxDyn.}
  Tau: {<<: *particle, from: AnalysisTauJetsAuxDyn.}
  Photon: {<<: *particle, from: AnalysisPhotonsAuxDyn.}
  Jet:
    from: AnalysisJetsAuxDyn.
    rename: {m: mass}
    energies: [pt, m, JetConstitScaleMomentum_pt, JetConstitScaleMomentum_m]
    plain: [eta, phi, "*Jvt*", EMFrac, Width, Timing, DetectorEta]
branches:
  Muon_mass: 0 * Muon_pt + 0.10566
  event: ["`EventInfoAuxDyn.eventNumber`", "`EventInfoAux.eventNumber`"]
  run: ["`EventInfoAuxDyn.runNumber`", "`EventInfoAux.runNumber`"]
  luminosityBlock: ["`EventInfoAuxDyn.lumiBlock`", "`EventInfoAux.lumiBlock`"]
  genWeight: "`EventInfoAuxDyn.mcEventWeights`[0]"
  # The format stores no missing momentum, only its parts. This is the soft track term (source 81952),
  # less the muons and the jets above 20 GeV, which include electrons, photons and taus.
  MET_px: >
    Sum(`MET_Core_AnalysisMETAuxDyn.mpx`[`MET_Core_AnalysisMETAuxDyn.source` == 81952]) / 1000.0
    - Sum(Muon_pt * cos(Muon_phi)) - Sum((Jet_pt * cos(Jet_phi))[Jet_pt > 20])
  MET_py: >
    Sum(`MET_Core_AnalysisMETAuxDyn.mpy`[`MET_Core_AnalysisMETAuxDyn.source` == 81952]) / 1000.0
    - Sum(Muon_pt * sin(Muon_phi)) - Sum((Jet_pt * sin(Jet_phi))[Jet_pt > 20])
  MET_pt: hypot(MET_px, MET_py)
  MET_phi: atan2(MET_py, MET_px)
usual_weights: [EventInfoAuxDyn.PileupWeight_NOSYS]
