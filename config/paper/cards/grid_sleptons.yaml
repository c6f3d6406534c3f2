include: [../../cards/point12_sleptons.yaml, ../parts/grid.yaml]
events: 4000
