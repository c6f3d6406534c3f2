"""`select`: ntuples to events/ and cut flows."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from hepsift.analysis.stages.events import VARIATION, VARIED, Store
from hepsift.analysis.stages.job import Job, Runner, code_digest
from hepsift.config.analysis import Config, column_name
from hepsift.errors import HepsiftError
from hepsift.progress import showing
from hepsift.selections import WARM_UP
from hepsift.selections.cutflow import Normalisation, cut_flow
from hepsift.selections.files import InputFile, Request, inspect_file
from hepsift.selections.inputs import SampleFiles
from hepsift.selections.locations import identity, without_token
from hepsift.selections.loop import RUN, SampleProgram, entry_ranges, select_range
from hepsift.selections.program import build_program, require_resolved_somewhere
from hepsift.selections.units import Unit, Units
from hepsift.storage import digest, replacing
from hepsift.workers import Task, Workers

_USE_STREAMS = "List each stream's `triggers`, and make each a sample with its `stream`"
Prepared = dict[str, tuple[SampleFiles, SampleProgram]]


def prepare(
    config: Config,
    files: dict[str, list[Request]],
    workers: Runner,
    unresolved_elsewhere: list[dict[str, str]] | None,
    *,
    for_skim: bool = False,
) -> Prepared:
    """Checks every file and compiles every expression, before any event is read.

    Without `unresolved_elsewhere`, it is not known whether a definition suits some other sample.
    """
    requests = [request for own in files.values() for request in own]
    tasks = [Task(f"opening {r.path}", partial(inspect_file, r)) for r in requests]
    if isinstance(workers, Workers):
        workers.start_early(WARM_UP)
    inspected: dict[int, InputFile] = {}
    schemas: dict[int, list[dict[str, str]]] = {}

    def keep(index: int, file: InputFile) -> None:
        """Thousands of files share a few schemas of thousands of branches."""
        known = schemas.setdefault(hash(tuple(file.schema.items())), [])
        if file.schema not in known:
            known.append(file.schema)
        inspected[index] = replace(file, schema=known[known.index(file.schema)])

    workers.run(tasks, None, keep)
    in_order, prepared = (inspected[index] for index in range(len(requests))), {}
    for sample, own in files.items():
        collected = SampleFiles.collect(config, sample, list(islice(in_order, len(own))))
        prepared[sample] = collected, build_program(config, collected, for_skim=for_skim)
    if unresolved_elsewhere is not None:
        require_resolved_somewhere(
            [built.unresolved for _, built in prepared.values()] + unresolved_elsewhere
        )
    distinct = {built.program.source: built.program for _, built in prepared.values()}
    workers.run([Task("compiling the config", program.compile) for program in distinct.values()])
    return prepared


def run_selection(job: Job) -> None:
    if pending := job.records.pending("select", job.files):
        _select(job, pending)
    for name in job.records.pending("select", job.config.settings.samples):
        [content] = job.workers.run(
            [Task(f"estimating '{name}'", partial(_estimate, job.store, name))]
        )
        job.records.save(f"select:{name}", content)
    with_runs = [
        name
        for name in job.config.samples("data")
        if RUN in job.store.selections[name]["variables"] and not job.config.is_blind(name)
    ]
    if with_runs and job.records.current("distinct") is None:
        job.workers.run(
            [Task("comparing the data samples", partial(_require_distinct, job.store, with_runs))]
        )
        job.records.save("distinct", {})


def _require_distinct(store: Store, samples: list[str]) -> None:
    for sample in samples:
        # Pseudo-data can repeat a number, so within a sample the values must be the same too.
        events = store.stored(sample)
        values = [events[name].view(np.uint64) for name in store.selections[sample]["variables"]]
        rows, counts = np.unique(
            np.column_stack([events.keys, *values]), axis=0, return_counts=True
        )
        for event in rows[counts > 1][:1, 0]:
            raise store.config.document.error(
                ("samples", sample), f"the files hold event {event} more than once. {_USE_STREAMS}"
            )
    parts = [
        np.unique(np.column_stack([e[RUN].astype(np.uint64), e.keys]), axis=0)
        for e in map(store.stored, samples)
    ]
    pairs, owners = np.concatenate(parts), np.repeat(samples, list(map(len, parts)))
    order = np.lexsort(pairs.T)
    for index in np.flatnonzero((pairs[order][1:] == pairs[order][:-1]).all(axis=1))[:1]:
        first, second = owners[order[index : index + 2]]
        run, event = pairs[order[index]]
        raise store.config.document.error(
            ("samples", str(second)),
            f"event {event} of run {run} is also in '{first}', and would "
            f"count twice. {_USE_STREAMS}",
        )


def _estimate(store: Store, name: str) -> dict[str, Any]:
    """A background from data is put together from other samples' events whenever it is read."""
    row = {"cut": "all", **store.sample(name).tally()}
    return {"cutflow": [row], "sample": _summary(store.config, name, row, [], None), "notes": []}


