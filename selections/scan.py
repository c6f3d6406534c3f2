"""Cuts that maximise the expected significance: one threshold, or a sequence of them."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from hepsift.counting import effective_count, significance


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
        self._terms = np.stack([np.where(is_signal, weights, 0), background, background**2])
        self._floor = least_background_events

    def scan(
        self, used: np.ndarray, least_gain: float = 0, operators: tuple[str, ...] = (">=", "<=")
    ) -> list[Cut]:
        """Adds the best cut until none gains `least_gain`. Each variable gives one cut per side."""
        remaining = [(name, operator) for name in self.variables for operator in operators]
        z = float(self._significance(self._terms[:, used].sum(axis=1, keepdims=True))[0])
        cuts: list[Cut] = []
        while remaining:
            options = [cut for choice in remaining if (cut := self._best_cut(used, *choice))]
            best = max(options, key=lambda cut: cut.z, default=None)
            if best is None or best.z <= z * (1 + max(least_gain, 1e-9)):
                break
            cuts.append(best)
            remaining.remove((best.variable, best.operator))
            used, z = used & best.passes(self.variables[best.variable]), best.z
        return cuts

    def _significance(self, sums: np.ndarray) -> np.ndarray:
        signal, background, squares = sums
        allowed = effective_count(background, squares) >= self._floor
        z = np.zeros(len(signal))
        z[allowed] = significance(signal[allowed], background[allowed])
        return z

    def _best_cut(self, used: np.ndarray, name: str, operator: str) -> Cut | None:
        order = self._orders[name]
        order = order[used[order]]
        values = self.variables[name][order]
        present = int(np.searchsorted(values, np.nan))
        missing = self._terms[:, order[present:]].sum(axis=1, keepdims=True)
        order, values = order[:present], values[:present]
        if not present:
            return None
        if operator == ">=":
            order, values = order[::-1], values[::-1]
        # Equal values pass or fail together.
        ends = np.append(np.flatnonzero(values[1:] != values[:-1]), present - 1)
        sums = self._terms[:, order].cumsum(axis=1)[:, ends]
        z = np.stack(
            [self._significance(sums + extra) for extra in ([0, missing] if missing.any() else [0])]
        )
        keeps_missing, position = np.unravel_index(z.argmax(), z.shape)
        last = ends[position]
        threshold = _roundest_between(values[last], values[min(last + 1, present - 1)])
        side: Literal[">=", "<="] = ">=" if operator == ">=" else "<="
        return Cut(name, side, threshold, bool(keeps_missing), float(z.max()))


def _roundest_between(passing: float, failing: float) -> float:
    """The number with fewest digits that separates the two, so that it can be quoted exactly."""
    low, high = sorted([passing, failing])
    for digits in range(1, 17):
        for near in passing, (low + high) / 2:
            rounded = float(f"{near:.{digits}g}")
            if np.isfinite(rounded) and (low < rounded < high or rounded == passing):
                return rounded
    return float(np.nan_to_num(passing))
