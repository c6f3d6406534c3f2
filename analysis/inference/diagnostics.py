"""What a reviewer asks of a fit: pulls, impacts, correlations, predictions and goodness of fit."""

import math
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import chdtrc, kl_div

from hepsift.analysis.inference.likelihood import Data, Likelihood, Values
from hepsift.analysis.inference.profile import Covariance, Minimum, Profile
from hepsift.errors import NoResult

_REFITTED_IMPACTS = 15


class Priors:
    """What the constraints alone say about each parameter."""

    def __init__(self, likelihood: Likelihood, data: Data) -> None:
        self._likelihood, self._data = likelihood, data

    def deviance(self, values: Values) -> float:
        centres = {name: centre for name, (centre, _) in self.measured.items()}
        return 2 * (self._nll(values) - self._nll(values | centres))

    @cached_property
    def measured(self) -> dict[str, tuple[float, float]]:
        """Each constrained parameter's most likely value and width, by Newton's method."""
        likelihood, found = self._likelihood, {}
        likelihood.use(self._data)
        likelihood.set({})
        for variable in likelihood.nuisances:
            if terms := [c for c in likelihood.constraints if c.dependsOn(variable)]:
                found[variable.GetName()] = _peak(variable, terms)
        return found

    def covariance(self) -> Covariance:
        return Covariance(list(self.measured), np.diag([w**2 for _, w in self.measured.values()]))

    def _nll(self, values: Values) -> float:
        self._likelihood.use(self._data)
        self._likelihood.set(values)
        return -sum(math.log(term.getVal()) for term in self._likelihood.constraints)


def _peak(variable: Any, terms: list[Any]) -> tuple[float, float]:
    def nll(value: float) -> float:
        variable.setVal(value)
        return -sum(math.log(max(term.getVal(), 1e-300)) for term in terms)

    start = centre = variable.getVal()
    width = 1e-2
    for _ in range(8):
        step = (
            min(width / 20, (centre - variable.getMin()) / 2, (variable.getMax() - centre) / 2)
            or 1e-6
        )
        low, middle, high = nll(centre - step), nll(centre), nll(centre + step)
        curvature = (low - 2 * middle + high) / step**2
        if curvature > 0:
            width = curvature**-0.5
            move = float(np.clip((low - high) / (2 * step * curvature), -2 * width, 2 * width))
            centre = max(centre + move, (centre + variable.getMin()) / 2)
    variable.setVal(start)
    # Differences leave an error of a few parts in 10⁴ of the width.
    return start if abs(centre - start) < 2e-3 * width else centre, width


def parameter_summary(
    likelihood: Likelihood, minimum: Minimum, covariance: Covariance, priors: Priors
) -> dict[str, Any]:
    errors, parameters = dict(zip(covariance.names, covariance.errors.tolist(), strict=True)), {}
    for variable in likelihood.nuisances:
        name = variable.GetName()
        entry = {"value": minimum.values[name], "error": errors.get(name)}
        if name in priors.measured:
            centre, width = priors.measured[name]
            entry["pull"] = (minimum.values[name] - centre) / width
            entry["constraint"] = errors[name] / width if name in errors else None
        parameters[likelihood.label(name)] = entry
    names = list(map(likelihood.label, covariance.names))
    matrix = covariance.correlations.round(4).tolist()
    return {"parameters": parameters, "correlations": {"names": names, "matrix": matrix}}


def impacts(profile: Profile, minimum: Minimum, covariance: Covariance) -> dict[str, list[float]]:
    """How the parameter of interest moves when another is fixed one fitted σ up, or down.

    The correlations pick the largest few, and each of those is refitted. One whose refit fails is
    left out.
    """
    interest, found = profile.likelihood.interest.GetName(), {}
    if interest not in covariance.names:
        return {}
    own = covariance.names.index(interest)
    order = [i for i in np.argsort(-np.abs(covariance.correlations[own])) if i != own]
    for index in order[:_REFITTED_IMPACTS]:
        name = covariance.names[index]
        steps = dict(
            zip(covariance.names, covariance.matrix[index] / covariance.errors[index], strict=True)
        )
        starts = (
            minimum.values | {n: minimum.values[n] + sign * step for n, step in steps.items()}
            for sign in (1, -1)
        )
        with suppress(NoResult):
            moves = [
                profile.free(start, [name]).values[interest] - minimum.values[interest]
                for start in starts
            ]
            found[profile.likelihood.label(name)] = moves
    return dict(sorted(found.items(), key=lambda item: -max(map(abs, item[1]))))


def prediction(
    likelihood: Likelihood, values: Values, *independent: Covariance
) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """Each channel's expected counts, and the covariance of those, propagated linearly.

    A parameter's uncertainty is taken from the first covariance that has it.
    """
    central, seen = likelihood.expected(values), set[str]()
    variances = {channel: np.zeros((len(counts),) * 2) for channel, counts in central.items()}
    for covariance in independent if central else ():
        used = [
            i for i, n in enumerate(covariance.names) if n in likelihood.initial and n not in seen
        ]
        seen |= set(covariance.names)
        slopes = []
        for index in used:
            name, step = covariance.names[index], covariance.errors[index] / 10
            value = values.get(name, likelihood.initial[name])
            up, down = (likelihood.expected(values | {name: value + s}) for s in (step, -step))
            slopes.append(
                {channel: (up[channel] - down[channel]) / (2 * step) for channel in central}
            )
        matrix = covariance.matrix[np.ix_(used, used)]
        for channel in central if used else ():
            jacobian = np.array([slope[channel] for slope in slopes])
            variances[channel] += jacobian.T @ matrix @ jacobian
    return {c: (central[c], variances[c]) for c in central}


def goodness_of_fit(
    observed: np.ndarray, expected: np.ndarray, minimum: Minimum, priors: Priors, unconstrained: int
) -> dict[str, float] | None:
    """The likelihood ratio to a model that matches every bin and every constraint exactly."""
    degrees = int(np.count_nonzero((expected > 0) | (observed > 0))) - unconstrained
    if degrees < 1:
        return None
    deviance = 2 * float(kl_div(observed, expected).sum()) + priors.deviance(minimum.values)
    return {"chi2": deviance, "ndof": degrees, "p_value": float(chdtrc(degrees, max(deviance, 0)))}


def sample_yields(
    likelihood: Likelihood, channel: str, function: str, values: Values
) -> list[float]:
    likelihood.set(values)
    axis, shape = (
        likelihood.workspace[likelihood.axes[channel].GetName()],
        likelihood.workspace[function],
    )
    return [axis.setBin(index) or shape.getVal() for index in range(axis.numBins())]
