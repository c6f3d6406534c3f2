include: [../../cards/point12_sleptons.yaml, ../parts/variations.yaml]
events: 50000
