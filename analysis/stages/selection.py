"""`select`: ntuples to events/ and cut flows."""

from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from hepsift.analysis.stages.counting import tally
from hepsift.analysis.stages.events import VARIATION, VARIED, Store
from hepsift.analysis.stages.job import Job
from hepsift.config.analysis import Config, column_name
from hepsift.errors import HepsiftError
from hepsift.progress import showing
from hepsift.selections.cutflow import Normalisation, cut_flow
from hepsift.selections.files import inspect_file
from hepsift.selections.inputs import SampleFiles
from hepsift.selections.loop import Rows, SampleProgram, Selected, entry_ranges, select_range
from hepsift.selections.program import build_program, require_resolved_somewhere
from hepsift.selections.tables import is_table
from hepsift.trees import write_events
from hepsift.workers import Task, Workers

_BYTES_PER_WORKER = 30_000_000


def prepare(
    config: Config,
    files: dict[str, list[Path]],
    workers: Workers,
    unresolved_elsewhere: list[dict[str, str]],
) -> dict[str, tuple[SampleFiles, SampleProgram]]:
    """Checks every file and compiles every expression, before any event is read."""
    tasks = []
    for sample, paths in files.items():
        wanted = config.input_of(sample)
        tasks += [
            Task(f"opening {p}", partial(inspect_file, p, wanted.tree, wanted.missing))
            for p in paths
        ]
    # Workers that a large input will need start ROOT now, not when the first is already busy.
    needed = (
        sum(path.stat().st_size for paths in files.values() for path in paths if not is_table(path))
        // _BYTES_PER_WORKER
    )
    tasks += tasks[:1] * (min(workers.cores, needed) - len(tasks))
    inspected = iter(workers.run(tasks))
    prepared = {}
    for sample, paths in files.items():
        collected = SampleFiles.collect(config, sample, list(islice(inspected, len(paths))))
        prepared[sample] = collected, build_program(config, collected)
    require_resolved_somewhere(
        [built.unresolved for _, built in prepared.values()] + unresolved_elsewhere
    )
    distinct = {built.program.source: built.program for _, built in prepared.values()}
    workers.run([Task("compiling the config", program.compile) for program in distinct.values()])
    return prepared


def event_columns(rows: Rows, names: list[str], scale: float) -> dict[str, np.ndarray]:
    columns = {"event": rows.keys, "weight": rows.weights * scale}
    return columns | dict(zip(map(column_name, names), rows.values.T, strict=True))


def run_selection(job: Job) -> None:
    if pending := job.records.pending("select", job.files):
        _select(job, pending)
    for name in job.records.pending("select", job.config.settings.samples):
        [content] = job.workers.run(
            [Task(f"estimating '{name}'", partial(_estimate, job.store, name))]
        )
        job.records.save(f"select:{name}", content)


def _estimate(store: Store, name: str) -> dict[str, Any]:
    """A background from data is put together from other samples' events whenever it is read."""
    row = {"cut": "all", **tally(store.sample(name))}
    return {"cutflow": [row], "sample": _summary(store.config, name, row, [], None), "notes": []}


def _select(job: Job, pending: list[str]) -> None:
    config, layout = job.config, Store(job.config, job.folder)
    done = [job.records[f"select:{name}"] for name in job.files if name not in pending]
    with showing("check files and compile"):
        files = {name: job.files[name] for name in pending}
        prepared = prepare(config, files, job.workers, [record["unresolved"] for record in done])

    units = {
        sample: [
            Task(
                f"selecting '{sample}' from {file.path}",
                partial(select_range, built, file, begin, end),
                size=end - begin,
            )
            for file in collected.files
            for begin, end in entry_ranges(file)
        ]
        for sample, (collected, built) in prepared.items()
    }
    parts = iter(job.run("select", [task for tasks in units.values() for task in tasks]))

    writes: dict[str, dict[Path, dict[str, np.ndarray]]] = {}
    contents = {}
    for sample, (collected, built) in prepared.items():
        try:
            selected = Selected.merge(list(islice(parts, len(units[sample]))))
        except HepsiftError as error:
            raise config.document.error(("samples", sample), str(error)) from None
        normalisation = Normalisation.of(
            config, collected, selected.tallies[0].weights, selected.tallies[-1].weights
        )
        contents[sample] = _describe(config, collected, built, selected, normalisation)
        tables = {} if config.is_blind(sample) else _tables(built, selected, normalisation.total)
        writes[sample] = {
            layout.events_path(sample, suffix): table for suffix, table in tables.items()
        }
    job.workers.run(
        [
            Task(f"writing {path}", partial(write_events, path, columns))
            for tables_ in writes.values()
            for path, columns in tables_.items()
        ]
    )
    for sample, content in contents.items():
        job.records.save(f"select:{sample}", content, writes[sample])


def _tables(
    built: SampleProgram, selected: Selected, scale: float
) -> dict[str, dict[str, np.ndarray]]:
    """By the suffix of their file."""
    arrays = zip(built.arrays, selected.nominal.array_lengths, strict=False)
    members = [f"{label}{index}" for label, length in arrays for index in range(length)]
    tables = {
        "": event_columns(selected.nominal, [*built.variables, *built.factors, *members], scale)
    }
    if varied := [event_columns(rows, built.variables, scale) for rows in selected.varied]:
        numbers = np.repeat(
            np.arange(len(varied), dtype=np.int32), [len(v["event"]) for v in varied]
        )
        tables[VARIED] = {name: np.concatenate([v[name] for v in varied]) for name in varied[0]}
        tables[VARIED][VARIATION] = numbers
    return tables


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
    selected: Selected,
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
            [str(file.path) for file in files.files],
            normalisation.sum_of_weights,
        ),
        "variables": built.variables,
        "variations": built.program.variations,
        "array_lengths": dict(zip(built.arrays, selected.nominal.array_lengths, strict=False)),
        "unresolved": built.unresolved,
        "notes": notes,
    }
