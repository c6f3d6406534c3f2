"""The command line. It imports little until a command runs, and never imports ROOT."""
