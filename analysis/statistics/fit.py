"""Profile-likelihood fits of a template workspace."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from hepsift.analysis.statistics.minimisation import (
    MINUIT_TOLERANCE,
    crossing,
    finite_minimum,
    migrad,
    sigmas_of,
)
from hepsift.analysis.statistics.workspace import PARAMETER_OF_INTEREST, TemplateWorkspace
from hepsift.errors import NoResult


class ProfileFit:
    """One model fitted to one data set. It leaves the workspace's parameters as it found them."""

    def __init__(
        self,
        built: TemplateWorkspace,
        model: str,
        counts: np.ndarray,
        *,
        exact_templates: bool = False,
    ) -> None:
        import ROOT

        if model == "shape":
            built.templates.require_distinct_shapes()
        self._built, self._model, self.counts = built, model, counts
        workspace = built.workspace
        self._pdf = workspace[f"{model}_events"]
        self._parameter = workspace[PARAMETER_OF_INTEREST[model]]
        self._variables = [
            v for v in self._pdf.getParameters([workspace["score"]]) if not v.isConstant()
        ]
        self._fixed = list(built.constraints[model]) if exact_templates else []
        self._data = built.counted_dataset("fitted", counts)
        self._terms = [
            self._pdf.createNLL(self._data, Extended=True),
            _constraint_term(built, model),
        ]
        ROOT.SetOwnership(self._terms[0], True)  # else each fit leaks a megabyte
        self._nll = ROOT.RooAddition("nll", "nll", self._terms)

        self._largest = min(self._parameter.getMax(), 1e30)
        estimate, self._error = self._first_estimate()
        start = {"n_total": counts.sum()}
        self._null_nll, self._null = self._minimise(start, fixed_at=0.0)
        self._least_nll, self._best = self._best_fit(start, estimate)
        self.value: float = self._best[self._parameter.GetName()]
        self.z = math.sqrt(2 * (self._null_nll - self._least_nll))

    def __del__(self) -> None:
        # RooFit objects must go before the data and the workspace that they point into.
        self._nll, self._terms = None, []

    @property
    def at_limit(self) -> bool:
        return min(self.value, self._largest - self.value) < 1e-2 * self._error

    def q(self, value: float) -> float:
        """Twice the rise of the profiled negative log-likelihood."""
        if value == 0:
            return self.z**2
        return max(0.0, 2 * (self._minimise(self._best, fixed_at=value)[0] - self._least_nll))

    def interval(self, level: float = 0.95) -> tuple[float, float]:
        sigmas = sigmas_of(level)
        low, high = (
            crossing(lambda x: math.sqrt(self.q(x)), self.value, end, sigmas, sigmas * self._error)
            for end in (0.0, self._largest)
        )
        return low, float(round(high)) if high == self._largest else high

    def expected_counts(self, part: str, *, background_only: bool = False) -> np.ndarray:
        """The fitted number of "signal" or "background" events in each cell."""
        workspace = self._built.workspace
        template = getattr(self._built.templates, part)
        blocks = self._built.templates.blocks
        with self._parameters_at(self._null if background_only else self._best):
            gammas = [workspace.var(f"gamma_{part}_{block}") for block in range(blocks[-1] + 1)]
            shares = (
                template.shares
                * np.array([gamma.getVal() if gamma else 0 for gamma in gammas])[blocks]
            )
            total = workspace[
                f"n_{part}" if self._model == "shape" else f"expected_{part}"
            ].getVal()
        return shares / shares.sum() * total

    def _best_fit(self, start: dict[str, float], estimate: float) -> tuple[float, dict[str, float]]:
        """Minuit often fails near a limit. So try the limits first, then fit without them."""
        name, nudge = self._parameter.GetName(), min(self._error / 200, 1e-3 * self._largest)
        limits = [(nudge, (self._null_nll, self._null))]
        if estimate + 5 * self._error > self._largest:
            limits.append((self._largest - nudge, self._minimise(start, fixed_at=self._largest)))
        for inside, (least, best) in limits:
            with self._parameters_at(best | {name: inside}):
                if self._nll.getVal() >= least and least <= self._null_nll:
                    return least, best

        bounds = self._parameter.getMin(), self._parameter.getMax()
        self._parameter.removeMin()
        self._parameter.removeMax()
        try:
            least, best = self._minimise(
                start | {name: min(max(estimate, nudge), self._largest - nudge)}
            )
        finally:
            self._parameter.setRange(*bounds)
        at_limit = min((fit for _, fit in limits), key=lambda fit: fit[0])
        if 0 <= best[name] <= self._largest and least < at_limit[0]:
            return least, best
        if abs(least - at_limit[0]) > MINUIT_TOLERANCE:
            raise NoResult("the likelihood has no clear maximum")
        return at_limit

    def _first_estimate(self) -> tuple[float, float]:
        """From the shapes, taken as exact: only a starting point, and a scale for the steps."""
        templates, events = self._built.templates, self.counts.sum()
        background = np.maximum(templates.background.shares, 1e-100)
        difference = templates.signal.shares - background
        low, high = 0.0, 1.0
        for _ in range(45):
            alpha = (low + high) / 2
            slopes = difference / (background + alpha * difference)
            low, high = (alpha, high) if self.counts @ slopes > 0 else (low, alpha)
        error = 1 / math.sqrt(max(events * (slopes @ difference), 1))
        scale = 1 if self._model == "shape" else events / templates.signal.total
        return float(alpha * scale), float(max(error, 1 / events) * scale)

    @contextmanager
    def _parameters_at(
        self, values: dict[str, float], fixed: tuple[str, ...] = ()
    ) -> Iterator[None]:
        before = [
            (variable, variable.getVal(), variable.getError()) for variable in self._variables
        ]
        for variable, value, _ in before:
            variable.setVal(values.get(variable.GetName(), value))
            variable.setConstant(variable.GetName() in fixed)
        try:
            yield
        finally:
            for variable, value, error in before:
                variable.setVal(value)
                variable.setError(error)
                variable.setConstant(False)

    def _minimise(
        self, start: dict[str, float], fixed_at: float | None = None
    ) -> tuple[float, dict[str, float]]:
        name, fixed = self._parameter.GetName(), tuple(self._fixed)
        if fixed_at is not None:
            start, fixed = start | {name: fixed_at}, (*fixed, name)
        with self._parameters_at(start, fixed):
            self._parameter.setError(min(self._error, self._largest / 10))
            if self._model == "shape":
                self._built.workspace["n_total"].setError(math.sqrt(self.counts.sum()))
            if not all(variable.isConstant() for variable in self._variables):
                migrad(self._nll)
            least = finite_minimum(self._nll)
            return least, {variable.GetName(): variable.getVal() for variable in self._variables}


def _constraint_term(built: TemplateWorkspace, model: str) -> Any:
    """The workspace's Poisson constraints as logarithms: RooFit's product underflows at 38σ."""
    import ROOT

    names = built.constraints[model]
    terms = (f"x[{2 * i}]*(x[{2 * i + 1}]-1-log(x[{2 * i + 1}]))" for i in range(len(names)))
    arguments = [built.workspace[part] for name in names for part in (f"{name}_nominal", name)]
    return ROOT.RooFormulaVar("constraints", "+".join(terms), arguments)
