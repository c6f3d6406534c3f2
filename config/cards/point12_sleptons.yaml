# Point 12, production of the first two slepton generations.
events: 17000
seed: 2
slha: ../slha/point12.slha
pythia:
  - Beams:eCM = 13000
  - PartonLevel:MPI = off
  - Check:event = off
  - SUSY:qqbar2sleptonantislepton = on
  - SUSY:idVecA = 1000011,1000012,1000013,1000014
  - SUSY:idVecB = 1000011,1000012,1000013,1000014
channels:  # table 4 of the paper
  - {products: [-1000011, 1000012], cross_section: 23.7 fb}
  - {products: [-1000013, 1000014], cross_section: 14.9 fb}
  - {products: [1000011, -1000012], cross_section: 13.3 fb}
  - {products: [1000013, -1000014], cross_section: 7.31 fb}
  - {products: [1000012, -1000012], cross_section: 11.9 fb}
  - {products: [1000014, -1000014], cross_section: 6.8 fb}
  - {products: [1000011, -1000011], cross_section: 8.7 fb}
  - {products: [1000013, -1000013], cross_section: 5.9 fb}
hard_process:  # shower only events whose decays can end in the signature
  - {leptons: [tau+, tau+, tau-], pt: 8, eta: 3.2, keep: 1}
  - {leptons: [tau+, tau+, mu-], pt: 8, eta: 3.2, keep: 1}
  - {keep: 0}
filter:
  leptons: [tau+, tau+, mu-]
  pt: 13
  eta: 2.6
  tau_decays: 3
