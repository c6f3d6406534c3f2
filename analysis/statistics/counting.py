"""Counting experiments, with cuts judged on events that they were not tuned on."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from hepsift.analysis.statistics.channels import FEW_EVENTS
from hepsift.counting import effective_count, significance
from hepsift.errors import NoResult
from hepsift.selections.scan import Cut, CutScanner
from hepsift.workers import report_progress


@dataclass(frozen=True)
class Count:
    signal: float
    background: float
    background_error: float
    """From the simulation's statistics."""

    @classmethod
    def of(cls, weights: np.ndarray, is_signal: np.ndarray) -> "Count":
        background = weights[~is_signal]
        return cls(
            float(weights[is_signal].sum()),
            float(background.sum()),
            math.sqrt(background @ background),
        )

    def significances(self, background_uncertainty: float) -> tuple[float, float]:
        """With the background's uncertainty, and with the background known exactly."""
        events = effective_count(self.background, self.background_error**2)
        if events < FEW_EVENTS * (1 - 1e-9):
            raise NoResult(
                f"the background rests on {events:.1f} effective simulated events, "
                f"fewer than {FEW_EVENTS}"
            )
        error = math.hypot(self.background_error, background_uncertainty * self.background)
        return significance(self.signal, self.background, error), significance(
            self.signal, self.background
        )


@dataclass(frozen=True)
class TunedCuts:
    overall: list[Cut]
    """Tuned on all events, to be quoted."""
    by_fold: list[list[Cut]]
    """Each tuned on the other folds, to be counted with."""

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "TunedCuts":
        overall, *by_fold = (
            [Cut(**c) for c in cuts] for cuts in (stored["overall"], *stored["by_fold"])
        )
        return cls(overall, by_fold)

    def passing(self, values_of: Callable[[str], np.ndarray], folds: np.ndarray) -> np.ndarray:
        passing = np.ones(len(folds), bool)
        for fold, cuts in enumerate(self.by_fold):
            for cut in cuts:
                passing &= (folds != fold) | cut.passes(values_of(cut.variable))
        return passing


def tune_cuts(
    variables: dict[str, np.ndarray],
    weights: np.ndarray,
    is_signal: np.ndarray,
    folds: np.ndarray,
    fold_count: int,
    least_background_events: float,
    least_gain: float = 0,
    operators: tuple[str, ...] = (">=", "<="),
) -> TunedCuts:
    scanner, found = CutScanner(variables, weights, is_signal, least_background_events), []
    for left_out in range(fold_count + 1):
        report_progress(left_out / (fold_count + 1))
        found.append(scanner.scan(folds != left_out, least_gain, operators))
    return TunedCuts(found[-1], found[:-1])
