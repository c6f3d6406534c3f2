"""The default test of `hepsift detect` beside the paper's forest: power, size and speed.

./run python benchmarks/detection.py [power] [size] [speed]
"""

import sys
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
from sklearn.ensemble import RandomForestClassifier

import hepsift
from hepsift.analysis.detection import forests, paper_tests

FEATURES, EVENTS, REPLICATES, NULL_RUNS = 12, 4000, 30, 1000
MIXING = np.linalg.cholesky(0.5 ** abs(np.subtract.outer(range(FEATURES), range(FEATURES)))).T


def background(random: np.random.Generator, size: int) -> np.ndarray:
    return random.normal(size=(size, FEATURES)) @ MIXING


def pinned(rows: np.ndarray, columns: list[int], mean: float, width: float) -> np.ndarray:
    rows[:, columns] = mean + width * rows[:, columns]
    return rows


# Each has its fraction, and turns background events into signal. The test was designed on others.
SIGNALS = {
    "Broad: six features shifted by 0.6σ": (
        0.15,
        lambda rows: pinned(rows, [1, 2, 5, 7, 8, 11], 0.6, 1),
    ),
    "Broad: four features 1.7 times as wide": (
        0.1,
        lambda rows: pinned(rows, [0, 3, 6, 9], 0, 1.7),
    ),
    "Narrow: 0.25σ wide in four features": (
        0.025,
        lambda rows: pinned(rows, [2, 5, 6, 10], 1, 0.25),
    ),
    "Narrow: 0.5σ wide in all features": (
        0.04,
        lambda rows: pinned(rows, list(range(FEATURES)), 0.8, 0.5),
    ),
    "Narrow: 0.05σ wide in one feature": (0.05, lambda rows: pinned(rows, [7], -1.2, 0.05)),
}


def paired(name: str, seed: int) -> list[float]:
    random, (fraction, change) = np.random.default_rng(seed), SIGNALS[name]
    reference, data = background(random, EVENTS), background(random, EVENTS)
    count = random.binomial(EVENTS, fraction)
    data[:count] = change(data[:count])
    scores = forests.split_scores(forests.Split.halves(reference, data, random), 500, random)
    tests = paper_tests.semi_supervised(scores, 0, random)
    return [
        hepsift.classifier_test(reference, data, seed, cores=1).z,
        *(t["z"] for t in tests.values()),
    ]


def power(pool: ProcessPoolExecutor) -> None:
    print(
        "| Signal | Fraction | Default | LRT | AUC | MCE | Ratio to the best |\n" + "|---" * 7 + "|"
    )
    for name, (fraction, _) in SIGNALS.items():
        z = np.array(list(pool.map(partial(paired, name), range(REPLICATES))))
        medians = np.median(
            z[np.random.default_rng(0).integers(len(z), size=(500, len(z)))], axis=1
        )
        error, median = np.std(medians[:, 0] / medians[:, 1:].max(axis=1)), np.median(z, axis=0)
        cells = " | ".join(f"{value:.2f}" for value in median)
        print(
            f"| {name} | {fraction} | {cells} | {median[0] / median[1:].max():.2f} ± {error:.2f} |",
            flush=True,
        )


NULLS = {
    "1,000 against 1,000": (1000, 1000, None),
    "2,000 against 400": (2000, 400, None),
    "400 against 2,000": (400, 2000, None),
    "2,000 against 1,000; log-normal weights of width 0.8, 10% negative": (2000, 1000, "noisy"),
    "2,000 against 1,000; drawn 0.7σ off, and reweighted": (2000, 1000, "tilted"),
}


def null_p_value(name: str, seed: int) -> float:
    random, (size, data, kind) = np.random.default_rng(seed), NULLS[name]
    white, weights = random.normal(size=(size, FEATURES)), None
    if kind == "noisy":
        weights = random.lognormal(0, 0.8, size) * random.choice([1, -1], size, p=[0.9, 0.1])
    if kind == "tilted":
        white[:, 0] += 0.7
        weights = np.exp(-0.7 * white[:, 0])
    samples = white @ MIXING, background(random, data)
    return hepsift.classifier_test(*samples, seed, background_weights=weights, cores=1).p_value


def size(pool: ProcessPoolExecutor) -> None:
    print("| Background against data | p ≤ 0.05 | p ≤ 0.01 |\n|---|---|---|")
    for name in NULLS:
        p = np.array(list(pool.map(partial(null_p_value, name), range(NULL_RUNS), chunksize=10)))
        print(f"| {name} | {(p <= 0.05).mean():.1%} | {(p <= 0.01).mean():.1%} |", flush=True)


def speed(_: ProcessPoolExecutor) -> None:
    reference, data = np.random.default_rng(0).normal(size=(2, 40_000, 15))
    started = time.perf_counter()
    hepsift.classifier_test(reference, data)
    ours = time.perf_counter() - started
    forest = RandomForestClassifier(500, min_samples_split=101, n_jobs=-1, random_state=0)
    forest.fit(np.vstack([reference[::2], data[::2]]), np.repeat([0, 1], 20_000))
    forest.predict_proba(np.vstack([reference[1::2], data[1::2]]))
    theirs = time.perf_counter() - started - ours
    print(f"40,000 + 40,000 events: {ours:.1f} s, the forest {theirs:.1f} s ({theirs / ours:.1f}×)")


if __name__ == "__main__":
    with ProcessPoolExecutor() as processes:
        for part in sys.argv[1:] or ["power", "size", "speed"]:
            {"power": power, "size": size, "speed": speed}[part](processes)
