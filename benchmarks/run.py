"""hepsift beside its peers, on the same seeded inputs. Every row checks that the answers agree.

    ./run python benchmarks/run.py [PART ...]

The first call makes 4 GB of inputs, and installs the peers' optional accelerators.
"""

import argparse
import importlib
import os
import subprocess
import sys

from harness import HEADER, SCRATCH

# Each is a module here with a function `rows`.
PARTS = ["selection", "queries", "latency", "scoring", "fits", "shapley"]
ACCELERATORS = ["jax", "jaxlib", "opt_einsum", "deflate"]


def install_accelerators() -> None:
    folder = SCRATCH / "peers"
    if not folder.exists():
        options = ["--quiet", "--no-deps", "--target", str(folder)]
        subprocess.run(
            [sys.executable, "-m", "pip", "install", *options, *ACCELERATORS], check=True
        )
    os.environ["PYTHONPATH"] = str(folder)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of: {', '.join(PARTS)}")
    parts = parser.parse_args().parts or PARTS
    if unknown := set(parts) - set(PARTS):
        parser.error(f"there is no part {min(unknown)}")
    install_accelerators()
    print(HEADER)
    for part in parts:
        for row in importlib.import_module(part).rows():
            print(row, flush=True)
