"""The extended template likelihood as a RooWorkspace of stock RooFit classes.

`shape` leaves the total yield free and measures `alpha`, the signal's fraction. `combined` ties
the yields to the simulation and measures the signal strength `mu`. In both, each template block is
scaled by a factor `gamma`, which the simulated events of that block constrain.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from hepsift.analysis.statistics.templates import Template, Templates

PARAMETER_OF_INTEREST = {"shape": "alpha", "combined": "mu"}
MODEL_CONFIGS = {"shape": "ModelConfig", "combined": "CombinedConfig"}
# At exactly 1 the density would vanish wherever there is no signal.
LARGEST_ALPHA = 1 - 1e-7


@dataclass
class TemplateWorkspace:
    templates: Templates
    workspace: Any
    constraints: dict[str, list[str]] = field(default_factory=dict)
    """For each model: the names of its constrained factors."""

    def add(self, kind: str, name: str, *arguments: Any) -> Any:
        """Makes a RooFit object that the workspace owns."""
        import ROOT

        made = getattr(ROOT, kind)(name, name, *arguments)
        self.workspace.Import(made, RecycleConflictNodes=True, Silence=True)
        return self.workspace.arg(name)

    def variable(
        self, name: str, value: float, low: float | None = None, high: float | None = None
    ) -> Any:
        """Constant unless it has a lower limit."""
        made = self.add("RooRealVar", name, value)
        if low is not None:
            made.setConstant(False)
            made.setMin(low)
        if high is not None:
            made.setMax(high)
        return made

    def dataset(self, name: str, values: np.ndarray, weights: np.ndarray | None = None) -> Any:
        import ROOT

        edges = self.templates.edges
        columns = {"score": np.clip(values, edges[0], edges[-1])}
        if weights is not None:
            columns["events"] = np.ascontiguousarray(weights, float)
        return ROOT.RooDataSet.from_numpy(
            columns,
            [self.workspace["score"]],
            name=name,
            weight_name=None if weights is None else "events",
        )

    def counted_dataset(self, name: str, counts: np.ndarray) -> Any:
        """Densities are constant within a cell, so this has the events' own likelihood."""
        edges = self.templates.edges
        return self.dataset(name, ((edges[1:] + edges[:-1]) / 2)[counts > 0], counts[counts > 0])


def build_workspace(
    templates: Templates, name: str, background_uncertainty: float = 0
) -> TemplateWorkspace:
    import ROOT

    ROOT.RooMsgService.instance().setGlobalKillBelow(ROOT.RooFit.WARNING)
    built = TemplateWorkspace(templates, ROOT.RooWorkspace(name))
    add, variable, edges = built.add, built.variable, np.ascontiguousarray(templates.edges)
    score = variable("score", edges[0], edges[0], edges[-1])
    score.setBinning(ROOT.RooBinning(len(edges) - 1, edges))

    constrained: list[str] = []
    signal, signal_scale = _add_template(built, "signal", templates.signal, constrained)
    background, background_scale = _add_template(
        built, "background", templates.background, constrained
    )
    expected = templates.signal.total + templates.background.total

    alpha = variable(
        "alpha", min(templates.signal.total / expected, LARGEST_ALPHA), 0, LARGEST_ALPHA
    )
    total = variable("n_total", expected, 0)
    rest = add("RooPolyVar", "background_fraction", alpha, [1.0, -1.0])
    yields = [
        add("RooProduct", "n_signal", [total, alpha]),
        add("RooProduct", "n_background", [total, rest]),
    ]
    add("RooAddPdf", "shape_events", [signal, background], yields)
    _add_model(built, "shape", constrained, free=[total])

    signal_factors = [
        variable("mu", 1, 0),
        variable("signal_yield", templates.signal.total),
        signal_scale,
    ]
    background_factors = [
        variable("background_yield", templates.background.total),
        background_scale,
    ]
    if background_uncertainty:
        background_factors.append(
            _add_constrained(built, "background_norm", background_uncertainty**-2, constrained)
        )
    yields = [
        add("RooProduct", "expected_signal", signal_factors),
        add("RooProduct", "expected_background", background_factors),
    ]
    add("RooAddPdf", "combined_events", [signal, background], yields)
    _add_model(built, "combined", constrained, free=[])
    return built


def _add_constrained(
    built: TemplateWorkspace, name: str, count: float, constrained: list[str]
) -> Any:
    """A factor near 1, measured by an auxiliary Poisson count."""
    factor = built.variable(name, 1, 0)
    factor.setError(count**-0.5)
    observed = built.variable(f"{name}_count", count, 0)
    observed.setConstant(True)
    mean = built.add(
        "RooProduct", f"{name}_mean", [factor, built.variable(f"{name}_nominal", count)]
    )
    built.add("RooPoisson", f"{name}_constraint", observed, mean, True)
    constrained.append(name)
    return factor


def _add_template(
    built: TemplateWorkspace, name: str, template: Template, constrained: list[str]
) -> tuple[Any, Any]:
    """The normalised density, and the factor by which the gammas change its yield."""
    import ROOT

    score = built.workspace["score"]
    densities, coefficients = [], []
    for block in np.flatnonzero(template.block_shares > 0):
        label = f"{name}_{block}"
        table = ROOT.RooDataHist(f"{label}_table", "", [score])
        for cell in np.flatnonzero(built.templates.blocks == block):
            table.set(int(cell), template.shares[cell], 0.0)
        densities.append(built.add("RooHistPdf", f"{label}_density", [score], table))
        gamma = _add_constrained(built, f"gamma_{label}", template.block_events[block], constrained)
        nominal = built.variable(f"{label}_nominal_share", template.block_shares[block])
        coefficients.append(built.add("RooProduct", f"{label}_share", [gamma, nominal]))
    return built.add("RooAddPdf", name, densities, coefficients), built.add(
        "RooAddition", f"{name}_scale", coefficients
    )


def _add_model(
    built: TemplateWorkspace, model: str, constrained: list[str], free: list[Any]
) -> None:
    import ROOT

    workspace = built.workspace
    built.constraints[model] = list(constrained)
    factors = [
        workspace[f"{model}_events"],
        *(workspace[f"{name}_constraint"] for name in constrained),
    ]
    config = ROOT.RooStats.ModelConfig(MODEL_CONFIGS[model], workspace)
    config.SetPdf(built.add("RooProdPdf", model, factors))
    config.SetObservables([workspace["score"]])
    config.SetParametersOfInterest([workspace[PARAMETER_OF_INTEREST[model]]])
    config.SetNuisanceParameters([*free, *(workspace[name] for name in constrained)])
    config.SetGlobalObservables([workspace[f"{name}_count"] for name in constrained])
    workspace.Import(config)
    ROOT.SetOwnership(workspace, True)  # PyROOT gave it up when ModelConfig took its address
