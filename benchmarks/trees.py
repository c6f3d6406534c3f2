"""Scoring boosted trees on one core: hepsift's kernel beside XGBoost and TMVA's RBDT.

./run python benchmarks/trees.py
"""

import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import ROOT
import xgboost

import hepsift

FEATURES, EVENTS, REPEATS = 16, 100_000, 3
COLUMNS = [f"x{index}" for index in range(FEATURES)]


def train(trees: int, depth: int, path: Path) -> xgboost.Booster:
    random = np.random.default_rng(0)
    rows = random.normal(size=(100_000, FEATURES))
    margin = rows[:, 0] + rows[:, 1] * rows[:, 2] + np.sin(2 * rows[:, 3:9]).sum(axis=1) / 2
    labels = random.logistic(size=len(rows)) < margin
    settings = {"objective": "binary:logistic", "max_depth": depth, "learning_rate": 0.05}
    booster = xgboost.train(settings, xgboost.DMatrix(rows, labels), trees)
    booster.save_model(path)
    booster.set_param({"nthread": 1})
    return booster


def inline(model: Any, rows: np.ndarray) -> Callable[[], np.ndarray]:
    """The event loop alone: the graph is compiled by a first run."""
    frame = ROOT.RDF.FromNumpy({name: rows[:, i].copy() for i, name in enumerate(COLUMNS)})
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


def main() -> None:
    rows = np.random.default_rng(1).normal(size=(EVENTS, FEATURES)).astype(np.float32)
    print(
        "| Model | hepsift inline | RBDT inline | XGBoost batch | hepsift on arrays |\n"
        "|---|---|---|---|---|"
    )
    with tempfile.TemporaryDirectory() as folder:
        for trees, depth in (548, 10), (300, 5), (50, 3):
            path = Path(folder) / "model.json"
            booster = train(trees, depth, path)
            model, expected = hepsift.load_model(path), booster.inplace_predict(rows)
            ours = microseconds(inline(model, rows), expected)
            rbdt = microseconds(inline(hepsift.load_model(path, engine="rbdt"), rows), expected)
            batch = microseconds(partial(booster.inplace_predict, rows), expected)
            arrays = microseconds(partial(model.predict, rows), expected)
            print(
                f"| {trees} trees of depth {depth} | {ours:.2f} µs "
                f"| {rbdt:.2f} µs ({rbdt / ours:.1f}×) "
                f"| {batch:.2f} µs ({batch / ours:.1f}×) "
                f"| {arrays:.2f} µs ({batch / arrays:.1f}× XGBoost) |",
                flush=True,
            )


if __name__ == "__main__":
    main()
