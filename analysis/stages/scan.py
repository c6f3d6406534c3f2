"""`scan`: the sequential cut scan, for each signal."""

from functools import partial

from hepsift.analysis.stages.events import (
    EventFiles,
    require_signal_and_background,
    signals_with_events,
    stored_in_all,
)
from hepsift.analysis.stages.job import Job
from hepsift.analysis.stages.outcomes import Outcome, counted
from hepsift.analysis.statistics.counting import tune_cuts
from hepsift.config.analysis import Config
from hepsift.config.schema import Schema
from hepsift.errors import HepsiftError
from hepsift.selections.program import kinematic_variables
from hepsift.workers import Task


def declared_variables(config: Config) -> list[str]:
    return [*(config.settings.features or []), *(config.settings.scan.variables or [])]


def run_scan(job: Job) -> None:
    config = job.config
    if job.records.current("scan") is not None:
        return
    simulation = config.simulated_samples()
    require_signal_and_background(job, "the cut scan", simulation)
    if not declared_variables(config):
        raise HepsiftError("the cut scan needs `features` or `scan.variables`")
    wanted = [*declared_variables(config), *kinematic_variables(config)]
    variables = stored_in_all(job, simulation, wanted)

    tasks = {}
    for signal in signals_with_events(job):
        files = EventFiles.against_background(job, signal)
        tasks[signal] = Task(
            f"the cut scan for '{signal}'", partial(_scan, files, variables, config.settings)
        )
    outcomes = job.run("scan cuts", list(tasks.values()))
    by_signal = {
        signal: {"cut_scan": outcome} for signal, outcome in zip(tasks, outcomes, strict=True)
    }
    job.records.save("scan", {"outcomes": by_signal})


def _scan(files: EventFiles, variables: list[str], settings: Schema) -> Outcome:
    events = files.load()
    cuts, count = tune_cuts(
        {name: events[name] for name in variables},
        events.weights,
        events.is_signal,
        events.folds,
        settings.statistics.least_background_events,
        settings.scan.least_gain,
    )
    return counted(count, settings.statistics.background_uncertainty, cuts)
