"""Scoring boosted trees on one core: hepsift's kernel beside XGBoost and TMVA's RBDT.

./run python benchmarks/trees.py
"""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import xgboost
from scoring import FEATURES, ROWS, inline, microseconds

import hepsift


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


def main() -> None:
    print(
        "| Model | hepsift inline | RBDT inline | XGBoost batch | hepsift on arrays |\n"
        "|---|---|---|---|---|"
    )
    with tempfile.TemporaryDirectory() as folder:
        for trees, depth in (548, 10), (300, 5), (50, 3):
            path = Path(folder) / "model.json"
            booster = train(trees, depth, path)
            model, expected = hepsift.load_model(path), booster.inplace_predict(ROWS)
            ours = microseconds(inline(model), expected)
            rbdt = microseconds(inline(hepsift.load_model(path, engine="rbdt")), expected)
            batch = microseconds(partial(booster.inplace_predict, ROWS), expected)
            arrays = microseconds(partial(model.predict, ROWS), expected)
            print(
                f"| {trees} trees of depth {depth} | {ours:.2f} µs "
                f"| {rbdt:.2f} µs ({rbdt / ours:.1f}×) "
                f"| {batch:.2f} µs ({batch / ours:.1f}×) "
                f"| {arrays:.2f} µs ({batch / arrays:.1f}× XGBoost) |",
                flush=True,
            )


if __name__ == "__main__":
    main()
