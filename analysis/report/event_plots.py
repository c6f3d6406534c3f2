"""Plots of selected events: distributions, ROC curves and the check for overtraining."""

from itertools import cycle
from pathlib import Path

import numpy as np

from hepsift.analysis.report.style import (
    BACKGROUND_COLOURS,
    LINE_COLOURS,
    SCORE_BINS,
    SIGNAL_COLOURS,
    Figure,
    band,
    data_points,
    drawing,
    histogram,
    label,
    logarithmic,
    points,
    stack,
)
from hepsift.analysis.stages.events import Store
from hepsift.analysis.stages.training import training_events
from hepsift.models.roc import area_under_curve, roc_curve

_BINS = 30


def distributions(store: Store, variables: list[str], folder: Path) -> list[Figure]:
    config, figures = store.config, []
    backgrounds, signals = (
        {name: store.searched(config.samples_of(name)) for name in names}
        for names in (config.processes("background"), config.shown_signals())
    )
    data = store.searched_data()
    every = [*backgrounds.values(), *signals.values(), *([] if data is None else [data])]
    for name in variables if every else ():
        values = np.concatenate([events[name] for events in every])
        missing = np.isnan(values).mean() if len(values) else 0
        caption = name + (f" (missing in {missing:.0%} of the entries)" if missing else "")
        figures.append(Figure.named("features", name, caption, folder, "feature", name))
        bins = bins_for(values)
        with drawing(figures[-1], name, "Events") as axes:
            filled = {p: histogram(e[name], e.weights, bins) for p, e in backgrounds.items()}
            drawn = [stack(axes, bins, {process: pair[0] for process, pair in filled.items()})]
            spread = np.sqrt(sum(errors**2 for _, errors in filled.values()))
            band(axes, bins, drawn[0] - spread, drawn[0] + spread)
            for (process, events), colour in zip(signals.items(), cycle(SIGNAL_COLOURS)):
                drawn.append(histogram(events[name], events.weights, bins)[0])
                axes.stairs(drawn[-1], bins, color=colour, lw=1.8, label=label(process))
            if data is not None:
                drawn.append(histogram(data[name], data.weights, bins)[0])
                data_points(axes, bins, drawn[-1])
            logarithmic(axes, *drawn)
            axes.set_xlim(bins[0], bins[-1])
            axes.locator_params(axis="x", integer=bins[1] - bins[0] == 1, min_n_ticks=1)
    return figures


def bins_for(values: np.ndarray, count: int = _BINS) -> np.ndarray:
    values = values[np.isfinite(values)]
    low, high = np.quantile(values, [0.001, 0.995], method="nearest") if len(values) else (0, 1)
    if (values == np.round(values)).all() and high - low <= _BINS:
        return np.arange(low - 0.5, high + 1)
    return np.histogram_bin_edges([low, high], count)


def roc_curves(store: Store, signal: str, models: list[str], folder: Path) -> list[Figure]:
    events = store.against_background(signal)
    figure = Figure.named(
        "classifiers",
        signal,
        f"ROC curves for {signal}, on held-out events, with their areas",
        folder,
        "roc",
        signal,
    )
    with drawing(figure, f"Efficiency for {signal}", "Background efficiency") as axes:
        for model, colour in zip(models, cycle(LINE_COLOURS)):
            arguments = (
                events.score(store.config.score_name(model, signal)),
                events.is_signal,
                events.weights,
            )
            background, efficiency = roc_curve(*arguments)
            axes.plot(
                efficiency,
                background,
                color=colour,
                label=label(f"{model}: {area_under_curve(*arguments):.3f}"),
            )
        chance = np.geomspace(1e-4, 1, 100)
        axes.plot(chance, chance, color="grey", ls=":", label=label("chance"))
        axes.set(yscale="log", xlim=(0, 1), ylim=(1e-4, 1.5 * 3 ** (len(models) // 2)))
    return [figure]


def train_against_test(store: Store, model: str, folder: Path) -> list[Figure]:
    events, _ = training_events(store, model)
    with np.load(store.library_scores_path(model)) as stored:
        trained_on, held_out = stored["trained_on"], stored["held_out"]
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
            test, errors = histogram(held_out[mask], weights / weights.sum(), SCORE_BINS)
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
