"""What the benchmarks of trees and of networks share."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np

FEATURES, EVENTS, REPEATS = 16, 100_000, 3
COLUMNS = [f"x{index}" for index in range(FEATURES)]
ROWS = np.random.default_rng(1).normal(size=(EVENTS, FEATURES)).astype(np.float32)


def inline(model: Any) -> Callable[[], np.ndarray]:
    """The event loop alone: the graph is compiled by a first run."""
    import ROOT

    frame = ROOT.RDF.FromNumpy({name: ROWS[:, i].copy() for i, name in enumerate(COLUMNS)})
    scored = model.define(frame, "score", COLUMNS)

    def run() -> np.ndarray:
        return np.array(scored.Take["double"]("score").GetValue())

    run()
    return run


def microseconds(score: Callable[[], np.ndarray], expected: np.ndarray) -> float:
    times = []
    for _ in range(REPEATS):
        started = time.perf_counter()
        scores = score()
        times.append(time.perf_counter() - started)
        np.testing.assert_allclose(scores, expected, rtol=0, atol=1e-5)
    return float(np.median(times)) / EVENTS * 1e6
