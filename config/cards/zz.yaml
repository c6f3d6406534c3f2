# ZZ, with both bosons decaying to taus.
events: 5000
seed: 7
pythia:
  - Beams:eCM = 13000
  - PartonLevel:MPI = off
  - Check:event = off
  - WeakDoubleBoson:ffbar2gmZgmZ = on
  - 23:onMode = off
  - 23:onIfAny = 15
  - TauDecays:mode = 2  # a Z's taus keep their mean polarisation but not their correlation,
  - TauDecays:tauMother = 23  # which is ten times faster
  - TauDecays:tauPolarization = -0.147
hard_process:  # shower only events whose decays can end in the signature
  - {leptons: [tau+, tau+, tau-], pt: 8, eta: 3.2, keep: 1}
  - {leptons: [tau+, tau+, mu-], pt: 8, eta: 3.2, keep: 1}
  - {keep: 0}
filter:
  leptons: [tau+, tau+, mu-]
  pt: 13
  eta: 2.6
  tau_decays: 5
