"""`fit`: for each signal and model, the score cut and the two template fits."""

from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from hepsift.analysis.stages.events import Events, Store
from hepsift.analysis.stages.job import Job
from hepsift.analysis.stages.outcomes import Outcome
from hepsift.analysis.stages.requirements import require_signal_and_background, signals_with_events
from hepsift.analysis.stages.search import FIT_METHODS, Search
from hepsift.analysis.stages.variations import MOST_SHOWN, each_member, signal_variations
from hepsift.analysis.statistics.fit import ProfileFit
from hepsift.analysis.statistics.workspace import TemplateWorkspace
from hepsift.errors import NoResult
from hepsift.models.roc import area_under_curve
from hepsift.storage import file_name, scratch_folder
from hepsift.trees import writing_objects
from hepsift.workers import Task

_CURVE_POINTS = 15


@dataclass
class _Study:
    outcomes: dict[str, Outcome]
    files: list[Path] = field(default_factory=list)
    auc: float | None = None
    curves: dict[str, Any] | None = None
    variations: dict[str, Any] | None = None


def run_fits(job: Job) -> None:
    config = job.config
    if job.records.current("fit") is not None:
        return
    require_signal_and_background(job, "the fit", config.simulated_samples())
    pairs = [
        (s, m)
        for s in signals_with_events(job)
        for m in config.settings.models
        if s in config.applies_to(m)
    ]
    with scratch_folder(job.folder) as scratch:
        parts: dict[str, Path] = {}
        for index, (signal, model) in enumerate(pairs):
            name = file_name(f"{signal}_{model}")
            parts[name + f"_{index}" * (name in parts)] = scratch / f"{index}.root"
        tasks = [
            Task(
                f"fitting '{signal}' with '{model}'",
                partial(_study, job.store, signal, model, *part),
            )
            for (signal, model), part in zip(pairs, parts.items(), strict=True)
        ]
        studies = job.run("fit", tasks)
        if parts := {name: path for name, path in parts.items() if path.exists()}:
            job.workers.run(
                [Task("writing the workspace", partial(_merge, parts, job.workspace_path))]
            )

    content: dict[str, Any] = {"outcomes": {}, "auc": {}, "curves": {}, "variations": {}}
    for (signal, model), study in zip(pairs, studies, strict=True):
        content["outcomes"].setdefault(signal, {}).update(study.outcomes)
        if study.auc is not None:
            content["auc"].setdefault(model, {})[signal] = study.auc
        for key, value in ("curves", study.curves), ("variations", study.variations):
            if value:
                content[key].setdefault(signal, {})[model] = value
    files = [path for study in studies for path in study.files]
    job.records.save("fit", content, files + [job.workspace_path] * bool(parts))


def likelihood_curve(fit: ProfileFit) -> dict[str, list[float]]:
    values = np.union1d(np.linspace(*fit.interval(0.9995), _CURVE_POINTS), fit.value)
    return {"alpha": values.tolist(), "q": [fit.q(value) for value in values]}


def fit_other_signal(
    built: TemplateWorkspace, scores: np.ndarray, weights: np.ndarray, *, exact: bool = False
) -> ProfileFit:
    """Fits the templates to Asimov data of their own background and these signal events."""
    templates = built.templates
    background = templates.background.total * templates.background.shares
    counts = np.maximum(background + templates.count(scores, weights), 0)
    return ProfileFit(built, "shape", counts, exact_templates=exact)


def _study(store: Store, signal: str, model: str, name: str, path: Path) -> _Study:
    search = Search(store, signal)
    try:
        events = search.events
    except NoResult as error:
        return _Study(
            {f"{model}_{method}": {"failed": str(error)} for method in ("cut", *FIT_METHODS)}
        )
    mixture = cache(partial(search.mixture, model, name))
    outcomes = {f"{model}_cut": search.count(f"{model}_cut", search.score_cuts(model), model)}
    study = _Study(outcomes | search.template_fits(model, mixture), search.files)
    study.auc = area_under_curve(search.scores(model, events), events.is_signal, events.weights)
    # The mixture has no systematics, so it meets the data only if the analysis has none.
    observed = search.observed_scores(model) if search.is_plain else None
    with suppress(NoResult):
        _save(mixture(), observed, path)
        if signal in store.config.shown_signals():
            study.curves = _curves(mixture(), observed)
        study.variations = _variations(search, model, mixture())
    return study


def _curves(built: TemplateWorkspace, observed: np.ndarray | None) -> dict[str, Any]:
    """What the report draws."""
    templates = built.templates
    shown = expected = ProfileFit(built, "shape", templates.asimov())
    if observed is not None and len(observed):
        with suppress(NoResult):
            shown = ProfileFit(built, "shape", templates.count(observed))
    return {
        "observed": shown is not expected,
        "edges": templates.edges.tolist(),
        "signal": templates.signal.shares.tolist(),
        "background": templates.background.shares.tolist(),
        "asimov": expected.counts.tolist(),
        "fitted_background": shown.expected_counts("background").tolist(),
        "fitted_signal": shown.expected_counts("signal").tolist(),
        "background_only": shown.expected_counts("background", background_only=True).tolist(),
        **likelihood_curve(shown),
    }


def _variations(search: Search, model: str, built: TemplateWorkspace) -> dict[str, Any]:
    """How each variation of the signal changes its yield, and how its shape alone moves α."""
    total, found = built.templates.signal.total, {}

    def alpha(events: Events) -> float:
        weights = events.weights * total / events.weights.sum()
        return fit_other_signal(built, search.scores(model, events), weights, exact=True).value

    nominal = cache(lambda: alpha(search.events.where(search.events.is_signal)))
    for label, events in islice(
        each_member(signal_variations(search.store, search.signal)), MOST_SHOWN
    ):
        if events.weights.sum() > 0 and nominal() > 0:
            found[label] = {
                "yield": events.weights.sum() / total - 1,
                "alpha": alpha(events) / nominal() - 1,
            }
    return found


def _save(built: TemplateWorkspace, observed: np.ndarray | None, path: Path) -> None:
    built.workspace.Import(built.counted_dataset("asimov", built.templates.asimov()), Silence=True)
    if observed is not None:
        built.workspace.Import(built.dataset("observed", observed), Silence=True)
    with writing_objects(path) as store:
        store(built.workspace, built.workspace.GetName())


def _merge(parts: dict[str, Path], target: Path) -> None:
    import ROOT

    with writing_objects(target) as store:
        for name, path in parts.items():
            with ROOT.TFile(str(path)) as part:
                store(part[name], name)
