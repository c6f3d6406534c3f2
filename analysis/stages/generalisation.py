"""What the analysis that was tuned for one signal finds when another is in the data."""

from collections.abc import Callable
from functools import partial
from typing import Any

from hepsift.analysis.stages.events import Store
from hepsift.analysis.stages.fitting import fit_other_signal, likelihood_curve
from hepsift.analysis.stages.job import Job
from hepsift.analysis.stages.outcomes import attempt
from hepsift.analysis.stages.requirements import signals_with_events
from hepsift.analysis.stages.scan import scanned_cuts
from hepsift.analysis.stages.search import Search
from hepsift.analysis.statistics.counting import Count, TunedCuts
from hepsift.config.analysis import Config

SCENARIOS = ("own_yields", "equal_yields")


def reference_signal(config: Config) -> str | None:
    alone = (
        config.trained_on(m)[0] for m in config.settings.models if len(config.trained_on(m)) == 1
    )
    several = len(config.processes("signal")) > 1
    return (config.settings.reference or next(alone, None)) if several else None


def run_generalisation(job: Job) -> None:
    config, signals = job.config, signals_with_events(job)
    if job.records.current("generalise") is not None:
        return
    reference = reference_signal(config)
    if reference not in signals:
        job.records.save("generalise", {})
        return
    calls: dict[tuple[str, str | None], Callable[[], dict[str, Any]]] = {}
    for signal in signals:
        if cuts := scanned_cuts(job, reference):
            calls[signal, None] = partial(_by_cuts, job.store, reference, signal, cuts)
        for model, settings in config.settings.models.items():
            # A parametrised model brings each signal's own templates, and needs no training on it.
            tuned_for = signal if settings.parameters else reference
            applied = {signal, tuned_for} <= set(config.applies_to(model))
            if applied and (settings.parameters or config.trained_on(model) == [reference]):
                calls[signal, model] = partial(
                    _by_model, job.store, reference, signal, model, tuned_for
                )
    found: dict[str, Any] = {signal: {"models": {}} for signal in signals}
    for (signal, name), result in job.run_each("generalise", calls).items():
        if name is None:
            found[signal]["cuts"] = result
        else:
            found[signal]["models"][name] = result
    job.records.save("generalise", {"reference": reference, "signals": found})


def _scales(store: Store, reference: str, search: Search) -> dict[str, float]:
    own, wanted = (
        events.weights[events.is_signal].sum()
        for events in (search.events, Search(store, reference).events)
    )
    return dict(zip(SCENARIOS, (1.0, wanted / own), strict=True))


def _counted(search: Search, cuts: TunedCuts, model: str | None, scale: float) -> dict[str, Any]:
    events = search.events.where(search.passing(cuts, model)(search.events))
    count = Count.of(events.weights, events.is_signal)
    scaled = Count(count.signal * scale, count.background, count.background_error)
    return attempt(lambda: dict(zip(("z", "z_ideal"), scaled.significances(0), strict=True)))


def _by_cuts(store: Store, reference: str, signal: str, cuts: TunedCuts) -> dict[str, Any]:
    search = Search(store, signal)
    return attempt(
        lambda: {
            name: _counted(search, cuts, None, k)
            for name, k in _scales(store, reference, search).items()
        }
    )


def _by_model(
    store: Store, reference: str, signal: str, model: str, tuned_for: str
) -> dict[str, Any]:
    search, tuned = Search(store, signal), Search(store, tuned_for)

    def scenarios() -> dict[str, Any]:
        built, cuts = tuned.mixture(model), tuned.score_cuts(model)
        events = search.events.where(search.events.is_signal)
        found: dict[str, Any] = {"trained_on_it": signal in store.config.trained_on(model)}
        for name, scale in _scales(store, reference, search).items():
            scores, weights = search.scores(model, events), events.weights * scale
            fit = fit_other_signal(built, scores, weights)
            found[name] = {
                "true_alpha": weights.sum() / (weights.sum() + built.templates.background.total),
                "alpha": fit.value,
                "interval": fit.interval(0.95),
                "fit": {
                    "z": fit.z,
                    "z_ideal": fit_other_signal(built, scores, weights, exact=True).z,
                },
                "cut": _counted(search, cuts, model, scale),
            }
            if name == SCENARIOS[0]:
                found["curve"] = likelihood_curve(fit)
        return found

    return attempt(scenarios)
