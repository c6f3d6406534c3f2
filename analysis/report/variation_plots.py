"""Plots of the signals' systematic variations."""

from itertools import cycle, islice
from pathlib import Path

import numpy as np

from hepsift.analysis.report.event_plots import bins_for
from hepsift.analysis.report.style import (
    BACKGROUND_COLOURS,
    LINE_COLOURS,
    SCORE_BINS,
    SIGNAL_COLOURS,
    Figure,
    band,
    drawing,
    histogram,
    label,
    logarithmic,
    ratio_drawing,
)
from hepsift.analysis.stages.events import Events, Store
from hepsift.analysis.stages.variations import MOST_SHOWN, each_member, signal_variations
from hepsift.analysis.statistics.shifts import band_of, shifts_of


def _shape(values: np.ndarray, events: Events, bins: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return histogram(values, events.weights / (events.weights.sum() or 1), bins)


def shapes(store: Store, signals: list[str], variables: list[str], folder: Path) -> list[Figure]:
    background = store.searched(store.config.samples("background"))
    nominal = {signal: store.searched(store.config.samples_of(signal)) for signal in signals}
    varied, figures = {signal: signal_variations(store, signal) for signal in signals}, []
    for name in variables:
        figures.append(Figure.named("shapes", name, name, folder, "shape", name))
        bins = bins_for(
            np.concatenate([events[name] for events in (background, *nominal.values())])
        )
        with drawing(figures[-1], name, "Fraction of events") as axes:
            contents, errors = _shape(background[name], background, bins)
            axes.stairs(
                contents, bins, color=BACKGROUND_COLOURS[0], lw=1.5, label=label("background")
            )
            band(axes, bins, contents - errors, contents + errors, BACKGROUND_COLOURS[0])
            highest = contents.max()
            for (signal, events), colour in zip(nominal.items(), cycle(SIGNAL_COLOURS)):
                contents, errors = _shape(events[name], events, bins)
                shifts: list[np.ndarray] = []
                for source, members in varied[signal]:
                    filled = {m: _shape(e[name], e, bins)[0] for m, e in members.items()}
                    shifts += shifts_of(
                        source.name, source.settings, contents, errors**2, filled
                    ).values()
                below, above = band_of(errors**2, shifts)
                axes.stairs(contents, bins, color=colour, lw=1.5, label=label(signal))
                band(axes, bins, contents - below, contents + above, colour)
                highest = max(highest, contents.max())
            axes.set(xlim=(bins[0], bins[-1]), ylim=(0, 1.4 * highest or 1))
    return figures


def varied_scores(store: Store, signal: str, models: list[str], folder: Path) -> list[Figure]:
    nominal, figures = store.searched(store.config.samples_of(signal)), []
    members = dict(islice(each_member(signal_variations(store, signal)), MOST_SHOWN))
    for model in models:
        score = store.config.score_name(model, signal)
        caption = (
            f"{model}: the score of {signal} under each variation. The band is "
            "its statistical uncertainty"
        )
        figures.append(
            Figure.named("variations", signal, caption, folder, "variations", signal, model)
        )
        contents, errors = _shape(nominal.score(score), nominal, SCORE_BINS)
        scale = 1 / np.where(contents > 0, contents, np.nan)
        with ratio_drawing(figures[-1], f"{model} score", "Fraction of events", "Ratio") as (
            axes,
            lower,
        ):
            band(lower, SCORE_BINS, 1 - errors * scale, 1 + errors * scale, "#bbbbbb")
            for (name, events), colour in zip(members.items(), cycle(LINE_COLOURS)):
                varied, _ = _shape(events.score(score), events, SCORE_BINS)
                axes.stairs(
                    varied,
                    SCORE_BINS,
                    color=colour,
                    baseline=None,
                    label=label(name.replace("Weight_", "")),
                )
                lower.stairs(varied * scale, SCORE_BINS, color=colour, baseline=None)
            axes.stairs(contents, SCORE_BINS, color="black", baseline=None, label=label("nominal"))
            logarithmic(axes, contents, headroom=1.3)
            axes.set_xlim(0, 1)
    return figures
