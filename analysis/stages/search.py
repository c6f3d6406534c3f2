"""One signal against the background: the answer of each method, in results.json's terms.

With regions, systematics or free normalisations, every method fits the full likelihood, and differs
only in how it bins the signal regions. Without them, a count has a closed form and a template fit
is the mixture of two densities.
"""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from hepsift.analysis.inference.histfactory import OBSERVED, build_histfactory
from hepsift.analysis.inference.likelihood import Likelihood
from hepsift.analysis.inference.profile import Profile
from hepsift.analysis.stages.channels import ChannelMaker, Values
from hepsift.analysis.stages.events import Events, Store
from hepsift.analysis.stages.outcomes import Outcome, attempt, counted
from hepsift.analysis.statistics.channels import Channel, has_low_counts
from hepsift.analysis.statistics.counting import Count, TunedCuts, tune_cuts
from hepsift.analysis.statistics.fit import ProfileFit
from hepsift.analysis.statistics.specification import Assumptions, Specification, specify
from hepsift.analysis.statistics.templates import Templates, build_templates
from hepsift.analysis.statistics.workspace import (
    PARAMETER_OF_INTEREST,
    TemplateWorkspace,
    build_workspace,
)
from hepsift.config.likelihood import Binning
from hepsift.errors import NoResult
from hepsift.storage import file_name
from hepsift.trees import writing_objects

FIT_METHODS = {"fit": "shape", "combined": "combined"}


def open_likelihood(specification: Specification) -> tuple[Likelihood, dict[str, dict[str, str]]]:
    built = build_histfactory(specification)
    return Likelihood(built.workspace, built.workspace["ModelConfig"], built.labels), built.samples


def save_workspace(likelihood: Likelihood, path: Path) -> None:
    """At its nominal values, with the Asimov data of the nominal signal."""
    asimov = likelihood.asimov({})
    likelihood.workspace.Import(asimov.events, Rename="asimov", Silence=True)
    likelihood.use(likelihood.measured())
    likelihood.set({})
    with writing_objects(path) as store:
        store(likelihood.workspace, likelihood.workspace.GetName())


