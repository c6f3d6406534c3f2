"""`hepsift.Analysis`: runs a config's stages, or hands out its selection as a data frame."""

from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from hepsift.analysis.report.cutflow_files import write_cut_flows
from hepsift.analysis.stages.job import Job
from hepsift.analysis.stages.results import gather_results, provenance_of
from hepsift.analysis.stages.selection import prepare, run_selection
from hepsift.cluster import Cluster
from hepsift.config.analysis import Config
from hepsift.config.quick_look import limited
from hepsift.errors import HepsiftError, suggest
from hepsift.selections.frame import sample_frame
from hepsift.selections.inputs import find_files
from hepsift.storage import write_json
from hepsift.workers import Workers

Steps = list[Callable[[Job], None]]


def _on_demand(module: str, function: str) -> Callable[..., None]:
    """Loading every stage would take longer than a small selection does."""

    def step(job: Job, **options: int) -> None:
        getattr(import_module(f"{__package__}.{module}"), function)(job, **options)

    return step


run_counts = _on_demand("counting", "run_counts")
run_explanation = _on_demand("explanation", "run_explanation")
run_fits = _on_demand("fitting", "run_fits")
run_generalisation = _on_demand("generalisation", "run_generalisation")
run_histograms = _on_demand("histograms", "run_histograms")
run_projections = _on_demand("projection", "run_projections")
run_scan = _on_demand("scan", "run_scan")
run_scoring = _on_demand("scoring", "run_scoring")
run_skims = _on_demand("skimming", "run_skims")
run_training = _on_demand("training", "run_training")
run_detection = _on_demand("detection", "run_detection")
run_likelihood = _on_demand("limits", "run_likelihood")
run_toys = _on_demand("limits", "run_toys")
run_report = _on_demand("reporting", "run_report")


def _workers(cores: int | Workers | None) -> Workers:
    return cores if isinstance(cores, Workers) else Workers(cores)


class Analysis:
    def __init__(self, config: Config) -> None:
        self.config = config

    @classmethod
    def from_file(
        cls,
        path: str | Path,
        *,
        files: str | Path | Sequence[str | Path] = (),
        samples: str | Sequence[str] = (),
        fraction: float = 1.0,
        systematics: bool = True,
    ) -> "Analysis":
        """`files` replaces the config's `input.files`. The others cut it down for a quick look."""
        config = Config.read(
            Path(path).absolute(), [files] if isinstance(files, str | Path) else files
        )
        return cls(
            limited(
                config, [samples] if isinstance(samples, str) else samples, fraction, systematics
            )
        )

    @property
    def default_folder(self) -> Path:
        return Path("results") / (
            self.config.document.path.stem + "-quick" * bool(self.config.quick_look)
        )

    def run(
        self,
        out: str | Path | None = None,
        *,
        stage: str = "report",
        cores: int | Workers | None = None,
        dask: str | None = None,
        toys: int = 0,
        toy_seed: int = 0,
    ) -> dict[str, Any]:
        """Runs `stage` and what it needs, by default everything. Returns results.json's content."""
        steps = self._steps_after_selection(stage)
        if toys < 0 or (toys and run_likelihood not in steps):
            raise HepsiftError(
                "toys go with `fit` or `run`, and a config that has `fit` or `regions`"
            )
        if toys:
            steps.insert(
                steps.index(run_likelihood) + 1, partial(run_toys, count=toys, seed=toy_seed)
            )
        folder = Path(self.default_folder if out is None else out).absolute()
        with _workers(cores) as workers, Cluster(dask or "", workers.cores) as cluster:
            job = Job.plan(self.config, folder, workers, cluster if dask else workers, toys > 0)
            provenance = provenance_of(job) | ({"toy_seed": toy_seed} if toys else {})
            with job.claimed(), workers:  # they stop before the folder is released
                for step in (
                    run_selection,
                    *[run_histograms] * bool(self.config.settings.histograms),
                    *steps,
                ):
                    step(job)
                results = gather_results(job) | provenance
                job.records.save("cutflow", {}, write_cut_flows(results, folder))
                write_json(folder / "results.json", results)
                job.records.remove_outdated()
        return results

    def check(self, *, cores: int | Workers | None = None) -> dict[str, int]:
        """Opens every file and compiles every expression. Returns each sample's entries."""
        files = {
            sample: find_files(self.config, sample) for sample in self.config.samples_with_files()
        }
        with _workers(cores) as workers:
            prepared = prepare(self.config, files, workers, [])
        return {
            name: sum(file.entries for file in found.files) for name, (found, _) in prepared.items()
        }

    def dataframe(self, sample: str) -> Any:
        """The sample's events after all cuts, as an RDataFrame node whose `weight` is the yield."""
        samples = self.config.settings.samples
        if sample not in samples:
            raise HepsiftError(f"there is no sample '{sample}'.{suggest(sample, samples)}")
        return sample_frame(self.config, sample)

    def _steps_after_selection(self, stage: str) -> Steps:
        config, settings = self.config, self.config.settings

        def only_if(condition: object, *steps: Callable[[Job], None]) -> Steps:
            return list(steps) if condition else []

        searches = config.searches
        scores = [run_training, run_scoring]
        # Regions are checked for shared events as early as their scores allow.
        early = only_if(config.declares_likelihood and not config.regions_use_scores, run_counts)
        regions = early or only_if(config.declares_likelihood, *scores, run_counts)
        fits = [
            *regions,
            *only_if(settings.models or not (regions and searches), *scores, run_fits),
            *only_if(regions and searches, run_likelihood),
        ]
        explain = [*regions, *only_if(config.explained_models(), *scores), run_explanation]
        steps: dict[str, Steps] = {
            "select": early,
            "skim": [run_skims],
            "scan": [*regions, run_scan],
            "train": [*early, run_training],
            "apply": [*early, *scores, *regions],
            "fit": fits,
            "explain": [*explain, run_report],
            "detect": [*regions, run_detection, run_report],
            "report": [
                *regions,
                *only_if(searches and config.scanned_variables(), run_scan),
                *only_if(settings.models or (regions and searches), *fits),
                *only_if(searches, run_generalisation),
                *only_if(settings.projections and searches, run_projections),
                *only_if(settings.explain, *explain),
                *only_if(settings.detect, run_detection),
                run_report,
            ],
        }
        if stage not in steps:
            raise HepsiftError(f"there is no stage '{stage}'. There are: {', '.join(steps)}")
        return list(dict.fromkeys(steps[stage]))
