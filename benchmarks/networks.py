"""Scoring dense networks on one core: hepsift's SOFIE code beside Keras's batch predict.

./run python benchmarks/networks.py
"""

import multiprocessing
import os
import tempfile
from functools import partial
from pathlib import Path

os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])  # before BLAS counts the cores

import numpy as np
from scoring import FEATURES, ROWS, inline, microseconds

import hepsift
from hepsift.models.keras_file import import_keras


def with_keras(layers: list[int], path: Path) -> tuple[np.ndarray, float]:
    keras = import_keras()
    keras.utils.set_random_seed(0)
    hidden = [
        keras.layers.Dense(units, "leaky_relu", bias_initializer="random_normal")
        for units in layers
    ]
    model = keras.Sequential([keras.Input((FEATURES,)), *hidden, keras.layers.Dense(1, "sigmoid")])
    model.save(path)

    def predict() -> np.ndarray:
        return model.predict(ROWS, batch_size=4096, verbose=0)[:, 0]

    scores = predict()
    return scores, microseconds(predict, scores)


def main() -> None:
    print("| Layers | Keras batch | hepsift inline | hepsift on arrays |\n|---|---|---|---|")
    for layers in [500, 500, 250, 100, 50], [128, 64, 32]:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "model.keras"
            with multiprocessing.get_context("spawn").Pool(1) as apart_from_root:
                expected, keras = apart_from_root.apply(with_keras, (layers, path))
            model = hepsift.load_model(path)
        ours = [
            microseconds(run, expected) for run in (inline(model), partial(model.predict, ROWS))
        ]
        ratios = " | ".join(f"{time:.2f} µs ({keras / time:.1f}×)" for time in ours)
        print(f"| {'-'.join(map(str, layers))} | {keras:.2f} µs | {ratios} |", flush=True)


if __name__ == "__main__":
    main()
