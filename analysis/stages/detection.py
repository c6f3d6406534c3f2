"""`detect`: does the data differ from the background, by how much, and in which variables?"""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from hepsift.analysis.detection.experiments import Pools, power_summary
from hepsift.analysis.detection.forests import Split
from hepsift.analysis.detection.forward import forward_test
from hepsift.analysis.detection.refits import Refitter, generator
from hepsift.analysis.detection.samples import LEAST_EVENTS, Samples, unweighted
from hepsift.analysis.detection.views import views_of
from hepsift.analysis.stages.events import Events, Store
from hepsift.analysis.stages.job import Job
from hepsift.analysis.stages.records import PRIVATE
from hepsift.config.analysis import Config
from hepsift.config.detection import Detect, Paper, Study
from hepsift.errors import HepsiftError
from hepsift.storage import file_name, replacing
from hepsift.workers import Task, report_progress

Table = tuple[dict[str, np.ndarray], np.ndarray]
"""Named columns, and weights."""
_ALL_EVENTS = "all events"


def arrays_path(folder: Path, region: str | None) -> Path:
    """What the plots of a region, or of the study, are drawn from."""
    return (
        folder
        / PRIVATE
        / ("study.arrays.npz" if region is None else f"region.{file_name(region)}.npz")
    )


def run_detection(job: Job) -> None:
    config, wanted = job.config, job.config.settings.detect or Detect()
    if job.records.current("detect") is not None:
        return
    features = wanted.features or config.settings.features
    if not features:
        raise HepsiftError("detect needs `features`")
    if not config.samples("background") or not (config.samples("data") or wanted.study):
        raise HepsiftError(
            "detect needs a sample with `role: background`, and one with `role: data`"
        )
    regions, blind = _regions(config, wanted)
    if not (regions or wanted.study):
        raise HepsiftError(
            "detect has no data to look at: it is blind. Declare a control region, or say "
            "`unblind: true`"
        )
    refitter, files = Refitter(job.workers, config.settings.seed), []
    content: dict[str, Any] = {"regions": {}, "blind": blind}
    for region in regions:
        name = region if config.settings.regions else _ALL_EVENTS
        try:
            found = _test_region(
                job, refitter, wanted, features, region, arrays_path(job.folder, name)
            )
        except HepsiftError as error:
            raise HepsiftError(f"cannot test '{name}': {error}") from None
        content["regions"] |= {name: found}
        files.append(arrays_path(job.folder, name))
    if wanted.study:
        content["study"] = _study(job, refitter, wanted, wanted.study, features)
        files.append(arrays_path(job.folder, None))
    job.records.save("detect", content, files)


def _regions(config: Config, wanted: Detect) -> tuple[list[str], list[str]]:
    """Those to test, and those that are blind."""
    names = wanted.regions or list(config.regions("signal", "control", "validation"))
    hidden = config.regions("signal") if config.hides_signal_regions else {}
    names = names if config.samples("data") else []
    return [name for name in names if name not in hidden], [
        name for name in names if name in hidden
    ]


def _signal_samples(config: Config, wanted: Detect) -> list[str]:
    processes = config.processes("signal")
    return config.samples_of(wanted.signal or processes[0]) if processes else []


def _table(store: Store, samples: list[str] | None, region: str | None, names: list[str]) -> Table:
    """Of the data if there are no `samples`, and of the signal regions if there is no `region`."""
    events = (
        Events.joined([store.sample(name) for name in sorted(samples)]) if samples else store.data()
    )
    assert events is not None
    events = events.where(
        store.in_region(events, region) if region else store.in_signal_region(events)
    )
    return {name: events[name] for name in names}, events.weights


def _load(job: Job, samples: list[str] | None, region: str | None, names: list[str]) -> Table:
    return job.workers.run(
        [Task("loading events", partial(_table, job.store, samples, region, names))]
    )[0]


def _rows(table: Table, names: list[str], subject: str) -> np.ndarray:
    for name in names:
        if bad := np.count_nonzero(~np.isfinite(table[0][name])):
            raise HepsiftError(f"'{name}' is missing or infinite in {bad} {subject} events")
    return np.column_stack([table[0][name] for name in names])


