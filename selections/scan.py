"""Cuts that maximise the expected significance: one threshold, or a sequence of them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from hepsift.counting import significance


@dataclass(frozen=True)
class Cut:
    variable: str
    operator: Literal[">=", "<="]
    value: float
    keeps_missing: bool
    z: float
    """On the events that it was tuned on, with the background known exactly."""

    def passes(self, values: np.ndarray) -> np.ndarray:
        passing = values >= self.value if self.operator == ">=" else values <= self.value
        return passing | np.isnan(values) if self.keeps_missing else passing


class CutScanner:
    """Sorts each variable once, for scans over any subset of the events."""

    def __init__(
        self,
        variables: dict[str, np.ndarray],
        weights: np.ndarray,
        is_signal: np.ndarray,
        least_background_events: float,
    ) -> None:
        self.variables = variables
        self._orders = {
            name: np.argsort(values, kind="stable") for name, values in variables.items()
        }
        background = np.where(is_signal, 0, weights)
        self._terms = np.column_stack([np.where(is_signal, weights, 0), background, background**2])
        self._floor = least_background_events

    def scan(
        self, used: np.ndarray, least_gain: float = 0, operators: tuple[str, ...] = (">=", "<=")
    ) -> list[Cut]:
        """Adds the best cut until none gains `least_gain`. Each variable gives one cut per side."""
        remaining = {name: list(operators) for name in self.variables}
        z, orders = self._best(self._terms[used].sum(axis=0, keepdims=True))[1], self._orders
        cuts: list[Cut] = []
        while True:
            orders = {name: order[used[order]] for name, order in orders.items() if remaining[name]}
            options = [
                cut
                for name, order in orders.items()
                for cut in self._best_cuts(name, order, remaining[name])
            ]
            best = max(options, key=lambda cut: cut.z, default=None)
            if best is None or best.z <= z * (1 + max(least_gain, 1e-9)):
                return cuts
            cuts.append(best)
            remaining[best.variable].remove(best.operator)
            used, z = used & best.passes(self.variables[best.variable]), best.z

    def _best(self, sums: np.ndarray) -> tuple[int, float]:
        """The first row with the highest significance, and that significance."""
        signal, background, squares = sums.T
        allowed = (background > 0) & (background**2 >= self._floor * squares) & (signal > 0)
        with np.errstate(divide="ignore", invalid="ignore"):
            bound = np.where(allowed, signal**2 / background, 0)
        top = bound.argmax()
        if not allowed[top]:
            return 0, 0.0
        # z is below s/√b, so few rows need the whole formula.
        rivals = np.flatnonzero(
            bound >= (1 - 1e-9) * significance(signal[top], background[top]) ** 2
        )
        rivals = rivals[allowed[rivals]]
        z = significance(signal[rivals], background[rivals])
        return int(rivals[z.argmax()]), float(z.max())

    def _best_cuts(self, name: str, order: np.ndarray, operators: list[str]) -> Iterator[Cut]:
        rising, terms = self.variables[name].take(order), self._terms.take(order, axis=0)
        present = int(np.searchsorted(rising, np.nan))
        missing = terms[present:].sum(axis=0)
        for operator in operators if present else ():
            direction = -1 if operator == ">=" else 1
            values = rising[:present][::direction]
            # Equal values pass or fail together.
            ends = np.append(np.flatnonzero(values[1:] != values[:-1]), present - 1)
            sums = terms[:present][::direction].cumsum(axis=0).take(ends, axis=0)
            found, z = self._best(np.vstack([sums, sums + missing]) if missing.any() else sums)
            keeps_missing, position = divmod(found, len(ends))
            last = ends[position]
            threshold = _roundest_between(values[last], values[min(last + 1, present - 1)])
            yield Cut(name, ">=" if operator == ">=" else "<=", threshold, bool(keeps_missing), z)


def _roundest_between(passing: float, failing: float) -> float:
    """The number with fewest digits that separates the two, so that it can be quoted exactly."""
    low, high = sorted([passing, failing])
    for digits in range(1, 17):
        for near in passing, (low + high) / 2:
            rounded = float(f"{near:.{digits}g}")
            if np.isfinite(rounded) and (low < rounded < high or rounded == passing):
                return rounded
    return float(np.nan_to_num(passing))
