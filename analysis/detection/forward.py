"""`hepsift.classifier_test`: the forward cross-fitted test.

Each fold is scored by learners that saw only the folds before it. Given those, its labels are still
exchangeable if there is no signal, so the folds' z are independent and need no refitting.
"""

import math
import os
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr

from hepsift.analysis.detection.learners import LEARNERS, Space, Training
from hepsift.analysis.detection.samples import Samples
from hepsift.analysis.detection.strength import background_quantiles, signal_strength
from hepsift.analysis.detection.two_sample import largest_z, saddlepoint_z
from hepsift.counting import effective_count
from hepsift.errors import HepsiftError

_MOST_FOLDS, _LEAST_EVENTS_PER_FOLD = 8, 25
_TOP_SHARE = 0.1


@dataclass(frozen=True)
class ClassifierTest:
    z: float
    """The significance of the most sensitive statistic, corrected for having tried them all."""
    signal_fraction: float
    """An estimated lower bound: it misses the part of a signal that looks like background."""
    signal_fraction_interval: tuple[float, float]
    statistics: dict[str, float]
    """Each one's own z."""
    quantiles: np.ndarray = field(repr=False)
    background_quantiles: np.ndarray = field(repr=False)
    """Per event, the share of the background that looks more like data. NaN in the first fold."""

    @property
    def p_value(self) -> float:
        return max(float(ndtr(-self.z)), sys.float_info.min)


def classifier_test(
    background: Any,
    experimental: Any,
    seed: int = 0,
    *,
    background_weights: ArrayLike | None = None,
    cores: int | None = None,
) -> ClassifierTest:
    """Tests whether two samples have the same distribution, whatever their sizes.

    Each is an array with one row per event, or a table of named columns. Fix the seed beforehand:
    choosing among seeds invalidates the p-value.
    """
    from threadpoolctl import threadpool_limits

    samples = Samples.checked(background, experimental, background_weights)
    threads = len(os.sched_getaffinity(0)) if cores is None else cores
    if threads < 1 or seed < 0:
        raise HepsiftError("the cores must be at least 1, and the seed at least 0")
    with threadpool_limits(1, "blas"):
        return forward_test(samples, seed, threads)


def forward_test(
    samples: Samples, seed: int, threads: int = 1, progress: Callable[[float], None] | None = None
) -> ClassifierTest:
    random, size = np.random.default_rng(seed), len(samples.background)
    rows, is_data, weights = samples.pooled()
    space = Space.of(rows)
    if not space.white.size:
        raise HepsiftError("every feature is constant")
    events = min(
        len(samples.experimental),
        effective_count(samples.weights.sum(), samples.weights @ samples.weights),
    )
    count = int(np.clip(events // _LEAST_EVENTS_PER_FOLD, 2, _MOST_FOLDS))
    folds = np.concatenate([random.permutation(n) % count for n in (size, len(rows) - size)])
    seeds = random.integers(2**31, size=count)

    def scored(fold: int) -> dict[str, np.ndarray]:
        training = Training.on(
            space, np.flatnonzero(folds < fold), is_data, weights, int(seeds[fold])
        )
        tested = np.flatnonzero(folds == fold)
        scores = {name: learn(training)(tested).astype(float) for name, learn in LEARNERS.items()}
        # A small, distinct signal shows in the top scores alone.
        scores["top of trees"] = np.maximum(
            scores["trees"] - np.quantile(scores["trees"], 1 - _TOP_SHARE), 0
        )
        return scores

    # Later folds have learnt more, and count for more. They also take longest, so they go first.
    tested, by_fold = range(count - 1, 0, -1), {}
    shares = np.array(tested) / sum(tested)
    with ThreadPoolExecutor(threads) as pool:
        for fold, scores in zip(tested, pool.map(scored, tested), strict=True):
            by_fold[fold] = scores
            if progress:
                progress(shares[: len(by_fold)].sum())

    names = list(by_fold[1])
    z, correlations = np.zeros(len(names)), np.zeros((len(names), len(names)))
    for share, (fold, scores) in zip(shares, by_fold.items(), strict=True):
        data, own = is_data[folds == fold], weights[folds == fold]
        if not own[~data].sum() > 0:
            raise HepsiftError("the background's weights cancel, so it is too small to split")
        z += math.sqrt(share) * np.array(
            [saddlepoint_z(s[~data], own[~data], s[data]) for s in scores.values()]
        )
        correlations += share * _correlations(np.array(list(scores.values())))

    best, quantiles = names[z.argmax()].removeprefix("top of "), np.full(len(rows), np.nan)
    for fold, scores in by_fold.items():
        here = folds == fold
        reference = scores[best][~is_data[here]], weights[here & ~is_data]
        quantiles[here] = background_quantiles(scores[best], *reference, random)
    held = weights[~is_data & (folds > 0)]
    strength = signal_strength(
        quantiles[is_data & (folds > 0)], float(effective_count(held.sum(), held @ held))
    )
    return ClassifierTest(
        largest_z(z, correlations),
        strength.fraction,
        strength.interval,
        dict(zip(names, z.tolist(), strict=True)),
        quantiles[size:],
        quantiles[:size],
    )


def _correlations(scores: np.ndarray) -> np.ndarray:
    """A constant score counts as independent of the others."""
    scores = scores - scores.mean(axis=1, keepdims=True)
    sizes = np.linalg.norm(scores, axis=1, keepdims=True)
    scores /= np.where(sizes > 0, sizes, 1)
    matrix = scores @ scores.T
    np.fill_diagonal(matrix, 1)
    return matrix
