include: [../../cards/point0_sleptons.yaml, ../parts/variations.yaml]
events: 24000
