"""`skim`: smaller copies of the input files, which give the same yields."""

from functools import partial

from hepsift.analysis.stages.job import Job
from hepsift.analysis.stages.selection import prepare
from hepsift.errors import HepsiftError
from hepsift.selections.skims import skimmed_branches, write_skim
from hepsift.storage import file_name
from hepsift.workers import Task


def run_skims(job: Job) -> None:
    config = job.config
    if job.records.current("skim") is not None:
        return
    if config.fraction < 1:
        raise HepsiftError("a skim of a fraction of the events would have the wrong sum of weights")
    # A skim without the blind events would lack them for good.
    blind = [name for name in job.files if config.is_blind(name) or config.is_partly_blind(name)]
    wanted = {name: requests for name, requests in job.files.items() if name not in blind}
    tasks, paths = [], dict[str, list]()
    for sample, (collected, built) in prepare(
        config, wanted, job.workers, None, for_skim=True
    ).items():
        preset = config.preset_of(sample)
        needed = [name for name, _ in built.program.branches]
        if preset and preset.bookkeeping and preset.bookkeeping.whole:
            needed += [*preset.bookkeeping.sum, preset.channel or ""]
        for number, file in enumerate(collected.files):
            if file.kind == "table":
                raise HepsiftError(f"only ROOT files can be skimmed, and {file.path} is a table")
            path = job.folder / "skims" / file_name(sample) / f"{number}.root"
            branches = skimmed_branches(file, config.settings.skim.keep, needed)
            tasks.append(
                Task(
                    f"skimming {file.path}",
                    partial(write_skim, built, file, branches, path),
                    file.entries,
                )
            )
            paths.setdefault(sample, []).append(path)
    counts = iter(job.run("skim", tasks))
    samples = {
        sample: {
            "events": sum(next(counts) for _ in own),
            "files": [str(p.relative_to(job.folder)) for p in own],
        }
        for sample, own in paths.items()
    }
    job.records.save(
        "skim", {"samples": samples, "blind": blind}, [p for own in paths.values() for p in own]
    )
