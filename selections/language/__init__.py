"""From the expressions of a config to a compiled program."""
