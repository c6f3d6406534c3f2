"""What all plots share."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np

from hepsift.storage import file_name, replacing

BACKGROUND_COLOURS = ("#3f90da", "#ffa90e", "#92dadd", "#94a4a2", "#b9ac70", "#a96b59")
SIGNAL_COLOURS = ("#bd1f01", "#832db6", "#1b7837", "#e76300", "#717581")
LINE_COLOURS = (
    "#3f90da",
    "#bd1f01",
    "#ffa90e",
    "#832db6",
    "#1b7837",
    "#94a4a2",
    "#a96b59",
    "#92dadd",
    "#e76300",
    "#b9ac70",
)
SCORE_BINS = np.linspace(0, 1, 26)


@dataclass(frozen=True)
class Figure:
    section: str
    subject: str
    caption: str
    path: Path
    wide: bool = False

    @classmethod
    def named(cls, section: str, subject: str, caption: str, folder: Path, *name: str) -> "Figure":
        return cls(section, subject, caption, folder / f"{'.'.join(map(file_name, name))}.png")


@contextmanager
def drawing(figure: Figure, xlabel: str, ylabel: str, *, rows: Sequence[str] = ()) -> Iterator[Any]:
    """Yields the axes. `rows` name the positions 0, 1, ... on the vertical one."""
    with _canvas(figure) as canvas:
        left = 0.4 if rows else 0.15
        axes = canvas.add_axes((left, 0.125, 0.96 - left, 0.85), xlabel=xlabel, ylabel=ylabel)
        yield axes
        if rows:
            axes.set_yticks(range(len(rows)), [shortened(row, 28) for row in rows], fontsize=8.5)
            axes.tick_params(axis="y", length=0)


@contextmanager
def ratio_drawing(
    figure: Figure, xlabel: str, ylabel: str, ratio: str
) -> Iterator[tuple[Any, Any]]:
    """Yields the axes, and a smaller one below them for a ratio."""
    with _canvas(figure) as canvas:
        axes = canvas.add_axes((0.15, 0.35, 0.81, 0.625), ylabel=ylabel)
        lower = canvas.add_axes(
            (0.15, 0.125, 0.81, 0.205), xlabel=xlabel, ylabel=ratio, sharex=axes
        )
        axes.tick_params(labelbottom=False)
        lower.axhline(1, color="black", lw=0.8)
        yield axes, lower
        reach = float(
            np.clip(np.nan_to_num(np.abs(lower.dataLim.intervaly - 1).max()) * 1.15, 0.01, 1)
        )
        lower.set_ylim(1 - reach, 1 + reach)
        lower.yaxis.label.set_fontsize(9)
        lower.locator_params(axis="y", nbins=3)


@contextmanager
def panels(figure: Figure, xlabels: Sequence[str]) -> Iterator[list[Any]]:
    """Yields small axes, five to a row, for a wide figure."""
    rows = -(-len(xlabels) // 5)
    with _canvas(figure, figsize=(13, 2.3 * rows + 0.2), layout="constrained") as canvas:
        every = [
            canvas.add_subplot(rows, 5, n, xlabel=shortened(x, 28))
            for n, x in enumerate(xlabels, 1)
        ]
        for axes in every:
            axes.tick_params(labelsize=8)
        yield every


@contextmanager
def _canvas(figure: Figure, **layout: Any) -> Iterator[Any]:
    """Afterwards adds the first axes' legend, and saves the figure."""
    import matplotlib
    from matplotlib.figure import Figure as Canvas

    style: Any = {
        "text.parse_math": False,  # users' names stay text
        "font.size": 11,
        "xtick.direction": "in",
        "ytick.direction": "in",
        "xtick.top": True,
        "ytick.right": True,
        "legend.frameon": False,
        "legend.fontsize": 9.5,
    }
    with matplotlib.rc_context(style), warnings.catch_warnings(action="ignore"):
        canvas = Canvas(**(layout or {"figsize": (5.2, 4.1)}))
        yield canvas
        axes: Any = canvas.axes[0]
        if axes.get_yscale() == "log":
            axes.yaxis.set_major_formatter(_power_of_ten)
            axes.yaxis.set_minor_formatter("")
        # Given explicitly, since matplotlib skips labels that start with an underscore.
        handles = [
            a
            for a in (*axes.patches, *axes.lines, *axes.collections, *axes.containers)
            if a.get_label().startswith(" ")
        ]
        if handles:
            axes.legend(
                handles,
                [handle.get_label() for handle in handles],
                ncols=1 + (len(handles) > 3 and axes.get_position().width > 0.6),
                fontsize=8 if max(len(handle.get_label()) for handle in handles) > 20 else None,
                loc=getattr(axes, "legend_location", "best"),
            )
        with replacing(figure.path) as scratch:
            canvas.savefig(scratch, dpi=120, pil_kwargs={"compress_level": 3})


