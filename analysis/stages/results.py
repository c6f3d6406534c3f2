"""Gathers the finished steps into results.json. docs/output.md describes the format."""

import json
import math
from pathlib import Path
from typing import Any

from hepsift.analysis.stages.job import Job
from hepsift.analysis.stages.outcomes import Outcome, attempt, counted
from hepsift.analysis.stages.ownership import FORMAT
from hepsift.analysis.stages.requirements import selected_yield, unmet_yield
from hepsift.analysis.statistics.counting import Count
from hepsift.libraries import library_versions
from hepsift.selections.locations import Location, identity, without_token
from hepsift.version import __version__


def provenance_of(job: Job) -> dict[str, Any]:
    """What someone needs to repeat the run."""
    keys = "size", "modified_ns", "header_sha256"
    return {
        "versions": library_versions(),
        "config": json.loads(without_token(json.dumps(job.config.document.content))),
        "inputs": {
            without_token(path): dict(zip(keys, identity(path), strict=True))
            for path in job.inputs()
            if not isinstance(path, Path) or (path.is_file() and path.stat().st_size)
        },
    }


def gather_results(job: Job) -> dict[str, Any]:
    config, records = job.config, job.records
    selections = {name: records[f"select:{name}"] for name in config.settings.samples}
    trainings = {
        name: done for name in config.settings.models if (done := records.current(f"train:{name}"))
    }
    counts, scan, applied, fits, declared = (
        records.current(step) or {} for step in ("count", "scan", "apply", "fit", "likelihood")
    )

    models = {name: dict(done["model"]) for name, done in trainings.items()}
    for name, model in models.items():
        if applied:
            model["inline_difference"] = applied["inline_difference"][name]
        if fits:
            model["auc_by_signal"] = fits["auc"].get(name, {})

    results: dict[str, Any] = {
        "format": FORMAT,
        "hepsift": __version__,
        "title": "Quick look: " * bool(config.quick_look)
        + (config.settings.title or config.document.path.stem),
        "luminosity": config.luminosity,
        "seed": config.settings.seed,
        "statistics": config.settings.statistics.model_dump(),
        "shown_signals": config.shown_signals(),
        "samples": {
            name: done["sample"] | {"parameters": config.parameters_of(config.process_of(name))}
            for name, done in selections.items()
        },
        "cutflow": {name: done["cutflow"] for name, done in selections.items()},
        "models": models,
        "notes": [
            note for done in (*selections.values(), *trainings.values()) for note in done["notes"]
        ],
    }
    results["notes"] += _shared_files(job)
    results["notes"][:0] = [f"This is a quick look, and no result: {config.quick_look}."] * bool(
        config.quick_look
    )
    sections = {
        "z": "significance",
        "z_ideal": "significance_ideal",
        "details": "details",
        "failed": "failed",
    }
    results |= {section: {} for section in sections.values()}
    for signal in config.processes("signal"):
        outcomes = {"selection": _after_selection(job, signal)}
        for stage in counts, scan, fits, declared:
            outcomes |= stage.get("outcomes", {}).get(signal, {})
        for method, outcome in outcomes.items():
            for key, value in outcome.items():
                results[sections[key]].setdefault(signal, {})[method] = value
    optional = {
        "quick_look": config.quick_look,
        "histograms": records.current("histograms"),
        "skims": records.current("skim"),
        "regions": counts.get("regions"),
        "systematics": list(config.settings.systematics),
        "likelihood": declared.get("signals"),
        "toys": records.current("toys"),
        "signal_variations": fits.get("variations"),
        "generalisation": records.current("generalise"),
        "projections": records.current("project"),
        "detection": records.current("detect"),
        "explanation": records.current("explain"),
    }
    return results | {key: value for key, value in optional.items() if value}


def _shared_files(job: Job) -> list[str]:
    readers: dict[tuple[Location, tuple[str, ...]], list[str]] = {}
    for name, requests in job.files.items():
        own = job.config.settings.samples[name]
        for request in requests if not (own.select or own.stream) else ():
            readers.setdefault((request.path, request.trees), []).append(name)
    shared = dict.fromkeys(" and ".join(names) for names in readers.values() if len(names) > 1)
    return [f"The samples {names} count the same events: they share a file." for names in shared]


def _after_selection(job: Job, signal: str) -> Outcome:
    own, background = job.config.samples_of(signal), job.config.samples("background")
    for role, samples in ("signal", own), ("background", background):
        if selected_yield(job, samples) <= 0:
            return {"failed": f"the cuts leave no {role}"}
    if problem := unmet_yield(job, own + background):
        return {"failed": problem}
    if job.config.declares_likelihood:
        return {}  # the step that counts the regions gives it
    error = math.hypot(
        *(job.records[f"select:{name}"]["cutflow"][-1]["error"] for name in background)
    )
    count = Count(selected_yield(job, own), selected_yield(job, background), error)
    return attempt(lambda: counted(count, job.config.settings.statistics.background_uncertainty))
