include: [../../cards/point0_gauginos.yaml, ../parts/variations.yaml]
events: 7000