def _power_of_ten(value: float, _position: float) -> str:
    exponent = round(np.log10(value))
    raised = str(exponent).translate(str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹"))
    return f"{value:g}" if -1 <= exponent <= 1 else f"10{raised}"


def shortened(text: str, most: int) -> str:
    """Keeps the end, where similar names differ."""
    return text if len(text) <= most else f"{text[: most - 9]}…{text[-8:]}"


def label(text: str) -> str:
    """Marks an artist for the legend."""
    return f" {shortened(text, 32)}"


def stack(axes: Any, bins: np.ndarray, contents: dict[str, np.ndarray]) -> np.ndarray:
    """Draws the backgrounds with the smallest lowest, and returns their sum."""
    total = np.zeros(len(bins) - 1)
    colours = dict(zip(contents, cycle(BACKGROUND_COLOURS)))
    for name in sorted(contents, key=lambda name: contents[name].sum()):
        axes.stairs(
            total + contents[name],
            bins,
            baseline=total,
            fill=True,
            color=colours[name],
            label=label(name),
        )
        total = total + contents[name]
    return total


def band(
    axes: Any, bins: np.ndarray, low: np.ndarray, high: np.ndarray, colour: str = "#444444"
) -> None:
    axes.stairs(
        high,
        bins,
        baseline=low,
        fill=True,
        facecolor="none",
        hatch="//////",
        edgecolor=colour,
        lw=0,
    )


def histogram(
    values: np.ndarray, weights: np.ndarray, bins: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Contents and errors. The outer bins hold the overflow; missing values are left out."""
    present = ~np.isnan(values)
    values, weights = np.clip(values[present], bins[0], bins[-1]), weights[present]
    return np.histogram(values, bins, weights=weights)[0], np.sqrt(
        np.histogram(values, bins, weights=weights**2)[0]
    )


def data_points(
    axes: Any,
    bins: np.ndarray,
    counts: np.ndarray,
    text: str = "data",
    scale: np.ndarray | float = 1.0,
) -> None:
    """With the central 68% Poisson interval of each count."""
    from scipy.special import gammaincinv, ndtr

    low = np.nan_to_num(gammaincinv(counts, ndtr(-1)))
    errors = np.array([counts - low, gammaincinv(counts + 1, ndtr(1)) - counts])
    points(axes, bins, counts * scale, errors * scale, text)


def points(
    axes: Any,
    bins: np.ndarray,
    contents: np.ndarray,
    errors: np.ndarray,
    text: str,
    colour: str = "black",
) -> None:
    shown = contents > 0
    centres = (bins[1:] + bins[:-1]) / 2
    axes.errorbar(
        centres[shown],
        contents[shown],
        errors[..., shown],
        fmt="o",
        ms=3,
        lw=1,
        color=colour,
        label=label(text),
    )


def logarithmic(axes: Any, *contents: np.ndarray, headroom: float = 0.42) -> None:
    """A log scale with room for the legend."""
    positive = np.concatenate([values[values > 0] for values in contents])
    if len(positive):
        high, low = positive.max(), max(positive.min(), positive.max() * 1e-6) / 2
        axes.set(yscale="log", ylim=(low, high * max(high / low, 10) ** headroom))
