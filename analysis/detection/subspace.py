"""The active subspace: the directions in which a classifier's output changes most."""

from dataclasses import dataclass
from typing import Any

import numpy as np

MOST_FEATURES = 50
_MOST_NEIGHBOURS = 100_000
_VALUES_PER_BLOCK, _LEAST_BLOCK = 500_000, 128
# Relative to a feature's variance. It steadies features that are nearly collinear.
_RIDGE = 1e-4
_SHOWN_DIRECTIONS = 5
_CLOSE_EIGENVALUES = 0.8


@dataclass(frozen=True)
class Directions:
    mean: np.ndarray
    eigenvalues: np.ndarray
    eigenvectors: np.ndarray
    """One per row, by falling eigenvalue."""

    @classmethod
    def of(cls, rows: np.ndarray, output: np.ndarray, kappa: float, points: int) -> "Directions":
        """The gradients are taken at evenly spaced rows, of which there are at most `points`."""
        thinned = slice(None, None, -(-len(rows) // _MOST_NEIGHBOURS))
        at = (
            np.linspace(0, len(rows[thinned]) - 1, min(points, len(rows[thinned])))
            .round()
            .astype(int)
        )
        gradients = standardised_gradients(rows[thinned], output[thinned], at, kappa)
        values, vectors = np.linalg.eigh(np.atleast_2d(np.cov(gradients.T)))
        vectors = vectors.T[::-1]
        largest = np.take_along_axis(vectors, np.abs(vectors).argmax(axis=1)[:, None], axis=1)
        return cls(gradients.mean(axis=0), values[::-1], vectors * np.sign(largest))

    def aligned(self, original: "Directions") -> "Directions":
        """The sign rule: each vector agrees with the original in that one's largest component."""
        largest = np.abs(original.eigenvectors).argmax(axis=1)[:, None]
        signs = np.where(np.take_along_axis(self.eigenvectors, largest, axis=1) < 0, -1, 1)
        return Directions(self.mean, self.eigenvalues, self.eigenvectors * signs)


def standardised_gradients(
    rows: np.ndarray, output: np.ndarray, at: np.ndarray, kappa: float
) -> np.ndarray:
    """A local linear smoother's slopes over their errors, with Gaussian weights of width sd / κ.

    The weights of a few neighbours at a time multiply a table of the moments that the fits need.
    """
    spread, width = rows.std(axis=0), rows.shape[1]
    scaled = (rows - rows.mean(axis=0)) * kappa / np.where(spread > 0, spread, 1)
    columns = np.column_stack([np.ones(len(rows)), scaled, output - output.mean()])
    first, second = np.triu_indices(width + 2)
    lengths, sums = (scaled**2).sum(axis=1, keepdims=True) / 2, np.zeros((len(at), len(first)))
    # Their product is minus half the squared distance.
    centres = np.hstack([scaled[at], -lengths[at], np.ones((len(at), 1))])
    neighbours = np.hstack([scaled, np.ones_like(lengths), -lengths])
    step = max(_LEAST_BLOCK, _VALUES_PER_BLOCK // len(at))
    for start in range(0, len(rows), step):
        kernel, own = centres @ neighbours[start : start + step].T, columns[start : start + step]
        sums += np.exp(kernel, out=kernel) @ (own[:, first] * own[:, second])
    moments = np.empty((len(at), width + 2, width + 2))
    moments[:, first, second] = moments[:, second, first] = sums
    totals = moments[:, 0, :1]
    means = moments[:, 0, 1:] / totals
    covariance = moments[:, 1:, 1:] / totals[:, None] - means[:, :, None] * means[:, None]
    slopes = np.linalg.solve(
        covariance[:, :-1, :-1] + _RIDGE * kappa**2 * np.eye(width), covariance[:, :-1, -1:]
    )
    return slopes[:, :, 0] / (np.sqrt(covariance[:, -1, -1:].clip(min=0) / totals) + 1e-10)


def subspace_summary(
    original: Directions, replicates: list[tuple[Directions, bool]]
) -> dict[str, Any]:
    """Each replicate says whether its own AUC test found the signal. All are kept."""
    aligned = [directions.aligned(original) for directions, _ in replicates]

    def with_band(value: np.ndarray, draws: list[np.ndarray]) -> dict[str, Any]:
        band = np.quantile(draws, [0.025, 0.975], axis=0).tolist() if draws else None
        return {"value": value.tolist(), "band": band, "draws": np.round(draws, 4).tolist()}

    shown, values = range(min(_SHOWN_DIRECTIONS, len(original.mean))), original.eigenvalues
    return {
        "mean_gradient": with_band(original.mean, [d.mean for d in aligned]),
        "eigenvalues": values.tolist(),
        "directions": [
            with_band(original.eigenvectors[j], [d.eigenvectors[j] for d in aligned]) for j in shown
        ],
        "mixes_with_next": [
            bool(j + 1 < len(values) and values[j + 1] > _CLOSE_EIGENVALUES * values[j])
            for j in shown
        ],
        "detected_share": float(np.mean([detected for _, detected in replicates]))
        if replicates
        else None,
    }
