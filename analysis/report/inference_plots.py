"""Plots of a likelihood's inference, drawn from its entry in results.json."""

from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np

from hepsift.analysis.report.style import (
    BACKGROUND_COLOURS,
    SIGNAL_COLOURS,
    Figure,
    band,
    data_points,
    drawing,
    label,
    logarithmic,
    ratio_drawing,
    shortened,
    stack,
)

_ONE_SIGMA, _TWO_SIGMA = "#607641", "#f5bb54"
_MOST_PARAMETERS, _MOST_REGIONS = 15, 20
_STAGES = {"prefit": "before the fit", "postfit": "after the fit"}


def inference_figures(summary: dict[str, Any], signal: str, folder: Path) -> list[Figure]:
    figures: list[Figure] = []

    def figure(caption: str, *name: str) -> Figure:
        figures.append(
            Figure.named(
                "inference", signal, caption, folder, *filter(None, (name[0], signal, *name[1:]))
            )
        )
        return figures[-1]

    _scan(
        figure("CLs against the signal strength. Values below the line are excluded", "cls"),
        summary,
    )
    if summary["impacts"]:
        _impacts(
            figure(f"The largest impacts, on {summary['impacts_on']}, for one fitted σ", "impacts"),
            summary,
        )
    if pulled := {name: p for name, p in summary["parameters"].items() if "pull" in p}:
        _pulls(
            figure(
                f"The most pulled or constrained parameters, fitted to the {summary['fitted']}",
                "pulls",
            ),
            pulled,
        )
    if len(summary["correlations"]["names"]) > 1:
        _correlations(
            figure("The most correlated parameters", "correlations"), summary["correlations"]
        )
    for name, region in list(summary["regions"].items())[:_MOST_REGIONS]:
        for stage in filter(region.__contains__, _STAGES):
            words = _STAGES[stage] + f" to the {summary['fitted']}" * (stage == "postfit")
            _region(figure(f"{name}, {words}", stage, name), region, stage, signal or "signal")
    return figures


def _brazil(axes: Any, x: Any, expected: Any, observed: Any) -> None:
    expected = np.array(expected).T
    for sides, colour, name in ([0, 4], _TWO_SIGMA, "±2σ"), ([1, 3], _ONE_SIGMA, "±1σ"):
        axes.fill_between(x, *expected[sides], color=colour, lw=0, label=label(name))
    axes.plot(x, expected[2], "k--", label=label("expected"))
    if observed:
        axes.plot(x, observed, "k.-", label=label("observed"))


def _scan(figure: Figure, summary: dict[str, Any]) -> None:
    scan = summary["scan"]
    with drawing(figure, summary["poi"], "CLs") as axes:
        _brazil(
            axes,
            [0, *scan["mu"]],
            [[1] * 5, *scan["expected"]],
            "observed" in scan and [1, *scan["observed"]],
        )
        axes.axhline(0.05, color=SIGNAL_COLOURS[0], lw=1)
        axes.set(xlim=(0, scan["mu"][-1]), ylim=(0, 1.02))


def _impacts(figure: Figure, summary: dict[str, Any]) -> None:
    names = list(summary["impacts"])[::-1]
    with drawing(figure, f"Change of {summary['poi']}", "", rows=names) as axes:
        for side, text in enumerate(["+1σ", "−1σ"]):
            moves = [summary["impacts"][name][side] for name in names]
            axes.barh(
                range(len(names)),
                moves,
                color=BACKGROUND_COLOURS[side],
                alpha=0.8,
                label=label(text),
            )
        axes.axvline(0, color="black", lw=0.8)
        axes.locator_params(axis="x", nbins=4)


def _pulls(figure: Figure, pulled: dict[str, dict[str, Any]]) -> None:
    def notable(name: str) -> float:
        return abs(pulled[name]["pull"]) + abs(1 - (pulled[name]["constraint"] or 0))

    names = sorted(pulled, key=notable)[-_MOST_PARAMETERS:]
    with drawing(figure, "Pull, in σ before the fit", "", rows=names) as axes:
        axes.axvspan(-2, 2, color=_TWO_SIGMA, alpha=0.5, lw=0)
        axes.axvspan(-1, 1, color=_ONE_SIGMA, alpha=0.5, lw=0)
        values, errors = zip(
            *((pulled[n]["pull"], pulled[n]["constraint"] or 0) for n in names), strict=True
        )
        axes.errorbar(values, range(len(names)), xerr=errors, fmt="ko", ms=4)


def _correlations(figure: Figure, correlations: dict[str, Any]) -> None:
    matrix = np.array(correlations["matrix"])
    strongest = np.abs(matrix - np.eye(len(matrix))).max(axis=1)
    shown = np.sort(np.argsort(-strongest, kind="stable")[:_MOST_PARAMETERS])
    names = [
        f"{shortened(correlations['names'][i], 22)} {number:>2}"
        for number, i in enumerate(shown, 1)
    ]
    with drawing(figure, "", "", rows=names) as axes:
        image = axes.imshow(
            matrix[np.ix_(shown, shown)], cmap="RdBu_r", vmin=-1, vmax=1, aspect="auto"
        )
        axes.set_xticks(range(len(shown)), range(1, len(shown) + 1), fontsize=7)
        axes.figure.colorbar(image, ax=axes, fraction=0.1, ticks=[-1, 0, 1], shrink=0.9)