@dataclass
class Search:
    store: Store
    signal: str
    z_only: bool = False
    """Leaves out intervals, data and files."""

    def __post_init__(self) -> None:
        self.config, self.statistics = self.store.config, self.store.config.settings.statistics
        self.maker = ChannelMaker(self.store, self.signal)
        self.files: list[Path] = []

    @cached_property
    def events(self) -> Events:
        events = self.store.against_background(self.signal)
        for role, mask in ("signal", events.is_signal), ("background", ~events.is_signal):
            if not events.weights[mask].sum() > 0:
                raise NoResult(f"the signal regions hold no {role}")
        return events

    @property
    def is_plain(self) -> bool:
        config = self.config
        samples = config.samples_of(self.signal) + config.samples("background")
        return not (config.settings.regions or config.fit.free or any(map(config.sources, samples)))

    @property
    def assumptions(self) -> Assumptions:
        fit = self.config.fit
        uncertainty = self.statistics.background_uncertainty
        return Assumptions(
            self.signal, fit.free or [], fit.prune, fit.template_constraint, uncertainty
        )

    def scores(self, model: str, events: Events) -> np.ndarray:
        return events.score(self.config.score_name(model, self.signal))

    def tuned(self, variables: dict[str, np.ndarray], *options: Any) -> TunedCuts:
        events, statistics = self.events, self.statistics
        return tune_cuts(
            variables,
            events.weights,
            events.is_signal,
            self.store.folds(events),
            statistics.folds,
            statistics.least_background_events,
            *options,
        )

    def score_cuts(self, model: str) -> TunedCuts:
        return self.tuned({"score": self.scores(model, self.events)}, 0, (">=",))

    def passing(self, cuts: TunedCuts, model: str | None = None) -> Values:
        """The cuts are on stored variables, or on the score of `model`."""

        def passes(events: Events) -> np.ndarray:
            values_of = (lambda _: self.scores(model, events)) if model else events.__getitem__
            return cuts.passing(values_of, self.store.folds(events))

        return passes

    def count(
        self, method: str, cuts: TunedCuts | None = None, model: str | None = None
    ) -> Outcome:
        def outcome() -> Outcome:
            passing = self.passing(cuts, model) if cuts else None
            events = self.events.where(passing(self.events)) if passing else self.events
            found = counted(
                Count.of(events.weights, events.is_signal), self.statistics.background_uncertainty
            )
            if cuts:
                found["details"]["cuts"] = [asdict(cut) for cut in cuts.overall]
            if self.is_plain:
                return found
            channels = [self.maker.counted(name, passing) for name in self.config.regions("signal")]
            fitted = self.fitted(method, channels)
            return fitted | {"details": found["details"] | fitted["details"]}

        return attempt(outcome)

    def templates(self, model: str) -> Templates:
        events = self.events
        scores, weights, signal = self.scores(model, events), events.weights, events.is_signal
        return build_templates(
            scores[signal],
            scores[~signal],
            weights[signal],
            weights[~signal],
            self.statistics.least_background_events,
            self.statistics.templates,
        )

    def mixture(self, model: str, name: str = "mixture") -> TemplateWorkspace:
        return build_workspace(self.templates(model), name, self.statistics.background_uncertainty)

    def template_fits(
        self, model: str, mixture: Callable[[], TemplateWorkspace]
    ) -> dict[str, Outcome]:
        binning = Binning(variable=model, bins="kde")
        channels: list[Channel] = []

        def outcome(method: str) -> Outcome:
            if self.is_plain:
                return self._mixture_fit(mixture(), FIT_METHODS[method], model)
            if method == "fit":
                mixture().templates.require_distinct_shapes()
            channels[:] = channels or [
                self.maker.binned(r, binning) for r in self.config.regions("signal")
            ]
            return self.fitted(f"{model}_{method}", channels, shape_only=method == "fit")

        return {f"{model}_{method}": attempt(partial(outcome, method)) for method in FIT_METHODS}

    def observed_scores(self, model: str) -> np.ndarray | None:
        data = None if self.z_only else self.store.searched_data()
        return None if data is None else self.scores(model, data)

    def fitted(self, method: str, searched: list[Channel], *, shape_only: bool = False) -> Outcome:
        """The full likelihood, with `searched` as its signal regions."""
        assumed = replace(self.assumptions, shape_only=shape_only)
        likelihood, _ = open_likelihood(specify([*searched, *self._controls], assumed))
        likelihood.require_measurable()
        asimov = likelihood.asimov({})
        expected = Profile(likelihood, asimov)
        expected.covariance(expected.best)
        known = [v.GetName() for v in likelihood.nuisances if v.GetName() != "background_scale"]
        outcome = {"z": expected.z, "z_ideal": Profile(likelihood, asimov, known).z}
        bins = (
            np.concatenate(parts)
            for parts in zip(*((c.signal.yields, c.background) for c in searched), strict=True)
        )
        details: dict[str, Any] = {"low_counts": has_low_counts(*bins)}
        if not self.z_only:
            details |= _profile_summary(expected)
            if observed := likelihood.workspace.data(OBSERVED):
                seen = Profile(likelihood, likelihood.observed(observed))
                details["observed"] = attempt(lambda: {"z": seen.z, **_profile_summary(seen)})
            self.files.append(
                self.store.folder
                / "workspaces"
                / f"{file_name(self.signal)}.{file_name(method)}.root"
            )
            save_workspace(likelihood, self.files[-1])
            details["workspace_file"] = str(self.files[-1].relative_to(self.store.folder))
        return outcome | {"details": details}

    @cached_property
    def _controls(self) -> list[Channel]:
        return self.maker.declared("control")

    def _mixture_fit(self, built: TemplateWorkspace, kind: str, model: str) -> Outcome:
        templates = built.templates
        expected = ProfileFit(built, kind, templates.asimov())
        ideal = ProfileFit(built, kind, templates.asimov(), exact_templates=True)
        blocks = (t.total * t.block_shares for t in (templates.signal, templates.background))
        details: dict[str, Any] = {"low_counts": has_low_counts(*blocks)}
        if not self.z_only:
            details |= {"workspace": built.workspace.GetName(), **_mixture_summary(expected, kind)}
        observed = self.observed_scores(model)
        if observed is not None and len(observed):

            def seen() -> Outcome:
                fit = ProfileFit(built, kind, templates.count(observed))
                return {"z": fit.z, **_mixture_summary(fit, kind)}

            details["observed"] = attempt(seen)
        return {"z": expected.z, "z_ideal": ideal.z, "details": details}


def _mixture_summary(fit: ProfileFit, kind: str) -> dict[str, Any]:
    return {
        PARAMETER_OF_INTEREST[kind]: fit.value,
        "interval": fit.interval(0.95),
        "at_limit": fit.at_limit,
    }


def _profile_summary(profile: Profile) -> dict[str, Any]:
    return {
        "mu": profile.estimate,
        "interval": profile.interval(0.95),
        "at_limit": profile.estimate == 0,
        "nuisances_at_limit": sorted(map(profile.likelihood.label, profile.at_limit)),
    }
