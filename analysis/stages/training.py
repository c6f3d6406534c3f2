"""`train`: selected events to models/, one model per fold."""

import re
import shutil
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from hepsift.analysis.stages.events import Events, Store
from hepsift.analysis.stages.importing import import_model
from hepsift.analysis.stages.job import Job
from hepsift.analysis.stages.requirements import require_signal_and_background
from hepsift.config.analysis import Config, column_name
from hepsift.config.models import Network, Trees
from hepsift.errors import HepsiftError
from hepsift.folds import fold_of
from hepsift.models.conversion import inline_folder
from hepsift.models.description import KEYSTONES, Description, with_missing_flags
from hepsift.models.roc import area_under_curve
from hepsift.models.training import Fold, balanced_weights
from hepsift.models.tuning import Trained, library_of, train_resumably
from hepsift.progress import showing
from hepsift.storage import copy_files, file_name, move_files, replacing, scratch_folder
from hepsift.workers import Task, Workers

# One event in five of the training folds decides when to stop.
_STOPPING_PARTS = 5
_STOPPING_SALT, _LOTTERY_SALT, _PARAMETER_SALT = 1, 2, 3
_TICKETS = 2**30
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
        require_signal_and_background(job, f"training '{model}'", config.training_samples(model))
        if config.settings.models[model].kind == "file":
            import_model(job, model)
            continue
        load = partial(_training_set, job.store, model)
        loads[model] = Task(f"loading events for '{model}'", load)
    if not loads:
        return
    sets = dict(zip(loads, job.workers.run(list(loads.values())), strict=True))

    trained = _train(job, sets)
    with scratch_folder(job.folder) as scratch:
        descriptions = {
            model: _describe(config, model, sets[model], trained[model], scratch / str(index))
            for index, model in enumerate(sets)
        }
        conversions = [
            Task(f"converting '{m}'", partial(inline_folder, d)) for m, d in descriptions.items()
        ]
        for model, inline in zip(
            sets, job.run("convert and check models", conversions), strict=True
        ):
            _store(job, model, descriptions[model], inline, sets[model], trained[model])


def training_events(store: Store, model: str) -> tuple[Events, np.ndarray]:
    """The events, and for each the index of its signal among those that the model trains on.

    A background event draws one, with the signals' shares of the training weight. So a
    parametrised model learns nothing from the parameters alone.
    """
    config = store.config
    events, signals = (
        store.searched(config.training_samples(model), by_scores=False),
        config.trained_on(model),
    )
    shares, own = np.zeros(len(signals)), np.zeros(len(events), int)
    for samples, share in config.training_mixture(model).items():
        index, members = signals.index(config.process_of(samples[0])), store.among(events, samples)
        shares[index] += share * (events.weights[members] > 0).any()
        own[members] = index
    tickets = fold_of(events.keys, _TICKETS, _PARAMETER_SALT) / _TICKETS
    drawn = np.searchsorted(shares.cumsum()[:-1], tickets * shares.sum(), side="right")
    return events, np.where(events.is_signal, own, drawn)


