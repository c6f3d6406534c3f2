"""One run of a config into one folder: where its files go, and what each step depends on."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from hepsift import storage
from hepsift.analysis.stages.events import RELEASED, VARIED, Store
from hepsift.analysis.stages.records import Records
from hepsift.config.analysis import Config
from hepsift.errors import HepsiftError
from hepsift.progress import showing
from hepsift.selections.files import identity
from hepsift.selections.inputs import find_files
from hepsift.storage import digest, source_digest
from hepsift.workers import Task, Workers

Key = TypeVar("Key")
Result = TypeVar("Result")
_IN_THE_LOOP = {"weights", "members", "replace", "vary", "propagate", "samples"}


@dataclass(frozen=True)
class Job:
    config: Config
    files: dict[str, list[Path]]
    records: Records
    workers: Workers

    @classmethod
    def plan(cls, config: Config, folder: Path, workers: Workers, with_toys: bool) -> "Job":
        files = {sample: find_files(config, sample) for sample in config.samples_with_files()}
        job = cls(config, files, Records(folder, _fingerprints(config, files, with_toys)), workers)
        layout = Store(config, folder)
        outputs = [job.workspace_path] + [
            path_of(sample, suffix)
            for path_of in (layout.events_path, layout.scores_path)
            for sample in files
            for suffix in ("", VARIED, RELEASED)
        ]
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

    @property
    def store(self) -> Store:
        """After `select`."""
        selections = {name: self.records[f"select:{name}"] for name in self.files}
        return Store(self.config, self.folder, selections)

    def run(self, activity: str, tasks: Sequence[Task[Result]]) -> list[Result]:
        with showing(activity) as progress:
            return self.workers.run(tasks, progress)

    def run_each(
        self, activity: str, calls: Mapping[Key, Callable[[], Result]]
    ) -> dict[Key, Result]:
        tasks = [Task(f"{activity} for {key!r}", call) for key, call in calls.items()]
        return dict(zip(calls, self.run(activity, tasks), strict=True))


def _code_digest() -> list[str]:
    """Of every subpackage: in a checkout they lie beside the top package, not inside it."""
    subpackages = (
        Path(storage.__file__).parent,
        *(Path(__file__).parents[2] / name for name in ("selections", "models", "analysis")),
    )
    return [source_digest(folder, "*.py", "*.h", "*.cxx", "*.html") for folder in subpackages]


def _fingerprints(config: Config, files: dict[str, list[Path]], with_toys: bool) -> dict[str, str]:
    settings = config.settings

    def part(*names: str) -> object:
        return settings.model_dump(include=set(names))

    shared = (
        part("luminosity", "objects", "overlap_removal", "candidates", "define", "cuts"),
        [written.text for written in config.variables()],
        sorted(
            {text for model in settings.models for text in config.features_of(model)}
            - {w.text for w in config.variables()}
        ),
        settings.scan.kinematics,
        [
            (name, r.role, r.cuts, config.binning_of(name).variable)
            for name, r in config.regions().items()
        ],
        [config.binning_of(name).variable in settings.models for name in config.regions()],
        [(name, p.weight, p.values) for name, p in settings.projections.items() if p.weight],
        [
            (name, s.model_dump(), config.stored_behind(name))
            for name, s in settings.samples.items()
            if s.source
        ],
        [
            (s.label(""), s.settings.model_dump(include=_IN_THE_LOOP))
            for s in config.sources()
            if not s.settings.normalisation
        ],
    )
    steps = {}
    for name, sample in settings.samples.items():
        inputs = sorted((str(path), identity(path)) for path in files.get(name, []))
        own = sample.model_dump(), config.input_of(name).model_dump()
        hidden = config.is_blind(name), config.is_partly_blind(name)
        acting = [s.label("") for s in config.sources(name) if not s.settings.normalisation]
        steps[f"select:{name}"] = digest(_code_digest(), name, shared, own, hidden, acting, inputs)
    for name in settings.samples.keys() - files.keys():
        steps[f"select:{name}"] = digest(
            name, [steps[f"select:{s}"] for s in config.stored_behind(name)]
        )

    def selections(samples: Iterable[str]) -> list[str]:
        return [steps[f"select:{name}"] for name in samples]

    for name, model in settings.models.items():
        points = [config.parameters_of(process) for process in config.trained_on(name)]
        training = (
            model.model_dump(),
            model.tune and model.space(),
            config.features_of(name),
            points,
        )
        events = selections(config.training_samples(name))
        steps[f"train:{name}"] = digest(events, training, settings.statistics.folds, settings.seed)
    trainings = [(name, steps[f"train:{name}"]) for name in settings.models]
    steps["apply"] = digest(trainings, selections(settings.samples), part("regions"))

    likelihood = part("statistics", "regions", "systematics", "fit", "unblind")
    counted = settings.samples if config.declares_likelihood else config.simulated_samples()
    steps["count"] = digest(
        selections(counted), likelihood, config.regions_use_scores and steps["apply"]
    )
    steps["scan"] = digest(steps["count"], part("scan", "features"))
    steps["fit"] = digest(steps["apply"], likelihood, config.shown_signals())
    steps["likelihood"] = digest(steps["apply"], likelihood)
    steps["generalise"] = digest(steps["fit"], steps["scan"], settings.reference)
    steps["project"] = digest(steps["fit"], steps["scan"], part("projections"))
    steps["explain"] = digest(steps["apply"], part("explain", "features", "seed"))
    steps["detect"] = digest(
        steps["count"], selections(settings.samples), part("detect", "features", "seed")
    )
    steps["toys"] = digest(steps["likelihood"], with_toys)
    steps["report"] = digest(steps, settings.title, config.document.path.name)
    return steps
