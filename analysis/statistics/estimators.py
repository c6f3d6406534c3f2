"""Two familiar density estimates on the score itself, beside the default on its rank."""

import numpy as np

from hepsift.counting import effective_count
from hepsift.errors import NoResult

_STEPS = 2000
_MOST_KEYS = 10_000
# A fit cannot use a density that is exactly zero.
_LEAST_DENSITY = 1e-9


def cell_shares(
    estimator: str, edges: np.ndarray, values: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """The probability of each cell. The density is evaluated on a fine grid."""
    position = (values - edges[0]) / (edges[-1] - edges[0])
    grid = np.linspace(0, 1, _STEPS + 1)
    centres, events = (
        (grid[1:] + grid[:-1]) / 2,
        float(effective_count(weights.sum(), weights @ weights)),
    )
    contents = np.histogram(position, grid, weights=weights)[0] * events / weights.sum()
    if np.count_nonzero(contents) < 2:
        raise NoResult(f"the estimator '{estimator}' needs scores that differ")
    density = (
        _gaussian(centres, contents)
        if estimator == "gaussian"
        else _keys(centres, position, weights, events)
    )
    density = np.maximum(density / density.mean(), _LEAST_DENSITY)
    cumulative = np.interp(
        (edges - edges[0]) / (edges[-1] - edges[0]), grid, np.append(0, density.cumsum())
    )
    shares = np.maximum(np.diff(cumulative), _LEAST_DENSITY**2)
    return shares / shares.sum()


def _gaussian(centres: np.ndarray, contents: np.ndarray) -> np.ndarray:
    """Scott's bandwidth. At each point, the kernel is renormalised to its part within the range."""
    mean = np.average(centres, weights=contents)
    spread = np.sqrt(max(np.average((centres - mean) ** 2, weights=contents), 1e-12))
    kernel = np.exp(-0.5 * ((centres[:, None] - centres) / (spread * contents.sum() ** -0.2)) ** 2)
    return kernel @ contents / kernel.sum(axis=1)


def _keys(
    centres: np.ndarray, values: np.ndarray, weights: np.ndarray, events: float
) -> np.ndarray:
    """RooKeysPdf, mirrored at both edges.

    It takes quadratic time, and adapts its widths without regard to weights. So it gets evenly
    spaced quantiles of the events, and a factor that restores the width for their effective number.
    """
    import ROOT

    order, count = np.argsort(values), min(len(values), _MOST_KEYS)
    below = np.maximum.accumulate(weights[order].cumsum()) / weights.sum()
    quantiles = values[order][np.searchsorted(below, (np.arange(count) + 0.5) / count)]
    x = ROOT.RooRealVar("x", "x", 0, 1)
    points = ROOT.RooDataSet.from_numpy({"x": quantiles}, [x])
    density = ROOT.RooKeysPdf(
        "keys", "keys", x, points, ROOT.RooKeysPdf.MirrorBoth, (count / events) ** 0.2
    )
    return np.nan_to_num([x.setVal(centre) or density.getVal() for centre in centres])
