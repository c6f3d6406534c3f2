"""The two samples of a test, and the checks that make it valid."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import pdtrc

from hepsift.counting import effective_count
from hepsift.errors import HepsiftError

LEAST_EVENTS = 50
MOST_FEATURES = 200
_CHANCE = 1e-6


@dataclass(frozen=True)
class Samples:
    background: np.ndarray
    experimental: np.ndarray
    weights: np.ndarray
    """Of the background."""
    names: list[str]

    @classmethod
    def checked(
        cls, background: Any, experimental: Any, weights: ArrayLike | None = None
    ) -> "Samples":
        """Each is an array with one row per event, or a table of named columns."""
        named = [list(table.keys()) for table in (background, experimental) if _has_columns(table)]
        if len(named) == 2 and (odd := set(named[0]) ^ set(named[1])):
            raise HepsiftError(
                f"the column '{min(map(str, odd))}' is in only one of the two samples"
            )
        first, second = (
            _as_rows(table, named[0] if named else []) for table in (background, experimental)
        )
        if first.shape[1] != second.shape[1]:
            raise HepsiftError(
                f"the background has {first.shape[1]} columns, but the experimental sample "
                f"{second.shape[1]}"
            )
        if not 1 <= first.shape[1] <= MOST_FEATURES:
            raise HepsiftError(f"a test takes 1 to {MOST_FEATURES} columns, not {first.shape[1]}")
        names = (
            list(map(str, named[0])) if named else [f"column {i}" for i in range(first.shape[1])]
        )
        given = np.ones(len(first)) if weights is None else np.asarray(weights, float)
        if given.shape != (len(first),) or not np.isfinite(given).all():
            raise HepsiftError(
                f"expected a finite weight for each of the {len(first)} background events"
            )
        samples = cls(first[given != 0], second, given[given != 0], names)
        samples._require_enough_and_finite()
        samples._require_distinct_events()
        return samples

    def pooled(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """All rows, with the background first; which are data; and their weights."""
        rows = np.concatenate([self.background, self.experimental])
        weights = np.append(self.weights, np.ones(len(self.experimental)))
        return rows, np.arange(len(rows)) >= len(self.background), weights

    def _require_enough_and_finite(self) -> None:
        events = effective_count(self.weights.sum(), self.weights @ self.weights)
        for label, rows, count in (
            ("background", self.background, events),
            ("experimental", self.experimental, len(self.experimental)),
        ):
            for name, values in zip(self.names, rows.T, strict=True):
                if bad := np.count_nonzero(~np.isfinite(values)):
                    raise HepsiftError(f"'{name}' is missing or infinite in {bad} {label} events")
            if count < LEAST_EVENTS * (1 - 1e-9):
                raise HepsiftError(
                    f"the {label} sample, of {count:.0f} effective events, is too small to split "
                    f"for training and testing: it needs {LEAST_EVENTS}"
                )

    def _require_distinct_events(self) -> None:
        """Coarse values coincide by chance, and then as often within a sample as across the two."""
        sizes = len(self.background), len(self.experimental)
        rows = np.concatenate([self.background, self.experimental], dtype=np.float32)
        rows += 0  # so that −0 has the bytes of 0
        pairs = len(rows) * (len(rows) - 1) / 2
        by_columns = math.prod(min((_equal_pairs(column) + 3) / pairs, 1.0) for column in rows.T)
        codes = np.unique(
            np.ascontiguousarray(rows).view(f"V{rows[0].nbytes}").ravel(), return_inverse=True
        )[1]
        within = [_equal_pairs(part) for part in np.split(codes, sizes[:1])]
        across, own_pairs = _equal_pairs(codes) - sum(within), [n * (n - 1) / 2 for n in sizes]

        def too_many(found: int, among: float, other_rate: float) -> bool:
            return found > 0 and pdtrc(found - 1, 3 * among * max(other_rate, by_columns)) < _CHANCE

        if too_many(across, sizes[0] * sizes[1], sum(within) / sum(own_pairs)):
            shared = len(np.intersect1d(codes[: sizes[0]], codes[sizes[0] :]))
            raise HepsiftError(f"{shared} events appear in both samples, which must be independent")
        for label, found, among in zip(
            ("background", "experimental"), within, own_pairs, strict=True
        ):
            # A few repeats change nothing. Many would be learnt, and found again in testing.
            if found > 1e-3 * min(sizes) + 2 and too_many(
                found, among, across / (sizes[0] * sizes[1])
            ):
                raise HepsiftError(
                    f"the {label} sample repeats events ({found} equal pairs), which a test would "
                    "take for a signal. Give each event once"
                )


def _has_columns(table: Any) -> bool:
    """A pandas Series also has keys, but is one column."""
    return hasattr(table, "keys") and getattr(table, "ndim", 2) == 2


def _as_rows(table: Any, columns: list[Any]) -> np.ndarray:
    try:
        rows = np.column_stack([table[name] for name in columns]) if _has_columns(table) else table
        rows = np.asarray(rows, float)
    except (TypeError, ValueError) as error:
        raise HepsiftError(f"the samples must be tables of numbers: {error}") from None
    if rows.ndim not in (1, 2):
        raise HepsiftError(f"expected one row per event, found the shape {rows.shape}")
    return rows[:, None] if rows.ndim == 1 else rows


def _equal_pairs(values: np.ndarray) -> int:
    counts = np.unique(values, return_counts=True)[1]
    return int((counts * (counts - 1)).sum() // 2)


def unweighted(weights: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """A mask that keeps each event with the chance w / max(w), which leaves equal weights."""
    if (weights < 0).any():
        raise HepsiftError(
            "the paper's methods need unweighted events, and negative weights cannot be undone"
        )
    return random.random(len(weights)) < weights / weights.max()
