"""The whole asymptotic inference on one likelihood, as results.json holds it."""

from contextlib import suppress
from dataclasses import dataclass, field
from statistics import NormalDist
from typing import Any

import numpy as np

from hepsift.analysis.inference.asymptotics import Asymptotics
from hepsift.analysis.inference.diagnostics import (
    Priors,
    goodness_of_fit,
    impacts,
    parameter_summary,
    prediction,
    sample_yields,
)
from hepsift.analysis.inference.likelihood import Data, Likelihood, Values
from hepsift.analysis.inference.profile import Covariance, Minimum, Profile
from hepsift.analysis.statistics.channels import FEW_EVENTS, has_low_counts
from hepsift.errors import NoResult

_POOR_FIT_BELOW = 0.01


@dataclass(frozen=True)
class Display:
    """The bins to draw. Its parameters have the fitted model's names, and it may have more."""

    likelihood: Likelihood
    counts: dict[str, np.ndarray]
    """For each channel whose data may be shown."""
    samples: dict[str, dict[str, str]] = field(default_factory=dict)


@dataclass(frozen=True)
class Inference:
    summary: dict[str, Any]
    background: Values
    """The parameters that describe the data best without a signal."""


def infer(
    likelihood: Likelihood, observed: Data | None, display: Display, control: Profile | None = None
) -> Inference:
    """While the signal regions are blind, `control` is the fit of the control regions alone."""
    _require_predicted(display)
    likelihood.require_measurable()
    seen = Profile(likelihood, observed) if observed else None
    anchor = seen or control
    background = likelihood.with_interest(anchor.at(0.0).values if anchor else {}, 0.0)
    nominal = likelihood.with_interest(background, 1.0)
    with suppress(NoResult):
        nominal = seen.at(1.0).values if seen else nominal
    without, with_signal = (
        Profile(likelihood, likelihood.asimov(v), curvature=seen.curvature if seen else None)
        for v in (background, nominal)
    )
    expected_errors = with_signal.covariance(with_signal.best)

    summary: dict[str, Any] = {
        "poi": likelihood.label(likelihood.interest.GetName()),
        "z_expected": with_signal.z_if_known,
        "interval_expected": {"68": with_signal.interval(0.6827), "95": with_signal.interval(0.95)},
        **Asymptotics(without, seen).summary(),
    }
    if seen:
        shown, minimum, fixed = seen, seen.unbounded, []
        summary |= {
            "mu_hat": minimum.values[likelihood.interest.GetName()],
            "z": seen.z,
            "p_value": NormalDist().cdf(-seen.z),
            "interval": {"68": seen.interval(0.6827), "95": seen.interval(0.95)},
        }
    elif control:
        shown, minimum, fixed = control, control.at(0.0), [likelihood.interest.GetName()]
    else:
        shown, minimum, fixed = with_signal, with_signal.best, []
    errors = expected_errors if shown is with_signal else shown.covariance(minimum, fixed)
    priors = Priors(shown.likelihood, shown.data)
    summary["fitted"] = "data" if seen else "control regions" if control else "Asimov data"
    summary |= parameter_summary(shown.likelihood, minimum, errors, priors)
    # At a best fit of zero nothing can move the signal strength down.
    on_data = seen and likelihood.interest.GetName() in errors.names
    source = (
        (shown, minimum, errors) if on_data else (with_signal, with_signal.best, expected_errors)
    )
    summary |= {"impacts": impacts(*source), "impacts_on": "data" if on_data else "Asimov data"}
    summary["regions"] = _regions(display, minimum if anchor else None, errors)
    summary["goodness_of_fit"] = anchor and _goodness(display, anchor, minimum, errors, priors)
    profiles = [without, with_signal, *([anchor] if anchor else [])]
    summary["flags"] = _flags(summary, display, background, likelihood, profiles)
    if not errors.accurate:
        summary["flags"]["covariance"] = (
            "Minuit's covariance is only approximate, and so are the parameters' errors, the "
            "impacts and the bands. Limits and significances do not use it."
        )
    return Inference(summary, background)


