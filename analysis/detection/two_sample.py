"""How surprising the difference of a score's means is, if data and background are alike."""

import math
from collections.abc import Callable

import numpy as np
from scipy.special import expit, log_ndtr, ndtri_exp


def normal_z(background: np.ndarray, experimental: np.ndarray) -> float:
    """The difference of the means over its pooled standard error."""
    spread = np.concatenate([background, experimental]).std()
    error = spread * math.sqrt(1 / len(background) + 1 / len(experimental))
    return float((experimental.mean() - background.mean()) / error) if spread > 1e-12 else -math.inf


def saddlepoint_z(background: np.ndarray, weights: np.ndarray, experimental: np.ndarray) -> float:
    """With weights, the smaller of two z: one allows for weights that depend on the score, and the
    other for the chance that a heavy or negative event lands in the score's tail."""
    z = _permutation_z(background, weights, experimental)
    return min(z, _resampling_z(background, weights, experimental)) if np.ptp(weights) else z


def _resampling_z(background: np.ndarray, weights: np.ndarray, experimental: np.ndarray) -> float:
    """The tail if every event kept its weight, and drew its score from those of all events."""
    shares = weights / weights.sum()
    scores = np.concatenate([background, experimental]).astype(float)
    chances = np.concatenate([abs(shares) / (shares @ shares), np.ones(len(experimental))])
    chances /= chances.sum()
    scores -= chances @ scores
    if not (spread := math.sqrt(chances @ scores**2)) > 0:
        return 0.0
    scores /= spread
    factors = np.concatenate([-shares, np.full(len(experimental), 1 / len(experimental))])
    factors /= np.linalg.norm(factors)
    observed = factors @ scores
    # Events of nearly equal weight are taken together, so that the cost is linear in their number.
    factors = factors[factors != 0]
    levels = np.sign(factors) * np.ceil(3 * np.log(abs(factors / abs(factors).max())).clip(-6) + 20)
    _, groups, counts = np.unique(levels, return_inverse=True, return_counts=True)
    terms = np.outer(
        np.sign(np.bincount(groups, factors)) * np.sqrt(np.bincount(groups, factors**2) / counts),
        scores,
    )

    def cumulants(tilt: float) -> tuple[float, float, float]:
        largest = (tilt * terms).max(axis=1)
        tilted = chances * np.exp(tilt * terms - largest[:, None])
        totals = tilted.sum(axis=1).clip(1e-300)
        means, squares = ((tilted * terms**power).sum(axis=1) / totals for power in (1, 2))
        return counts @ (np.log(totals) + largest), counts @ means, counts @ (squares - means**2)

    return _tail_z(observed, cumulants)


def _permutation_z(background: np.ndarray, weights: np.ndarray, experimental: np.ndarray) -> float:
    """The tail of the permutation distribution, as a normal quantile. It holds for skewed scores.

    A weighted background counts as the number of unweighted events that would measure this score's
    mean as well. It never counts as more than its effective size, because a sample cannot show
    that heavy events are absent from a thin tail.
    """
    shares = weights / weights.sum()
    scale = np.ptp(np.concatenate([background, experimental]))
    if not scale > 0:
        return 0.0
    background, experimental = background / scale, experimental / scale
    squares = (background - shares @ background) ** 2
    variance = shares @ squares
    # What heavy events add to the mean's variance. It comes out low just when they are missing from
    # the tail and z is high, so it is raised by its own standard error.
    added = (shares - shares @ shares) * shares * squares / variance if variance > 1e-30 else 0
    size = 1 / (shares @ shares + max(np.sum(added) + np.linalg.norm(added), 0))
    counts = np.concatenate([shares * size, np.ones(len(experimental))])
    scores = np.concatenate([background, experimental]).astype(float)
    scores -= counts @ scores / counts.sum()
    variance = counts @ scores**2 / counts.sum()
    if not variance > 0:
        return 0.0
    scores /= math.sqrt(variance)
    observed, chance = scores[len(background) :].sum(), len(experimental) / counts.sum()
    odds = math.log(chance / (1 - chance))

    def cumulants(tilt: float) -> tuple[float, float, float]:
        tilted = expit(odds + tilt * scores)
        return (
            float(counts @ (np.logaddexp(0, odds + tilt * scores) + math.log(1 - chance))),
            counts @ (tilted * scores),
            counts @ (tilted * (1 - tilted) * scores**2),
        )

    return _tail_z(observed, cumulants)


def _tail_z(observed: float, cumulants: Callable[[float], tuple[float, float, float]]) -> float:
    """`cumulants` gives the generating function of a sum of mean 0, and two derivatives."""
    normal, tilt, low, high = observed / math.sqrt(cumulants(0)[2]), 0.0, -math.inf, math.inf
    for _ in range(50):
        cumulant, mean, curvature = cumulants(tilt)
        if not curvature > 1e-9:
            break
        step = (observed - mean) / curvature
        if abs(step) * math.sqrt(curvature) < 1e-7:
            root = math.copysign(math.sqrt(max(2 * (tilt * observed - cumulant), 0)), tilt)
            if abs(root) < 0.05:
                break
            # The correction is for a continuous sum, and diverges at the end of a discrete one.
            return root + float(
                np.clip(math.log(tilt * math.sqrt(curvature) / root) / root, -0.5, 0.5)
            )
        low, high = (tilt, high) if step > 0 else (low, tilt)
        tilt += float(np.clip(step, -2, 2))
        if not low < tilt < high:
            tilt = (low + high) / 2
    return float(normal)


def largest_z(z: np.ndarray, correlations: np.ndarray) -> float:
    """The largest of several correlated normal z, corrected for having taken the largest.

    Draws are made given that one z exceeds it, so the precision is the same far in the tail.
    """
    largest, random, draws = float(z.max()), np.random.default_rng(0), 4000
    values, directions = np.linalg.eigh(correlations)
    free = random.standard_normal((draws, len(z))) @ (directions * np.sqrt(values.clip(min=0))).T
    tail = -ndtri_exp(log_ndtr(-largest) + np.log((np.arange(draws) + 0.5) / draws))
    trials = 0.0
    for index, row in enumerate(correlations):
        given = free + np.outer(tail - free[:, index], row)
        trials += np.mean(1 / np.maximum((given >= largest - 1e-9).sum(axis=1), 1))
    return float(-ndtri_exp(min(log_ndtr(-largest) + math.log(trials), -1e-4)))
