"""One run of a config into one folder: where its files go, and what each step depends on."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from hepsift import storage
from hepsift.analysis.stages.events import RELEASED, VARIED, Store
from hepsift.analysis.stages.ownership import claimed
from hepsift.analysis.stages.records import Records
from hepsift.cluster import Cluster
from hepsift.config.analysis import Config
from hepsift.libraries import library_versions
from hepsift.progress import showing
from hepsift.selections.files import Request
from hepsift.selections.inputs import find_files
from hepsift.selections.language.extensions import header_source
from hepsift.selections.locations import Location, identity
from hepsift.storage import checksum, digest, file_name, source_digest
from hepsift.workers import Task, Workers

Key = TypeVar("Key")
Result = TypeVar("Result")
Runner = Workers | Cluster
_IN_THE_LOOP = {"weights", "members", "replace", "vary", "propagate", "samples"}


@dataclass(frozen=True)
class Job:
    config: Config
    files: dict[str, list[Request]]
    records: Records
    workers: Workers
    runner: Runner
    """For the tasks that read ntuples or score events: the workers, or a cluster."""

    @classmethod
    def plan(
        cls, config: Config, folder: Path, workers: Workers, runner: Runner, with_toys: bool
    ) -> "Job":
        files = {sample: find_files(config, sample) for sample in config.samples_with_files()}
        records = Records(folder, _fingerprints(config, files, with_toys))
        return cls(config, files, records, workers, runner)

    def claimed(self) -> AbstractContextManager[None]:
        config, layout = self.config, Store(self.config, self.folder)
        names = "results.json", "report.html", "cutflow.csv", "cutflow.tex", "workspace.root"
        outputs = [
            *(self.folder / name for name in (*names, "skims")),
            *(self.folder / "exports" / file_name(name) for name in config.processes("signal")),
            *map(layout.model_folder, config.settings.models),
            *(
                path_of(sample, suffix)
                for path_of in (layout.events_path, layout.scores_path)
                for sample in self.files
                for suffix in ("", VARIED, RELEASED)
            ),
        ]
        inputs = (path for path in self.inputs() if isinstance(path, Path))
        return claimed(self.folder, outputs, [*config.document.files, *inputs])

    def inputs(self) -> list[Location]:
        """Every file that the config names."""
        config = self.config
        models = config.settings.models.items()
        found = [
            *(path for own in self.files.values() for request in own for path in _paths(request)),
            *(path for sample in self.files for path in _corrections_and_mask(config, sample)),
            *_headers(config),
            *(config.model_file(name) for name, model in models if model.kind == "file"),
        ]
        return list(dict.fromkeys(found))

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


def _paths(request: Request) -> list[Location]:
    return [request.path, *(path for path, _ in request.friends)]


def _headers(config: Config) -> list[Path]:
    names = config.settings.headers or []
    return [config.path_of(name, ("headers", index)) for index, name in enumerate(names)]


def _corrections_and_mask(config: Config, sample: str) -> list[Path]:
    paths = [
        config.path_of(own.file, (*keys, "file"))
        for own, keys in config.in_era(sample, "corrections").values()
    ]
    return paths + [mask[0] for mask in [config.luminosity_mask(sample)] if mask]


def _extensions(config: Config, sample: str) -> list[object]:
    """The content of the other files that a sample's program is made from."""
    headers = (header_source(path, set()) for path in _headers(config))
    return [*headers, *map(identity, _corrections_and_mask(config, sample))]


def code_digest() -> list[str]:
    """Of the libraries and each subpackage, which in a checkout lies beside the top package."""
    subpackages = (
        Path(storage.__file__).parent,
        *(Path(__file__).parents[2] / name for name in ("selections", "models", "analysis")),
    )
    own = (source_digest(folder, "*.py", "*.h", "*.cxx", "*.html") for folder in subpackages)
    return [digest(library_versions()), *own]


def _fingerprints(
    config: Config, files: dict[str, list[Request]], with_toys: bool
) -> dict[str, str]:
    settings = config.settings

    def part(*names: str) -> object:
        return settings.model_dump(include=set(names))

    shared = (
        part("luminosity", "objects", "overlap_removal", "candidates", "define", "cuts"),
        part("eras", "triggers", "corrections", "weights", "histograms"),
        [
            config.fraction,
            config.cut_names,
            config.hides_signal_regions,
            len(config.samples("data")) > 1,
        ],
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
        inputs = sorted(
            [(str(path), identity(path)) for path in _paths(request)]
            for request in files.get(name, [])
        )
        own = (
            sample.model_dump(),
            config.input_of(name).model_dump(),
            _extensions(config, name),
            list(config.weights_of(name)),
            config.preset_of(name),
        )
        hidden = config.is_blind(name), config.is_partly_blind(name)
        acting = [s.label("") for s in config.sources(name) if not s.settings.normalisation]
        steps[f"select:{name}"] = digest(code_digest(), name, shared, own, hidden, acting, inputs)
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
            model.kind == "file"
            and config.model_file(name).is_file()
            and checksum(config.model_file(name)),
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
    steps["distinct"] = digest(selections(config.samples("data")))
    steps["histograms"] = digest(selections(settings.samples), part("systematics"))
    steps["skim"] = digest(selections(settings.samples), part("skim"))
    steps["cutflow"] = digest(selections(settings.samples), config.quick_look)
    steps["toys"] = digest(steps["likelihood"], with_toys)
    steps["report"] = digest(steps, part("title", "report"), config.document.path.name)
    return steps
