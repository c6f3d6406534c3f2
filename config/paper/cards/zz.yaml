include: ../../cards/zz.yaml
events: 10000
