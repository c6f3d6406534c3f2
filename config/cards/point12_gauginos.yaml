# Point 12, electroweakino production.
events: 17000
seed: 1
slha: ../slha/point12.slha
pythia:
  - Beams:eCM = 13000
  - PartonLevel:MPI = off
  - Check:event = off
  - SUSY:qqbar2chi+-chi0 = on
  - SUSY:qqbar2chi+chi- = on
  - SUSY:idVecA = 1000022,1000024
  - SUSY:idVecB = 1000022,1000024
channels:  # table 4 of the paper
  - {products: [1000022, 1000024], cross_section: 199.2 fb}
  - {products: [1000022, -1000024], cross_section: 108.5 fb}
  - {products: [1000024, -1000024], cross_section: 147.1 fb}
hard_process:  # shower only events whose decays can end in the signature
  - {leptons: [tau+, tau+, tau-], pt: 8, eta: 3.2, keep: 1}
  - {leptons: [tau+, tau+, mu-], pt: 8, eta: 3.2, keep: 1}
  - {keep: 0}
filter:
  leptons: [tau+, tau+, mu-]
  pt: 13
  eta: 2.6
  tau_decays: 3
