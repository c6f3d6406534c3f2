include: [../../cards/point12_gauginos.yaml, ../parts/grid.yaml]
events: 4000
