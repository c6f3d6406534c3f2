"""The config's histograms: each sample's sums from the event loop, by process and with a band."""

from collections.abc import Iterator
from functools import cache, partial
from typing import Any

import numpy as np

from hepsift.analysis.stages.events import Store
from hepsift.analysis.stages.job import Job
from hepsift.analysis.stages.variations import varied_events
from hepsift.analysis.statistics.shifts import band_of, shifts_of
from hepsift.config.variations import Source
from hepsift.workers import Task


def run_histograms(job: Job) -> None:
    if job.records.current("histograms") is not None:
        return
    task = Task("adding up histograms", partial(_histograms, job.store))
    reads_events = any(source.settings.keep_norm for source in job.config.sources())
    job.records.save("histograms", job.workers.run([task])[0] if reads_events else task.call())


def _histograms(store: Store) -> dict[str, Any]:
    config, filled, found = store.config, _Filled(store), {}
    for name, histogram in config.settings.histograms.items():
        bins = len(histogram.bins) + 2
        processes, shifts = {}, dict[str, np.ndarray]()
        for role in "background", "signal", *["data"] * config.shows_data(histogram.region):
            for process in config.processes(role):
                total, squares = np.zeros((2, bins))
                for sample, stored, sign in filled.parts(name, process):
                    nominal, variances = filled.sums(stored, name, sample)[""]
                    total, squares = total + sign * nominal, squares + variances
                    for source in (
                        filled.sources(name, sample, stored) if role == "background" else ()
                    ):
                        members = filled.members(source, stored, name, sample)
                        for key, sides in shifts_of(
                            source.name, source.settings, nominal, variances, members
                        ).items():
                            shifts[key] = shifts.get(key, 0) + sign * sides
                processes[process] = {
                    "role": role,
                    **_split(total),
                    "errors": np.sqrt(squares[1:-2]).tolist(),
                }
        statistical = sum(
            (np.square(p["errors"]) for p in processes.values() if p["role"] == "background"),
            np.zeros(bins - 3),
        )
        band = band_of(statistical, [sides[:, 1:-2] for sides in shifts.values()])
        found[name] = {
            "of": histogram.of,
            "edges": histogram.bins,
            "processes": processes,
            "band": band.tolist(),
        }
    return found


def _split(sums: np.ndarray) -> dict[str, Any]:
    return {
        "yields": sums[1:-2].tolist(),
        "underflow": sums[0],
        "overflow": sums[-2],
        "missing": sums[-1],
    }


class _Filled:
    def __init__(self, store: Store) -> None:
        self._store, self._config = store, store.config
        self._table = cache(lambda sample: np.load(store.histograms_path(sample)))
        self._kept_total = cache(self._total_factors)

    def parts(self, histogram: str, process: str) -> Iterator[tuple[str, str, int]]:
        for sample in self._config.samples_of(process):
            for stored, sign in self._config.stored_behind(sample).items():
                if [histogram, sample] in (
                    fill[:2] for fill in self._store.selections[stored]["fills"]
                ):
                    yield sample, stored, sign

    def sums(self, stored: str, histogram: str, sample: str) -> dict[str, np.ndarray]:
        """By the label of the variation or weight, and "" for nominal: Σw and Σw² per bin."""
        record, start = self._store.selections[stored], 0
        for name, target, edges in record["fills"]:
            if (name, target) == (histogram, sample):
                break
            start += 2 * (len(edges) + 2)
        labels, table = (
            record["histogram_rows"],
            self._table(stored)[:, start : start + 2 * (len(edges) + 2)],
        )
        table = np.pad(table, [(0, max(0, len(labels) - len(table))), (0, 0)])
        return {label: row.reshape(-1, 2).T for label, row in zip(labels, table, strict=False)}

    def sources(self, histogram: str, sample: str, stored: str) -> list[Source]:
        config, region = self._config, self._config.settings.histograms[histogram].region
        origin = config.settings.samples[sample].regions.get(region or "", region)
        acting = [(s, origin) for s in config.sources(stored)] + [
            (s, region) for s in config.sources(sample) if sample != stored
        ]
        return [
            source
            for source, place in acting
            if not source.settings.regions or place in source.settings.regions
        ]

    def members(
        self, source: Source, stored: str, histogram: str, sample: str
    ) -> dict[str, np.ndarray]:
        entry, own = source.settings, self.sums(stored, histogram, sample)
        if entry.normalisation:
            return {
                side: own[""][0] * factor for side, factor in entry.normalisation.factors().items()
            }
        if entry.replace:
            members = {
                side: self.sums(other, histogram, other if sample == stored else sample)[""][0]
                for side, other in entry.replace[stored].items()
            }
        else:
            prefix = source.label("")
            members = {
                label.removeprefix(prefix): sums[0]
                for label, sums in own.items()
                if label.startswith(prefix)
            }
        if not entry.keep_norm:
            return members
        factors = self._kept_total(source.name, source.position, stored)
        return {member: sums * factors[member] for member, sums in members.items()}

    def _total_factors(self, name: str, position: int, stored: str) -> dict[str, float]:
        store, entry = self._store, self._config.settings.systematics[name][position]
        free, nominal = (
            Source(name, position, entry.model_copy(update={"keep_norm": False})),
            store.stored(stored),
        )
        varied = varied_events(store, free, stored, nominal, store.variations)
        return {
            member: nominal.weights.sum() / (e.weights.sum() or 1) for member, e in varied.items()
        }
