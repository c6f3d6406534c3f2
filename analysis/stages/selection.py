"""`select`: ntuples to events/ and cut flows."""

from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from hepsift.analysis.stages.job import Job
from hepsift.config.analysis import Config, column_name
from hepsift.progress import showing
from hepsift.selections.cutflow import Normalisation, cut_flow
from hepsift.selections.files import inspect_file
from hepsift.selections.inputs import SampleFiles
from hepsift.selections.loop import SampleProgram, Selected, entry_ranges, select_range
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


def run_selection(job: Job) -> None:
    config = job.config
    pending = job.records.pending("select", config.settings.samples)
    if not pending:
        return
    done = [
        job.records[f"select:{name}"] for name in config.settings.samples if name not in pending
    ]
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

    writes, contents = {}, {}
    for sample, (collected, built) in prepared.items():
        selected = Selected.merge(list(islice(parts, len(units[sample]))))
        normalisation = Normalisation.of(
            config, collected, selected.tallies[0].weights, selected.tallies[-1].weights
        )
        contents[sample] = _describe(config, collected, built, selected, normalisation)
        if not config.is_blind(sample):
            columns = {"event": selected.keys, "weight": selected.weights * normalisation.total}
            columns |= dict(zip(map(column_name, built.variables), selected.rows.T, strict=True))
            path = job.events_path(sample)
            writes[sample] = Task(f"writing {path}", partial(write_events, path, columns))
    job.workers.run(list(writes.values()))
    for sample, content in contents.items():
        job.records.save(
            f"select:{sample}", content, [job.events_path(sample)] * (sample in writes)
        )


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
    if sample.normalise_to and rows[-1]["yield"] <= 0:
        notes.append(
            f"'{name}' has no selected yield to normalise to {sample.normalise_to:g} events."
        )
    return {
        "cutflow": rows,
        "sample": {
            "role": sample.role,
            "process": config.process_of(name),
            "files": [str(file.path) for file in files.files],
            "blind": config.is_blind(name),
            "sum_of_weights": normalisation.sum_of_weights,
            "yield": rows[-1]["yield"],
            "raw_yield": rows[-1].get("raw_yield", rows[-1]["yield"]),
        },
        "variables": built.variables,
        "unresolved": built.unresolved,
        "notes": notes,
    }
