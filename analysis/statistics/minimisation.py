"""The numerical steps that every profile-likelihood fit shares."""

import math
from collections.abc import Callable
from statistics import NormalDist
from typing import Any

import numpy as np

from hepsift.errors import HepsiftError, NoResult

MINUIT_TOLERANCE = 0.01
_MOST_STEPS = 60
_CROSSING_TOLERANCE = 2e-3


def migrad(
    nll: Any, strategies: tuple[int, ...] = (0, 1, 2), tolerance: float = MINUIT_TOLERANCE
) -> Any:
    """Leaves the parameters at the minimum, and returns the RooMinimizer."""
    import ROOT

    minimiser = ROOT.RooMinimizer(nll)
    minimiser.setPrintLevel(-1)
    minimiser.setPrintEvalErrors(-1)
    minimiser.setEps(tolerance)
    for strategy in strategies:
        minimiser.setStrategy(strategy)
        if minimiser.minimize("Minuit2", "Migrad") in (0, 1):
            return minimiser
    raise NoResult("the fit did not converge")


def finite_minimum(nll: Any) -> float:
    least = nll.getVal()
    if not math.isfinite(least):
        raise NoResult("the likelihood is not finite at the end of the fit")
    return least


def sigmas_of(level: float) -> float:
    if not 0 < level < 1:
        raise HepsiftError(f"a confidence level lies between 0 and 1, not at {level}")
    return NormalDist().inv_cdf((1 + level) / 2)


def crossing(
    root: Callable[[float], float], start: float, limit: float, target: float, step: float
) -> float:
    """Where `root` reaches `target` on the way from `start`, where it is 0, to `limit`.

    The root of a likelihood ratio is nearly linear. The search widens from `step` as far as needed.
    """
    room, direction = abs(limit - start), math.copysign(1, limit - start)
    inside, outside, repeats = (0.0, 0.0), None, 0
    for _ in range(_MOST_STEPS):
        step = min(step, room)
        found = root(limit if step == room else start + direction * step)
        if step == room and found <= target:
            return limit
        if abs(found - target) < _CROSSING_TOLERANCE:
            return float(start + direction * step)
        if found < target:
            inside = step, found
        else:
            outside = step, found
        if not outside:
            step *= min(target / max(found, 1e-9), 10) * 1.1**repeats
            repeats += 1
        elif outside[0] - inside[0] < 1e-4 * step:
            return float(start + direction * step)
        else:
            # Interpolation alone creeps along a curved root.
            share = np.clip((target - inside[1]) / (outside[1] - inside[1]), 0.02, 0.98)
            step = float(inside[0] + share * (outside[0] - inside[0]))
    raise NoResult("the end of the likelihood interval was not found")
