"""The observed and the five expected limits in pyhf: limit_pyhf.py WORKSPACE BACKEND."""

import json
import sys
from collections.abc import Callable
from pathlib import Path

import pyhf
from pyhf.infer.intervals.upper_limits import toms748_scan


def prepared(path: Path, backend: str) -> Callable[[], list[float]]:
    pyhf.set_backend(backend)
    workspace = pyhf.Workspace(json.loads(path.read_text()))
    model = workspace.model()
    data = workspace.data(model)

    def limits() -> list[float]:
        # About as precise as hepsift's search.
        observed, expected = toms748_scan(data, model, 0.1, 5, rtol=1e-3)
        return [float(observed), *map(float, expected)]

    return limits


if __name__ == "__main__":
    print(prepared(Path(sys.argv[1]), sys.argv[2])())
