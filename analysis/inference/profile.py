"""The profile likelihood of one data set."""

import math
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from hepsift.analysis.inference.likelihood import Data, Likelihood, Values, owned
from hepsift.analysis.inference.refits import Curvature
from hepsift.analysis.statistics.minimisation import (
    MINUIT_TOLERANCE,
    crossing,
    finite_minimum,
    migrad,
    sigmas_of,
)
from hepsift.errors import NoResult

_AT_LIMIT = 1e-4
# Minuit is as quick with fewer parameters.
_LEAST_FOR_REFITS = 4
_LEAST_DENSITY = 1e-290
# The least eigenvalue of a correlation matrix that Minuit can tell from zero.
_LEAST_EIGENVALUE = 2e-5


@dataclass(frozen=True)
class Minimum:
    nll: float
    values: Values


@dataclass(frozen=True)
class Covariance:
    names: list[str]
    matrix: np.ndarray
    accurate: bool = True

    @property
    def errors(self) -> np.ndarray:
        return np.sqrt(self.matrix.diagonal())

    @property
    def correlations(self) -> np.ndarray:
        return self.matrix / np.outer(self.errors, self.errors)


class Profile:
    def __init__(
        self,
        likelihood: Likelihood,
        data: Data,
        fixed: Collection[str] = (),
        *,
        quick: bool = False,
        curvature: Curvature | None = None,
    ) -> None:
        """`fixed` parameters stay at their initial values. `quick` starts each fit only once.

        `curvature` is that of similar data.
        """
        self.curvature = curvature
        self._quick = quick
        self.likelihood, self._fixed = likelihood, set(fixed)
        self._name = likelihood.interest.GetName()
        self.at_limit: set[str] = set()
        """The nuisance parameters that ended at a limit in any fit."""
        self.data, self._fits = data, dict[float, Minimum]()
        likelihood.use(data)
        likelihood.set({})
        self._nll = owned(
            likelihood.pdf.createNLL(
                data.events, GlobalObservables=likelihood.auxiliary, GlobalObservablesSource="model"
            )
        )

    def __del__(self) -> None:
        # RooFit objects must go before the data and the workspace that they point into.
        self._nll = None

    def at(self, interest: float) -> Minimum:
        """The best fit with the parameter of interest fixed."""
        if interest not in self._fits:
            start = self._guess(interest)
            fits = [self.minimum(start | {self._name: interest}, [self._name])]
            # Asymmetric systematics can give the likelihood a second maximum.
            if start and self.likelihood.has_systematics and not self._quick:
                with suppress(NoResult):
                    fits.append(self._minimise({self._name: interest}, [self._name])[0])
            self._fits[interest] = min(fits, key=lambda fit: fit.nll)
        return self._fits[interest]

    def _guess(self, interest: float) -> Values:
        """The nearest fit's values, moved along the line through the next one if that is close."""
        known = sorted(self._fits, key=lambda own: abs(own - interest))[:2]
        fits = [self._fits[own].values for own in known]
        if (
            len(fits) < 2
            or not self.curvature
            or abs(interest - known[0]) > abs(known[1] - known[0])
        ):
            return fits[0] if fits else {}
        share = (interest - known[0]) / (known[1] - known[0])
        return {name: value + share * (fits[1][name] - value) for name, value in fits[0].items()}

    @cached_property
    def best(self) -> Minimum:
        """With a signal strength of at least 0. Minuit is unsafe at a limit, so 0 is tested."""
        try:
            null = self.at(0.0)
        except NoResult:
            # A signal too large to fit without still has a best fit, an interval and limits.
            if (best := self.free({self._name: 1.0})).values[self._name] > 5 * self.scale:
                return best
            raise
        if self._value(null.values | {self._name: self.scale / 200}) >= null.nll:
            return null
        best = self.free(null.values | {self._name: self.scale})
        if best.values[self._name] >= 0 and best.nll <= null.nll:
            self._fits[best.values[self._name]] = best
            return best
        if abs(best.nll - null.nll) > MINUIT_TOLERANCE:
            raise NoResult("the likelihood has no clear maximum")
        return null

    @property
    def estimate(self) -> float:
        return self.best.values[self._name]

    @cached_property
    def unbounded(self) -> Minimum:
        """The best fit within the model's own range, which may reach below 0."""
        least = self.likelihood.least_interest
        if self.estimate > 0 or least == 0:
            return self.best
        return self.minimum(self.best.values | {self._name: max(-self.scale / 10, least / 2)})

    @cached_property
    def scale(self) -> float:
        """Roughly the uncertainty of the parameter of interest, with all others fixed."""
        step = 1.0
        for _ in range(30):
            near, middle, far = (self._value({self._name: k * step}) for k in (1, 2, 3))
            change = max(abs(near - 2 * middle + far), abs(far - near) / 20)
            change = change if math.isfinite(change) else 1e4
            if 0.2 < change < 5:
                break
            step *= float(np.clip(max(change, 1e-12) ** -0.5, 0.05, 20))
        if step > 1e20:
            raise NoResult(
                f"the likelihood does not depend on '{self.likelihood.label(self._name)}'"
            )
        return step

    def q(self, interest: float) -> float:
        """Twice the rise from the best fit: q₀ at 0, and q̃μ above the best fit."""
        rise = 2 * (self.at(interest).nll - self.best.nll)
        if rise < -4 * MINUIT_TOLERANCE:
            raise NoResult("the likelihood has more than one maximum")
        return max(rise, 0.0)

    def q_tilde(self, interest: float) -> float:
        return self.q(interest) if interest > self.estimate else 0.0

    @property
    def z(self) -> float:
        return math.sqrt(self.q(0.0))

    @property
    def z_if_known(self) -> float | None:
        try:
            return self.z
        except NoResult:
            return None

    def interval(self, level: float) -> list[float]:
        sigmas = sigmas_of(level)
        return [
            crossing(
                lambda x: math.sqrt(self.q(x)), self.estimate, end, sigmas, sigmas * self.scale
            )
            for end in (0.0, math.inf)
        ]

    def minimum(self, start: Values, fixed: Collection[str] = ()) -> Minimum:
        """A fit that fails from `start` is tried again from the initial values."""
        try:
            return self._minimise(start, fixed)[0]
        except NoResult:
            return self._minimise({n: start[n] for n in (*fixed, self._name) if n in start}, fixed)[
                0
            ]

    def covariance(self, minimum: Minimum, fixed: Collection[str] = ()) -> Covariance:
        """Of the parameters that are not at a limit. Refuses a fit that cannot tell them apart."""
        self.likelihood.set(minimum.values)
        pinned = [v.GetName() for v in self.likelihood.parameters if self._is_at_limit(v)]
        _, found = self._minimise(minimum.values, [*fixed, *pinned], hesse=True)
        if not found:
            return Covariance([], np.zeros((0, 0)))
        names, entries = found.names, found.matrix
        if not (np.isfinite(entries).all() and (entries.diagonal() > 0).all()):
            raise NoResult("the fit gives no uncertainties")
        # A binned model has the exact test of `require_measurable`.
        strengths, directions = np.linalg.eigh(found.correlations)
        if not self.likelihood.is_binned and (
            not found.accurate or strengths[0] < _LEAST_EIGENVALUE
        ):
            raise self.likelihood.degeneracy(names, directions[:, 0])
        return found

    def free(self, start: Values, fixed: Collection[str] = ()) -> Minimum:
        """With no limit on the parameter of interest."""
        interest = self.likelihood.interest
        interest.removeMin()
        try:
            return self.minimum(start, fixed)
        finally:
            interest.setMin(self.likelihood.least_interest)

    def _value(self, values: Values) -> float:
        self.likelihood.use(self.data)
        self.likelihood.set(values)
        return self._nll.getVal()

    def _minimise(
        self, start: Values, fixed: Collection[str], *, hesse: bool = False
    ) -> tuple[Minimum, Covariance | None]:
        likelihood, held, result = self.likelihood, {*fixed, *self._fixed}, None
        free = {name: v for name, v in likelihood.by_name.items() if name not in held}
        if free and (hesse or not self._refit(start, free)):
            result = self._with_minuit(start, held, hesse)
        elif not free:
            self._value(start)
        least = finite_minimum(self._nll)
        if any(constraint.getVal() < _LEAST_DENSITY for constraint in likelihood.constraints):
            raise NoResult("a constraint is pulled by more than 35σ, which RooFit cannot represent")
        self.at_limit |= {n for n, v in free.items() if n != self._name and self._is_at_limit(v)}
        return Minimum(least, likelihood.values()), result

    def _refit(self, start: Values, free: dict[str, Any]) -> bool:
        curvature = self.curvature
        if curvature and self._name in free.keys() - curvature.names:
            step, centre = self.scale / 10, start.get(self._name, 1.0)
            near, middle, far = (
                self._value(start | {self._name: centre + k * step}) for k in range(3)
            )
            second = (near - 2 * middle + far) / step**2
            curvature = curvature.extended(self._name, second) if 0 < second < math.inf else None
        self._value(start)
        return curvature is not None and curvature.refit(self._nll, free)

    def _with_minuit(self, start: Values, held: set[str], hesse: bool) -> Covariance:
        likelihood = self.likelihood
        steps = likelihood.steps | ({} if self._name in held else {self._name: self.scale})
        self._value(start)
        for name, variable in likelihood.by_name.items():
            variable.setConstant(name in held)
            variable.setError(steps[name])
        try:
            minimiser = migrad(self._nll, (1, 2), MINUIT_TOLERANCE / 10)
            if hesse:
                minimiser.hesse()
            result = owned(minimiser.save())
        finally:
            for variable in likelihood.parameters:
                variable.setConstant(False)
        names = [variable.GetName() for variable in result.floatParsFinal()]
        flat = np.frombuffer(result.covarianceMatrix().GetMatrixArray(), float, len(names) ** 2)
        found = Covariance(names, flat.reshape(len(names), -1).copy(), result.covQual() == 3)
        known = len(self.curvature.names) if self.curvature else _LEAST_FOR_REFITS
        if found.accurate and len(names) >= known:
            self.curvature = Curvature.of(names, found.matrix) or self.curvature
        return found

    def _is_at_limit(self, variable: Any) -> bool:
        distance = min(variable.getVal() - variable.getMin(), variable.getMax() - variable.getVal())
        if variable.GetName() == self._name:
            return distance == 0 or distance < self.scale / 50
        return distance < _AT_LIMIT * (abs(self.likelihood.initial[variable.GetName()]) or 10)
