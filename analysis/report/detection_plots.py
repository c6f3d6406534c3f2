"""Plots of the tests that need no signal model."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from hepsift.analysis.detection.views import KAPPAS, SHOWN_EVENTS
from hepsift.analysis.report.event_plots import bins_for
from hepsift.analysis.report.style import (
    Figure,
    data_points,
    drawing,
    histogram,
    label,
    panels,
)

_BACKGROUND, _SIGNAL, _EXPERIMENTAL = "#94a4a2", "#1b7837", "#832db6"
_MOST_FEATURES = 20
_SUSPECT_SHARE = 0.05
Sample = tuple[str, str, np.ndarray, np.ndarray | None]
"""A name, a colour, rows and any weights."""


class _Album:
    def __init__(self, section: str, subject: str, folder: Path) -> None:
        self._place, self._folder = (section, subject), folder
        self.figures: list[Figure] = []

    def add(self, name: str, caption: str, *, wide: bool = False) -> Figure:
        figure = Figure.named(*self._place, caption, self._folder, *filter(None, self._place), name)
        self.figures.append(replace(figure, wide=wide))
        return self.figures[-1]


def region_figures(region: str, found: dict[str, Any], path: Path, folder: Path) -> list[Figure]:
    album, names = _Album("detection", region, folder), found["features"]
    with np.load(path) as stored:
        arrays = dict(stored)
    quantiles = arrays["quantiles"][~np.isnan(arrays["quantiles"])]
    caption = (
        f"{region}: held-out data by its rank among the background. A signal piles up on the left"
    )
    with drawing(
        album.add("ranks", caption), "Share of the background that is more data-like", "Events"
    ) as axes:
        counts, bins = np.histogram(quantiles, 20, (0, 1))
        flat = len(quantiles) / 20
        axes.axhline(flat, color=_BACKGROUND, label=label("no signal"))
        axes.axhline(
            flat * (1 - found["signal_fraction"]),
            color=_SIGNAL,
            ls="--",
            label=label("fitted background"),
        )
        data_points(axes, bins, counts)
        axes.set(xlim=(0, 1), ylim=(0, 1.4 * counts.max()))
    for subspace, learner in (
        (found["subspace"], "trees"),
        (found.get("paper", {}).get("subspace"), "forest"),
    ):
        if subspace:
            _subspace(
                album,
                subspace,
                names,
                learner,
                f"{region}, {learner}",
                5 if learner == "forest" else 2,
            )

    def excess(axes: Any, column: int) -> None:
        """Both are drawn as counts of held-out data, so that the excess shows at its size."""
        data, background = (
            arrays["quantiles"] < _SUSPECT_SHARE,
            arrays["background_quantiles"] < _SUSPECT_SHARE,
        )
        scale = len(quantiles) / arrays["weights"][~np.isnan(arrays["background_quantiles"])].sum()
        values = arrays["experimental"][data, column]
        bins = bins_for(np.append(values, arrays["background"][background, column]), 15)
        expected, _ = histogram(
            arrays["background"][background, column], arrays["weights"][background] * scale, bins
        )
        axes.stairs(expected, bins, fill=True, color=_BACKGROUND, label=label("background"))
        counts, _ = histogram(values, np.ones(len(values)), bins)
        data_points(axes, bins, counts)
        axes.set_ylim(0, 1.3 * axes.get_ylim()[1])  # room for the legend

    caption = (
        f"{region}: the held-out events that look as much like data as the top "
        f"{_SUSPECT_SHARE:.0%} of the background"
    )
    _each_feature(album.add("excess", caption, wide=True), names, excess)
    return album.figures


def study_figures(study: dict[str, Any], path: Path, folder: Path) -> list[Figure]:
    album, names, others = _Album("study", "", folder), study["features"], study["also_drawn"]
    with np.load(path) as stored:
        arrays = dict(stored)
    simulated = [
        ("features", "The features", names, slice(len(names))),
        (
            "raw",
            "Further variables, such as the features before a rotation or a logarithm",
            others,
            slice(len(names), None),
        ),
    ]
    for name, caption, shown, columns in simulated[: 1 + bool(others)]:
        samples: list[Sample] = [
            (role, colour, arrays[role][:, columns], arrays[f"{role}_weights"])
            for role, colour in (("background", _BACKGROUND), ("signal", _SIGNAL))
        ]
        _histograms(album.add(name, f"{caption}, with unit area", wide=True), shown, samples)
    at = f"at a fraction of {study['example']['fraction']:g}"
    samples = [
        ("background", _BACKGROUND, arrays["train_background"], None),
        ("experimental", _EXPERIMENTAL, arrays["train_experimental"], None),
    ]
    _histograms(
        album.add("training", f"The example's training samples, {at}", wide=True), names, samples
    )

    is_signal = arrays["is_signal"]

    def scatter(axes: Any, x: np.ndarray, y: np.ndarray) -> None:
        for name, colour, mask in (
            ("background", _BACKGROUND, ~is_signal),
            ("signal", _SIGNAL, is_signal),
        ):
            shown = mask[:SHOWN_EVENTS]
            axes.plot(
                x[:SHOWN_EVENTS][shown],
                y[:SHOWN_EVENTS][shown],
                ".",
                ms=4,
                color=colour,
                label=label(name),
            )

    _each_feature(
        album.add(
            "output",
            "The forest's output against each feature, for the experimental test events",
            wide=True,
        ),
        names,
        lambda axes, column: scatter(axes, arrays["test_experimental"][:, column], arrays["score"]),
    )
    if "projections" in arrays:
        samples = [
            ("background", _BACKGROUND, arrays["projections"][~is_signal], None),
            ("signal", _SIGNAL, arrays["projections"][is_signal], None),
        ]
        caption = (
            "The experimental test events along the mean standardised gradient, "
            "for bandwidths of sd / κ"
        )
        _histograms(
            album.add("bandwidths", caption, wide=True),
            [f"κ = {kappa:g}" for kappa in KAPPAS],
            samples,
        )
    for name, caption in (
        ("tsne_experimental", "t-SNE with the experimental and background training events"),
        ("tsne_signal", "t-SNE with signal and background training events"),
        ("pca", "The background's first two principal components"),
    ):
        if name in arrays:
            with drawing(
                album.add(name, f"{caption}: experimental test events"), "First", "Second"
            ) as axes:
                scatter(axes, *arrays[name].T)
    if subspace := study["example"]["subspace"]:
        _subspace(album, subspace, names, "forest", "The example", 5)
    return album.figures


def _each_feature(figure: Figure, names: Sequence[str], draw: Callable[[Any, int], None]) -> None:
    with panels(figure, names[:_MOST_FEATURES]) as every:
        for column, axes in enumerate(every):
            draw(axes, column)


def _histograms(figure: Figure, names: Sequence[str], samples: list[Sample]) -> None:
    def draw(axes: Any, column: int) -> None:
        bins = bins_for(np.concatenate([rows[:, column] for _, _, rows, _ in samples]), 20)
        for name, colour, rows, weights in samples:
            weights = np.ones(len(rows)) if weights is None else weights
            contents, _ = histogram(rows[:, column], weights / (weights.sum() or 1), bins)
            axes.stairs(
                contents, bins, color=colour, fill=colour == _BACKGROUND, lw=1.5, label=label(name)
            )

    _each_feature(figure, names, draw)


def _subspace(
    album: _Album, found: dict[str, Any], names: list[str], key: str, subject: str, directions: int
) -> None:
    order = np.argsort(np.abs(found["mean_gradient"]["value"]), kind="stable")[-_MOST_FEATURES:]

    def vector(figure: Figure, entry: dict[str, Any], xlabel: str) -> None:
        with drawing(figure, xlabel, "", rows=[names[index] for index in order]) as axes:
            rows = np.arange(len(order))
            if entry["band"]:
                bodies = axes.violinplot(
                    np.array(entry["draws"])[:, order],
                    rows,
                    orientation="horizontal",
                    showextrema=False,
                    widths=0.85,
                )
                for body in bodies["bodies"]:
                    body.set(facecolor=_EXPERIMENTAL, alpha=0.3)
                axes.plot(
                    np.array(entry["band"])[:, order].ravel(),
                    np.tile(rows, 2),
                    "|",
                    color=_EXPERIMENTAL,
                )
            axes.plot(np.array(entry["value"])[order], rows, "ko", ms=4)
            axes.axvline(0, color="black", lw=0.8)

    share = found["detected_share"]
    bands = (
        ""
        if share is None
        else (
            f", with bootstrap replicates and their 95% band; {share:.0%} of those "
            "detect a difference"
        )
    )
    vector(
        album.add(f"{key}_gradient", f"{subject}: the mean standardised gradient{bands}"),
        found["mean_gradient"],
        "Mean gradient",
    )
    with drawing(
        album.add(f"{key}_eigenvalues", f"{subject}: the eigenvalues of the gradients' covariance"),
        "Direction",
        "Eigenvalue",
    ) as axes:
        axes.plot(range(1, len(names) + 1), found["eigenvalues"], "ko-", ms=4)
        axes.locator_params(axis="x", integer=True)
    for number, (entry, mixes) in enumerate(
        zip(found["directions"][:directions], found["mixes_with_next"], strict=False), 1
    ):
        caption = (
            f"{subject}: active direction {number}"
            + ". The next eigenvalue is close, so the two directions mix" * mixes
        )
        vector(album.add(f"{key}_direction{number}", caption), entry, "Component")
