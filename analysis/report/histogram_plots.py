"""The config's histograms: stacked, with data, a ratio panel and an uncertainty band."""

from contextlib import ExitStack
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np

from hepsift.analysis.report.style import (
    SIGNAL_COLOURS,
    Figure,
    band,
    data_points,
    drawing,
    label,
    logarithmic,
    ratio_drawing,
    stack,
)
from hepsift.analysis.report.tables import number
from hepsift.config.schema import Histogram, Report


def histogram_figure(
    name: str,
    found: dict[str, Any],
    wanted: Histogram,
    report: Report,
    luminosity: float | None,
    signals: list[str],
    folder: Path,
) -> list[Figure]:
    def of_role(role: str) -> dict[str, np.ndarray]:
        return {
            p: np.array(h["yields"]) for p, h in found["processes"].items() if h["role"] == role
        }

    backgrounds, data, edges = (
        of_role("background"),
        list(of_role("data").values()),
        np.array(found["edges"]),
    )
    outside = sum(
        h["underflow"] + h["overflow"] + h["missing"] for h in found["processes"].values()
    )
    caption = (
        name
        + f", without the cut '{wanted.without}'" * bool(wanted.without)
        + f", in {wanted.region}" * bool(wanted.region)
    )
    figure = Figure.named(
        "histograms",
        name,
        caption + ". Some entries lie outside the range" * bool(outside),
        folder,
        "histogram",
        name,
    )
    titles = wanted.label or name, "Entries"
    with ExitStack() as context:
        if backgrounds and data:
            axes, lower = context.enter_context(ratio_drawing(figure, *titles, "Data / pred."))
        else:
            axes, lower = context.enter_context(drawing(figure, *titles)), None
        total, (below, above) = stack(axes, edges, backgrounds), np.array(found["band"])
        band(axes, edges, total - below, total + above)
        drawn = [total]
        for (process, yields), colour in zip(of_role("signal").items(), cycle(SIGNAL_COLOURS)):
            if process in signals:
                axes.stairs(yields, edges, color=colour, lw=1.8, label=label(process))
                drawn.append(yields)
        if data:
            drawn.append(observed := np.sum(data, axis=0))
            data_points(axes, edges, observed)
        if lower:
            scale = 1 / np.where(total > 0, total, np.nan)
            band(lower, edges, 1 - below * scale, 1 + above * scale)
            data_points(lower, edges, observed, scale=scale)
            above_frame = (edges[1:] + edges[:-1])[observed * scale > 2] / 2
            lower.plot(above_frame, np.full_like(above_frame, 1.88), "k^", ms=4, mfc="none")
            lower.locator_params(axis="y", nbins=4, steps=[1, 2, 5, 10], prune="upper")
        if wanted.log:
            logarithmic(axes, *drawn, headroom=0.6)
        else:
            axes.set_ylim(
                0,
                1.5 * max(np.max(drawn), (total + above).max()) + np.max(drawn) ** 0.5 * bool(data)
                or 1,
            )
        axes.set_xlim(edges[0], edges[-1])
        _decorate(axes, lower, report, luminosity)
    return [figure]


def _decorate(axes: Any, lower: Any, report: Report, luminosity: float | None) -> None:
    """ATLAS puts its name inside the frame, and CMS above it."""
    if not report.style:
        return
    amount = f"{number(luminosity)} fb⁻¹" if luminosity else ""
    for own in filter(None, (axes, lower)):
        own.minorticks_on()
        own.set_xlabel(own.get_xlabel(), loc="right")
    axes.set_ylabel(axes.get_ylabel(), loc="top")
    is_atlas = report.style == "atlas"
    if not is_atlas:
        frame = axes.get_position()
        axes.set_position((frame.x0, frame.y0, frame.width, frame.height - 0.05))
    corner = (0.04, 0.9) if is_atlas else (0, 1.02)
    experiment = axes.text(
        *corner,
        report.style.upper(),
        transform=axes.transAxes,
        weight="bold",
        size=13,
        style="italic" if is_atlas else "normal",
    )
    axes.annotate(
        f" {report.label}",
        (1, 0),
        xycoords=experiment,
        va="bottom",
        style="normal" if is_atlas else "italic",
    )
    axes.text(
        *((0.04, 0.81) if is_atlas else (1, 1.02)),
        amount,
        transform=axes.transAxes,
        ha="left" if is_atlas else "right",
        size=10,
    )
    axes.legend_location = "upper right"
