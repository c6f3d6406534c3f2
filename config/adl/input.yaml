# What the queries of iris-hep/adl-benchmarks-index share. Each runs on any NanoAOD file:
#   hepsift run config/adl/q1.yaml --files FILE.root
input: {preset: nanoaod, weight: "1"}
samples:
  events: {role: background}
