"""`apply`: scores every selected event inside an RDataFrame loop."""

from functools import partial
from pathlib import Path

import numpy as np

from hepsift.analysis.stages.job import Job, training_samples
from hepsift.config.analysis import column_name
from hepsift.errors import HepsiftError
from hepsift.models.conversion import require_agreement
from hepsift.models.model import load_model
from hepsift.trees import EVENT_TREE, write_events
from hepsift.workers import Task, report_progress


def run_scoring(job: Job) -> None:
    config = job.config
    if job.records.current("apply") is not None:
        return
    samples = config.visible_samples()
    models = {name: job.model_folder(name) for name in config.settings.models}
    tasks = [
        Task(
            "applying the models",
            partial(_score, models, {n: (job.events_path(n), job.scores_path(n)) for n in share}),
        )
        for share in job.workers.shares(samples)
    ]
    scores = {
        name: columns for result in job.run("apply", tasks) for name, columns in result.items()
    }

    differences = {}
    for model in models:
        inline = np.concatenate(
            [scores[name][model] for name in sorted(training_samples(config, model))]
        )
        with np.load(job.library_scores_path(model)) as library:
            differences[model] = require_agreement(inline, library["held_out"], f"model '{model}'")
    job.records.save("apply", {"inline_difference": differences}, map(job.scores_path, samples))


def _score(
    folders: dict[str, Path], paths: dict[str, tuple[Path, Path]]
) -> dict[str, dict[str, np.ndarray]]:
    import ROOT

    models = {name: load_model(folder) for name, folder in folders.items()}
    scores = {}
    for done, (sample, (source, target)) in enumerate(paths.items()):
        report_progress(done / len(paths))
        with ROOT.TFile(str(source)) as file:
            frame = ROOT.RDataFrame(file[EVENT_TREE])
            for index, model in enumerate(models.values()):
                frame = model.define(frame, f"hepsift_score{index}", event="event")
            defined = {name: f"hepsift_score{index}" for index, name in enumerate(models)}
            try:
                arrays = frame.AsNumpy(["event", "weight", *defined.values()])
            except ROOT.std.runtime_error as error:
                raise HepsiftError(f"cannot score '{sample}': {error.what()}") from None
        scores[sample] = {name: np.array(arrays[column], float) for name, column in defined.items()}
        columns = {
            "event": np.array(arrays["event"], np.uint64),
            "weight": np.array(arrays["weight"], float),
        }
        write_events(
            target, columns | {column_name(name): values for name, values in scores[sample].items()}
        )
    return scores
