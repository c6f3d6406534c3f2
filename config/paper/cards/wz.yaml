include: ../../cards/wz.yaml
events: 20000
