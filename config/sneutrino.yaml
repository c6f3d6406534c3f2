# A search for supersymmetry with a metastable sneutrino, in events with two same-sign hadronic taus
# and a muon of the other sign. Tables and sections are those of the paper that docs/sneutrino.md
# describes. The events come from Pythia 8, through the cards in cards/.
title: "Sneutrino search: cuts, score cuts and template fits"
luminosity: 149 /fb
input: {preset: nanoaod}

# Shapes are Pythia's; yields are those of tables 6 and 7. The cross sections give the raw yields.
# ttbar stands in for WWbb. ttW, ttZ and the tribosons (3.4% of the background) are left out.
samples:
  point12_sleptons:
    {role: signal, process: point12, files: [../data/point12_sleptons.root], cross_section: 92.51 fb, normalise_to: 248.1}
  point12_gauginos:
    {role: signal, process: point12, files: [../data/point12_gauginos.root], cross_section: 454.8 fb, normalise_to: 270.1}
  point0_sleptons:
    {role: signal, process: point0, files: [../data/point0_sleptons.root], cross_section: 16.3 fb, normalise_to: 14.9}
  point0_gauginos:
    {role: signal, process: point0, files: [../data/point0_gauginos.root], cross_section: 86.4 fb, normalise_to: 7.6}
  ttbar: {role: background, files: [../data/ttbar.root], cross_section: 832 pb, normalise_to: 6094}
  WZ: {role: background, files: [../data/wz.root], cross_section: 84.8 fb, normalise_to: 443}
  ZZ: {role: background, files: [../data/zz.root], cross_section: 17.1 fb, normalise_to: 189}

objects:  # section 2.3
  electron: {from: Electron, select: pt >= 15 && abs(eta) < 2.5}
  muon: {from: Muon, select: pt >= 15 && abs(eta) < 2.5}
  tau: {from: Tau, select: pt >= 15 && abs(eta) < 2.5}
  jet: {from: Jet, select: pt >= 20 && abs(eta) < 2.8}

overlap_removal:  # table 5
  - {discard: jet, keep: electron, delta_r: 0.2}
  - {discard: jet, keep: muon, delta_r: 0.2}
  - {discard: jet, keep: tau, delta_r: 0.2}
  - {discard: electron, keep: jet, delta_r: 0.4}
  - {discard: muon, keep: jet, delta_r: 0.4}
  - {discard: tau, keep: jet, delta_r: 0.4}
  - {discard: electron, keep: tau, delta_r: 0.4}
  - {discard: muon, keep: tau, delta_r: 0.4}

candidates:
  triplet:
    pick: {tau1: tau, tau2: tau, mu: muon}
    where: tau1_charge == tau2_charge && mu_charge == -tau1_charge

define:
  ht: Sum(jet_pt) + Sum(tau_pt) + Sum(muon_pt) + Sum(electron_pt)
  mt_sum: mt(tau1, MET) + mt(tau2, MET)

cuts:
  two taus: n_tau >= 2
  one muon: n_muon >= 1
  τ±τ±µ∓: has_triplet

features:  # table 8
  [tau1_pt, tau1_phi, tau1_eta, tau2_pt, tau2_phi, tau2_eta, mu_pt, mu_phi, mu_eta,
   MET_pt, MET_phi, ht, n_electron, n_muon, n_tau, n_jet]

# The scan covers the features, each ΔR, Δφ and transverse mass of the triplet, and these.
scan: {variables: [mt_sum]}

# All learn from Point 12 alone, and are then also applied to Point 0, as in table 10.
models:
  xgboost: {kind: xgboost, signal: point12}
  # Smaller than the paper's network (500-500-250-100-50, batches of 50), to train in minutes.
  dnn: {kind: dnn, signal: point12, layers: [128, 64, 32], batch_size: 256}
  # Beyond the paper: an ensemble of networks, on angles and masses built from the triplet.
  recommended: {kind: recommended, signal: point12}

# The likelihood for limits and exports.
fit: {variable: recommended, bins: auto}

# Sampled, in about this many seconds. Without the budget the values are exact, and take minutes.
explain: {models: [xgboost, dnn], draws: 5, seconds: 8}
