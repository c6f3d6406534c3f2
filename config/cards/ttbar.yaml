# Top pairs, all decays. One of the same-sign taus nearly always comes from a b hadron.
events: 56000
seed: 5
pythia:
  - Beams:eCM = 13000
  - PartonLevel:MPI = off
  - Check:event = off
  - Top:gg2ttbar = on
  - Top:qqbar2ttbar = on
hard_process:  # spend the time on the W decays that most often end in the signature
  - {leptons: [tau+, mu-], pt: 8, eta: 3.2, keep: 1}
  - {leptons: [tau+, tau-], pt: 8, eta: 3.2, keep: 0.25}
  - {leptons: [tau+], pt: 8, eta: 3.2, keep: 0.1}
  - {leptons: [mu+], pt: 8, eta: 3.2, keep: 0.02}
  - {keep: 0.005}
filter:
  leptons: [tau+, tau+, mu-]
  pt: 13
  eta: 2.6
  tau_decays: 4
  heavy_flavour_decays: 100
