# The whole sneutrino study, which docs/sneutrino.md compares with the paper:
#   hepsift generate config/paper/cards/*.yaml -o results/paper-ntuples
#   hepsift run config/paper/sneutrino_study.yaml
include: ../sneutrino.yaml  # the selection, the features and the yields of tables 6 and 7
title: "Sneutrino study: tuning, generalisation and Shapley values"

samples:
  point12_sleptons: {files: ../../results/paper-ntuples/point12_sleptons.root, parameters: {m_chi: 278.4, m_snu: 90.7}}
  point12_gauginos: {files: ../../results/paper-ntuples/point12_gauginos.root}
  point0_sleptons: {files: ../../results/paper-ntuples/point0_sleptons.root}
  point0_gauginos: {files: ../../results/paper-ntuples/point0_gauginos.root}
  ttbar: {files: ../../results/paper-ntuples/ttbar.root}
  WZ: {files: ../../results/paper-ntuples/wz.root}
  ZZ: {files: ../../results/paper-ntuples/zz.root}

  # Our own grid (parts/grid.yaml), not the paper's points. The cross sections are Pythia's. The two
  # k factors take the grid's centre, which is Point 12, to the paper's yields.
  chi200_snu50_sleptons:
    {<<: &sleptons {role: signal, k_factor: 3.15}, process: chi200_snu50, cross_section: 172.6 fb, parameters: {m_chi: 200, m_snu: 50},
     files: ../../results/paper-ntuples/grid_sleptons_chi200_snu50.root}
  chi200_snu50_gauginos:
    {<<: &gauginos {role: signal, k_factor: 1.09}, process: chi200_snu50, cross_section: 1907 fb,
     files: ../../results/paper-ntuples/grid_gauginos_chi200_snu50.root}
  chi200_snu91_sleptons:
    {<<: *sleptons, process: chi200_snu91, cross_section: 134.2 fb, parameters: {m_chi: 200, m_snu: 90.7},
     files: ../../results/paper-ntuples/grid_sleptons_chi200_snu91.root}
  chi200_snu91_gauginos:
    {<<: *gauginos, process: chi200_snu91, cross_section: 1904 fb,
     files: ../../results/paper-ntuples/grid_gauginos_chi200_snu91.root}
  chi200_snu140_sleptons:
    {<<: *sleptons, process: chi200_snu140, cross_section: 101.3 fb, parameters: {m_chi: 200, m_snu: 140},
     files: ../../results/paper-ntuples/grid_sleptons_chi200_snu140.root}
  chi200_snu140_gauginos:
    {<<: *gauginos, process: chi200_snu140, cross_section: 1904 fb,
     files: ../../results/paper-ntuples/grid_gauginos_chi200_snu140.root}
  chi278_snu50_sleptons:
    {<<: *sleptons, process: chi278_snu50, cross_section: 54.33 fb, parameters: {m_chi: 278.4, m_snu: 50},
     files: ../../results/paper-ntuples/grid_sleptons_chi278_snu50.root}
  chi278_snu50_gauginos:
    {<<: *gauginos, process: chi278_snu50, cross_section: 524.3 fb,
     files: ../../results/paper-ntuples/grid_gauginos_chi278_snu50.root}
  chi278_snu140_sleptons:
    {<<: *sleptons, process: chi278_snu140, cross_section: 35.67 fb, parameters: {m_chi: 278.4, m_snu: 140},
     files: ../../results/paper-ntuples/grid_sleptons_chi278_snu140.root}
  chi278_snu140_gauginos:
    {<<: *gauginos, process: chi278_snu140, cross_section: 524.7 fb,
     files: ../../results/paper-ntuples/grid_gauginos_chi278_snu140.root}
  chi400_snu50_sleptons:
    {<<: *sleptons, process: chi400_snu50, cross_section: 13.99 fb, parameters: {m_chi: 400, m_snu: 50},
     files: ../../results/paper-ntuples/grid_sleptons_chi400_snu50.root}
  chi400_snu50_gauginos:
    {<<: *gauginos, process: chi400_snu50, cross_section: 111.8 fb,
     files: ../../results/paper-ntuples/grid_gauginos_chi400_snu50.root}
  chi400_snu91_sleptons:
    {<<: *sleptons, process: chi400_snu91, cross_section: 12.04 fb, parameters: {m_chi: 400, m_snu: 90.7},
     files: ../../results/paper-ntuples/grid_sleptons_chi400_snu91.root}
  chi400_snu91_gauginos:
    {<<: *gauginos, process: chi400_snu91, cross_section: 112.1 fb,
     files: ../../results/paper-ntuples/grid_gauginos_chi400_snu91.root}
  chi400_snu140_sleptons:
    {<<: *sleptons, process: chi400_snu140, cross_section: 9.939 fb, parameters: {m_chi: 400, m_snu: 140},
     files: ../../results/paper-ntuples/grid_sleptons_chi400_snu140.root}
  chi400_snu140_gauginos:
    {<<: *gauginos, process: chi400_snu140, cross_section: 112.2 fb,
     files: ../../results/paper-ntuples/grid_gauginos_chi400_snu140.root}

