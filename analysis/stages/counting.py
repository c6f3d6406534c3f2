"""The yields of the regions, and the significance of the selection alone in the full likelihood."""

from functools import partial
from itertools import combinations
from pathlib import Path
from typing import Any

from hepsift.analysis.stages.events import Events, Store
from hepsift.analysis.stages.job import Job
from hepsift.analysis.stages.outcomes import Outcome
from hepsift.analysis.stages.requirements import selected_yield, signals_with_events, unmet_yield
from hepsift.analysis.stages.search import Search
from hepsift.workers import Task


def run_counts(job: Job) -> None:
    if job.records.current("count") is not None:
        return
    [regions] = job.workers.run([Task("counting the regions", partial(_yields, job.store))])
    background = job.config.samples("background")
    has_background = selected_yield(job, background) > 0 and not unmet_yield(job, background)
    calls = {
        s: partial(_selection, job.store, s) for s in signals_with_events(job) if has_background
    }
    results = job.run_each("count", calls)
    outcomes = {signal: {"selection": outcome} for signal, (outcome, _) in results.items()}
    files = [path for _, paths in results.values() for path in paths]
    job.records.save("count", {"regions": regions, "outcomes": outcomes}, files)


def _selection(store: Store, signal: str) -> tuple[Outcome, list[Path]]:
    search = Search(store, signal)
    return search.count("selection"), search.files


def _yields(store: Store) -> dict[str, Any]:
    config = store.config
    samples = {name: store.sample(name) for name in config.simulated_samples()}
    data = store.data()
    for name, events in (*samples.items(), *([] if data is None else [("data", data)])):
        _require_disjoint(store, name, events)
    regions: dict[str, Any] = {}
    for name, region in config.regions().items():
        counts = {
            s: events.where(store.in_region(events, name)).tally() for s, events in samples.items()
        }
        regions[name] = {"role": region.role, "samples": counts}
        if data is not None and not (region.role == "signal" and config.hides_signal_regions):
            regions[name]["data"] = int(store.in_region(data, name).sum())
    return regions


def _require_disjoint(store: Store, sample: str, events: Events) -> None:
    regions = store.config.regions("signal", "control", "source")
    for a, b in combinations(regions, 2):
        roles = {regions[a].role, regions[b].role}
        # A source is used in training, before there are scores to tell it from a signal region.
        inside = (store.in_region(events, r, by_scores="source" not in roles) for r in (a, b))
        if roles != {"source"} and (shared := int((next(inside) & next(inside)).sum())):
            raise store.config.document.error(
                ("regions", b),
                f"'{a}' and '{b}' share {shared} events of '{sample}', which would count twice",
            )
