# CMS NanoAOD, and the ntuples that `hepsift generate` writes.
tree: Events
weight: genWeight
event: event
