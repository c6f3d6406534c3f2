include: ../../cards/ttbar.yaml
events: 170000
