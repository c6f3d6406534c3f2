"""`hepsift.Analysis`: runs a config's stages, or hands out its selection as a data frame."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from hepsift.analysis.stages.fitting import run_fits
from hepsift.analysis.stages.job import Job
from hepsift.analysis.stages.reporting import run_report
from hepsift.analysis.stages.results import gather_results
from hepsift.analysis.stages.scan import declared_variables, run_scan
from hepsift.analysis.stages.scoring import run_scoring
from hepsift.analysis.stages.selection import prepare, run_selection
from hepsift.analysis.stages.training import run_training
from hepsift.config.analysis import Config
from hepsift.errors import HepsiftError, suggest
from hepsift.selections.frame import sample_frame
from hepsift.selections.inputs import find_files
from hepsift.storage import exclusive, write_json
from hepsift.workers import Workers

_MODEL_STEPS: list[Callable[[Job], None]] = [run_training, run_scoring, run_fits]


class Analysis:
    def __init__(self, config: Config) -> None:
        self.config = config

    @classmethod
    def from_file(
        cls, path: str | Path, *, files: str | Path | Sequence[str | Path] = ()
    ) -> "Analysis":
        """`files` replaces the config's `input.files`."""
        listed = [files] if isinstance(files, str | Path) else files
        return cls(Config.read(Path(path).absolute(), listed))

    @property
    def default_folder(self) -> Path:
        return Path("results") / self.config.document.path.stem

    def run(
        self, out: str | Path | None = None, *, stage: str = "report", cores: int | None = None
    ) -> dict[str, Any]:
        """Runs `stage` and what it needs, by default everything. Returns results.json's content."""
        steps = self._steps_after_selection(stage)
        folder = Path(self.default_folder if out is None else out).absolute()
        with Workers(cores) as workers:
            job = Job.plan(self.config, folder, workers)
            with exclusive(folder):
                for step in run_selection, *steps:
                    step(job)
                results = gather_results(job)
                job.records.remove_outdated()
                write_json(folder / "results.json", results)
        return results

    def check(self, *, cores: int | None = None) -> dict[str, int]:
        """Opens every file and compiles every expression. Returns each sample's entries."""
        files = {sample: find_files(self.config, sample) for sample in self.config.settings.samples}
        with Workers(cores) as workers:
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

    def _steps_after_selection(self, stage: str) -> list[Callable[[Job], None]]:
        config = self.config
        searches = config.samples("signal") and config.samples("background")
        described = [run_scan] if searches and declared_variables(config) else []
        steps: dict[str, list[Callable[[Job], None]]] = {
            "select": [],
            "scan": [run_scan],
            "train": _MODEL_STEPS[:1],
            "apply": _MODEL_STEPS[:2],
            "fit": _MODEL_STEPS,
            "report": [*described, *(_MODEL_STEPS if config.settings.models else []), run_report],
        }
        if stage not in steps:
            raise HepsiftError(f"there is no stage '{stage}'. There are: {', '.join(steps)}")
        return steps[stage]
