"""Repeats a fit near one that Minuit has done, with the curvature that Minuit found there.

Minuit starts each fit knowing nothing, and spends most of it on learning the curvature again.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

# In standard deviations of each parameter, with all others fixed.
_STEP = 1e-3
# The slope per standard deviation at which Minuit stops too.
_FLAT = 2e-3
_MOST_CURVATURE_RATIO, _MOST_STEPS, _MOST_HALVINGS = 5, 25, 6


class _Unsafe(Exception):
    """A limit, or a point where the likelihood is not defined."""


@dataclass(frozen=True)
class Curvature:
    names: list[str]
    hessian: np.ndarray

    @classmethod
    def of(cls, names: list[str], covariance: np.ndarray) -> "Curvature | None":
        errors = np.sqrt(np.abs(covariance.diagonal()))
        if not (np.isfinite(covariance).all() and errors.all()):
            return None
        scales = np.outer(errors, errors)
        is_positive = np.linalg.eigvalsh(covariance / scales)[0] > 1e-8
        return cls(names, np.linalg.inv(covariance / scales) / scales) if is_positive else None

    def extended(self, name: str, second_derivative: float) -> "Curvature":
        """By a parameter whose correlations the search must learn."""
        hessian = np.pad(self.hessian, (0, 1))
        hessian[-1, -1] = second_derivative
        return Curvature([*self.names, name], hessian)

    def refit(self, nll: Any, variables: dict[str, Any]) -> bool:
        """Moves `variables` to a minimum. False where that is in any doubt, for Minuit to do."""
        import ROOT

        if not variables.keys() <= set(self.names):
            return False
        own = [self.names.index(name) for name in variables]
        real, mode = ROOT.RooAbsReal, ROOT.RooAbsReal.evalErrorLoggingMode()
        real.setEvalErrorLoggingMode(real.CountErrors)
        real.clearEvalErrorLog()
        try:
            search = _Search(nll, list(variables.values()), self.hessian[np.ix_(own, own)])
            return search.converges() and not real.numEvalErrors()
        except _Unsafe:
            return False
        finally:
            real.clearEvalErrorLog()
            real.setEvalErrorLoggingMode(mode)


class _Search:
    """BFGS. Slopes are taken one parameter at a time, for which RooFit recomputes little."""

    def __init__(self, nll: Any, variables: list[Any], hessian: np.ndarray) -> None:
        self._nll, self._setters = nll.getVal, [variable.setVal for variable in variables]
        self._units = hessian.diagonal() ** -0.5
        self._inverse = np.linalg.inv(hessian * np.outer(self._units, self._units))
        self._point, self._low, self._high = np.array(
            [(v.getVal(), v.getMin(), v.getMax()) for v in variables]
        ).T

    def converges(self) -> bool:
        seed = inverse = self._inverse
        value = self._value_at(self._point)
        rises = self._rises(value, _STEP)
        for _ in range(_MOST_STEPS):
            slope = rises / _STEP - _STEP / 2
            if max(slope @ inverse @ slope, slope @ seed @ slope) < _FLAT**2:
                # This also tells a minimum from a saddle.
                ratios = (rises + self._rises(value, -_STEP)) / _STEP**2
                return bool(
                    np.all((ratios * _MOST_CURVATURE_RATIO > 1) & (ratios < _MOST_CURVATURE_RATIO))
                )
            step, value = self._descend(-inverse @ slope, value)
            rises, before = self._rises(value, _STEP), rises
            change = (rises - before) / _STEP
            if not step @ change > 0:
                return False
            turn = np.eye(len(step)) - np.outer(step, change) / (step @ change)
            inverse = turn @ inverse @ turn.T + np.outer(step, step) / (step @ change)
        return False

    def _descend(self, step: np.ndarray, value: float) -> tuple[np.ndarray, float]:
        for _ in range(_MOST_HALVINGS):
            point = self._point + step * self._units
            if self._is_inside(point) and (lower := self._value_at(point)) < value:
                self._point = point
                return step, lower
            step = step / 2
        raise _Unsafe

    def _is_inside(self, point: np.ndarray) -> bool:
        margin = 10 * _STEP * self._units
        return bool(np.all((self._low + margin < point) & (point < self._high - margin)))

    def _value_at(self, point: np.ndarray) -> float:
        if not self._is_inside(point):
            raise _Unsafe
        for set_to, value in zip(self._setters, point.tolist(), strict=True):
            set_to(value)
        return self._nll()

    def _rises(self, value: float, step: float) -> np.ndarray:
        found, moved = [], (self._point + step * self._units).tolist()
        for set_to, there, here in zip(self._setters, moved, self._point.tolist(), strict=True):
            set_to(there)
            found.append(self._nll() - value)
            set_to(here)
        if not np.isfinite(found).all():
            raise _Unsafe
        return np.array(found)