def _region(figure: Figure, region: dict[str, Any], stage: str, signal: str) -> None:
    fit, edges = region[stage], np.array(region["edges"])
    even = np.allclose(np.diff(edges), edges[1] - edges[0])
    bins = edges if even else np.arange(len(edges), dtype=float)
    total, error = np.array(fit["total"]), np.array(fit["error"])
    scale = 1 / np.where(total > 0, total, np.nan)
    variable = region.get("variable", "Bin")
    with ratio_drawing(figure, variable or "", "Events per bin", "Data / total") as (axes, lower):
        top = stack(
            axes, bins, {name: np.array(values) for name, values in fit["backgrounds"].items()}
        )
        drawn = [total]
        if stage == "prefit":
            drawn.append(np.array(fit["signal"]))
            axes.stairs(drawn[-1], bins, color=SIGNAL_COLOURS[0], lw=1.8, label=label(signal))
        elif any(fit["signal"]):
            axes.stairs(
                total, bins, baseline=top, fill=True, color=SIGNAL_COLOURS[0], label=label(signal)
            )
        band(axes, bins, total - error, total + error)
        band(lower, bins, 1 - error * scale, 1 + error * scale)
        if "data" in region:
            drawn.append(data := np.array(region["data"]))
            data_points(axes, bins, data)
            data_points(lower, bins, data, scale=scale)
        logarithmic(axes, *drawn)
        axes.set_xlim(bins[0], bins[-1])
        if not even:
            ticks = range(0, len(edges), -(-len(edges) // 6))
            lower.set_xticks(ticks, [f"{edges[tick]:.4g}" for tick in ticks])
        elif not variable:
            lower.set_xticks([])


def exclusion_figures(results: dict[str, Any], folder: Path) -> list[Figure]:
    """For the signals that share one parameter, or two."""
    grid = {s["process"]: s["parameters"] for s in results["samples"].values() if s["parameters"]}
    grids: dict[tuple[str, ...], list[str]] = {}
    for signal in filter(grid.__contains__, results.get("likelihood", {})):
        grids.setdefault(tuple(sorted(grid[signal])), []).append(signal)
    figures = []
    for shared, signals in grids.items():
        names = [n for n in grid[signals[0]] if len({grid[s][n] for s in signals}) > 1]
        signals = [s for _, s in sorted(([grid[s][name] for name in names], s) for s in signals)]
        position = np.array([[grid[signal][name] for name in names] for signal in signals])
        limits = [results["likelihood"][signal]["limit"] for signal in signals]
        expected = np.array([limit["expected"] for limit in limits])
        observed = [limit["observed"] for limit in limits if "observed" in limit]
        if len(names) == 1:
            figures.append(
                Figure.named(
                    "exclusion",
                    "",
                    "95% CLs limits. A signal is excluded below 1",
                    folder,
                    "exclusion",
                    *shared,
                )
            )
            with drawing(figures[-1], names[0], "Limit on the signal strength") as axes:
                _brazil(axes, position[:, 0], expected, observed)
                axes.axhline(1, color=SIGNAL_COLOURS[0], lw=1)
                axes.set_yscale("log")
        elif len(names) == 2 and np.linalg.matrix_rank(position - position[0]) == 2:
            caption = (
                "The 95% CLs exclusion contour, where the limit on the signal strength is 1, and "
                f"each point's {'observed' if observed else 'expected'} limit"
            )
            if expected.max() < 1 or expected.min() > 1:
                caption += (
                    f". {'Every' if expected.max() < 1 else 'No'} point is expected to be "
                    "excluded, so no expected contour crosses the grid"
                )
            figures.append(Figure.named("exclusion", "", caption, folder, "exclusion", *shared))
            with drawing(figures[-1], *names) as axes:
                _contours(axes, position, expected, observed)
    return figures


def _contours(axes: Any, position: np.ndarray, expected: np.ndarray, observed: list[float]) -> None:
    """The logarithm of the limit is interpolated linearly between the points."""
    from matplotlib.tri import Triangulation

    x, y = position.T
    mesh = Triangulation(x, y, Triangulation(x / np.ptp(x), y / np.ptp(y)).triangles)
    curves = [
        (expected[:, 2], "--", "expected"),
        (expected[:, 1], ":", "±1σ"),
        (expected[:, 3], ":", ""),
    ]
    colours = cycle(["black", _ONE_SIGMA, _ONE_SIGMA, SIGNAL_COLOURS[0]])
    for limits, style, name in curves + [(np.array(observed), "-", "observed")] * bool(observed):
        colour = next(colours)
        if limits.min() < 1 < limits.max():
            axes.tricontour(mesh, np.log(limits), [0], colors=colour, linestyles=style)
            axes.plot([], [], color=colour, ls=style, label=label(name) if name else "")
    shown = np.array(observed or expected[:, 2])
    for excluded, text, face in (True, "excluded", "black"), (False, "not excluded", "white"):
        if (chosen := (shown < 1) == excluded).any():
            axes.plot(*position[chosen].T, "ko", ms=5, mfc=face, label=label(text))
    for point, limit in zip(position, shown, strict=True):
        axes.annotate(
            f"{limit:.2g}", point, (0, 6), textcoords="offset points", ha="center", fontsize=9
        )
    low, span = position.min(axis=0), np.ptp(position, axis=0)
    axes.set(
        xlim=low[0] + span[0] * np.array([-0.1, 1.1]), ylim=low[1] + span[1] * np.array([-0.1, 1.5])
    )
