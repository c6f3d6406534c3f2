"""The likelihood that the config declares: for each signal, its whole inference and its exports."""

import json
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from hepsift.analysis.inference import exports
from hepsift.analysis.inference.histfactory import OBSERVED, safe_name
from hepsift.analysis.inference.likelihood import Data, Likelihood
from hepsift.analysis.inference.profile import Profile
from hepsift.analysis.inference.summary import Display, infer
from hepsift.analysis.inference.toys import Toys
from hepsift.analysis.report.inference_tables import yield_table
from hepsift.analysis.report.latex import write_latex
from hepsift.analysis.stages.events import Store
from hepsift.analysis.stages.job import Job
from hepsift.analysis.stages.outcomes import attempt
from hepsift.analysis.stages.requirements import require_signal_and_background, signals_with_events
from hepsift.analysis.stages.search import Search, open_likelihood, save_workspace
from hepsift.analysis.statistics.channels import Channel
from hepsift.analysis.statistics.shifts import treatment_of
from hepsift.analysis.statistics.specification import Specification, specify, split_effect
from hepsift.errors import NoResult
from hepsift.storage import digest, file_name


def run_likelihood(job: Job) -> None:
    config = job.config
    if job.records.current("likelihood") is not None:
        return
    require_signal_and_background(job, "the fit", config.simulated_samples())
    models = {
        config.binning_of(region).variable for region in config.regions()
    } & config.settings.models.keys()
    signals = [
        s for s in signals_with_events(job) if all(s in config.applies_to(str(m)) for m in models)
    ]
    results = job.run_each("set limits", {s: partial(_attempt, job.store, s) for s in signals})
    content = {
        key: {signal: result[key] for signal, result in results.items() if key in result}
        for key in ("outcomes", "signals", "toys")
    }
    job.records.save("likelihood", content, [path for r in results.values() for path in r["files"]])


def run_toys(job: Job, count: int, seed: int) -> None:
    """Never taken from its record: batches of toys may have been copied in."""
    declared, found = job.records["likelihood"], {}
    for signal, (specification, background) in declared["toys"].items():
        limits = declared["signals"][signal]["limit"]
        toys = Toys(
            partial(_open, specification),
            digest(_rounded(specification))[:12],
            background,
            job.folder / "toys",
            count,
            seed,
        )
        start = [*limits["expected"], limits.get("observed", limits["expected"][2])]
        found[signal] = attempt(partial(toys.run, start, job.workers))
    job.records.save("toys", found)


def _rounded(specification: Specification) -> Any:
    """The last digits of a sum can differ between machines."""
    return json.loads(json.dumps(specification), parse_float=lambda text: f"{float(text):.6g}")


def _open(specification: Specification) -> tuple[Likelihood, Data | None]:
    likelihood, _ = open_likelihood(specification)
    events = likelihood.workspace.data(OBSERVED)
    return likelihood, likelihood.observed(events) if events else None


def _attempt(store: Store, signal: str) -> dict[str, Any]:
    search = Search(store, signal)
    try:
        return _infer(search) | {"files": search.files}
    except NoResult as error:
        return {"outcomes": {"likelihood": {"failed": str(error)}}, "files": search.files}


def _infer(search: Search) -> dict[str, Any]:
    maker, assumed = search.maker, search.assumptions
    searched, controls, checks = (
        maker.declared(role) for role in ("signal", "control", "validation")
    )
    if not any(channel.signal.yields.any() for channel in searched):
        raise NoResult("the signal regions hold no signal")
    specification = specify(searched + controls, assumed)
    likelihood, observed = _open(specification)
    control = None
    if not observed and controls and controls[0].data is not None:
        alone, events = _open(specify(controls, assumed))
        control = Profile(alone, events) if events else None

    every = [channel for channel in searched + controls + checks if channel.background.any()]
    shown, samples = open_likelihood(specify(every, assumed, cells=False))
    counts = {safe_name(c.name): c.data for c in every if c.data is not None}
    inference = infer(likelihood, observed, Display(shown, counts, samples), control)
    summary = inference.summary
    for channel in every:
        summary["regions"][channel.name] |= {
            "role": channel.role, "variable": channel.variable, "edges": channel.edges.tolist(),
        }  # fmt: skip
    summary["regions"] = {channel.name: summary["regions"][channel.name] for channel in every}
    summary |= {"systematics": _treatments(search, searched + controls), "notes": list(maker.notes)}
    outcome = attempt(partial(search.fitted, "likelihood", searched))

    folder = search.store.folder / "exports" / file_name(search.signal)
    binned = specify(searched + controls, assumed, cells=False)
    if not observed:
        expected, seen = (
            shown.expected(inference.background),
            {o["name"]: o for o in binned["observations"]},
        )
        binned["measurements"][0]["name"] = "blind: unseen regions hold background-only Asimov data"
        binned["observations"] = [
            seen.get(c["name"])
            or {"name": c["name"], "data": expected[safe_name(c["name"])].tolist()}
            for c in binned["channels"]
        ]
    search.files += _export(likelihood, binned, summary, search.signal, folder)
    return {
        "outcomes": {"likelihood": outcome},
        "signals": summary,
        "toys": (specification, inference.background),
    }


def _export(
    likelihood: Likelihood,
    binned: Specification,
    summary: dict[str, Any],
    signal: str,
    folder: Path,
) -> list[Path]:
    paths = [folder / name for name in ("workspace.root", "pyhf.json", "yields.tex", "hs3.json")]
    save_workspace(likelihood, paths[0])
    largest = max(10, 4 * summary["limit"]["expected"][-1], 2 * summary["limit"].get("observed", 0))
    exports.write_pyhf(binned, float(np.ceil(largest)), paths[1])
    try:
        exports.write_hs3(open_likelihood(binned)[0], paths[3])
    except NoResult as error:
        summary["notes"].append(f"There is no {paths.pop().name} for {signal}: {error}.")
    table = yield_table(summary, signal)
    write_latex(table.header, table.rows, paths[2])
    paths += exports.write_datacard(binned, signal, binned["measurements"][0]["name"], folder)
    return paths + exports.write_hepdata(summary, signal, folder / "hepdata")


def _treatments(search: Search, channels: list[Channel]) -> list[dict[str, Any]]:
    """What became of each systematic, per region and process."""
    rows, changing = [], set()
    for channel in channels:
        for name, process in {search.signal: channel.signal, **channel.backgrounds}.items():
            for parameter, sides in process.shifts.items() if process.yields.any() else ():
                totals, shapes = split_effect(process, sides, channel, search.config.fit.prune)
                source = search.maker.applied[channel.name, name, parameter]
                changing |= {source.name} if sides.any() else set()
                rows.append(
                    {
                        "name": parameter,
                        "region": channel.name,
                        "process": name,
                        "change": (sides.sum(axis=1) / process.yields.sum()).tolist(),
                        "normalisation": totals is not None,
                        "shape": shapes is not None,
                        "treatment": treatment_of(source.settings),
                    }
                )
    for name in {source.name for source in search.maker.applied.values()} - changing:
        search.maker.notes[f"The systematic '{name}' changes nothing in the fitted regions."] = None
    return rows
