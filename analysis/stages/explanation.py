"""`explain`: how the features share the dependence of the labels (ADL) and of the scores (ADP)."""

from functools import partial
from typing import Any

import numpy as np

from hepsift.analysis.stages.events import Store
from hepsift.analysis.stages.job import Job
from hepsift.analysis.stages.requirements import require_signal_and_background, signals_with_events
from hepsift.config.schema import Explain
from hepsift.errors import HepsiftError
from hepsift.models.shapley import shapley_values
from hepsift.workers import Task, report_progress


def run_explanation(job: Job) -> None:
    config, wanted = job.config, job.config.settings.explain or Explain()
    if job.records.current("explain") is not None:
        return
    require_signal_and_background(job, "explain", config.simulated_samples())
    models = config.explained_models()
    own = (config.settings.models[model].features or [] for model in models)
    features = (
        wanted.features
        or config.settings.features
        or list(dict.fromkeys(f for some in own for f in some))
    )
    if not features:
        raise HepsiftError("explain needs `features`")
    signal = wanted.signal or next(
        s
        for s in (*(config.trained_on(models[0]) if models else []), *signals_with_events(job))
        if s in signals_with_events(job)
    )
    models = [model for model in models if signal in config.applies_to(model)]
    draw = partial(_draws, job.store, wanted, signal, features, models)
    [draws] = job.workers.run([Task("drawing events to explain", draw)])
    seconds = wanted.seconds and wanted.seconds / wanted.draws
    tasks = [
        Task(
            "Shapley values",
            partial(
                shapley_values, *arrays, features, standardise=wanted.standardise, seconds=seconds,
                seed=config.settings.seed + index, progress=report_progress,
            ),
        )
        for index, arrays in enumerate(draws)
    ]  # fmt: skip
    found = job.run("explain", tasks)
    values, errors = np.array([f.values for f in found]), np.array([f.errors for f in found])

    def summary(target: int) -> dict[str, Any]:
        return {
            "mean": values[:, target].mean(axis=0).tolist(),
            "sampling_error": (np.hypot.reduce(errors[:, target]) / len(found)).tolist(),
            "draws": values[:, target].tolist(),
        }

    content = {
        "signal": signal,
        "features": features,
        "events": len(draws[0][0]),
        "exact": all(f.exact for f in found),
        "labels": summary(0),
        "models": {model: summary(index) for index, model in enumerate(models, 1)},
    }
    job.records.save("explain", content)


def _draws(
    store: Store, wanted: Explain, signal: str, features: list[str], models: list[str]
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Half signal and half background, without replacement and in proportion to the weights."""
    events = store.against_background(signal)
    events = events.where(events.weights > 0)
    for name in features:
        if missing := np.count_nonzero(~np.isfinite(events[name])):
            raise HepsiftError(
                f"feature '{name}' is missing or infinite in {missing} events, and a distance "
                "needs every value. List the others under `explain.features`"
            )
    classes = [np.flatnonzero(events.is_signal), np.flatnonzero(~events.is_signal)]
    # In a larger draw the heaviest event would have to appear more than once.
    room = min(
        events.weights[rows].sum() / np.quantile(events.weights[rows], 0.999) if len(rows) else 0
        for rows in classes
    )
    half = min(wanted.events // 2, int(room + 1e-6))
    if half < 5:
        raise HepsiftError(f"explain needs more events of '{signal}' and of the background")
    table = np.column_stack([events[name] for name in features])
    scores = (events.score(store.config.score_name(model, signal)) for model in models)
    targets = np.column_stack([events.is_signal, *scores]).astype(float)
    random, draws = np.random.default_rng(store.config.settings.seed), []
    for _ in range(wanted.draws):
        chosen = np.concatenate(
            [
                rows[np.argsort(random.random(len(rows)) / events.weights[rows])[:half]]
                for rows in classes
            ]
        )
        draws.append((table[chosen], targets[chosen]))
    return draws
