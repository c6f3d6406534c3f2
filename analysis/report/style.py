"""What all plots share."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from hepsift.storage import file_name, replacing

BACKGROUND_COLOURS = ("#3f90da", "#ffa90e", "#92dadd", "#94a4a2", "#b9ac70", "#a96b59")
SIGNAL_COLOURS = ("#bd1f01", "#832db6", "#1b7837", "#e76300", "#717581")
SCORE_BINS = np.linspace(0, 1, 26)


@dataclass(frozen=True)
class Figure:
    section: str
    subject: str
    caption: str
    path: Path

    @classmethod
    def named(cls, section: str, subject: str, caption: str, folder: Path, *name: str) -> "Figure":
        return cls(section, subject, caption, folder / f"{'.'.join(map(file_name, name))}.png")


@dataclass(frozen=True)
class Legend:
    samples: dict[str, tuple[str, str]]
    """The process and the role of each sample."""

    def processes(self, role: str) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for sample, (process, own_role) in self.samples.items():
            if own_role == role:
                found.setdefault(process, []).append(sample)
        return found


@contextmanager
def drawing(figure: Figure, xlabel: str, ylabel: str) -> Iterator[Any]:
    """Yields the axes, then adds the legend and saves the figure."""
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
        canvas = Canvas(figsize=(5.2, 4.1))
        axes: Any = canvas.add_axes((0.15, 0.125, 0.81, 0.85), xlabel=xlabel, ylabel=ylabel)
        yield axes
        if axes.get_yscale() == "log":
            axes.yaxis.set_major_formatter(_power_of_ten)
            axes.yaxis.set_minor_formatter("")
        # Given explicitly, since matplotlib skips labels that start with an underscore.
        handles = [
            a
            for a in (*axes.patches, *axes.lines, *axes.containers)
            if a.get_label().startswith(" ")
        ]
        if handles:
            axes.legend(
                handles,
                [handle.get_label() for handle in handles],
                ncols=1 + (len(handles) > 3),
                loc="best",
            )
        with replacing(figure.path) as scratch:
            canvas.savefig(scratch, dpi=120, pil_kwargs={"compress_level": 3})


def _power_of_ten(value: float, _position: float) -> str:
    exponent = round(np.log10(value))
    raised = str(exponent).translate(str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹"))
    return f"{value:g}" if -1 <= exponent <= 1 else f"10{raised}"


def label(text: str) -> str:
    """Marks an artist for the legend."""
    return f" {text if len(text) <= 32 else text[:31] + '…'}"


def histogram(
    values: np.ndarray, weights: np.ndarray, bins: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Contents and errors. The outer bins hold the overflow; missing values are left out."""
    present = ~np.isnan(values)
    values, weights = np.clip(values[present], bins[0], bins[-1]), weights[present]
    return np.histogram(values, bins, weights=weights)[0], np.sqrt(
        np.histogram(values, bins, weights=weights**2)[0]
    )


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
        errors[shown],
        fmt="o",
        ms=3,
        lw=1,
        color=colour,
        label=label(text),
    )


def logarithmic(axes: Any, *contents: np.ndarray) -> None:
    """A log scale with room for the legend."""
    positive = np.concatenate([values[values > 0] for values in contents])
    if len(positive):
        high, low = positive.max(), max(positive.min(), positive.max() * 1e-6) / 2
        axes.set(yscale="log", ylim=(low, high * max(high / low, 10) ** 0.42))
