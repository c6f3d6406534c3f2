# Point 0, production of the first two slepton generations.
events: 7000
seed: 4
slha: ../slha/point0.slha
pythia:
  - Beams:eCM = 13000
  - PartonLevel:MPI = off
  - Check:event = off
  - SUSY:qqbar2sleptonantislepton = on
  - SUSY:idVecA = 1000011,1000012,1000013,1000014
  - SUSY:idVecB = 1000011,1000012,1000013,1000014
channels:  # table 2 of the paper
  - {products: [-1000011, 1000012], cross_section: 3.7 fb}
  - {products: [-1000013, 1000014], cross_section: 3.7 fb}
  - {products: [1000011, -1000012], cross_section: 1.6 fb}
  - {products: [1000013, -1000014], cross_section: 1.7 fb}
  - {products: [1000012, -1000012], cross_section: 1.4 fb}
  - {products: [1000014, -1000014], cross_section: 1.4 fb}
  - {products: [1000011, -1000011], cross_section: 1.4 fb}
  - {products: [1000013, -1000013], cross_section: 1.4 fb}
hard_process:  # shower only events whose decays can end in the signature
  - {leptons: [tau+, tau+, tau-], pt: 8, eta: 3.2, keep: 1}
  - {leptons: [tau+, tau+, mu-], pt: 8, eta: 3.2, keep: 1}
  - {keep: 0}
filter:
  leptons: [tau+, tau+, mu-]
  pt: 13
  eta: 2.6
  tau_decays: 4
