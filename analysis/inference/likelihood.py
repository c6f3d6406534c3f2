"""Any RooFit model with a ModelConfig: its data sets, real or generated, and its predictions."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from hepsift.errors import HepsiftError, NoResult

Values = dict[str, float]


@dataclass(frozen=True)
class Data:
    events: Any
    auxiliary: Values
    """The global observables."""


def owned(made: Any) -> Any:
    """PyROOT leaks what RooFit's factory functions return, unless told that it owns it."""
    import ROOT

    if made:
        ROOT.SetOwnership(made, True)
    return made


class Likelihood:
    def __init__(self, workspace: Any, config: Any, labels: dict[str, str] | None = None) -> None:
        import ROOT

        ROOT.RooMsgService.instance().setGlobalKillBelow(ROOT.RooFit.FATAL)
        ROOT.RooStats.AsymptoticCalculator.SetPrintLevel(-1)
        self.workspace, self.config, self._labels = workspace, config, labels or {}
        self.pdf, self.observables = config.GetPdf(), config.GetObservables()
        self.interest = config.GetParametersOfInterest()[0]
        variables = owned(self.pdf.getParameters(self.observables))
        self.constraints = owned(
            self.pdf.getAllConstraints(self.observables, ROOT.RooArgSet(variables), False)
        )
        self.auxiliary = config.GetGlobalObservables() or ROOT.RooArgSet()
        for variable in self.auxiliary:
            variable.setConstant(True)
        self.nuisances = [
            v
            for v in variables
            if v.InheritsFrom("RooRealVar")
            and not v.isConstant()
            and v.GetName() != self.interest.GetName()
        ]
        self.has_systematics = any(not v.GetName().startswith("gamma_") for v in self.nuisances)
        self.parameters = [self.interest, *self.nuisances]
        self.by_name = {variable.GetName(): variable for variable in self.parameters}
        self.initial, self.steps = (
            self.values(),
            {v.GetName(): v.getError() for v in self.parameters},
        )
        self._measured = {variable.GetName(): variable.getVal() for variable in self.auxiliary}
        self.least_interest = self.interest.getMin()
        if self.least_interest > 0:
            raise HepsiftError(
                f"'{self.interest.GetName()}' cannot be 0, so the model has no background-only form"
            )
        self.interest.removeMax()

    def label(self, name: str) -> str:
        return self._labels.get(name, name)

    def values(self) -> Values:
        return {name: variable.getVal() for name, variable in self.by_name.items()}

    def set(self, values: Values) -> None:
        """Parameters that `values` lacks get their initial value. All stay within their limits."""
        for name, variable in self.by_name.items():
            value = values.get(name, self.initial[name])
            variable.setVal(min(max(value, variable.getMin()), variable.getMax()))

    def with_interest(self, values: Values, interest: float) -> Values:
        return values | {self.interest.GetName(): interest}

    def use(self, data: Data) -> None:
        for variable in self.auxiliary:
            variable.setVal(data.auxiliary[variable.GetName()])

    def measured(self) -> Data:
        """The constraints' own measurements, without any events."""
        return Data(None, self._measured)

    def observed(self, events: Any) -> Data:
        stored = events.getGlobalObservables() or []
        return Data(events, self._measured | {v.GetName(): v.getVal() for v in stored})

    def asimov(self, values: Values) -> Data:
        import ROOT

        self.set(values)
        # RooStats moves the global observables only of the nuisance parameters that it is given.
        self.config.SetNuisanceParameters(ROOT.RooArgSet(self.nuisances))
        for variable in self.auxiliary:
            variable.setVal(self._measured[variable.GetName()])
        auxiliary = ROOT.RooArgSet()
        events = ROOT.RooStats.AsymptoticCalculator.MakeAsimovData(
            self.config, ROOT.RooArgSet(), auxiliary
        )
        if not events:
            raise NoResult(
                "RooStats cannot make Asimov data: the model must be extended, or a count"
            )
        return Data(owned(events), self._measured | {v.GetName(): v.getVal() for v in auxiliary})

    def toys(self, values: Values, count: int, seed: int) -> Iterator[Data]:
        import ROOT

        ROOT.RooRandom.randomGenerator().SetSeed(seed)
        self.set(values)
        drawn: dict[str, np.ndarray] = {}
        for constraint in self.constraints:
            if measured := owned(constraint.getObservables(self.auxiliary)):
                drawn |= owned(constraint.generate(measured, count, AutoBinned=False)).to_numpy(
                    copy=True
                )
        how: dict[str, Any] = {"Extended": True} if self.pdf.canBeExtended() else {"NumEvents": 1}
        for index in range(count):
            self.set(values)
            auxiliary = {name: float(column[index]) for name, column in drawn.items()}
            yield Data(
                owned(self.pdf.generate(self.observables, **how)), self._measured | auxiliary
            )

    @cached_property
    def axes(self) -> dict[str, Any]:
        """Each channel's observable. Empty unless all are extended models of one variable."""
        pdfs = {self.pdf.GetName(): self.pdf}
        if self.pdf.InheritsFrom("RooSimultaneous"):
            pdfs = {str(label): self.pdf.getPdf(str(label)) for label, _ in self.pdf.indexCat()}
        found = {
            name: list(owned(pdf.getObservables(self.observables)))
            for name, pdf in pdfs.items()
            if pdf
        }
        drawable = all(len(own) == 1 and pdfs[name].canBeExtended() for name, own in found.items())
        return {name: own[0] for name, own in found.items()} if drawable else {}

    def edges(self, channel: str) -> np.ndarray:
        binning = self.axes[channel].getBinning()
        return np.array([*map(binning.binLow, range(binning.numBins())), binning.highBound()])

    def counts(self, events: Any) -> dict[str, np.ndarray]:
        """Per channel and bin."""
        category = (
            self.pdf.indexCat().GetName() if self.pdf.InheritsFrom("RooSimultaneous") else None
        )
        entries: dict[str, list[tuple[float, float]]] = {channel: [] for channel in self.axes}
        for index in range(events.numEntries() if self.axes else 0):
            row = events.get(index)
            channel = str(row.getCatLabel(category)) if category else self.pdf.GetName()
            entries[channel].append(
                (row.getRealValue(self.axes[channel].GetName()), events.weight())
            )
        tables = {channel: np.reshape(rows, (-1, 2)) for channel, rows in entries.items()}
        return {
            c: np.histogram(t[:, 0], self.edges(c), weights=t[:, 1])[0] for c, t in tables.items()
        }

    def expected(self, values: Values) -> dict[str, np.ndarray]:
        import ROOT

        self.set(values)
        generate = ROOT.RooStats.AsymptoticCalculator.GenerateAsimovData
        return self.counts(owned(generate(self.pdf, self.observables))) if self.axes else {}

    @cached_property
    def is_binned(self) -> bool:
        parts = owned(self.pdf.getComponents())
        return bool(self.axes) and any(part.getAttribute("BinnedLikelihood") for part in parts)

    def require_measurable(self) -> None:
        """In a binned model, the free parameters must each change the bins in their own way."""
        if not self.is_binned:
            return
        free = [
            v.GetName()
            for v in self.parameters
            if not any(term.dependsOn(v) for term in self.constraints)
        ]
        start = self.with_interest(self.initial, 1.0)

        def flat(values: Values) -> np.ndarray:
            return np.concatenate(list(self.expected(values).values()))

        central = flat(start)
        slopes = np.array([flat(start | {name: start[name] + 1e-3}) - central for name in free])
        slopes = slopes.reshape(len(free), len(central)) / np.sqrt(
            np.where(central > 0, central, np.inf)
        )
        sizes = np.linalg.norm(slopes, axis=1)
        for name in np.array(free)[sizes == 0]:
            raise NoResult(f"the likelihood does not depend on '{self.label(name)}'")
        strengths, directions = np.linalg.eigh(slopes @ slopes.T / np.outer(sizes, sizes))
        if len(free) and strengths[0] < 1e-9:
            raise self.degeneracy(free, directions[:, 0])

    def degeneracy(self, names: list[str], flat_direction: np.ndarray) -> NoResult:
        involved = sorted(np.argsort(-np.abs(flat_direction))[:2])
        listed = " and ".join(f"'{self.label(names[index])}'" for index in involved)
        return NoResult(f"the fit is degenerate: the data cannot tell {listed} apart")
