# H → ττ in the table of the ATLAS Higgs machine-learning challenge (CERN Open Data record 328).
# Give the path of the table, or of any part of it:
#   hepsift run config/higgs.yaml --files atlas-higgs-challenge-2014-v2.csv
title: "H → ττ in the ATLAS Higgs challenge table"
input:
  files: [atlas-higgs-challenge-2014-v2.csv]
  event: EventId
  weight: Weight
  missing: -999

# The yields are the sums of `Weight` over the whole table, so a part of it gives the same totals.
# `normalise_to` acts after the cuts: if you add cuts, use the whole table and remove it.
samples:
  higgs: {role: signal, select: Label == "s", normalise_to: 691.99}
  background: {role: background, select: Label == "b", normalise_to: 410999.85}

features:
  [DER_mass_MMC, DER_mass_transverse_met_lep, DER_mass_vis, DER_pt_h, DER_deltaeta_jet_jet,
   DER_mass_jet_jet, DER_prodeta_jet_jet, DER_deltar_tau_lep, DER_pt_tot, DER_sum_pt,
   DER_pt_ratio_lep_tau, DER_met_phi_centrality, DER_lep_eta_centrality,
   PRI_tau_pt, PRI_tau_eta, PRI_tau_phi, PRI_lep_pt, PRI_lep_eta, PRI_lep_phi,
   PRI_met, PRI_met_phi, PRI_met_sumet, PRI_jet_num,
   PRI_jet_leading_pt, PRI_jet_leading_eta, PRI_jet_leading_phi,
   PRI_jet_subleading_pt, PRI_jet_subleading_eta, PRI_jet_subleading_phi, PRI_jet_all_pt]

models:
  xgboost: {kind: xgboost}
  dnn: {kind: dnn}
  recommended: {kind: recommended}
