"""A model in pyhf's layout as a RooWorkspace of stock HistFactory classes.

It follows pyhf's defaults: its limits on parameters, and its interpolation (code 4 and code 4p).
Each channel's observable is the number of the bin.
"""

import math
import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from hepsift.analysis.statistics.specification import Specification
from hepsift.errors import HepsiftError
from hepsift.storage import digest

OBSERVED = "observed"
_INTERPOLATION = 4
_LIMITS = {
    "normfactor": (0, 10), "shapefactor": (0, 10), "lumi": (0, 10), "normsys": (-5, 5),
    "histosys": (-5, 5), "staterror": (1e-10, 10), "shapesys": (1e-10, 10),
}  # fmt: skip
# ROOT's HS3 export tells the kinds apart by these names.
_PER_BIN_NAMES = {
    "staterror": "mc_stat_{}_{}", "shapesys": "{}_{}_ShapeSys", "shapefactor": "{}_{}_ShapeFactor",
}  # fmt: skip
# Minuit steps better through a parameter without a limit than through one with a distant limit.
_NO_LIMIT = 1e3


def safe_name(name: str) -> str:
    """For RooFit and Combine. Different names stay different."""
    safe = re.sub(r"\W|^(?=\d)", "_", name, flags=re.ASCII)
    return safe if safe == name else f"{safe}_{digest(name)[:4]}"


@dataclass
class HistFactory:
    workspace: Any
    labels: dict[str, str] = field(default_factory=dict)
    """The users' names of parameters and channels, by their names in the workspace."""
    samples: dict[str, dict[str, str]] = field(default_factory=dict)
    """By channel and sample: the function that gives its yield in a bin."""


def build_histfactory(specification: Specification, name: str = "likelihood") -> HistFactory:
    """Uses the first measurement. Has the data set `observed` if every channel is observed."""
    return _Builder(specification).build(name)


