# Missing momentum of all events.
include: input.yaml
histograms:
  met: {of: MET_pt, bins: [100, 0, 200]}
