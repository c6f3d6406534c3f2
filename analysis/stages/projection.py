"""The methods' significances when the whole prediction is scaled, or reweighted event by event."""

from dataclasses import replace
from functools import cache, partial
from typing import Any

from hepsift.analysis.stages.events import Store
from hepsift.analysis.stages.job import Job
from hepsift.analysis.stages.requirements import signals_with_events
from hepsift.analysis.stages.scan import scanned_cuts
from hepsift.analysis.stages.search import Search
from hepsift.analysis.statistics.counting import TunedCuts
from hepsift.config.variations import projection_weight
from hepsift.errors import NoResult


def run_projections(job: Job) -> None:
    if job.records.current("project") is not None:
        return
    config, calls, content = job.config, {}, dict[str, Any]()
    for name, projection in config.settings.projections.items():
        values = projection.luminosity or projection.values or []
        wanted = [
            s for s in projection.signals or config.shown_signals() if s in signals_with_events(job)
        ]
        content[name] = {
            "values": values,
            "unit": "fb⁻¹" if projection.luminosity else "",
            "signals": {signal: [] for signal in wanted},
        }
        for signal in wanted:
            models = (
                list(config.settings.models) if projection.models is None else projection.models
            )
            models = [model for model in models if signal in config.applies_to(model)]
            for index, value in enumerate(values):
                luminosity = config.luminosity if projection.luminosity else None
                store = replace(
                    job.store,
                    factor=value / luminosity if luminosity else projection_weight(name, value),
                )
                calls[name, signal, index] = partial(
                    _point, store, signal, models, scanned_cuts(job, signal)
                )
    for (name, signal, _), point in job.run_each("project", calls).items():
        content[name]["signals"][signal].append(point)
    job.records.save("project", content)


def _point(store: Store, signal: str, models: list[str], cuts: TunedCuts | None) -> dict[str, Any]:
    """Classifiers and the scan's cuts stay as they are. Score cuts and templates are made anew."""
    search, config = Search(store, signal, z_only=True), store.config
    try:
        events = search.events
    except NoResult as error:
        return {"yields": {}, "z": {}, "z_ideal": {}, "failed": {"selection": str(error)}}
    outcomes = {"selection": search.count("selection")}
    if cuts:
        outcomes["cut_scan"] = search.count("cut_scan", cuts)
    for model in models:
        outcomes[f"{model}_cut"] = search.count(f"{model}_cut", search.score_cuts(model), model)
        outcomes |= search.template_fits(model, cache(partial(search.mixture, model)))
    yields = {
        process: float(events.weights[store.among(events, config.samples_of(process))].sum())
        for process in (signal, *config.processes("background"))
    }
    return {"yields": yields} | {
        key: {method: outcome[key] for method, outcome in outcomes.items() if key in outcome}
        for key in ("z", "z_ideal", "failed")
    }
