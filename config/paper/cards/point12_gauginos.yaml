include: [../../cards/point12_gauginos.yaml, ../parts/variations.yaml]
events: 50000
