"""Plots of selected events: distributions, ROC curves and the check for overtraining."""

from itertools import cycle
from pathlib import Path

import numpy as np

from hepsift.analysis.report.style import (
    BACKGROUND_COLOURS,
    SCORE_BINS,
    SIGNAL_COLOURS,
    Figure,
    Legend,
    drawing,
    histogram,
    label,
    logarithmic,
    points,
)
from hepsift.analysis.stages.events import EventFiles
from hepsift.models.roc import area_under_curve, roc_curve

_BINS = 30


def distributions(
    files: EventFiles, legend: Legend, variables: list[str], folder: Path
) -> list[Figure]:
    events, figures = files.load(), []
    masks = {
        role: {
            process: events.among(samples) for process, samples in legend.processes(role).items()
        }
        for role in ("background", "signal", "data")
    }
    for name in variables:
        values = events[name]
        missing = np.isnan(values).mean() if len(values) else 0
        caption = name + (f" (missing in {missing:.0%} of the entries)" if missing else "")
        figures.append(Figure.named("features", name, caption, folder, "feature", name))
        bins = _bins(values[np.isfinite(values)])
        filled = {
            role: {
                p: histogram(values[mask], events.weights[mask], bins)
                for p, mask in processes.items()
            }
            for role, processes in masks.items()
        }
        with drawing(figures[-1], name, "Events") as axes:
            stack, variance = np.zeros(len(bins) - 1), np.zeros(len(bins) - 1)
            coloured = zip(filled["background"].items(), cycle(BACKGROUND_COLOURS))
            for (process, (contents, errors)), colour in sorted(
                coloured, key=lambda item: item[0][1][0].sum()
            ):
                axes.stairs(
                    stack + contents,
                    bins,
                    baseline=stack,
                    fill=True,
                    color=colour,
                    label=label(process),
                )
                stack, variance = stack + contents, variance + errors**2
            spread = np.sqrt(variance)
            axes.stairs(
                stack + spread,
                bins,
                baseline=stack - spread,
                fill=True,
                facecolor="none",
                hatch="//////",
                edgecolor="#444444",
                lw=0,
            )
            for (process, (contents, _)), colour in zip(
                filled["signal"].items(), cycle(SIGNAL_COLOURS)
            ):
                axes.stairs(contents, bins, color=colour, lw=1.8, label=label(process))
            data = [contents for contents, _ in filled["data"].values()]
            if data:
                points(axes, bins, np.sum(data, axis=0), np.sqrt(np.sum(data, axis=0)), "data")
            logarithmic(
                axes, stack, *data, *(contents for contents, _ in filled["signal"].values())
            )
            axes.set_xlim(bins[0], bins[-1])
            axes.locator_params(axis="x", integer=bins[1] - bins[0] == 1, min_n_ticks=1)
    return figures


def _bins(values: np.ndarray) -> np.ndarray:
    low, high = np.quantile(values, [0.001, 0.995], method="nearest") if len(values) else (0, 1)
    if (values == np.round(values)).all() and high - low <= _BINS:
        return np.arange(low - 0.5, high + 1)
    return np.histogram_bin_edges([low, high], _BINS)


def roc_curves(files: EventFiles, signal: str, models: list[str], folder: Path) -> list[Figure]:
    events = files.load()
    figure = Figure.named(
        "classifiers", signal, f"ROC curves for {signal}, on held-out events", folder, "roc", signal
    )
    with drawing(figure, f"Efficiency for {signal}", "Background efficiency") as axes:
        for model, colour in zip(models, cycle(BACKGROUND_COLOURS)):
            arguments = events[model], events.is_signal, events.weights
            background, efficiency = roc_curve(*arguments)
            axes.plot(
                efficiency,
                background,
                color=colour,
                label=label(f"{model}: AUC {area_under_curve(*arguments):.3f}"),
            )
        chance = np.geomspace(1e-4, 1, 100)
        axes.plot(chance, chance, color="grey", ls=":", label=label("chance"))
        axes.set(yscale="log", xlim=(0, 1), ylim=(1e-4, 1.5))
    return [figure]


def train_against_test(
    files: EventFiles, model: str, library_scores: Path, folder: Path
) -> list[Figure]:
    events = files.load()
    with np.load(library_scores) as stored:
        trained_on = stored["trained_on"]
    caption = (
        f"{model}: scores of training events against held-out ones. "
        f"A gap is overtraining; only held-out scores are used."
    )
    figure = Figure.named("classifiers", model, caption, folder, "train_test", model)
    with drawing(figure, f"{model} score", "Fraction of events") as axes:
        drawn = []
        for name, mask, colour in (
            ("background", ~events.is_signal, BACKGROUND_COLOURS[0]),
            ("signal", events.is_signal, SIGNAL_COLOURS[0]),
        ):
            weights = events.weights[mask]
            train, _ = histogram(trained_on[mask], weights, SCORE_BINS)
            test, errors = histogram(events[model][mask], weights / weights.sum(), SCORE_BINS)
            axes.stairs(
                train / train.sum(),
                SCORE_BINS,
                fill=True,
                color=colour,
                alpha=0.3,
                label=label(f"{name}, training"),
            )
            points(axes, SCORE_BINS, test, errors, f"{name}, held out", colour)
            drawn += [test, train / train.sum()]
        logarithmic(axes, *drawn)
        axes.set_xlim(0, 1)
    return [figure]
