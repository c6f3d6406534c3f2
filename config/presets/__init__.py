"""Input presets: one YAML file of `input` settings per ntuple format."""