statistics: {folds: 3}  # each model fits on 53% of the events; the paper's on 50%

models:
  # Sections 4.1 and 4.2. Point 12's two production modes weigh alike, Point 0's by their yields.
  xgboost: &trees
    kind: xgboost
    signal: &point12 {point12_sleptons: 1, point12_gauginos: 1}
    max_depth: 10
    early_stopping: 50
  dnn: &network
    kind: dnn
    signal: *point12
    layers: [500, 500, 250, 100, 50]
    activation: leaky_relu
    dropout: 0.21
    batch_size: 50
    learning_rate: 1e-3
    plateau: {monitor: accuracy, patience: 10, factor: 0.01, least_rate: 1e-7}
    early_stopping: 15
    epochs: 200
  xgboost_p0: {<<: *trees, signal: point0, apply_to: point0}
  dnn_p0: {<<: *network, signal: point0, apply_to: point0}

  # The searches behind such settings, on our events.
  xgboost_tuned:
    {kind: xgboost, signal: *point12, apply_to: point12, tune: {trials: 15, folds: 2, events: 40000}}
  dnn_tuned:
    {kind: dnn, signal: *point12, apply_to: point12, tune: {trials: 8, folds: 2, events: 30000}}

  # Beyond the paper.
  recommended: {kind: recommended, signal: *point12}
  recommended_p0: {kind: recommended, signal: point0, apply_to: point0}
  parametrised:  # never sees Point 12
    kind: recommended
    parameters: [m_chi, m_snu]
    signal: [chi200_snu50, chi200_snu91, chi200_snu140, chi278_snu50, chi278_snu140,
             chi400_snu50, chi400_snu91, chi400_snu140]

systematics:  # section 2.2
  pdf:
    {weights: [Weight_pdf_MSTW2008, Weight_pdf_CTEQ6L1, Weight_pdf_NNPDF31], combine: envelope,
     samples: [point12, point0]}
  factorisation: {weights: {up: Weight_muF_up, down: Weight_muF_down}, samples: [point12, point0]}

reference: point12  # tables 10 and 14, figure 7

projections:
  luminosity:  # section 3.2
    luminosity: [149 /fb, 300 /fb, 1000 /fb, 2000 /fb, 3000 /fb, 4000 /fb]
    models: &projected [dnn, dnn_p0]
  tau efficiency:  # section 3.4: both taus must be identified
    {weight: "pow($x, 2)", values: [0.4, 0.55, 0.7, 0.85, 1], models: *projected}
  tau isolation:  # the other pT within ΔR < 0.4 of each tau, over its own
    {weight: "max(tau1_relIso, tau2_relIso) < $x", values: [0.1, 0.2, 0.5, 1, 2, 4], models: *projected}

explain: {draws: 10, seconds: 600}  # figure 8. This budget is enough for exact values
report: {signals: [point12, point0]}
