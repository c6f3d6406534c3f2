"""A model that was trained elsewhere: its file goes into models/, with its features matched."""

import shutil
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from hepsift.analysis.stages.events import Store
from hepsift.analysis.stages.job import Job
from hepsift.config.analysis import column_name
from hepsift.errors import HepsiftError
from hepsift.models.conversion import inline_folder
from hepsift.models.description import KEYSTONES, Description
from hepsift.models.model import Model
from hepsift.models.roc import area_under_curve
from hepsift.storage import copy_files, move_files, replacing, scratch_folder
from hepsift.workers import Task


def import_model(job: Job, model: str) -> None:
    store = job.store
    with scratch_folder(job.folder) as scratch:
        [summary] = job.run(
            f"import {model}",
            [Task(f"importing '{model}'", partial(_import, store, model, scratch))],
        )
        files = move_files(scratch, store.model_folder(model), KEYSTONES)
    note = (
        f"'{model}' was trained elsewhere. Its results hold only if that was on other "
        "events than these."
    )
    job.records.save(
        f"train:{model}",
        {"model": summary, "notes": [note]},
        [*files, store.library_scores_path(model)],
    )


def _import(store: Store, model: str, folder: Path) -> dict[str, Any]:
    config, keys = store.config, ("models", model)
    original, listed = Description.read(config.model_file(model)), config.features_of(model)
    if config.model_file(model).is_dir():
        raise config.document.error((*keys, "file"), "expected one .json, .keras or .onnx file")
    names = Model(original).features or listed
    for name in names:
        config.require_known(name, listed, "feature, which the model's file asks for, named", keys)
    copy = Description.in_folds(folder, original.kind, 1)
    shutil.copy(original.files[0], copy.files[0])
    copy = replace(copy, features=list(map(column_name, names)))
    try:
        copy_files(inline_folder(copy), folder / "inline")
    except HepsiftError as error:
        raise config.document.error(
            keys, str(error).replace(str(copy.files[0]), str(original.files[0]))
        ) from None
    copy.write(folder)
    events = store.searched(config.training_samples(model), by_scores=False)
    scores = Model(copy).predict(np.column_stack([events[name] for name in names]))
    with replacing(store.library_scores_path(model)) as path:
        np.savez(path, held_out=scores)
    return {
        "kind": original.kind,
        "auc": area_under_curve(scores, events.is_signal, events.weights),
        "features": names,
        "trained_on": [],
        "settings": config.settings.models[model].model_dump(
            exclude={"kind", "features", "signal"}
        ),
    }
