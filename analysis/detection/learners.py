"""The learners of the default test. Each scores events by how much more often data has them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from hepsift.errors import HepsiftError

Scorer = Callable[[np.ndarray], np.ndarray]

_TREES = {
    "objective": "binary:logistic", "max_depth": 3, "learning_rate": 0.04, "subsample": 0.5,
    "colsample_bynode": 0.5, "min_child_weight": 5, "max_bin": 64, "nthread": 1, "base_score": 0.5,
}  # fmt: skip
_ROUNDS = 80
_MOST_QUADRATIC_DIRECTIONS = 24
_BUMP_CENTRES, _KEPT_BUMPS = 600, 30
# Per square root of the number of features, as distances grow.
_BUMP_WIDTHS = (0.22, 0.37)
_BLOCK = 1024
_CELLS, _PEAK_WIDTHS = 256, (3, 8, 20)


@dataclass(frozen=True)
class Space:
    """Views of the features, made without the labels so that they cannot bias a test."""

    cells: np.ndarray
    """Each feature's quantile, as a whole number."""
    normal: np.ndarray
    """Each feature's ranks as a standard normal: tails and units no longer matter."""
    white: np.ndarray
    """The same, decorrelated."""

    @classmethod
    def of(cls, rows: np.ndarray) -> "Space":
        quantiles = np.column_stack([_quantiles(column) for column in rows.T])
        normal = ndtri(quantiles)
        normal -= normal.mean(axis=0)
        variances, directions = np.linalg.eigh(normal.T @ normal / len(rows))
        kept = np.flatnonzero(variances > 1e-6)[::-1]
        white = normal @ (directions[:, kept] / np.sqrt(variances[kept]))
        return cls(
            (quantiles * _CELLS).astype(np.uint8),
            normal.astype(np.float32),
            white.clip(-6, 6).astype(np.float32),
        )


def _quantiles(values: np.ndarray) -> np.ndarray:
    """Equal values share the middle of their range. SciPy's `rankdata` takes five times as long."""
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (counts.cumsum() - counts / 2)[places] / len(values)


@dataclass(frozen=True)
class Training:
    space: Space
    rows: np.ndarray
    shares: np.ndarray
    """For each of the rows: they sum to 1 over the data, and to −1 over the background."""
    is_data: np.ndarray
    seed: int

    @classmethod
    def on(
        cls, space: Space, rows: np.ndarray, is_data: np.ndarray, weights: np.ndarray, seed: int
    ) -> "Training":
        """`is_data` and `weights` are of all events."""
        is_data, weights = is_data[rows], weights[rows]
        if not weights[~is_data].sum() > 0:
            raise HepsiftError("the background's weights cancel, so it is too small to split")
        shares = np.where(
            is_data, weights / weights[is_data].sum(), -weights / weights[~is_data].sum()
        )
        return cls(space, rows, shares, is_data, seed)


def shift(training: Training) -> Scorer:
    """The direction in which the means differ most."""
    white = training.space.white
    direction = (training.shares @ white[training.rows]).astype(np.float32)
    return lambda rows: white[rows] @ direction


def spread(training: Training) -> Scorer:
    """A quadratic form along the few directions in which the second moments differ most."""
    white = training.space.white[:, :_MOST_QUADRATIC_DIRECTIONS]
    points = white[training.rows]
    values, directions = np.linalg.eigh((points.T * training.shares) @ points)
    form = ((directions * values**3) @ directions.T).astype(np.float32)
    linear = (training.shares @ points).astype(np.float32)
    scale = np.abs(values).max(initial=0) ** 2
    return lambda rows: (
        ((white[rows] @ form) * white[rows]).sum(axis=1) / 2 + scale * white[rows] @ linear
    )