class _Builder:
    def __init__(self, specification: Specification) -> None:
        import ROOT

        ROOT.RooMsgService.instance().setGlobalKillBelow(ROOT.RooFit.WARNING)
        self._root, self._specification = ROOT, specification
        self._config = specification["measurements"][0]["config"]
        self._settings = {entry["name"]: entry for entry in self._config["parameters"]}
        self._made: list[Any] = []
        self._parameters: dict[str, Any] = {}
        self._kinds: dict[str, str] = {}
        self._constraints: dict[str, Any] = {}
        self._shared: dict[str, Any] = {}
        self._names = {"model", "channel"}
        self._auxiliary: list[Any] = []
        self._used: dict[str, None] = {}
        self._bins_before: dict[str, int] = {}
        self._result = HistFactory(None)

    def build(self, name: str) -> HistFactory:
        root = self._root
        # pyhf numbers a shared modifier's bins through the channels in this order.
        channels = sorted(self._specification["channels"], key=lambda channel: channel["name"])
        category = root.RooCategory("channel", "channel")
        pdfs, observables = {}, {}
        for channel in channels:
            label = safe_name(channel["name"])
            self._result.labels[label] = channel["name"]
            category.defineType(label)
            observables[label], pdfs[label] = self._channel(channel, label)
        model = root.RooSimultaneous("model", "model", pdfs, category)
        if self._config["poi"] not in self._parameters:
            self._parameter(self._config["poi"], "normfactor")
        interest = self._parameters[self._config["poi"]]

        workspace = self._result.workspace = root.RooWorkspace(name)
        for made in model, interest:
            workspace.Import(made, Silence=True, RecycleConflictNodes=True)
        config = root.RooStats.ModelConfig("ModelConfig", workspace)
        config.SetPdf(workspace["model"])
        config.SetObservables([*observables.values(), category])
        config.SetParametersOfInterest([interest])
        others = [p for p in self._parameters.values() if p is not interest and not p.isConstant()]
        config.SetNuisanceParameters(root.RooArgSet(others))
        config.SetGlobalObservables(root.RooArgSet(self._auxiliary))
        workspace.Import(config)
        root.SetOwnership(workspace, True)  # PyROOT gave it up when ModelConfig took its address
        counts = {safe_name(o["name"]): o["data"] for o in self._specification["observations"]}
        if counts.keys() >= observables.keys():
            workspace.Import(self._dataset(counts, observables, category), Silence=True)
        del model, pdfs
        while self._made:
            self._made.pop()
        return self._result

    def _make(self, kind: str, name: str, *arguments: Any) -> Any:
        # A workspace takes two objects of one name for the same, and users' names can meet ours.
        name += f"_{len(self._made)}" * (name in self._names)
        self._names.add(name)
        home = self._root.RooStats.HistFactory if kind == "FlexibleInterpVar" else self._root
        self._made.append(getattr(home, kind)(name, name, *arguments))
        return self._made[-1]

    def _channel(self, channel: dict[str, Any], label: str) -> tuple[Any, Any]:
        bins = len(channel["samples"][0]["data"])
        x = self._make("RooRealVar", f"obs_x_{label}", 0.5, 0, bins)
        x.setBins(bins)
        self._used, functions = {}, {}
        width = self._make(
            "RooBinWidthFunction",
            f"{label}_binWidth",
            self._histogram(f"{label}_bins", x, [0] * bins),
            True,
        )
        for sample in channel["samples"]:
            functions[sample["name"]] = self._sample(
                channel, sample, f"{safe_name(sample['name'])}_{label}", x, width
            )
        self._result.samples[label] = {name: f.GetName() for name, f in functions.items()}
        for name in {
            m["name"]
            for s in channel["samples"]
            for m in s["modifiers"]
            if m["type"] == "staterror"
        }:
            self._bins_before[name] = self._bins_before.get(name, 0) + bins
        ones = [self._root.RooFit.RooConst(1)] * len(functions)
        total = self._make("RooRealSumPdf", f"{label}_model", list(functions.values()), ones, True)
        total.setAttribute("BinnedLikelihood")
        constraints = [self._constraints[name] for name in self._used if name in self._constraints]
        return x, self._make("RooProdPdf", f"model_{label}", [total, *constraints])

    def _histogram(self, name: str, x: Any, contents: list[float]) -> Any:
        table = self._make("RooDataHist", f"{name}_table", [x])
        for index, content in enumerate(contents):
            table.set(index, content, 0.0)
        return self._make("RooHistFunc", name, [x], table)

    def _sample(
        self, channel: dict[str, Any], sample: dict[str, Any], label: str, x: Any, width: Any
    ) -> Any:
        root, factors = self._root, [width]

        def of_kind(*kinds: str) -> list[dict[str, Any]]:
            return [modifier for modifier in sample["modifiers"] if modifier["type"] in kinds]

        def pulls(modifiers: list[dict[str, Any]]) -> list[Any]:
            return [self._parameter(m["name"], m["type"], gaussian=(0, 1)) for m in modifiers]

        shape = self._histogram(f"{label}_nominal", x, sample["data"])
        if shapes := of_kind("histosys"):
            low, high = (
                [
                    self._histogram(f"{label}_{side}{i}", x, m["data"][side])
                    for i, m in enumerate(shapes)
                ]
                for side in ("lo_data", "hi_data")
            )
            shape = self._make(
                "PiecewiseInterpolation", f"{label}_shape", shape, low, high, pulls(shapes)
            )
            shape.setAllInterpCodes(_INTERPOLATION)
            shape.setPositiveDefinite(self._specification.get("clip", False))
        if totals := of_kind("normsys"):
            low, high = (
                root.std.vector["double"]([m["data"][side] for m in totals])
                for side in ("lo", "hi")
            )
            total = self._make("FlexibleInterpVar", f"{label}_total", pulls(totals), 1.0, low, high)
            total.setAllInterpCodes(_INTERPOLATION)
            factors.append(total)
        factors += [self._parameter(m["name"], "normfactor") for m in of_kind("normfactor")]
        factors += [self._parameter(m["name"], "lumi", gaussian=(1, 1)) for m in of_kind("lumi")]
        for modifier in of_kind("staterror", "shapesys", "shapefactor"):
            gammas = self._per_bin(channel, sample, modifier)
            cells = [gammas[group] for group in modifier.get("groups", range(len(gammas)))]
            name = _PER_BIN_NAMES[modifier["type"]].format(
                safe_name(channel["name"]), safe_name(modifier["name"])
            )
            if name not in self._shared:
                self._shared[name] = self._make("ParamHistFunc", name, [x], cells)
            factors.append(self._shared[name])
        return self._make("RooProduct", f"{label}_shapes", [shape, *factors])

    def _per_bin(
        self, channel: dict[str, Any], sample: dict[str, Any], modifier: dict[str, Any]
    ) -> list[Any]:
        name, kind = modifier["name"], modifier["type"]
        if kind == "shapefactor":
            return [self._parameter(name, kind, index) for index in range(len(sample["data"]))]
        sharing = [
            (m.get("nominal", s["data"]), m["data"])
            for s in (channel["samples"] if kind == "staterror" else [sample])
            for m in s["modifiers"]
            if (m["name"], m["type"]) == (name, kind)
        ]
        nominal, errors = np.array(sharing, float).swapaxes(0, 1)
        totals, errors, gammas = nominal.sum(axis=0), np.hypot.reduce(np.abs(errors), axis=0), []
        for index, (total, error) in enumerate(
            zip(totals, errors, strict=True), self._bins_before.get(name, 0)
        ):
            if not (total > 0 and error > 0):
                gammas.append(self._parameter(name, kind, index, fixed=True))
            elif kind == "shapesys" or modifier.get("constraint") == "poisson":
                gammas.append(self._parameter(name, kind, index, count=(total / error) ** 2))
            else:
                gammas.append(self._parameter(name, kind, index, gaussian=(1, error / total)))
        return gammas

    def _parameter(
        self,
        name: str,
        kind: str,
        index: int | None = None,
        *,
        gaussian: tuple[float, float] | None = None,
        count: float | None = None,
        fixed: bool = False,
    ) -> Any:
        family = "normsys" if kind == "histosys" else kind
        if self._kinds.setdefault(name, family) != family:
            raise HepsiftError(f"'{name}' names both a {self._kinds[name]} and a {kind} parameter")
        key = name if index is None else f"{name}[{index}]"
        self._used[key] = None
        if key in self._parameters:
            return self._parameters[key]
        given = self._settings.get(name, {})

        def setting(option: str, default: Any) -> Any:
            return given[option][index or 0] if option in given else default

        label = safe_name(name) if index is None else f"gamma_{safe_name(name)}_bin_{index}"
        label = {"normsys": f"alpha_{label}", "lumi": "Lumi"}.get(family, label)
        low, high = setting(
            "bounds", (0, math.inf) if self._specification.get("clip") else _LIMITS[kind]
        )
        low, high = (limit if abs(limit) < _NO_LIMIT else limit * math.inf for limit in (low, high))
        start = setting("inits", gaussian[0] if gaussian else 1)
        made = self._parameters[key] = self._make("RooRealVar", label, start, low, high)
        self._result.labels[made.GetName()] = key
        made.setConstant(fixed or given.get("fixed", False))
        made.setError(0.1)
        if gaussian:
            made.setError(width := setting("sigmas", gaussian[1]))
            measured = self._measured(label, setting("auxdata", gaussian[0]), -math.inf)
            sigma = self._make("RooConstVar", f"{label}_sigma", width)
            self._constraints[key] = self._make(
                "RooGaussian", f"{label}_constraint", measured, made, sigma
            )
        elif count:
            made.setError(min(count**-0.5, 0.5))
            events = self._make("RooConstVar", f"{label}_tau", setting("factors", count))
            mean = self._make("RooProduct", f"{label}_poisMean", [made, events])
            measured = self._measured(label, setting("auxdata", count), 0)
            self._constraints[key] = self._make(
                "RooPoisson", f"{label}_constraint", measured, mean, True
            )
        return made

    def _measured(self, label: str, value: float, low: float) -> Any:
        self._auxiliary.append(self._make("RooRealVar", f"nom_{label}", value, low, math.inf))
        self._auxiliary[-1].setConstant(True)
        return self._auxiliary[-1]

    def _dataset(
        self, counts: dict[str, list[float]], observables: dict[str, Any], category: Any
    ) -> Any:
        columns = self._root.RooArgSet([*observables.values(), category])
        dataset = self._root.RooDataSet(OBSERVED, OBSERVED, columns, WeightVar="weightVar")
        for label, x in observables.items():
            category.setLabel(label)
            for index, content in enumerate(counts[label]):
                x.setBin(index)
                dataset.add(columns, content)
        return dataset
