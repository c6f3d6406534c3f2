"""Counting experiments, with cuts judged on events that they were not tuned on."""

import math
from dataclasses import dataclass

import numpy as np

from hepsift.counting import effective_count, significance
from hepsift.errors import NoResult
from hepsift.selections.scan import Cut, CutScanner
from hepsift.workers import report_progress

_LEAST_EFFECTIVE_EVENTS = 5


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
        if events < _LEAST_EFFECTIVE_EVENTS * (1 - 1e-9):
            raise NoResult(
                f"the background rests on {events:.1f} effective simulated events, "
                f"fewer than {_LEAST_EFFECTIVE_EVENTS}"
            )
        error = math.hypot(self.background_error, background_uncertainty * self.background)
        return significance(self.signal, self.background, error), significance(
            self.signal, self.background
        )


def tune_cuts(
    variables: dict[str, np.ndarray],
    weights: np.ndarray,
    is_signal: np.ndarray,
    folds: np.ndarray,
    least_background_events: float,
    least_gain: float = 0,
    operators: tuple[str, ...] = (">=", "<="),
) -> tuple[list[Cut], Count]:
    """The cuts tuned on all events, and the yields of each fold under cuts tuned on the others."""
    scanner = CutScanner(variables, weights, is_signal, least_background_events)
    passing = np.zeros(len(weights), bool)
    labels = np.unique(folds)
    for done, fold in enumerate(labels):
        report_progress(done / (len(labels) + 1))
        passing |= (folds == fold) & scanner.passing(
            scanner.scan(folds != fold, least_gain, operators)
        )
    cuts = scanner.scan(np.ones(len(weights), bool), least_gain, operators)
    return cuts, Count.of(weights[passing], is_signal[passing])
