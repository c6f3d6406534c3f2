"""ROC curves for weighted events. Unlike scikit-learn's, they accept negative weights."""

import numpy as np


def roc_curve(
    scores: np.ndarray, is_signal: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Background and signal efficiencies, from the tightest threshold to the loosest."""
    _, rank = np.unique(-scores, return_inverse=True)
    background, signal = (
        np.concatenate([[0], np.bincount(rank, weights * (is_signal == label)).cumsum()])
        for label in (False, True)
    )
    return background / background[-1], signal / signal[-1]


def area_under_curve(scores: np.ndarray, is_signal: np.ndarray, weights: np.ndarray) -> float:
    background, signal = roc_curve(scores, is_signal, weights)
    return float(np.trapezoid(signal, background))
