"""One fold's model, after a search for its settings if the config asks for one.

The search cross-validates within the fold's own training events, so it never meets an event that
the fold will score. Each finished fit is kept under a name made from all that it depends on. The
sampler is seeded, so a rerun proposes the same trials and finds their results.
"""

import hashlib
import json
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from hepsift.config.models import Network, Range, Trees, Tuning
from hepsift.models.description import SUFFIXES
from hepsift.models.training import Fold, train_fold
from hepsift.storage import digest, replacing, source_digest, write_json
from hepsift.workers import report_progress

_RANDOM_TRIALS = 5


@dataclass(frozen=True)
class Trained:
    path: Path
    scores: np.ndarray
    """The training library's, for every event."""
    rounds: int
    """Trees or epochs, up to the best one."""
    trials: list[dict[str, Any]]
    kept: list[Path]
    """The files that a rerun would use."""


def library_of(settings: Trees | Network) -> str:
    return "xgboost" if isinstance(settings, Trees) else "dnn"


def train_resumably(settings: Trees | Network, fold: Fold, folder: Path) -> Trained:
    kept: list[Path] = []
    trials = _search(settings, settings.tune, fold, folder, kept) if settings.tune else []
    if trials:
        settings = settings.changed(**min(trials, key=lambda trial: trial["loss"])["settings"])
    name = _name_of(settings, fold)
    model, result = folder / f"{name}{SUFFIXES[library_of(settings)]}", folder / f"{name}.npz"
    if not (model.exists() and result.exists()):
        with replacing(result) as scratch_result, replacing(model) as scratch_model:
            scores, rounds = train_fold(settings, fold, scratch_model)
            np.savez(scratch_result, scores=scores, rounds=rounds)
    with np.load(result) as stored:
        return Trained(
            model, stored["scores"], int(stored["rounds"]), trials, [*kept, model, result]
        )


def _name_of(settings: Trees | Network, fold: Fold) -> str:
    events = hashlib.sha256()
    for array in fold.inputs, fold.labels, fold.weights, fold.fitting, fold.stopping:
        events.update(np.ascontiguousarray(array).data)
    library = "xgboost" if isinstance(settings, Trees) else "keras"
    return digest(
        source_digest(Path(__file__).parent, "training.py", "network_training.py"),
        version(library),
        settings.model_dump(exclude=settings.NOT_OF_THE_LEARNER),
        events.hexdigest(),
        fold.seed,
    )


def _search(
    settings: Trees | Network, tuning: Tuning, fold: Fold, folder: Path, kept: list[Path]
) -> list[dict[str, Any]]:
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    rows = np.flatnonzero(fold.fitting | fold.stopping)
    rows = np.sort(rows[np.argsort(fold.lottery[rows], kind="stable")[: tuning.events]])
    inner = fold.restricted(rows)
    parts = inner.lottery % tuning.folds

    def loss(candidate: Trees | Network, part: int) -> float:
        held = parts == part
        split = replace(inner, fitting=inner.fitting & ~held, stopping=inner.stopping & ~held)
        split.require_both_classes()
        kept.append(folder / f"{_name_of(candidate, split)}.loss")
        if not kept[-1].exists():
            scores = np.clip(
                train_fold(candidate, split, None)[0][held].astype(float), 1e-7, 1 - 1e-7
            )
            _, labels, weights = inner.part(held)
            losses = -np.log(np.where(labels > 0, scores, 1 - scores))
            write_json(kept[-1], float(np.average(np.nan_to_num(losses, nan=99), weights=weights)))
        return json.loads(kept[-1].read_bytes())

    study = optuna.create_study(
        sampler=optuna.samplers.TPESampler(n_startup_trials=_RANDOM_TRIALS, seed=fold.seed)
    )
    trials, space = [], settings.space()
    for number in range(tuning.trials):
        report_progress(number / (tuning.trials + 1))
        # The model's own settings compete too, so that a short search cannot end below them.
        trial = study.ask() if number else None
        proposed = {name: _propose(trial, settings, name) for name in space} if trial else {}
        candidate = settings.changed(**proposed)
        value = float(np.mean([loss(candidate, part) for part in range(tuning.folds)]))
        if trial:
            study.tell(trial, value)
        trials.append({"settings": candidate.model_dump(include=set(space)), "loss": value})
    return trials


def _propose(trial: Any, settings: Trees | Network, name: str) -> Any:
    values = settings.space()[name]
    if not isinstance(values, Range):
        return values[trial.suggest_categorical(name, range(len(values)))]
    if isinstance(getattr(settings.changed(**{name: values.low}), name), int):
        return trial.suggest_int(name, int(values.low), int(values.high), log=values.log)
    return trial.suggest_float(name, values.low, values.high, log=values.log)
