"""The tests of Chakravarti, Kuusela, Lei and Wasserman (arXiv:2102.07679) on a forest's scores.

They are in corrected forms, which hold their size for unequal samples: docs/detect.md lists them.
"""

import math
import sys
from collections.abc import Callable

import numpy as np
from scipy.special import ndtr
from scipy.stats import rankdata

from hepsift.analysis.detection.forests import Scores
from hepsift.analysis.detection.two_sample import normal_z

Tests = dict[str, dict[str, float]]
"""By statistic: its `value`, its `z`, and the p-value under each null."""
Statistic = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""Takes rows of indices into the pooled scores: background, then data. Large is signal-like."""
_VALUES_PER_BATCH = 1_000_000


def resampled_p(observed: float, null: np.ndarray) -> float:
    """Never 0: the observation counts as one of the resamples."""
    return float(
        (np.count_nonzero(null >= observed - 1e-12 * (1 + abs(observed))) + 1) / (len(null) + 1)
    )


def semi_supervised(scores: Scores, resamples: int, random: np.random.Generator) -> Tests:
    size, statistics = len(scores.background), _semi_supervised_statistics(scores)
    terms = {
        "LRT": scores.log_ratios,
        "AUC": rankdata(scores.pooled),
        "MCE": 1.0 * (scores.pooled >= scores.prior),
    }
    observed = semi_supervised_values(scores)
    tests = {
        name: {
            "value": abs(observed[name]) if name == "MCE" else observed[name],
            **_asymptotic(normal_z(f[:size], f[size:])),
        }
        for name, f in terms.items()
    }
    # The LRT's own mean has too wide a bootstrap distribution. Its difference of means has not.
    statistics["LRT"] = _difference(scores.log_ratios)
    for null in ("bootstrap", "permutation") if resamples else ():
        for name, p in _resample(scores, statistics, null, resamples, random).items():
            tests[name][null] = p
    return tests


def semi_supervised_values(scores: Scores) -> dict[str, float]:
    """T, θ, and minus the mean of the two classes' error rates."""
    return _observed(scores, _semi_supervised_statistics(scores))


def supervised(scores: Scores, resamples: int, random: np.random.Generator) -> Tests:
    """`scores` are of a forest that learnt the signal, on held-out background and all the data."""
    size, ratios = len(scores.background), np.exp(scores.log_ratios)

    def renormalised(background: np.ndarray, data: np.ndarray) -> np.ndarray:
        return _mixture_q(ratios[data] / ratios[background].mean(axis=1, keepdims=True))

    statistics = {"LRT": renormalised, "score": _difference(ratios)}
    q = _observed(scores, statistics)["LRT"]
    z = math.sqrt(q / (1 + len(scores.experimental) / size)) if q > 0 else -math.inf
    tests = {
        "LRT": {"value": q, **_asymptotic(z)},
        "score": {
            "value": float(ratios[size:].mean()),
            **_asymptotic(normal_z(ratios[:size], ratios[size:])),
        },
    }
    for null in ("bootstrap", "permutation") if resamples else ():
        for name, p in _resample(scores, statistics, null, resamples, random).items():
            tests[name][null] = p
    return tests


def _asymptotic(z: float) -> dict[str, float]:
    return {
        "z": z if math.isfinite(z) else 0.0,
        "asymptotic": max(float(ndtr(-z)), sys.float_info.min),
    }


def _difference(terms: np.ndarray) -> Statistic:
    return lambda background, data: terms[data].mean(axis=1) - terms[background].mean(axis=1)


def _semi_supervised_statistics(scores: Scores) -> dict[str, Statistic]:
    log_ratios, called_data = scores.log_ratios, _difference(1.0 * (scores.pooled >= scores.prior))
    distinct, codes = np.unique(scores.pooled, return_inverse=True)

    def area(background: np.ndarray, data: np.ndarray) -> np.ndarray:
        offsets = len(distinct) * np.arange(len(background))[:, None]
        counts = np.bincount(
            (codes[background] + offsets).ravel(), minlength=offsets.size * len(distinct)
        )
        counts = counts.reshape(len(background), -1)
        below = counts.cumsum(axis=1) - counts / 2
        return np.take_along_axis(below, codes[data], axis=1).mean(axis=1) / background.shape[1]

    return {
        "LRT": lambda _, data: log_ratios[data].mean(axis=1),
        "AUC": area,
        "MCE": lambda background, data: (called_data(background, data) - 1) / 2,
    }


def _observed(scores: Scores, statistics: dict[str, Statistic]) -> dict[str, float]:
    groups = np.split(np.arange(len(scores.pooled))[None], [len(scores.background)], axis=1)
    return {name: float(statistic(*groups)[0]) for name, statistic in statistics.items()}


def _resample(
    scores: Scores,
    statistics: dict[str, Statistic],
    null: str,
    count: int,
    random: np.random.Generator,
) -> dict[str, float]:
    events = len(scores.pooled)
    batch, drawn = max(1, _VALUES_PER_BATCH // events), []
    for start in range(0, count, batch):
        shape = min(batch, count - start), events
        if null == "bootstrap":
            indices = random.integers(events, size=shape)
        else:
            indices = random.permuted(np.broadcast_to(np.arange(events), shape), axis=1)
        groups = np.split(indices, [len(scores.background)], axis=1)
        drawn.append([statistic(*groups) for statistic in statistics.values()])
    observed = _observed(scores, statistics)
    return {
        name: resampled_p(observed[name], values)
        for name, values in zip(observed, np.hstack(drawn), strict=True)
    }


def _mixture_q(ratios: np.ndarray) -> np.ndarray:
    """For each row, twice the largest Σ ln(1 − λ + λψ). It is concave: Newton's method suffices."""
    q, rising = np.zeros(len(ratios)), ratios.mean(axis=1) > 1
    excess = ratios[rising] - 1
    low, fraction, high = np.zeros(len(excess)), np.zeros(len(excess)), np.ones(len(excess))
    for _ in range(60):
        terms = excess / (1 + fraction[:, None] * excess)
        slope, curvature = terms.sum(axis=1), (terms**2).sum(axis=1)
        if (np.abs(slope) * np.minimum(np.abs(slope) / curvature, high - low) < 1e-9).all():
            break
        low, high = np.where(slope > 0, fraction, low), np.where(slope > 0, high, fraction)
        step = fraction + slope / curvature
        fraction = np.where((low <= step) & (step < high), step, (low + high) / 2)
    q[rising] = 2 * np.log1p(fraction[:, None] * excess).sum(axis=1)
    return q
