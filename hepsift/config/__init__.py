"""The YAML files that users write: reading them, and their schema."""
