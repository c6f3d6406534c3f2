"""The expected yields of a fitted region, and the rules that make them fit for a likelihood."""

from dataclasses import dataclass, field, replace

import numpy as np

from hepsift.counting import effective_count, significance
from hepsift.errors import NoResult

FEW_EVENTS = 5
_MOST_EVEN_BINS = 8


@dataclass(frozen=True)
class Process:
    yields: np.ndarray
    variances: np.ndarray
    shifts: dict[str, np.ndarray] = field(default_factory=dict)
    """For each nuisance parameter: the change of the yields at +1σ and at −1σ, as two rows."""


@dataclass(frozen=True)
class Cells:
    """A density within the bins: each cell's bin, and its yield over that of the bin."""

    bins: np.ndarray
    signal: np.ndarray
    background: np.ndarray
    data: np.ndarray | None


@dataclass(frozen=True)
class Channel:
    name: str
    role: str
    variable: str | None
    edges: np.ndarray
    signal: Process
    backgrounds: dict[str, Process]
    data: np.ndarray | None
    cells: Cells | None = None

    @property
    def background(self) -> np.ndarray:
        return sum((p.yields for p in self.backgrounds.values()), np.zeros(len(self.edges) - 1))

    @property
    def background_variance(self) -> np.ndarray:
        return sum((p.variances for p in self.backgrounds.values()), np.zeros(len(self.edges) - 1))

    def place(self, index: int | np.integer) -> str:
        low, high = self.edges[index : index + 2]
        span = f", {self.variable} from {low:g} to {high:g}" if self.variable else ""
        return f"region '{self.name}'{span}"


def repaired(channel: Channel, signal: str) -> tuple[Channel, list[str]]:
    """Without negative yields, and notes on each change. Refuses a bin that predicts nothing."""
    notes: list[str] = []

    def repair(name: str, process: Process) -> Process:
        def positive(yields: np.ndarray, variation: str = "") -> np.ndarray:
            if (yields < 0).any():
                notes.append(
                    f"'{name}'{variation} is negative in {channel.place(int(yields.argmin()))}. "
                    "Negative bins are set to 0, and the others scaled to keep the region's total."
                )
                kept = np.maximum(yields, 0)
                return kept * max(yields.sum(), 0) / (kept.sum() or 1)
            return yields

        nominal = positive(process.yields)
        # Only what a variation adds to the nominal's own problem is worth another note.
        shifts = {
            source: np.array(
                [
                    positive(
                        nominal + side * (nominal > 0 if (process.yields < 0).any() else 1),
                        f" under '{source}'",
                    )
                    - nominal
                    for side in sides
                ]
            )
            for source, sides in process.shifts.items()
        }
        return Process(nominal, process.variances, shifts)

    raw = channel.background
    fixed = replace(
        channel,
        signal=repair(signal, channel.signal),
        backgrounds={name: repair(name, process) for name, process in channel.backgrounds.items()},
    )
    observed = np.zeros(len(raw)) if channel.data is None else channel.data
    for index in np.flatnonzero((raw <= 0) & ((observed > 0) | (fixed.signal.yields > 0))):
        if channel.role != "validation":
            raise NoResult(
                f"{channel.place(index)} has {'data' if observed[index] else 'signal'}, but a "
                f"background of {raw[index]:.3g}. Use wider bins, or `bins: auto`"
            )
    events = effective_count(raw, fixed.background_variance)
    thin = (raw > 0) & (events < FEW_EVENTS * (1 - 1e-9))
    if channel.role == "signal" and thin.any():
        notes.append(
            f"The background in {channel.place(int(thin.argmax()))} rests on "
            f"{events[thin.argmax()]:.1f} effective simulated events."
        )
    return fixed, list(dict.fromkeys(notes))


def has_low_counts(signal: np.ndarray, background: np.ndarray) -> bool:
    """Whether the purest bins, which give half of z², expect too few events for asymptotics."""
    used = (signal > 0) & (background > 0)
    signal, background = signal[used], background[used]
    order = np.argsort(-signal / background)
    squares = np.cumsum(significance(signal, background)[order] ** 2)
    if not len(squares):
        return False
    return bool(
        background[order[: np.searchsorted(squares, squares[-1] / 2) + 1]].sum() < FEW_EVENTS
    )


def even_edges(values: np.ndarray, weights: np.ndarray, least_events: float) -> np.ndarray:
    """A few bins of similar yield, each with at least `least_events` effective events."""
    distinct, position = np.unique(values, return_inverse=True)
    if len(distinct) < 2:
        return np.array([-0.5, 0.5]) + (distinct[0] if len(distinct) else 0)
    sums = np.stack([np.bincount(position, term).cumsum() for term in (weights, weights**2)])
    targets = sums[0, -1] * np.arange(1, _MOST_EVEN_BINS) / _MOST_EVEN_BINS
    edges, below = [distinct[0]], np.zeros(2)
    for last in np.unique(np.searchsorted(np.maximum.accumulate(sums[0]), targets)):
        last = min(last, len(distinct) - 2)
        parts = np.column_stack([sums[:, last] - below, sums[:, -1] - sums[:, last]])
        if (effective_count(*parts) >= least_events).all():
            edges.append((distinct[last] + distinct[last + 1]) / 2)
            below = sums[:, last]
    return np.array([*edges, distinct[-1]])
