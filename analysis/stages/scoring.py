"""`apply`: scores every selected event, in every variation, inside an RDataFrame loop."""

from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np

from hepsift.analysis.stages.events import RELEASED, VARIED, Events, Store
from hepsift.analysis.stages.job import Job
from hepsift.analysis.stages.training import training_events
from hepsift.cluster import Cluster, Parcel
from hepsift.config.analysis import Config, column_name
from hepsift.errors import HepsiftError
from hepsift.models.conversion import require_agreement
from hepsift.models.description import Description
from hepsift.models.model import Model, load_model, score_events
from hepsift.progress import showing
from hepsift.selections.inputs import SampleFiles
from hepsift.selections.loop import Rows, entry_ranges, select_range
from hepsift.selections.program import build_program
from hepsift.storage import replacing
from hepsift.trees import write_events
from hepsift.workers import Task, report_progress


def run_scoring(job: Job) -> None:
    config, store = job.config, job.store
    if job.records.current("apply") is not None:
        return
    samples = [name for name in config.samples_with_files() if not config.is_blind(name)]
    files = [(name, "") for name in samples]
    files += [(name, VARIED) for name in samples if store.selections[name]["variations"]]
    files += [(name, RELEASED) for name in samples if store.releases(name)]
    if isinstance(job.runner, Cluster):
        _score_on_cluster(job, [file for file in files if file[1] != RELEASED])
    local = [file for file in files if file[1] == RELEASED or job.runner is job.workers]
    if local:
        shares = job.workers.shares(local)
        job.run(
            "apply",
            [Task("applying the models", partial(_score, store, share)) for share in shares],
        )
    checks = [
        Task("checking the scores", partial(_difference, store, m)) for m in config.settings.models
    ]
    differences = dict(zip(config.settings.models, job.workers.run(checks), strict=True))
    written = [store.scores_path(*file) for file in files]
    written += [store.events_path(*file) for file in files if file[1] == RELEASED]
    job.records.save("apply", {"inline_difference": differences}, written)


def _score_on_cluster(job: Job, files: list[tuple[str, str]]) -> None:
    store, models = (
        job.store,
        [job.store.model_folder(model) for model in job.config.settings.models],
    )
    sent = [
        path
        for folder in models
        for path in (folder / "model.json", *Description.read(folder).files)
    ]
    tasks = [
        Task(
            f"scoring '{file[0]}'",
            Parcel(
                partial(_score_in, Store(job.config, Path()), file),
                job.folder,
                [*sent, store.events_path(*file)],
                store.scores_path(*file),
            ),
        )
        for file in files
    ]

    def keep(index: int, content: bytes) -> None:
        with replacing(store.scores_path(*files[index])) as scratch:
            scratch.write_bytes(content)

    with showing("apply") as progress:
        job.runner.run(tasks, progress, keep)


def _score_in(store: Store, file: tuple[str, str], folder: Path) -> None:
    _score(replace(store, folder=folder), [file])


def _wanted_scores(config: Config, sample: str) -> dict[str, tuple[str, dict[str, float]]]:
    """By name: the model, and the values of its parameters."""
    is_signal, wanted = config.settings.samples[sample].role == "signal", {}
    own = set(map(config.process_of, [sample, *config.alternatives.get(sample, [])]))
    for model, settings in config.settings.models.items():
        for signal in dict.fromkeys([*config.applies_to(model), *config.trained_on(model)]):
            if not (settings.parameters and is_signal) or signal in own:
                values = {
                    name: config.parameters_of(signal)[name] for name in settings.parameters or []
                }
                wanted[config.score_name(model, signal)] = model, values
    return wanted


def _score(store: Store, files: list[tuple[str, str]]) -> None:
    load = cache(lambda model: load_model(store.model_folder(model)))
    for done, (sample, suffix) in enumerate(files):
        report_progress(done / len(files))
        wanted = {
            name: (load(model), values)
            for name, (model, values) in _wanted_scores(store.config, sample).items()
        }
        if suffix == RELEASED:
            events, scores = _release(store, sample, wanted)
        else:
            events, scores = store.stored(sample, suffix), _inline(store, sample, suffix, wanted)
        columns = {"event": events.keys, "weight": events.weights}
        write_events(
            store.scores_path(sample, suffix),
            [columns | {column_name(n): s for n, s in scores.items()}],
        )


def _inline(
    store: Store, sample: str, suffix: str, wanted: dict[str, tuple[Model, dict[str, float]]]
) -> dict[str, np.ndarray]:
    try:
        scores = score_events(store.events_path(sample, suffix), list(wanted.values()))
    except HepsiftError as error:
        raise HepsiftError(f"cannot score '{sample}': {error}") from None
    return dict(zip(wanted, scores, strict=True))


def _release(
    store: Store, sample: str, wanted: dict[str, tuple[Model, dict[str, float]]]
) -> tuple[Events, dict[str, np.ndarray]]:
    """Reads the data that `select` held back, and keeps what scores outside the signal regions.

    The others exist only in this worker's memory.
    """
    files = SampleFiles.open(store.config, sample)
    built = build_program(store.config, files, held_back=True)
    spans = [
        (file, *span)
        for file in files.files
        for span in entry_ranges(file, built, store.config.fraction)
    ]
    rows = Rows.joined([select_range(built, *span).nominal for span in spans]).ordered()
    columns = rows.columns(list(map(column_name, built.variables)), 1.0)
    scores = {
        name: model.predict(columns, event=columns["event"], parameters=values)
        for name, (model, values) in wanted.items()
    }
    events = Events(columns.__getitem__).with_scores(scores)
    visible = ~store.in_signal_region(events)
    write_events(store.events_path(sample, RELEASED), [{n: c[visible] for n, c in columns.items()}])
    return events.where(visible), {name: values[visible] for name, values in scores.items()}


def _difference(store: Store, model: str) -> float:
    config, (events, signals) = store.config, training_events(store, model)
    inline = np.zeros(len(events))
    for index, signal in enumerate(config.trained_on(model)):
        for role in "signal", "background":
            samples = config.samples_of(signal) if role == "signal" else config.samples(role)
            samples = [name for name in samples if name in config.training_samples(model)]
            scores = store.searched(samples, by_scores=False).score(
                config.score_name(model, signal)
            )
            own = store.among(events, samples)
            inline[own & (signals == index)] = scores[signals[own] == index]
    with np.load(store.library_scores_path(model)) as library:
        return require_agreement(inline, library["held_out"], f"model '{model}'")
