"""One run of a config into one folder: where its files go, and what each step depends on."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from hepsift import storage
from hepsift.analysis.stages.records import Records
from hepsift.config.analysis import Config
from hepsift.errors import HepsiftError
from hepsift.progress import showing
from hepsift.selections.files import identity
from hepsift.selections.inputs import find_files
from hepsift.storage import digest, file_name, source_digest
from hepsift.workers import Task, Workers

Result = TypeVar("Result")


@dataclass(frozen=True)
class Job:
    config: Config
    files: dict[str, list[Path]]
    records: Records
    workers: Workers

    @classmethod
    def plan(cls, config: Config, folder: Path, workers: Workers) -> "Job":
        files = {sample: find_files(config, sample) for sample in config.settings.samples}
        job = cls(config, files, Records(folder, _fingerprints(config, files)), workers)
        outputs = [job.workspace_path, *map(job.events_path, files), *map(job.scores_path, files)]
        if shared := {p.resolve() for p in outputs} & {
            p for paths in files.values() for p in paths
        }:
            raise HepsiftError(
                f"{min(shared)} is an input, and would be overwritten. Choose another -o"
            )
        return job

    @property
    def folder(self) -> Path:
        return self.records.folder

    @property
    def workspace_path(self) -> Path:
        return self.folder / "workspace.root"

    def events_path(self, sample: str) -> Path:
        return self.folder / "events" / f"{file_name(sample)}.root"

    def scores_path(self, sample: str) -> Path:
        return self.folder / "scores" / f"{file_name(sample)}.root"

    def model_folder(self, model: str) -> Path:
        return self.folder / "models" / file_name(model)

    def library_scores_path(self, model: str) -> Path:
        return self.records.private / f"{file_name(model)}.npz"

    def run(self, activity: str, tasks: Sequence[Task[Result]]) -> list[Result]:
        with showing(activity) as progress:
            return self.workers.run(tasks, progress)


def training_samples(config: Config, model: str) -> list[str]:
    wanted = config.settings.models[model].signal or config.processes("signal")
    signal = [name for name in config.samples("signal") if config.process_of(name) in wanted]
    return signal + config.samples("background")


def _code_digest() -> list[str]:
    """Of every subpackage: in a checkout they lie beside the top package, not inside it."""
    subpackages = (
        Path(storage.__file__).parent,
        *(Path(__file__).parents[2] / name for name in ("selections", "models", "analysis")),
    )
    return [source_digest(folder, "*.py", "*.h", "*.cxx", "*.html") for folder in subpackages]


def _fingerprints(config: Config, files: dict[str, list[Path]]) -> dict[str, str]:
    settings = config.settings
    language = settings.model_dump(
        include={"luminosity", "objects", "overlap_removal", "candidates", "define", "cuts"}
    )
    stored = [written.text for written in config.variables()], settings.scan.kinematics
    steps = {}
    for name, sample in settings.samples.items():
        inputs = sorted((str(path), identity(path)) for path in files[name])
        own = sample.model_dump(), config.input_of(name).model_dump(), config.is_blind(name)
        steps[f"select:{name}"] = digest(_code_digest(), name, language, stored, own, inputs)

    def selections(samples: list[str]) -> list[str]:
        return [steps[f"select:{name}"] for name in samples]

    simulation = selections(config.simulated_samples())
    statistics = settings.statistics.model_dump()
    steps["scan"] = digest(simulation, settings.scan.model_dump(), settings.features, statistics)
    for name, model in settings.models.items():
        events = selections(training_samples(config, name))
        training = (
            model.model_dump(),
            config.features_of(name),
            settings.statistics.folds,
            settings.seed,
        )
        steps[f"train:{name}"] = digest(events, training)
    trainings = [(name, steps[f"train:{name}"]) for name in settings.models]
    steps["apply"] = digest(trainings, selections(list(settings.samples)))
    steps["fit"] = digest(steps["apply"], statistics)
    steps["report"] = digest(steps, settings.title, config.document.path.name)
    return steps