def _save(path: Path, arrays: dict[str, Any]) -> None:
    with replacing(path) as scratch:
        np.savez(scratch, **arrays)


def _test_region(
    job: Job, refitter: Refitter, wanted: Detect, features: list[str], region: str, arrays: Path
) -> dict[str, Any]:
    config, seed = job.config, job.config.settings.seed
    (background, weights), (data, _) = (
        _load(job, s, region, features) for s in (config.samples("background"), None)
    )
    samples = Samples.checked(background, data, weights)
    test = partial(forward_test, samples, seed, job.workers.cores, report_progress)
    [result] = job.run("test the data", [Task("the classifier test", test)])
    _save(
        arrays,
        vars(samples)
        | {"quantiles": result.quantiles, "background_quantiles": result.background_quantiles},
    )
    found = {
        "features": features,
        "events": {
            "data": len(samples.experimental),
            "background": len(samples.background),
            "predicted": float(weights.sum()),
        },
        "z": result.z,
        "p_value": result.p_value,
        "statistics": result.statistics,
        "signal_fraction": result.signal_fraction,
        "signal_fraction_interval": result.signal_fraction_interval,
        "subspace": refitter.subspace_by_trees(samples, wanted.subspace),
    }
    if wanted.paper:
        random, signal = generator(seed, "unweight"), None
        reference = samples.background[unweighted(samples.weights, random)]
        if len(reference) < LEAST_EVENTS:
            raise HepsiftError(
                f"unweighting leaves {len(reference)} background events, too few for the "
                "paper's methods"
            )
        if simulated := _signal_samples(config, wanted):
            table = _load(job, simulated, region, features)
            signal = (
                _rows(table, features, "signal")[unweighted(table[1], random)]
                if len(table[1])
                else None
            )
        split = Split.halves(reference, samples.experimental, random)
        enough = signal is not None and len(signal) >= LEAST_EVENTS
        found["paper"], _ = refitter.paper_methods(
            split, signal if enough else None, wanted.paper, wanted.subspace
        )
    return found


def _study(
    job: Job, refitter: Refitter, wanted: Detect, study: Study, features: list[str]
) -> dict[str, Any]:
    config, paper, drawn = (
        job.config,
        wanted.paper or Paper(),
        [*features, *(study.also_draw or [])],
    )
    background, signal = (
        _load(job, s, None, drawn)
        for s in (config.samples("background"), _signal_samples(config, wanted))
    )
    rows = _rows(background, features, "background"), _rows(signal, features, "signal")
    Samples.checked(*rows)
    pools = Pools(rows[0], background[1], rows[1], signal[1], features, study, config.settings.seed)
    pools.deal(0, max(*study.fractions, study.example))
    replicates = refitter.repeat(
        "pseudo-experiments", partial(pools.replicate, paper), study.replicates
    )

    # As in the paper, the example is one in which the forest finds the signal: the clearest.
    chosen = int(
        np.argmax([replicate[False, study.example]["z"]["AUC"] for replicate in replicates])
    )
    example = pools.deal(chosen, study.example)
    methods, scores = refitter.paper_methods(
        example.split, example.simulated_signal, paper, wanted.subspace
    )
    view = partial(views_of, example, scores, wanted.subspace.points, config.settings.seed)
    [arrays] = job.run("embed the example", [Task("embedding the example", view)])
    for name, (columns, weights) in ("background", background), ("signal", signal):
        arrays[name] = np.column_stack([columns[variable] for variable in drawn])
        arrays[f"{name}_weights"] = np.ones(len(weights)) if study.sampling == "equal" else weights
    _save(arrays_path(job.folder, None), arrays)
    found = {
        "features": features,
        "also_drawn": study.also_draw or [],
        "fractions": study.fractions,
        "replicates": study.replicates,
        "sampling": study.sampling,
        "as_simulated": power_summary(replicates, False, study.fractions),
        "example": {"fraction": study.example, "replicate": chosen, **methods},
    }
    if study.misspecified:
        found["misspecified"] = power_summary(replicates, True, study.fractions)
    return found
