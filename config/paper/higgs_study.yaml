# The study of the model-independent tests, which docs/detect.md describes. Give the path of the
# ATLAS Higgs challenge table (CERN Open Data record 328), or of any part of it:
#   hepsift run config/paper/higgs_study.yaml --files atlas-higgs-challenge-2014-v2.csv
title: "Model-independent tests on the ATLAS Higgs challenge table"
input:
  files: [atlas-higgs-challenge-2014-v2.csv]
  event: EventId
  weight: Weight
  missing: -999

samples:
  higgs: {role: signal, select: Label == "s"}
  background: {role: background, select: Label == "b"}

cuts:
  two jets: PRI_jet_num == 2

define:
  # Azimuths from the leading jet, within ±π.
  tau_phi: fmod(PRI_tau_phi - PRI_jet_leading_phi + 3 * pi, 2 * pi) - pi
  lep_phi: fmod(PRI_lep_phi - PRI_jet_leading_phi + 3 * pi, 2 * pi) - pi
  met_phi: fmod(PRI_met_phi - PRI_jet_leading_phi + 3 * pi, 2 * pi) - pi
  sublead_phi: fmod(PRI_jet_subleading_phi - PRI_jet_leading_phi + 3 * pi, 2 * pi) - pi
  log_tau_pt: log(PRI_tau_pt)
  log_lep_pt: log(PRI_lep_pt)
  log_met: log(PRI_met)
  log_met_sumet: log(PRI_met_sumet)
  log_lead_pt: log(PRI_jet_leading_pt)
  log_sublead_pt: log(PRI_jet_subleading_pt)
  log_all_pt: log(PRI_jet_all_pt)

detect:
  features:
    [log_tau_pt, PRI_tau_eta, tau_phi, log_lep_pt, PRI_lep_eta, lep_phi, log_met, met_phi,
     log_met_sumet, log_lead_pt, PRI_jet_leading_eta, log_sublead_pt, PRI_jet_subleading_eta,
     sublead_phi, log_all_pt]
  # The paper refits 1,000 times for each of these, and 500 times for the subspace.
  paper: {refits: 99, strength_bootstraps: 100}
  subspace: {bootstraps: 100}
  study:
    sampling: equal
    events: 40403  # in each sample; a part of the table gives as many as it can
    test_events: 20000
    fractions: [0.5, 0.3, 0.2, 0.15, 0.1, 0.07, 0.05, 0.03, 0.01, 0]
    misspecified: {log_tau_pt: 0.7}
    also_draw:
      [PRI_tau_phi, PRI_lep_phi, PRI_met_phi, PRI_jet_leading_phi, PRI_jet_subleading_phi,
       PRI_tau_pt, PRI_lep_pt, PRI_met, PRI_met_sumet, PRI_jet_leading_pt, PRI_jet_subleading_pt,
       PRI_jet_all_pt]
