# Point 0, electroweakino production.
events: 5000
seed: 3
slha: ../slha/point0.slha
pythia:
  - Beams:eCM = 13000
  - PartonLevel:MPI = off
  - Check:event = off
  - SUSY:qqbar2chi0chi0 = on
  - SUSY:qqbar2chi+-chi0 = on
  - SUSY:qqbar2chi+chi- = on
  - SUSY:idVecA = 1000022,1000023,1000024
  - SUSY:idVecB = 1000022,1000023,1000024
channels:  # table 2 of the paper
  - {products: [1000022, 1000024], cross_section: 19.4 fb}
  - {products: [1000022, -1000024], cross_section: 9.3 fb}
  - {products: [1000024, -1000024], cross_section: 16.2 fb}
  - {products: [1000023, 1000024], cross_section: 18.3 fb}
  - {products: [1000023, -1000024], cross_section: 8.7 fb}
  - {products: [1000023, 1000022], cross_section: 14.5 fb}
hard_process:  # shower only events whose decays can end in the signature
  - {leptons: [tau+, tau+, tau-], pt: 8, eta: 3.2, keep: 1}
  - {leptons: [tau+, tau+, mu-], pt: 8, eta: 3.2, keep: 1}
  - {keep: 0}
filter:
  leptons: [tau+, tau+, mu-]
  pt: 13
  eta: 2.6
  tau_decays: 8
