"""The observed and the five expected limits in pyhf: limit_pyhf.py WORKSPACE BACKEND."""

import json
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyhf
from scipy.interpolate import CubicSpline

# A short scan, well placed. pyhf's own root search takes longer, and fails on JAX.
STRENGTHS = np.geomspace(0.5, 4, 8)


def prepared(path: Path, backend: str) -> Callable[[], list[float]]:
    pyhf.set_backend(backend)
    workspace = pyhf.Workspace(json.loads(path.read_text()))
    model = workspace.model()
    data = workspace.data(model)

    def limits() -> list[float]:
        tests = (pyhf.infer.hypotest(mu, data, model, return_expected_set=True) for mu in STRENGTHS)
        curves = np.log([[observed, *expected] for observed, expected in tests]).T
        roots = (
            CubicSpline(STRENGTHS, curve).solve(np.log(0.05), extrapolate=False) for curve in curves
        )
        return [float(found[0]) for found in roots]

    return limits


if __name__ == "__main__":
    print(prepared(Path(sys.argv[1]), sys.argv[2])())
