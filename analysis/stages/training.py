"""`train`: selected events to models/, one model per fold."""

import shutil
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from hepsift.analysis.stages.events import EventFiles, require_signal_and_background, samples_of
from hepsift.analysis.stages.job import Job, training_samples
from hepsift.config.analysis import Config, column_name
from hepsift.config.schema import Network, Trees
from hepsift.errors import HepsiftError
from hepsift.folds import fold_of
from hepsift.models.conversion import inline_folder
from hepsift.models.description import Description, with_missing_flags
from hepsift.models.roc import area_under_curve
from hepsift.models.training import Fold, Trained, balanced_weights, train_fold
from hepsift.progress import showing
from hepsift.storage import replacing, scratch_folder
from hepsift.workers import Task, Workers

# One event in five of the training folds decides when to stop.
_STOPPING_PARTS, _STOPPING_SALT = 5, 1
# Roughly how much longer a network trains than trees do, for the progress display.
_NETWORK_COST = 6


@dataclass(frozen=True)
class _TrainingSet:
    folds: list[Fold]
    fold_of_event: np.ndarray
    yields: np.ndarray
    flagged: tuple[int, ...]


def run_training(job: Job) -> None:
    config = job.config
    if not config.settings.models:
        raise HepsiftError("the config has no `models` to train")
    loads = {}
    for model in job.records.pending("train", config.settings.models):
        samples = training_samples(config, model)
        require_signal_and_background(job, f"training '{model}'", samples)
        load = partial(_training_set, config, model, EventFiles.of(job, samples))
        loads[model] = Task(f"loading events for '{model}'", load)
    if not loads:
        return
    sets = dict(zip(loads, job.workers.run(list(loads.values())), strict=True))

    with scratch_folder(job.folder) as scratch:
        descriptions = {
            model: _describe(config, model, sets[model], scratch / str(index))
            for index, model in enumerate(sets)
        }
        trained = _train(job, sets, descriptions)
        conversions = [
            Task(f"converting '{m}'", partial(inline_folder, d)) for m, d in descriptions.items()
        ]
        for model, inline in zip(
            sets, job.run("convert and check models", conversions), strict=True
        ):
            _store(job, model, descriptions[model], inline, sets[model], trained[model])


def _training_set(config: Config, model: str, files: EventFiles) -> _TrainingSet:
    settings, events, names = config.settings.models[model], files.load(), config.features_of(model)
    with np.errstate(over="ignore"):
        inputs = np.column_stack([events[name] for name in names]).astype(np.float32)
    for name, values in zip(names, inputs.T, strict=True):
        if np.isinf(values).any():
            sample = events.samples[events.sample_index[np.isinf(values).argmax()]]
            raise HepsiftError(
                f"feature '{name}' is infinite in '{sample}', so '{model}' cannot use it"
            )
        if np.isnan(values).any() and isinstance(settings, Trees) and settings.engine == "rbdt":
            raise config.document.error(
                ("models", model, "engine"),
                f"RBDT cannot score missing values, and '{name}' has some",
            )
    flagged: tuple[int, ...] = ()
    if isinstance(settings, Network):
        flagged = tuple(np.flatnonzero(np.isnan(inputs).any(axis=0)).tolist())
        inputs = with_missing_flags(inputs, flagged)

    groups = np.zeros(len(inputs), int)
    for group, process in enumerate(sorted(config.processes("signal")), 1):
        groups[events.among(samples_of(config, process))] = group
    weights = balanced_weights(events.weights, groups, settings.negative_weights)
    decides_stop = fold_of(events.columns["event"], _STOPPING_PARTS, _STOPPING_SALT) == 0
    folds = []
    for index in range(files.folds):
        usable = (events.folds != index) & (weights > 0)
        seed = (config.settings.seed * files.folds + index) % 2**31
        fold = Fold(
            inputs,
            events.is_signal.astype(np.float32),
            weights,
            usable & ~decides_stop,
            usable & decides_stop,
            seed,
        )
        try:
            fold.require_both_classes()
        except HepsiftError as error:
            raise HepsiftError(f"cannot train '{model}': {error}") from None
        folds.append(fold)
    return _TrainingSet(folds, events.folds, events.weights, flagged)


def _describe(config: Config, model: str, events: _TrainingSet, folder: Path) -> Description:
    settings = config.settings.models[model]
    folder.mkdir()
    return replace(
        Description.in_folds(folder, settings.kind, len(events.folds)),
        engine=settings.engine if isinstance(settings, Trees) else "hepsift",
        features=[column_name(name) for name in config.features_of(model)],
        flagged=events.flagged,
    )


def _train(
    job: Job, sets: dict[str, _TrainingSet], descriptions: dict[str, Description]
) -> dict[str, list[Trained]]:
    tasks = [
        Task(
            f"training '{model}'",
            partial(train_fold, job.config.settings.models[model], fold, path),
            size=_NETWORK_COST if descriptions[model].kind == "dnn" else 1,
        )
        for model in sets
        for fold, path in zip(sets[model].folds, descriptions[model].files, strict=True)
    ]
    # Workers of their own, because TensorFlow can crash beside ROOT.
    with Workers(job.workers.cores) as workers, showing(f"train {', '.join(sets)}") as progress:
        results = iter(workers.run(tasks, progress))
    trained = {model: [next(results) for _ in events.folds] for model, events in sets.items()}
    for model, folds in trained.items():
        if not all(np.ptp(fold.scores) > 0 for fold in folds):
            raise HepsiftError(
                f"'{model}' gives every event the same score: it has too few events to learn "
                "from, or its features are constant"
            )
    return trained


def _store(
    job: Job,
    model: str,
    description: Description,
    inline: Path,
    events: _TrainingSet,
    trained: list[Trained],
) -> None:
    made = description.files[0].parent
    description.write(made)
    shutil.copytree(inline, made / "inline")
    files = []
    for source in sorted(path for path in made.rglob("*") if path.is_file()):
        files.append(job.model_folder(model) / source.relative_to(made))
        files[-1].parent.mkdir(parents=True, exist_ok=True)
        source.replace(files[-1])

    scores, rows = np.stack([fold.scores for fold in trained]), np.arange(len(events.yields))
    next_fold = (events.fold_of_event + 1) % len(trained)
    fitted = np.stack([fold.fitting for fold in events.folds])[next_fold, rows]
    held_out, trained_on = scores[events.fold_of_event, rows], scores[next_fold, rows]
    with replacing(job.library_scores_path(model)) as path:
        np.savez(path, held_out=held_out, trained_on=np.where(fitted, trained_on, np.nan))

    is_signal, config = events.folds[0].labels > 0, job.config
    summary = {
        "kind": description.kind,
        "auc": area_under_curve(held_out, is_signal, events.yields),
        "training_auc": area_under_curve(
            trained_on[fitted], is_signal[fitted], events.yields[fitted]
        ),
        "features": config.features_of(model),
        "trained_on": config.settings.models[model].signal or config.processes("signal"),
        "rounds": [fold.rounds for fold in trained],
        "settings": config.settings.models[model].model_dump(
            exclude={"kind", "features", "signal"}
        ),
    }
    notes = []
    if negative := np.count_nonzero(events.yields < 0):
        policy = config.settings.models[model].negative_weights
        treated = "left out" if policy == "drop" else "made positive"
        notes.append(
            f"{negative} negative weights were {treated} while training '{model}', and only there."
        )
    job.records.save(
        f"train:{model}",
        {"model": summary, "notes": notes},
        [*files, job.library_scores_path(model)],
    )
