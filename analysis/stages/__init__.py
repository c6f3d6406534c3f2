"""The stages of an analysis. Each turns files into files, and reruns only when it must."""
