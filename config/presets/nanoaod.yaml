# CMS NanoAOD, and the ntuples that `hepsift generate` writes.
tree: Events
recognised_by: Muon_pt
weight: genWeight
event: event
bookkeeping: {tree: Runs, sum: [genEventSumw, genEventSumw_], cross_section: crossSection}
branches:  # from version 14 on, the file has no MET of that name
  MET_pt: PFMET_pt
  MET_phi: PFMET_phi
