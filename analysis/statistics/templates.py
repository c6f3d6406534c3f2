"""Signal and background densities of one variable, by weighted kernel density estimation.

The kernel acts on the variable's rank in an even mixture of signal and background. On that scale
both densities are bounded and slowly varying, and no tail is empty, however the scores pile up at
0 or 1. The estimate is tabulated on fine cells, so its cost is linear in the number of events.

Cells are grouped into a few blocks. Each block's content is set to its events' exact sum of
weights, which removes the smoothing's bias, and carries that sum's statistical uncertainty. Where
the simulation does not pin down the shape within a block, both templates get the same shape there.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from hepsift.analysis.statistics.estimators import cell_shares
from hepsift.counting import effective_count
from hepsift.errors import HepsiftError, NoResult

LEAST_BACKGROUND_EVENTS = 25.0
_MOST_CELLS = 400
_EVENTS_FOR_EDGES = 100_000
_EVENTS_UNDER_KERNEL = 30
# Finer at the top, where a classifier puts the signal.
_BLOCK_RANKS = (
    0.1, 0.2, 0.3, 0.39, 0.47, 0.54, 0.61, 0.68, 0.74, 0.8, 0.85, 0.89, 0.92, 0.945, 0.965, 0.98,
    0.99, 0.996,
)  # fmt: skip
# The error that a block's inner shape may add, as a fraction of the block's own uncertainty.
_SHAPE_TOLERANCE = 0.3


@dataclass(frozen=True)
class Template:
    shares: np.ndarray
    """The probability of each cell."""
    block_shares: np.ndarray
    block_events: np.ndarray
    """The effective number of simulated events in each block."""
    total: float


@dataclass(frozen=True)
class Templates:
    edges: np.ndarray
    blocks: np.ndarray
    """The block of each cell."""
    signal: Template
    background: Template

    def require_distinct_shapes(self) -> None:
        """Otherwise a fit of the shapes would measure only the simulation's noise."""
        variance = sum(
            np.divide(
                t.block_shares**2,
                t.block_events,
                out=np.zeros(len(t.block_events)),
                where=t.block_events > 0,
            )
            for t in (self.signal, self.background)
        )
        difference = self.signal.block_shares - self.background.block_shares
        degrees = len(difference) - 1
        if (difference**2 / variance).sum() < degrees + 4 * np.sqrt(2 * degrees):
            raise NoResult("the signal and background templates differ by no more than their noise")

    def asimov(self) -> np.ndarray:
        """The expected events per cell, with the weights taken as yields."""
        return (
            self.signal.total * self.signal.shares + self.background.total * self.background.shares
        )

    @property
    def block_edges(self) -> np.ndarray:
        return self.edges[np.searchsorted(self.blocks, np.arange(self.blocks[-1] + 2))]

    def count(self, values: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        """Events per cell. Those beyond the simulated range count in the outermost cells."""
        return np.bincount(bin_of(self.edges, values), weights, len(self.blocks)).astype(float)


def finite_values(values: ArrayLike, name: str) -> np.ndarray:
    array = np.asarray(values, float)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1 or not array.size:
        raise HepsiftError(
            f"the {name} must be a list of at least one number, not of shape {array.shape}"
        )
    if bad := np.count_nonzero(~np.isfinite(array)):
        raise HepsiftError(f"{bad} of the {name} are missing or infinite")
    return array


def build_templates(
    signal_values: ArrayLike,
    background_values: ArrayLike,
    signal_weights: ArrayLike | None = None,
    background_weights: ArrayLike | None = None,
    least_background_events: float = LEAST_BACKGROUND_EVENTS,
    estimator: str = "rank",
) -> Templates:
    classes = [
        _weighted(signal_values, signal_weights, "signal"),
        _weighted(background_values, background_weights, "background"),
    ]
    edges = _cell_edges(classes)
    signal, background = (_cell_sums(edges, *events) for events in classes)
    mixture = (signal[2] / signal[2].sum() + background[2] / background[2].sum()) / 2
    ranks = mixture.cumsum() - mixture / 2
    blocks = _blocks(ranks, signal, background, least_background_events)
    densities = np.stack(
        [_density(sums[0], sums[1], mixture, ranks) for sums in (signal, background)]
    )
    for block in range(blocks[-1] + 1):
        cells = blocks == block
        if not _shape_is_known(densities[:, cells], mixture[cells], background[:, cells]):
            densities[:, cells] = 1
    smooth, totals = densities * mixture, [float(weights.sum()) for _, weights in classes]
    made = [
        _template(*parts, blocks, total)
        for parts, total in zip(zip((signal, background), smooth, strict=True), totals, strict=True)
    ]
    for index, events in enumerate(classes if estimator != "rank" else []):
        shares = cell_shares(estimator, edges, *events)
        # Where no event was simulated, the estimate is known no better than from one event.
        known = made[index].block_events.clip(min=1)
        made[index] = replace(
            made[index], shares=shares, block_shares=np.bincount(blocks, shares), block_events=known
        )
    return Templates(edges, blocks, *made)


def _weighted(
    values: ArrayLike, weights: ArrayLike | None, name: str
) -> tuple[np.ndarray, np.ndarray]:
    values = finite_values(values, f"{name} scores")
    weights = np.ones(len(values)) if weights is None else finite_values(weights, f"{name} weights")
    if len(weights) != len(values):
        raise HepsiftError(f"there are {len(values)} {name} scores but {len(weights)} weights")
    if weights.sum() <= 0:
        raise NoResult(f"the {name} weights do not sum to more than zero")
    return values[weights != 0], weights[weights != 0]


def bin_of(edges: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The outermost bins also hold what lies beyond them."""
    return np.searchsorted(edges[1:-1], values, side="right")


def _cell_edges(classes: list[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    """Cells of about equal probability in the mixture. Equal values share a cell."""
    low, high = min(v.min() for v, _ in classes), max(v.max() for v, _ in classes)
    if low == high:
        raise NoResult("all events have the same score, so there is no shape to fit")
    if low >= 0 and high <= 1:
        low, high = 0.0, 1.0
    thinned = []
    for values, weights in classes:
        step = -(-len(values) // _EVENTS_FOR_EDGES)
        thinned.append(
            (values[::step], np.abs(weights[::step]) / np.abs(weights[::step]).sum() / 2)
        )
    distinct, position = np.unique(np.concatenate([v for v, _ in thinned]), return_inverse=True)
    ranks = np.bincount(position, np.concatenate([w for _, w in thinned])).cumsum()
    # An irrational offset keeps the targets off the exact ties that equal weights produce.
    targets = (np.arange(1, _MOST_CELLS) - 1e-3 / np.pi) / _MOST_CELLS
    reached = np.searchsorted(ranks, targets)
    # A value that spans several cells is fenced off on both sides.
    after = np.unique(np.concatenate([reached, reached[1:][np.diff(reached) == 0] - 1]))
    after = after[(after >= 0) & (after < len(distinct) - 1)]
    inner = (distinct[after] + distinct[after + 1]) / 2
    resolution = 1e-13 * np.maximum(np.abs(inner), 1e-100)
    apart = (np.diff(inner, prepend=low) > resolution) & (high - inner > resolution)
    return np.concatenate([[low], inner[apart], [high]])


def _cell_sums(edges: np.ndarray, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Σw, Σw² and Σ|w| per cell, with the weights scaled to sum to 1."""
    cells, weights = bin_of(edges, values), weights / weights.sum()
    terms = weights, weights**2, np.abs(weights)
    return np.stack([np.bincount(cells, term, len(edges) - 1) for term in terms])


def _blocks(
    ranks: np.ndarray, signal: np.ndarray, background: np.ndarray, least: float
) -> np.ndarray:
    """Merges blocks downwards until each has enough background and no negative signal."""

    def is_sound(start: int, stop: int) -> bool:
        total, squares, _ = background[:, start:stop].sum(axis=1)
        return (
            effective_count(total, squares) >= least * (1 - 1e-9)
            and signal[0, start:stop].sum() >= 0
        )

    starts = [len(ranks)]
    for start in reversed(np.unique(np.searchsorted(ranks, _BLOCK_RANKS))):
        if is_sound(start, starts[-1]) and is_sound(0, start):
            starts.append(int(start))
    if len(starts) < 2:
        events = effective_count(background[0].sum(), background[1].sum())
        raise NoResult(
            f"the background template, of {events:.0f} effective events, cannot be split into "
            f"two score ranges of {least:g} each"
        )
    # Behind a very good classifier the background ends abruptly, within the top block.
    above = effective_count(*background[:2, ::-1].cumsum(axis=1)[:, ::-1])
    while above[top := starts[1]] >= 4 * least:
        split = int(np.flatnonzero(above >= above[top] / 4)[-1])
        if not (is_sound(top, split) and is_sound(split, len(ranks))):
            break
        starts.insert(1, split)
    return np.searchsorted(sorted(starts), np.arange(len(ranks)), side="right")


def _shape_is_known(densities: np.ndarray, mixture: np.ndarray, background: np.ndarray) -> bool:
    """Whether the fit may tell signal from background within a block.

    The likelihood has no term for that shape's error. The spread of the log ratio measures its
    statistical part, and the log ratio's mean over the simulated background shows its bias.
    """
    log_ratio, smooth = np.log(densities[0] / densities[1]), densities[1] * mixture
    mean = np.average(log_ratio, weights=smooth)
    spread = np.sqrt(np.average((log_ratio - mean) ** 2, weights=smooth))
    bias = abs(background[0] @ (log_ratio - mean)) / np.sqrt(background[1].sum())
    return bool(spread + bias < _SHAPE_TOLERANCE)


def _template(sums: np.ndarray, smooth: np.ndarray, blocks: np.ndarray, total: float) -> Template:
    block_shares, block_squares = (np.bincount(blocks, term) for term in sums[:2])
    shares = smooth * (block_shares / np.bincount(blocks, smooth))[blocks]
    return Template(shares, block_shares, effective_count(block_shares, block_squares), total)


def _density(
    weights: np.ndarray, squares: np.ndarray, mixture: np.ndarray, ranks: np.ndarray
) -> np.ndarray:
    """A Gaussian kernel with Scott's bandwidth, widened wherever it covers too few events.

    Dividing by the smoothed mixture, which is uniform in rank, renormalises it at the edges.
    """
    density = np.ones(len(ranks))
    pending = np.arange(len(ranks))
    bandwidth = squares.sum() ** 0.2 / np.sqrt(12)
    while len(pending) and bandwidth < 4:
        kernel = np.exp(-0.5 * ((ranks[pending, None] - ranks) / bandwidth) ** 2)
        total = kernel @ weights
        # For equal weights this is the sum of the kernel over the events.
        enough = effective_count(total, kernel @ squares) >= _EVENTS_UNDER_KERNEL
        density[pending[enough]] = total[enough] / (kernel[enough] @ mixture)
        pending, bandwidth = pending[~enough], bandwidth * 1.2
    return density