def _select(job: Job, pending: list[str]) -> None:
    config, layout = job.config, Store(job.config, job.folder)
    done = [job.records[f"select:{name}"] for name in job.files if name not in pending]
    with showing("check files and compile"):
        files = {name: job.files[name] for name in pending}
        prepared = prepare(config, files, job.runner, [record["unresolved"] for record in done])
    folder = job.records.private / "units"
    units = _run_units(job, prepared, folder)

    contents, writes, written = {}, {}, {}
    for sample, (collected, built) in prepared.items():
        try:
            merged = Units(units[sample])
        except HepsiftError as error:
            raise config.document.error(("samples", sample), str(error)) from None
        before, after = merged.tallies[0].weights, merged.tallies[-1].weights
        normalisation = Normalisation.of(config, collected, before, after)
        contents[sample] = _describe(config, collected, built, merged, normalisation)
        suffixes = (
            [] if config.is_blind(sample) else ["", *[VARIED] * bool(built.program.variations)]
        )
        written[sample] = [layout.events_path(sample, suffix) for suffix in suffixes]
        for suffix, path in zip(suffixes, written[sample], strict=True):
            part, names = "varied" if suffix else "nominal", _names(built, merged, suffix)
            write = partial(merged.write, part, list(map(column_name, names)), normalisation.total)
            writes[path] = write, merged.size(part)
        if built.fills:
            sums = merged.histograms()
            written[sample].append(layout.histograms_path(sample))
            with replacing(written[sample][-1]) as scratch:
                np.save(
                    scratch,
                    sums * np.resize([normalisation.total, normalisation.total**2], sums.shape[1]),
                )
    # The largest files get the cores that the others leave idle.
    per_core = max(1, sum(size for _, size in writes.values()) / job.workers.cores)
    job.workers.run(
        [
            Task(f"writing {path}", partial(write, path, max(1, round(size / per_core))))
            for path, (write, size) in writes.items()
        ]
    )
    for sample, content in contents.items():
        job.records.save(f"select:{sample}", content, written[sample])
    for path in folder.glob("*"):
        if re.fullmatch(r"[0-9a-f]{24}(\.\w+)+", path.name):
            path.unlink()


def _run_units(job: Job, prepared: Prepared, folder: Path) -> dict[str, list[Unit]]:
    """A unit's name holds all that its result depends on, so a finished one is safe to reuse."""
    units: dict[str, list[Unit]] = {}
    waiting: dict[Unit, Task] = {}
    for sample, (collected, built) in prepared.items():
        program = digest(
            code_digest(), built.program.source, built.program.branches, built.cuts, built.fills
        )
        for file in collected.files:
            bare = replace(file, schema={})
            version = bare, [identity(part.path) for part in (file, *file.friends)]
            for span in entry_ranges(file, built, job.config.fraction):
                unit = Unit(folder / digest(program, version, span))
                units.setdefault(sample, []).append(unit)
                if not unit.is_finished():
                    call: Callable = partial(select_range, built, bare, *span)
                    if job.runner is job.workers:  # a cluster may not see this disk
                        call = partial(unit.make, call)
                    waiting[unit] = Task(
                        f"selecting '{sample}' from {file.path}", call, span[1] - span[0]
                    )
    order, total = list(waiting), len({unit for own in units.values() for unit in own})
    with showing(
        "select" + f" ({total - len(order)} of {total} parts were done)" * (len(order) < total)
    ) as progress:
        job.runner.run(
            list(waiting.values()),
            progress,
            lambda index, sent: order[index].save(sent) if sent else None,
        )
    return units


def _members(built: SampleProgram, units: Units) -> list[list[str]]:
    """The labels of each array of weights."""
    arrays = zip(built.arrays, units.array_lengths, strict=False)
    return [[f"{label}{index}" for index in range(length)] for label, length in arrays]


def _names(built: SampleProgram, units: Units, suffix: str) -> list[str]:
    if suffix == VARIED:
        return [*built.variables, VARIATION]
    return [
        *built.variables,
        *built.factors,
        *(label for array in _members(built, units) for label in array),
    ]


def _summary(
    config: Config, name: str, last: dict[str, Any], files: list[str], sum_of_weights: float | None
) -> dict[str, Any]:
    return {
        "role": "alternative"
        if name in config.alternatives
        else config.settings.samples[name].role,
        "process": config.process_of(name),
        "files": files,
        "blind": config.is_blind(name),
        "sum_of_weights": sum_of_weights,
        "yield": last["yield"],
        "raw_yield": last.get("raw_yield", last["yield"]),
    }


def _describe(
    config: Config,
    files: SampleFiles,
    built: SampleProgram,
    selected: Units,
    normalisation: Normalisation,
) -> dict[str, Any]:
    name = files.sample
    sample, rows = (
        config.settings.samples[name],
        cut_flow(config, name, selected.tallies, normalisation),
    )
    notes = [
        f"Branch '{branch}' of '{name}' holds NaN or infinite values. "
        f"NaN fails every comparison but !=."
        for branch in sorted(selected.non_finite_branches)
    ]
    if sample.role != "data" and files.ignores_generator_weight():
        notes.append(
            f"'{name}' has a genWeight branch, which is not used: `input.weight` is not set."
        )
    if config.is_blind(name):
        notes.append(
            f"'{name}' is blind: events that pass all cuts are in no count. See `unblind`."
        )
    if config.is_partly_blind(name):
        notes.append(
            f"'{name}' is blind in the signal regions, whose events are in no count. See `unblind`."
        )
    if sample.normalise_to and rows[-1]["yield"] <= 0:
        notes.append(
            f"'{name}' has no selected yield to normalise to {sample.normalise_to:g} events."
        )
    return {
        "cutflow": rows,
        "sample": _summary(
            config,
            name,
            rows[-1],
            [without_token(file.path) for file in files.files],
            normalisation.sum_of_weights,
        ),
        "variables": built.variables,
        "variations": built.program.variations,
        "array_lengths": dict(zip(built.arrays, selected.array_lengths, strict=False)),
        "fills": built.fills,
        # In the loop each array's length precedes it, and fills a row like any weight.
        "histogram_rows": [
            "",
            *built.program.variations,
            *built.factors,
            *(label for array in _members(built, selected) for label in ("length", *array)),
        ],
        "unresolved": built.unresolved,
        "notes": notes,
    }
