"""Plots of the studies around the answer, drawn from results.json."""

from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np

from hepsift.analysis.report.fit_plots import draw_likelihood
from hepsift.analysis.report.study_tables import shapley_targets
from hepsift.analysis.report.style import LINE_COLOURS, Figure, drawing, label
from hepsift.analysis.report.tables import method_name

_MOST_FEATURES = 20
_MOST_CURVES = 24


def generalisation_figures(study: dict[str, Any], folder: Path) -> list[Figure]:
    figures = []
    models = dict.fromkeys(
        model for found in study["signals"].values() for model in found["models"]
    )
    colours = dict(zip(models, cycle(LINE_COLOURS)))
    for signal, found in list(study["signals"].items())[:_MOST_CURVES]:
        if fits := {
            model: result for model, result in found["models"].items() if "curve" in result
        }:
            caption = f"The likelihood for α when {signal} is in the data"
            figures.append(
                Figure.named("generalisation", signal, caption, folder, "generalisation", signal)
            )
            with drawing(figures[-1], "Signal fraction α", "−2 Δ ln L") as axes:
                truth = next(iter(fits.values()))["own_yields"]["true_alpha"]
                axes.axvline(truth, ymax=0.7, color="black", lw=1, label=label("true α"))
                draw_likelihood(
                    axes, [(model, fit["curve"], colours[model]) for model, fit in fits.items()]
                )
    return figures


def projection_figures(name: str, projection: dict[str, Any], folder: Path) -> list[Figure]:
    figures = []
    for signal, points in projection["signals"].items():
        methods = dict.fromkeys(
            m for point in points for m in point["z"] if not m.endswith("_combined")
        )
        order = np.argsort(projection["values"])
        caption = f"{signal} against {name}. Dashed: with the background known exactly"
        figures.append(
            Figure.named("projections", name, caption, folder, "projection", name, signal)
        )
        unit = f" ({projection['unit']})" if projection["unit"] else ""
        with drawing(figures[-1], name + unit, "Expected z") as axes:
            for method, colour in zip(methods, cycle(LINE_COLOURS)):
                for key, style in ("z", ".-"), ("z_ideal", "--"):
                    z = np.array([point[key].get(method, np.nan) for point in points])
                    text = label(method_name(method)) if key == "z" else ""
                    axes.plot(
                        np.array(projection["values"])[order],
                        z[order],
                        style,
                        color=colour,
                        lw=1.2,
                        label=text,
                    )
            axes.set_ylim(0, axes.get_ylim()[1] * 1.35)
    return figures


def explanation_figures(found: dict[str, Any], folder: Path) -> list[Figure]:
    targets = shapley_targets(found)
    order = np.argsort(found["labels"]["mean"])[-_MOST_FEATURES:]
    names, height = [found["features"][index] for index in order], 0.8 / len(targets)
    figures = [
        Figure.named("explanation", "", caption, folder, "shapley", kind)
        for kind, caption in (
            ("draws", "The Shapley values of every draw"),
            ("means", "Their means"),
        )
    ]
    for figure in figures:
        with drawing(figure, "Shapley value", "", rows=names) as axes:
            for index, ((name, target), colour) in enumerate(
                zip(targets.items(), cycle(LINE_COLOURS))
            ):
                rows = np.arange(len(order)) + 0.4 - (index + 0.5) * height
                if figure is figures[0]:
                    draws = np.array(target["draws"])[:, order]
                    axes.plot(
                        draws.ravel(),
                        np.tile(rows, len(draws)),
                        "o",
                        ms=2.5,
                        alpha=0.7,
                        color=colour,
                        label=label(name),
                    )
                else:
                    axes.barh(
                        rows,
                        np.array(target["mean"])[order],
                        height,
                        color=colour,
                        label=label(name),
                    )
            axes.axvline(0, color="black", lw=0.8)
            axes.locator_params(axis="x", nbins=5)
    return figures