def _require_predicted(display: Display) -> None:
    likelihood = display.likelihood
    expected = likelihood.expected(likelihood.with_interest({}, 0.0))
    for channel, counts in display.counts.items():
        for index in np.flatnonzero((counts > 0) & ~(expected[channel] > 0))[:1]:
            raise NoResult(
                f"bin {index} of '{likelihood.label(channel)}' has data, but no positive background"
            )


def _regions(display: Display, minimum: Minimum | None, errors: Covariance) -> dict[str, Any]:
    likelihood = display.likelihood
    prior = Priors(likelihood, likelihood.measured()).covariance()
    fits = {"prefit": (likelihood.with_interest({}, 1.0), [prior])}
    if minimum:
        fits["postfit"] = minimum.values, [errors, prior]
    regions: dict[str, Any] = {
        channel: {"edges": likelihood.edges(channel).tolist()} for channel in likelihood.axes
    }
    for channel, counts in display.counts.items():
        regions[channel]["data"] = counts.tolist()
    for stage, (values, covariances) in fits.items():
        without = likelihood.with_interest(values, 0.0)
        # Before the fit the signal is only a hypothesis, so the band is the background's.
        totals = prediction(likelihood, without if stage == "prefit" else values, *covariances)
        alone, together = likelihood.expected(without), likelihood.expected(values)
        for channel, (total, covariance) in totals.items():
            samples = {
                name: sample_yields(likelihood, channel, function, without)
                for name, function in display.samples.get(channel, {}).items()
            }
            regions[channel][stage] = {
                "total": total.tolist(),
                "error": np.sqrt(covariance.diagonal().clip(min=0)).tolist(),
                "total_error": float(np.sqrt(max(covariance.sum(), 0))),
                "signal": (together[channel] - alone[channel]).tolist(),
                "backgrounds": {name: yields for name, yields in samples.items() if any(yields)}
                or {"background": alone[channel].tolist()},
            }
    return {likelihood.label(channel): region for channel, region in regions.items()}


def _goodness(
    display: Display, fit: Profile, minimum: Minimum, errors: Covariance, priors: Priors
) -> dict[str, float] | None:
    channels = [channel for channel in fit.likelihood.axes if channel in display.counts]
    if not channels:
        return None
    expected = display.likelihood.expected(minimum.values)
    seen, fitted = (
        np.concatenate([own[c] for c in channels]) for own in (display.counts, expected)
    )
    unconstrained = len(set(errors.names) - set(priors.measured))
    return goodness_of_fit(seen, fitted, minimum, priors, unconstrained)


def _flags(
    summary: dict[str, Any],
    display: Display,
    background: Values,
    likelihood: Likelihood,
    profiles: list[Profile],
) -> dict[str, str]:
    flags = {}
    if pinned := sorted(set().union(*(profile.at_limit for profile in profiles))):
        flags["at_limit"] = (
            f"{', '.join(map(likelihood.label, pinned))} ended at a limit in a fit, so the "
            "asymptotic formulae may not hold."
        )
    shown, limit = display.likelihood, summary["limit"]["expected"][2]
    alone, together = (shown.expected(shown.with_interest(background, mu)) for mu in (0.0, limit))
    if channels := [channel for channel in likelihood.axes if channel in alone]:
        b, total = (np.concatenate([counts[c] for c in channels]) for counts in (alone, together))
        if has_low_counts(total - b, b):
            flags["low_counts"] = (
                f"The most sensitive bins expect fewer than {FEW_EVENTS} background events, too "
                "few for the asymptotic formulae. Check with --toys."
            )
    else:
        flags["counts_unchecked"] = (
            "This model has no bins of one variable, so its counts were not checked against the "
            "needs of the asymptotic formulae. Check with --toys."
        )
    if (goodness := summary["goodness_of_fit"]) and goodness["p_value"] < _POOR_FIT_BELOW:
        flags["poor_fit"] = f"The model fits the data poorly: p = {goodness['p_value']:.2g}."
    return flags
