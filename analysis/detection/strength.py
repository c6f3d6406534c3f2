"""The signal's fraction, from the lack of events where data is most like background."""

import math
from dataclasses import dataclass

import numpy as np

from hepsift.analysis.statistics.minimisation import sigmas_of
from hepsift.counting import effective_count


@dataclass(frozen=True)
class Strength:
    fraction: float
    interval: tuple[float, float]
    """At 95%, from the regression and the noise of the reference sample."""


def background_quantiles(
    scores: np.ndarray, reference: np.ndarray, weights: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    """The share of the background that scores higher. Ties fall at random, to keep it uniform."""
    order = np.argsort(reference)
    below = np.append(0, weights[order].cumsum()) / weights.sum()
    low, high = (
        below[np.searchsorted(reference[order], scores, side)] for side in ("left", "right")
    )
    one_event = 1 / effective_count(weights.sum(), weights @ weights)
    ties = random.random(len(scores)) * (high - low + one_event)
    return ((1 - high + ties) / (1 + one_event)).clip(0, 1)


def signal_strength(
    quantiles: np.ndarray, reference_events: float, width: float = 0.01, start: float = 0.5
) -> Strength:
    """A Poisson regression on the quantiles' histogram from `start` on gives their density at 1."""
    counts, edges = np.histogram(quantiles, round(1 / width), (0, 1))
    kept = edges[1:] >= start - 1e-9
    counts, flat = counts[kept], len(quantiles) * width
    if np.count_nonzero(counts) < 2:
        return Strength(1.0, (max(0.0, 1 - 3 * (1 + counts.sum()) / (flat * len(counts))), 1.0))
    design = np.column_stack([np.ones(len(counts)), edges[1:][kept] - width / 2 - 1])
    coefficients = np.array([math.log(counts.mean()), 0])
    for _ in range(100):
        expected = np.exp(design @ coefficients)
        covariance = np.linalg.inv((design.T * expected) @ design)
        step = covariance @ design.T @ (counts - expected)
        coefficients += step / max(1, np.abs(step).max() / 3)
        if np.abs(step).max() < 1e-9:
            break

    def fraction(log_density: float) -> float:
        return 1 - math.exp(min(log_density - math.log(flat), 0))

    # A signal cannot make the density rise towards 1, so a rise is noise.
    estimate = fraction(math.log(counts.mean()) if coefficients[1] > 0 else coefficients[0])
    inflation = 1 + (1 - estimate) * len(quantiles) / reference_events
    reach = sigmas_of(0.95) * math.sqrt(covariance[0, 0] * inflation)
    return Strength(
        estimate, (fraction(coefficients[0] + reach), fraction(coefficients[0] - reach))
    )


def bootstrap_intervals(estimate: float, replicates: list[float]) -> dict[str, list[float]]:
    low, high = np.quantile(replicates, [0.025, 0.975])
    reach = sigmas_of(0.95) * np.std(replicates, ddof=1)
    intervals = {
        "percentile": [low, high],
        "basic": [2 * estimate - high, 2 * estimate - low],
        "normal": [estimate - reach, estimate + reach],
    }
    return {name: np.clip(ends, 0, 1).tolist() for name, ends in intervals.items()}
