"""Plots of one template fit: the templates, the fit and its likelihood curve."""

from pathlib import Path
from typing import Any

import numpy as np

from hepsift.analysis.report.style import (
    BACKGROUND_COLOURS,
    SCORE_BINS,
    SIGNAL_COLOURS,
    Figure,
    data_points,
    drawing,
    histogram,
    label,
    logarithmic,
    points,
)
from hepsift.analysis.stages.events import Store

_BACKGROUND, _SIGNAL = BACKGROUND_COLOURS[0], SIGNAL_COLOURS[0]


def fit_figures(
    store: Store,
    signal: str,
    model: str,
    curves: dict[str, Any],
    details: dict[str, Any],
    folder: Path,
) -> list[Figure]:
    events, score = store.against_background(signal), store.config.score_name(model, signal)
    observed = store.searched_data() if curves["observed"] else None
    data_name = "data" if observed else "Asimov data"
    templates, fit, likelihood = (
        Figure.named("fits", signal, f"{signal}, {model}: {caption}", folder, name, signal, model)
        for name, caption in (
            ("templates", "the templates, over the simulated events that they come from"),
            ("fit", f"the shape fit to {data_name}"),
            ("likelihood", "its profile likelihood for the signal fraction α"),
        )
    )

    def binned(name: str) -> np.ndarray:
        return np.diff(
            np.interp(SCORE_BINS, curves["edges"], np.append(0, np.cumsum(curves[name])))
        )

    with drawing(templates, f"{model} score", "Fraction of events") as axes:
        for name, mask, colour in (
            ("background", ~events.is_signal, _BACKGROUND),
            ("signal", events.is_signal, _SIGNAL),
        ):
            weights = events.weights[mask] / events.weights[mask].sum()
            axes.stairs(
                binned(name), SCORE_BINS, color=colour, lw=1.5, label=label(f"{name} template")
            )
            points(
                axes,
                SCORE_BINS,
                *histogram(events.score(score)[mask], weights, SCORE_BINS),
                f"simulated {name}",
                colour,
            )
        logarithmic(axes, binned("signal"), binned("background"))
        axes.set_xlim(0, 1)

    with drawing(fit, f"{model} score", "Events") as axes:
        background = binned("fitted_background")
        data = np.histogram(observed.score(score), SCORE_BINS)[0] if observed else binned("asimov")
        axes.stairs(
            background,
            SCORE_BINS,
            fill=True,
            color=_BACKGROUND,
            alpha=0.6,
            label=label("background"),
        )
        total = background + binned("fitted_signal")
        axes.stairs(
            total,
            SCORE_BINS,
            baseline=background,
            fill=True,
            color=_SIGNAL,
            alpha=0.6,
            label=label(signal),
        )
        axes.stairs(
            binned("background_only"),
            SCORE_BINS,
            color="black",
            ls="--",
            label=label("fit without signal"),
        )
        for cut in details.get(f"{model}_cut", {}).get("cuts", []):
            axes.axvline(
                cut["value"],
                ymax=0.7,
                color="grey",
                ls=":",
                label=label(f"score cut {cut['value']:g}"),
            )
        data_points(axes, SCORE_BINS, data, data_name)
        logarithmic(axes, background, data)
        axes.set_xlim(0, 1)

    with drawing(likelihood, "Signal fraction α", "−2 Δ ln L") as axes:
        draw_likelihood(axes, [(data_name, curves, _SIGNAL)])
    return [templates, fit, likelihood]


def draw_likelihood(axes: Any, curves: list[tuple[str, dict[str, Any], str]]) -> None:
    """Takes each curve's name, points and colour."""
    for name, curve, colour in curves:
        # The signed root is nearly a straight line, so it interpolates well.
        alpha, q = np.array(curve["alpha"]), np.array(curve["q"])
        fine = np.linspace(alpha[0], alpha[-1], 200)
        root = np.interp(fine, alpha, np.sqrt(q) * np.sign(alpha - alpha[q.argmin()]))
        axes.plot(fine, np.where(abs(root) < 3.3, root**2, np.nan), color=colour, label=label(name))
    for sigmas in 1, 2, 3:
        axes.axhline(sigmas**2, color="grey", ls=":", lw=1)
        axes.text(
            0.02, sigmas**2 + 0.15, f"{sigmas}σ", transform=axes.get_yaxis_transform(), color="grey"
        )
    axes.set_ylim(0, 15)
    axes.locator_params(axis="x", nbins=5)
