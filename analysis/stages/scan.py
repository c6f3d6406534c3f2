"""`scan`: the sequential cut scan, for each signal."""

from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from hepsift.analysis.stages.events import Store
from hepsift.analysis.stages.job import Job
from hepsift.analysis.stages.outcomes import Outcome
from hepsift.analysis.stages.requirements import (
    require_signal_and_background,
    signals_with_events,
    stored_in_all,
)
from hepsift.analysis.stages.search import Search
from hepsift.analysis.statistics.counting import TunedCuts
from hepsift.errors import HepsiftError, NoResult
from hepsift.selections.program import kinematic_variables


def scanned_cuts(job: Job, signal: str) -> TunedCuts | None:
    stored = (job.records.current("scan") or {"cuts": {}})["cuts"].get(signal)
    return stored and TunedCuts.from_json(stored)


def run_scan(job: Job) -> None:
    config = job.config
    if job.records.current("scan") is not None:
        return
    require_signal_and_background(job, "the cut scan", config.simulated_samples())
    if not config.scanned_variables():
        raise HepsiftError("the cut scan needs `features` or `scan.variables`")
    wanted = [*config.scanned_variables(), *kinematic_variables(config)]
    # The full likelihood also applies the cuts to data and to alternative samples.
    cut = (
        list(config.settings.samples) if config.declares_likelihood else config.simulated_samples()
    )
    variables = stored_in_all(job, cut, wanted)
    calls = {s: partial(_scan, job.store, s, variables) for s in signals_with_events(job)}
    results = job.run_each("scan cuts", calls)
    content = {
        "outcomes": {signal: {"cut_scan": outcome} for signal, (outcome, _, _) in results.items()},
        "cuts": {signal: cuts for signal, (_, cuts, _) in results.items()},
    }
    job.records.save("scan", content, [path for *_, paths in results.values() for path in paths])


def _scan(store: Store, signal: str, variables: list[str]) -> tuple[Outcome, Any, list[Path]]:
    search = Search(store, signal)
    try:
        values = {name: search.events[name] for name in variables}
    except NoResult as error:
        return {"failed": str(error)}, None, []
    cuts = search.tuned(values, store.config.settings.scan.least_gain)
    return search.count("cut_scan", cuts), asdict(cuts), search.files