def tails(training: Training) -> Scorer:
    """The features whose own tails differ most. `spread` sees these only among all their pairs."""

    def beyond(rows: np.ndarray) -> np.ndarray:
        return np.maximum(abs(training.space.normal[rows]) - 1, 0) ** 2

    excess = (training.shares @ beyond(training.rows)) ** 3
    return lambda rows: beyond(rows) @ (excess / (abs(excess).max() or 1))


def trees(training: Training) -> Scorer:
    """Shallow boosted trees, which find an excess that is narrow in a few features."""
    import xgboost

    # Trees cannot learn from a negative weight. Such a background event acts like data.
    labels, weights = training.shares > 0, np.abs(training.shares)
    events = 4 / (weights @ weights)
    matrix = xgboost.DMatrix(
        training.space.normal[training.rows],
        labels,
        weight=weights * events / weights.sum(),
        nthread=1,
    )
    booster = xgboost.train(_TREES | {"seed": training.seed}, matrix, _ROUNDS)
    return lambda rows: np.exp(
        booster.inplace_predict(training.space.normal[rows], predict_type="margin")
    )


def peaks(training: Training) -> Scorer:
    """Windows on one feature at a time, weighted by their evidence: a narrow resonance."""
    cells = training.space.cells
    sums, squares = (
        np.array([np.bincount(column, terms, _CELLS) for column in cells[training.rows].T])
        for terms in (training.shares, training.shares**2)
    )
    position = np.arange(_CELLS)
    windows = np.vstack(
        [abs(position - position[:, None]) <= half for half in _PEAK_WIDTHS]
    ).astype(float)
    table = _evidence(sums @ windows.T, squares @ windows.T) @ windows
    return lambda rows: np.take_along_axis(table.T, cells[rows], axis=0).sum(axis=1)


def bumps(training: Training) -> Scorer:
    """Gaussians around data events, weighted by their evidence: a cluster in all features."""
    white, random = training.space.white, np.random.default_rng(training.seed)
    centres = random.permutation(training.rows[training.is_data])[:_BUMP_CENTRES]
    rates = np.array([-0.5 / (width**2 * white.shape[1]) for width in _BUMP_WIDTHS], np.float32)

    def squared_distances(these: np.ndarray, rows: np.ndarray) -> np.ndarray:
        a, b = white[these], white[rows]
        squares = (a * a).sum(axis=1)[:, None] + (b * b).sum(axis=1) - 2 * a @ b.T
        # A centre is no evidence for itself. The limit keeps exp() from slow, tiny results.
        squares[these[:, None] == rows] = np.inf
        return np.minimum(squares, -30 / rates[0])

    sums, squares = np.zeros((2, len(rates), len(centres)))
    for start in range(0, len(training.rows), _BLOCK):
        part = slice(start, start + _BLOCK)
        distances = squared_distances(centres, training.rows[part])
        shares = (training.shares[part] * len(training.rows)).astype(np.float32)
        for index, rate in enumerate(rates):
            kernel = np.exp(distances * rate)
            sums[index] += kernel @ shares
            squares[index] += (kernel * kernel) @ (shares * shares)
    heights = _evidence(sums, squares)
    kept = np.argsort(-heights.max(axis=0))[:_KEPT_BUMPS]

    def score(rows: np.ndarray) -> np.ndarray:
        distances = squared_distances(centres[kept], rows)
        return np.sum(
            [h[kept] @ np.exp(distances * rate) for h, rate in zip(heights, rates, strict=True)],
            axis=0,
        )

    return score


def _evidence(sums: np.ndarray, squares: np.ndarray) -> np.ndarray:
    """Each candidate's likelihood ratio for an excess, over the best one's and its own noise."""
    errors = np.sqrt(np.where(squares > 0, squares, np.inf))
    z = (sums / errors).clip(min=0)
    return np.exp((z**2 - z.max() ** 2) / 2) / errors


LEARNERS = {
    "shift": shift,
    "spread": spread,
    "tails": tails,
    "trees": trees,
    "peaks": peaks,
    "bumps": bumps,
}
