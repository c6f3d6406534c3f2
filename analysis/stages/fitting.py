"""`fit`: for each signal and model, the score cut and the two template fits."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from hepsift.analysis.stages.events import (
    EventFiles,
    require_signal_and_background,
    signals_with_events,
    visible_data_scores,
)
from hepsift.analysis.stages.job import Job
from hepsift.analysis.stages.outcomes import Outcome, attempt, counted
from hepsift.analysis.statistics.counting import tune_cuts
from hepsift.analysis.statistics.fit import ProfileFit
from hepsift.analysis.statistics.templates import build_templates
from hepsift.analysis.statistics.workspace import (
    PARAMETER_OF_INTEREST,
    TemplateWorkspace,
    build_workspace,
)
from hepsift.config.schema import Statistics
from hepsift.errors import HepsiftError, NoResult
from hepsift.models.roc import area_under_curve
from hepsift.storage import file_name, replacing, scratch_folder
from hepsift.workers import Task

_METHODS = {"fit": "shape", "combined": "combined"}
_CURVE_POINTS = 15


@dataclass(frozen=True)
class _Study:
    """One signal against the background, in one model's score."""

    signal: str
    model: str
    simulation: EventFiles
    data: EventFiles | None
    statistics: Statistics
    workspace_name: str
    workspace_path: Path


def run_fits(job: Job) -> None:
    config = job.config
    if job.records.current("fit") is not None:
        return
    require_signal_and_background(job, "the fit", config.simulated_samples())
    data = visible_data_scores(job)
    with scratch_folder(job.folder) as scratch:
        studies: list[_Study] = []
        for signal in signals_with_events(job):
            files = EventFiles.against_background(job, signal, scores=True)
            for model in config.settings.models:
                name = file_name(f"{signal}_{model}")
                name += f"_{len(studies)}" * any(name == study.workspace_name for study in studies)
                part = scratch / f"{len(studies)}.root"
                studies.append(
                    _Study(signal, model, files, data, config.settings.statistics, name, part)
                )
        tasks = [
            Task(f"fitting '{s.signal}' with '{s.model}'", partial(_study, s)) for s in studies
        ]
        results = job.run("fit", tasks)
        parts = {s.workspace_name: s.workspace_path for s in studies if s.workspace_path.exists()}
        if parts:
            job.workers.run(
                [Task("writing the workspace", partial(_merge, parts, job.workspace_path))]
            )

    content: dict[str, Any] = {"outcomes": {}, "auc": {}, "curves": {}}
    for study, (outcomes, auc, curves) in zip(studies, results, strict=True):
        content["outcomes"].setdefault(study.signal, {}).update(outcomes)
        content["auc"].setdefault(study.model, {})[study.signal] = auc
        if curves:
            content["curves"].setdefault(study.signal, {})[study.model] = curves
    job.records.save("fit", content, [job.workspace_path] * bool(parts))


def _study(study: _Study) -> tuple[dict[str, Outcome], float, dict[str, Any]]:
    events, settings = study.simulation.load(), study.statistics
    scores, weights, is_signal = events[study.model], events.weights, events.is_signal
    floor = settings.least_background_events
    cuts, count = tune_cuts(
        {"score": scores}, weights, is_signal, events.folds, floor, operators=(">=",)
    )
    outcomes = {"cut": counted(count, settings.background_uncertainty, cuts)}
    curves: dict[str, Any] = {}
    try:
        templates = build_templates(
            scores[is_signal], scores[~is_signal], weights[is_signal], weights[~is_signal], floor
        )
    except NoResult as error:
        outcomes |= {method: {"failed": str(error)} for method in _METHODS}
    else:
        built = build_workspace(templates, study.workspace_name, settings.background_uncertainty)
        observed = study.data.load()[study.model] if study.data else None
        for method, model in _METHODS.items():
            outcomes[method] = attempt(partial(_fit, built, model, observed, curves))
        _save(built, observed, study.workspace_path)
    named = {f"{study.model}_{method}": outcome for method, outcome in outcomes.items()}
    return named, area_under_curve(scores, is_signal, weights), curves


def _fit(
    built: TemplateWorkspace, model: str, observed: np.ndarray | None, curves: dict[str, Any]
) -> Outcome:
    """Adds what the report draws to `curves`."""
    templates = built.templates
    expected = ProfileFit(built, model, templates.asimov())
    ideal = ProfileFit(built, model, templates.asimov(), exact_templates=True)
    details = {"workspace": built.workspace.GetName(), **_summary(expected, model)}
    shown = expected
    if observed is not None and len(observed):
        try:
            shown = ProfileFit(built, model, templates.count(observed))
            details["observed"] = {"z": shown.z, **_summary(shown, model)}
        except NoResult as error:
            details["observed"], shown = {"failed": str(error)}, expected
    if model == "shape":
        values = np.union1d(np.linspace(*shown.interval(0.9995), _CURVE_POINTS), shown.value)
        curves |= {
            "observed": shown is not expected,
            "edges": templates.edges.tolist(),
            "signal": templates.signal.shares.tolist(),
            "background": templates.background.shares.tolist(),
            "asimov": expected.counts.tolist(),
            "fitted_background": shown.expected_counts("background").tolist(),
            "fitted_signal": shown.expected_counts("signal").tolist(),
            "background_only": shown.expected_counts("background", background_only=True).tolist(),
            "alpha": values.tolist(),
            "q": [shown.q(value) for value in values],
        }
    return {"z": expected.z, "z_ideal": ideal.z, "details": details}


def _summary(fit: ProfileFit, model: str) -> dict[str, Any]:
    return {
        PARAMETER_OF_INTEREST[model]: fit.value,
        "interval": fit.interval(0.95),
        "at_limit": fit.at_limit,
    }


def _save(built: TemplateWorkspace, observed: np.ndarray | None, path: Path) -> None:
    built.workspace.Import(built.counted_dataset("asimov", built.templates.asimov()), Silence=True)
    if observed is not None:
        built.workspace.Import(built.dataset("observed", observed), Silence=True)
    built.workspace.writeToFile(str(path))


def _merge(parts: dict[str, Path], target: Path) -> None:
    import ROOT

    zlib = 101
    with replacing(target) as scratch, ROOT.TFile(str(scratch), "RECREATE", "", zlib) as merged:
        for name, path in parts.items():
            with ROOT.TFile(str(path)) as part:
                if merged.WriteTObject(part[name], name) <= 0:
                    raise HepsiftError(f"cannot write {target}")
