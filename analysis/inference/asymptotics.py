"""CLs from the asymptotic formulae for q̃μ (Cowan, Cranmer, Gross and Vitells, arXiv:1007.1727)."""

import math
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import log_ndtr, ndtr, ndtri

from hepsift.analysis.inference.profile import Profile
from hepsift.analysis.statistics.minimisation import crossing
from hepsift.errors import NoResult

EXCLUDED_BELOW = 0.05
BANDS = np.array([-2, -1, 0, 1, 2])
_SCAN_POINTS = 12


@dataclass(frozen=True)
class Asymptotics:
    background: Profile
    """Of the Asimov data without signal."""
    observed: Profile | None

    def expected_cls(self, interest: float) -> list[float]:
        return np.exp(log_ndtr(BANDS - self._reach(interest)) - log_ndtr(BANDS)).tolist()

    def observed_cls(self, interest: float) -> float:
        return math.exp(self._log_cls(interest))

    def expected_limits(self) -> list[float]:
        limits, step = [], self.background.scale
        for target in BANDS - ndtri(EXCLUDED_BELOW * ndtr(BANDS)):
            limits.append(self._crossing(self._reach, target, step * target))
            step = limits[-1] / target
        return limits

    def observed_limit(self, guess: float) -> float:
        def root(interest: float) -> float:
            return math.sqrt(max(-2 * self._log_cls(interest), 0))

        return self._crossing(root, math.sqrt(-2 * math.log(EXCLUDED_BELOW)), guess)

    def summary(self) -> dict[str, Any]:
        expected = self.expected_limits()
        cls: dict[str, Any] = {"expected": [None] * len(BANDS)}
        limit: dict[str, Any] = {"expected": expected}
        if self.observed:
            limit["observed"] = self.observed_limit(expected[2] + self.observed.estimate)
        # A strength of 1 can lie so far above the limits that no fit reaches it.
        with suppress(NoResult):
            cls["expected"] = self.expected_cls(1.0)
            cls |= {"observed": self.observed_cls(1.0)} if self.observed else {}
        points = np.linspace(
            0, 1.1 * max(expected[-1], limit.get("observed", 0)), _SCAN_POINTS + 1
        )[1:].tolist()
        scan = {"mu": points, "expected": [self.expected_cls(point) for point in points]}
        if self.observed:
            scan["observed"] = [self.observed_cls(point) for point in points]
        return {"cls": cls, "limit": limit, "scan": scan}

    def _reach(self, interest: float) -> float:
        """μ/σ. The Asimov data's best fit is at 0."""
        return math.sqrt(
            max(2 * (self.background.at(interest).nll - self.background.at(0.0).nll), 0)
        )

    def _log_cls(self, interest: float) -> float:
        assert self.observed
        reach, q = self._reach(interest), self.observed.q_tilde(interest)
        deficit = (
            math.sqrt(q) - reach if q <= reach**2 or not reach else (q - reach**2) / (2 * reach)
        )
        return float(log_ndtr(-deficit - reach) - log_ndtr(-deficit))

    @staticmethod
    def _crossing(root: Any, target: float, guess: float) -> float:
        limit = crossing(root, 0.0, 1e6 * guess, target, guess)
        if limit == 1e6 * guess:
            raise NoResult("no signal strength is excluded: the fit can absorb any signal")
        return limit
