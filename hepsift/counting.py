"""The expected significance of a counting experiment."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hepsift.errors import HepsiftError


def significance(s: ArrayLike, b: ArrayLike, sigma_b: ArrayLike = 0.0) -> Any:
    """The median discovery significance of `s` signal over `b` ± `sigma_b` background events.

    With `sigma_b` = 0 this is sqrt(2 ((s + b) ln(1 + s / b) − s)). Otherwise the background is
    profiled under a Poisson constraint with that standard deviation. A deficit gives 0. Takes
    numbers or arrays.

    >>> round(significance(148, 143), 1)
    10.8
    """
    signal, background, error = np.broadcast_arrays(
        *(np.asarray(x, float) for x in (s, b, sigma_b))
    )
    if not all(np.isfinite(values).all() for values in (signal, background, error)):
        raise HepsiftError("the yields and the uncertainty must be finite numbers")
    if (background <= 0).any():
        raise HepsiftError("a significance needs a background yield above zero")
    if (error < 0).any():
        raise HepsiftError("the background's uncertainty cannot be negative")
    signal = np.maximum(signal, 0)
    # The null fit raises the background by `pull`; the constraint counts b² / σ² events.
    share = error**2 / (background + error**2)
    pull = signal * share
    main = _deviance(signal - pull, background + pull)
    uncertain = share > 1e-30
    scale = np.where(uncertain, background / np.where(uncertain, error**2, 1), 0)
    constraint = scale * _deviance(-pull, background + pull)
    z = np.sqrt(main + constraint)
    return float(z) if z.ndim == 0 else z


def _deviance(excess: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """Poisson deviance of `expected + excess` counts, accurate for a tiny excess too."""
    x = excess / expected
    series = x * x * (1 / 2 - x / 6 + x * x / 12)
    return 2 * expected * np.where(abs(x) < 1e-4, series, (1 + x) * np.log1p(x) - x)


def effective_count(total: ArrayLike, variance: ArrayLike) -> Any:
    """How many unweighted events would be as precise: (Σw)² / Σw², and 0 unless Σw > 0."""
    total, variance = np.maximum(total, 0.0), np.asarray(variance, float)
    return np.divide(total**2, variance, out=np.zeros_like(variance), where=variance > 0)