def _training_set(store: Store, model: str) -> _TrainingSet:
    config, (events, signals) = store.config, training_events(store, model)
    settings, names = config.settings.models[model], config.features_of(model)
    points = [config.parameters_of(signal) for signal in config.trained_on(model)]
    parameters = [
        np.array([point[name] for point in points])[signals] for name in settings.parameters or []
    ]
    with np.errstate(over="ignore"):
        inputs = np.column_stack([*(events[name] for name in names), *parameters]).astype(
            np.float32
        )
    for name, values in zip(names, inputs.T, strict=False):
        if np.isinf(values).any():
            sample = next(
                s
                for s in config.training_samples(model)
                if np.isinf(values[store.among(events, [s])]).any()
            )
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

    groups, mixture = np.zeros(len(inputs), int), config.training_mixture(model)
    for group, samples in enumerate(mixture, 1):
        groups[store.among(events, samples)] = group
    if not (events.weights[groups > 0] > 0).any() or (groups > 0).all():
        raise HepsiftError(f"cannot train '{model}': the signal regions lack signal or background")
    weights = balanced_weights(
        events.weights, groups, list(mixture.values()), settings.negative_weights
    )
    decides_stop = fold_of(events.keys, _STOPPING_PARTS, _STOPPING_SALT) == 0
    lottery = fold_of(events.keys, _TICKETS, _LOTTERY_SALT)
    folds, fold_of_event, count = [], store.folds(events), config.settings.statistics.folds
    for index in range(count):
        usable = (fold_of_event != index) & (weights > 0)
        fold = Fold(
            inputs,
            events.is_signal.astype(np.float32),
            weights,
            usable & ~decides_stop,
            usable & decides_stop,
            lottery,
            (config.settings.seed * count + index) % 2**31,
        )
        try:
            fold.require_both_classes()
        except HepsiftError as error:
            raise HepsiftError(f"cannot train '{model}': {error}") from None
        folds.append(fold)
    return _TrainingSet(folds, fold_of_event, events.weights, flagged)


def _learner(config: Config, model: str) -> Trees | Network:
    settings = config.settings.models[model]
    assert isinstance(settings, Trees | Network)
    return settings


def _describe(
    config: Config, model: str, events: _TrainingSet, trained: list[Trained], folder: Path
) -> Description:
    settings = _learner(config, model)
    folder.mkdir()
    bare = Description.in_folds(folder, library_of(settings), len(events.folds))
    for fold, path in zip(trained, bare.files, strict=True):
        shutil.copy(fold.path, path)
    return replace(
        bare,
        engine=settings.engine,
        features=[*map(column_name, config.features_of(model)), *(settings.parameters or [])],
        flagged=events.flagged,
    )


def _checkpoints(job: Job, model: str) -> Path:
    return job.records.private / "fits" / file_name(model)


def _train(job: Job, sets: dict[str, _TrainingSet]) -> dict[str, list[Trained]]:
    models = job.config.settings.models
    tasks = [
        Task(
            f"training '{model}'",
            partial(train_resumably, _learner(job.config, model), fold, _checkpoints(job, model)),
            size=_NETWORK_COST if isinstance(models[model], Network) else 1,
        )
        for model in sets
        for fold in sets[model].folds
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
    copy_files(inline, made / "inline")
    files = move_files(made, job.store.model_folder(model), KEYSTONES)

    scores, rows = np.stack([fold.scores for fold in trained]), np.arange(len(events.yields))
    next_fold = (events.fold_of_event + 1) % len(trained)
    fitted = np.stack([fold.fitting for fold in events.folds])[next_fold, rows]
    held_out, trained_on = scores[events.fold_of_event, rows], scores[next_fold, rows]
    with replacing(job.store.library_scores_path(model)) as path:
        np.savez(path, held_out=held_out, trained_on=np.where(fitted, trained_on, np.nan))

    is_signal, config = events.folds[0].labels > 0, job.config
    summary = {
        "kind": description.kind,
        "auc": area_under_curve(held_out, is_signal, events.yields),
        "training_auc": area_under_curve(
            trained_on[fitted], is_signal[fitted], events.yields[fitted]
        ),
        "features": config.features_of(model),
        "trained_on": config.trained_on(model),
        "rounds": [fold.rounds for fold in trained],
        "settings": config.settings.models[model].model_dump(
            exclude={"kind", "features", "signal"}
        ),
    }
    if trained[0].trials:
        summary["tuning"] = [fold.trials for fold in trained]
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
        [*files, job.store.library_scores_path(model)],
    )
    kept = {path for fold in trained for path in fold.kept}
    for path in _checkpoints(job, model).iterdir():
        if path not in kept and re.fullmatch(r"[0-9a-f]{24}\.\w+", path.name):
            path.unlink()
