"""`report`: plots/ and report.html."""

from functools import partial

import numpy as np

from hepsift.analysis.report import event_plots, fit_plots
from hepsift.analysis.report.page import render_page
from hepsift.analysis.report.style import Figure, Legend
from hepsift.analysis.stages.events import (
    EventFiles,
    signals_with_events,
    stored_in_all,
    visible_data_scores,
)
from hepsift.analysis.stages.job import Job, training_samples
from hepsift.analysis.stages.results import gather_results
from hepsift.storage import write_text
from hepsift.workers import Task


def run_report(job: Job) -> None:
    if job.records.current("report") is not None:
        return
    results, config, folder = gather_results(job), job.config, job.folder / "plots"
    visible = config.visible_samples()
    legend = Legend(
        {name: (config.process_of(name), config.settings.samples[name].role) for name in visible}
    )
    drawings = []

    scanned = [
        cut["variable"]
        for methods in results["details"].values()
        for cut in methods.get("cut_scan", {}).get("cuts", [])
    ]
    variables = stored_in_all(
        job, visible, [*(written.text for written in config.variables()), *scanned]
    )
    for share in job.workers.shares(variables):
        drawings.append(
            partial(event_plots.distributions, EventFiles.of(job, visible), legend, share, folder)
        )
    for model in results["models"]:
        files = EventFiles.of(job, training_samples(config, model), scores=True)
        drawings.append(
            partial(
                event_plots.train_against_test, files, model, job.library_scores_path(model), folder
            )
        )
    if results["models"]:
        for signal in signals_with_events(job):
            files = EventFiles.against_background(job, signal, scores=True)
            drawings.append(
                partial(event_plots.roc_curves, files, signal, list(results["models"]), folder)
            )
            for model, curves in job.records["fit"]["curves"].get(signal, {}).items():
                arrays = {name: np.asarray(values) for name, values in curves.items()}
                drawings.append(
                    partial(
                        fit_plots.fit_figures,
                        files,
                        visible_data_scores(job) if curves["observed"] else None,
                        signal,
                        model,
                        arrays,
                        results["details"][signal],
                        folder,
                    )
                )

    drawn = job.run("draw the report", [Task("drawing a plot", drawing) for drawing in drawings])
    figures: list[Figure] = [figure for group in drawn for figure in group]
    order = {name: position for position, name in enumerate(variables)}
    figures.sort(key=lambda figure: order[figure.subject] if figure.section == "features" else -1)
    page = job.folder / "report.html"
    write_text(page, render_page(results, figures))
    job.records.save("report", {}, [page, *(figure.path for figure in figures)])
