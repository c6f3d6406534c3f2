"""`report`: plots/ and report.html."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from hepsift.analysis.report import (
    detection_plots,
    event_plots,
    fit_plots,
    histogram_plots,
    inference_plots,
    study_plots,
    variation_plots,
)
from hepsift.analysis.report.page import render_page
from hepsift.analysis.report.sections import analysis_sections
from hepsift.analysis.report.style import Figure
from hepsift.analysis.stages.detection import arrays_path
from hepsift.analysis.stages.job import Job
from hepsift.analysis.stages.requirements import signals_with_events, stored_in_all
from hepsift.analysis.stages.results import gather_results
from hepsift.storage import digest, write_text
from hepsift.workers import Task

Drawings = Iterator[Callable[..., list[Figure]]]
"""Each still needs the folder to draw into."""


def run_report(job: Job) -> None:
    results, config = gather_results(job), job.config
    # A report after some stages must not pass for the report after all of them.
    content = {"of": digest(results)}
    if job.records.current("report") == content:
        return
    scanned = [
        cut["variable"]
        for signal in results["shown_signals"]
        for cut in results["details"].get(signal, {}).get("cut_scan", {}).get("cuts", [])
    ]
    visible = [name for name in config.settings.samples if not config.is_blind(name)]
    variables = stored_in_all(
        job, visible, [*(written.text for written in config.variables()), *scanned]
    )
    drawings = [
        *_of_events(job, variables),
        *_of_models(job, results),
        *_of_results(results),
        *_of_detection(job, results),
    ]
    tasks = [Task("drawing a plot", partial(drawing, job.folder / "plots")) for drawing in drawings]
    figures = [figure for group in job.run("draw the report", tasks) for figure in group]
    order = {name: position for position, name in enumerate(variables)}
    figures.sort(key=lambda f: order[f.subject] if f.section in ("features", "shapes") else -1)
    page = job.folder / "report.html"
    write_text(page, render_page(results, analysis_sections(results, figures)))
    job.records.save("report", content, [page, *(figure.path for figure in figures)])


def _of_events(job: Job, variables: list[str]) -> Drawings:
    config = job.config
    shown = [signal for signal in config.shown_signals() if signal in signals_with_events(job)]
    sources = (
        s for signal in shown for name in config.samples_of(signal) for s in config.sources(name)
    )
    varied = any(not source.settings.normalisation for source in sources)
    for name, found in (job.records.current("histograms") or {}).items():
        wanted = config.settings.histograms[name], config.settings.report
        yield partial(
            histogram_plots.histogram_figure,
            name,
            found,
            *wanted,
            config.luminosity and config.luminosity * config.fraction,
            config.shown_signals(),
        )
    for share in job.workers.shares(variables):
        yield partial(event_plots.distributions, job.store, share)
        if varied:
            yield partial(variation_plots.shapes, job.store, shown, share)


def _of_models(job: Job, results: dict[str, Any]) -> Drawings:
    store, fits = job.store, job.records.current("fit") or {}
    for model in (name for name, found in results["models"].items() if found["trained_on"]):
        yield partial(event_plots.train_against_test, store, model)
    for signal in results["shown_signals"] if fits else ():
        if models := [model for model, by_signal in fits["auc"].items() if signal in by_signal]:
            yield partial(event_plots.roc_curves, store, signal, models)
        for model, curves in fits["curves"].get(signal, {}).items():
            yield partial(
                fit_plots.fit_figures,
                store,
                signal,
                model,
                curves,
                results["details"].get(signal, {}),
            )
        if varied := fits["variations"].get(signal):
            yield partial(variation_plots.varied_scores, store, signal, list(varied))


def _of_results(results: dict[str, Any]) -> Drawings:
    for signal, summary in results.get("likelihood", {}).items():
        if signal in results["shown_signals"]:
            yield partial(inference_plots.inference_figures, summary, signal)
    if "likelihood" in results:
        yield partial(inference_plots.exclusion_figures, results)
    if "generalisation" in results:
        yield partial(study_plots.generalisation_figures, results["generalisation"])
    for name, projection in results.get("projections", {}).items():
        yield partial(study_plots.projection_figures, name, projection)
    if "explanation" in results:
        yield partial(study_plots.explanation_figures, results["explanation"])


def _of_detection(job: Job, results: dict[str, Any]) -> Drawings:
    detection = results.get("detection", {})
    for name, found in detection.get("regions", {}).items():
        yield partial(detection_plots.region_figures, name, found, arrays_path(job.folder, name))
    if study := detection.get("study"):
        yield partial(detection_plots.study_figures, study, arrays_path(job.folder, None))
