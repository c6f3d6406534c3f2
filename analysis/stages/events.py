"""Selected events of several samples as arrays, for the stages after `select`."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hepsift.analysis.stages.job import Job
from hepsift.config.analysis import Config, column_name
from hepsift.errors import HepsiftError
from hepsift.folds import fold_of
from hepsift.trees import read_events


@dataclass(frozen=True)
class Events:
    columns: dict[str, np.ndarray]
    samples: list[str]
    sample_index: np.ndarray
    is_signal: np.ndarray
    folds: np.ndarray

    def __getitem__(self, expression: str) -> np.ndarray:
        return self.columns[column_name(expression)]

    @property
    def weights(self) -> np.ndarray:
        return self.columns["weight"]

    def among(self, samples: list[str]) -> np.ndarray:
        return np.isin(
            self.sample_index, [i for i, name in enumerate(self.samples) if name in samples]
        )


@dataclass(frozen=True)
class EventFiles:
    """Small enough to send to a worker, which loads the events."""

    paths: dict[str, Path]
    signal_samples: list[str]
    folds: int

    @classmethod
    def of(cls, job: Job, samples: list[str], *, scores: bool = False) -> "EventFiles":
        """In the order of their names, so that a result does not depend on the config's order."""
        path_of = job.scores_path if scores else job.events_path
        paths = {name: path_of(name) for name in sorted(samples)}
        return cls(paths, job.config.samples("signal"), job.config.settings.statistics.folds)

    @classmethod
    def against_background(cls, job: Job, signal: str, *, scores: bool = False) -> "EventFiles":
        samples = samples_of(job.config, signal) + job.config.samples("background")
        return cls.of(job, samples, scores=scores)

    def load(self) -> Events:
        tables = [read_events(path) for path in self.paths.values()]
        shared = [name for name in tables[0] if all(name in table for table in tables)]
        columns = {name: np.concatenate([table[name] for table in tables]) for name in shared}
        index = np.repeat(np.arange(len(tables)), [len(table["event"]) for table in tables])
        is_signal = np.array([name in self.signal_samples for name in self.paths])[index]
        return Events(
            columns, list(self.paths), index, is_signal, fold_of(columns["event"], self.folds)
        )


def samples_of(config: Config, process: str) -> list[str]:
    return [name for name in config.settings.samples if config.process_of(name) == process]


def visible_data_scores(job: Job) -> EventFiles | None:
    visible = [name for name in job.config.samples("data") if not job.config.is_blind(name)]
    return EventFiles.of(job, visible, scores=True) if visible else None


def stored_in_all(job: Job, samples: list[str], variables: list[str]) -> list[str]:
    """A sample lacks those of the scan's own variables that its branches cannot give."""
    stored = [job.records[f"select:{name}"]["variables"] for name in samples]
    return [name for name in dict.fromkeys(variables) if all(name in names for names in stored)]


def selected_yield(job: Job, samples: list[str]) -> float:
    return sum(job.records[f"select:{name}"]["sample"]["yield"] for name in samples)


def signals_with_events(job: Job) -> list[str]:
    processes = job.config.processes("signal")
    return [name for name in processes if selected_yield(job, samples_of(job.config, name)) > 0]


def unmet_yield(job: Job, samples: list[str]) -> str | None:
    """Leaving out a stated yield would overstate the reach, or understate it."""
    for name in samples:
        stated = job.config.settings.samples[name].normalise_to
        if stated and selected_yield(job, [name]) <= 0:
            return f"'{name}' is normalised to {stated:g} events, but has no selected yield"
    return None


def require_signal_and_background(job: Job, stage: str, samples: list[str]) -> None:
    for role in "signal", "background":
        own = [name for name in job.config.samples(role) if name in samples]
        if not own:
            raise HepsiftError(f"{stage} needs a sample with `role: {role}`")
        if selected_yield(job, own) <= 0:
            raise HepsiftError(
                f"{stage} needs {role} events, but the cuts leave none in {', '.join(own)}. "
                "`hepsift select` shows the cut flow"
            )
    if problem := unmet_yield(job, samples):
        raise HepsiftError(f"{stage} cannot run: {problem}")
