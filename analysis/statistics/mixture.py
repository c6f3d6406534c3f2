"""`hepsift.Mixture`: what fraction of some scores is signal?"""

from dataclasses import dataclass, field
from statistics import NormalDist
from typing import Any, get_args

import numpy as np
from numpy.typing import ArrayLike

from hepsift.analysis.statistics.fit import ProfileFit
from hepsift.analysis.statistics.templates import build_templates, finite_values
from hepsift.analysis.statistics.workspace import build_workspace
from hepsift.config.schema import Estimator
from hepsift.errors import HepsiftError
from hepsift.libraries import require_safe_root


@dataclass(frozen=True)
class MixtureFit:
    alpha: float
    """The signal's fraction of the events, from 0 to 1."""
    z: float
    """The significance of alpha > 0, from the profile likelihood ratio."""
    at_limit: bool
    _profile: ProfileFit = field(repr=False)

    @property
    def p_value(self) -> float:
        return NormalDist().cdf(-self.z)

    def interval(self, level: float = 0.95) -> tuple[float, float]:
        """The profile-likelihood interval of alpha."""
        return self._profile.interval(level)


class Mixture:
    """The density alpha × signal + (1 − alpha) × background, with templates from simulated scores.

    The scale of the weights does not matter, and they may be negative. Fits include the templates'
    statistical uncertainty.
    """

    def __init__(
        self,
        signal_scores: ArrayLike,
        background_scores: ArrayLike,
        signal_weights: ArrayLike | None = None,
        background_weights: ArrayLike | None = None,
        *,
        estimator: Estimator = "rank",
    ) -> None:
        require_safe_root()
        if estimator not in get_args(Estimator):
            raise HepsiftError(f"the estimator is one of {get_args(Estimator)}, not {estimator!r}")
        self._templates = build_templates(
            signal_scores,
            background_scores,
            signal_weights,
            background_weights,
            estimator=estimator,
        )
        self._built = build_workspace(self._templates, "mixture")
        self._unsaved_scores: np.ndarray | None = None

    def fit(self, scores: ArrayLike) -> MixtureFit:
        """An extended unbinned maximum-likelihood fit."""
        values = finite_values(scores, "scores")
        edges = self._templates.edges
        if (edges[0], edges[-1]) == (0, 1) and (
            outside := np.count_nonzero((values < 0) | (values > 1))
        ):
            raise HepsiftError(
                f"the templates are of probabilities, but {outside} scores lie outside [0, 1]"
            )
        profile = ProfileFit(self._built, "shape", self._templates.count(values))
        self._unsaved_scores = values.copy()
        return MixtureFit(profile.value, profile.z, profile.at_limit, profile)

    @property
    def workspace(self) -> Any:
        """The RooWorkspace. Its data set `observed` holds the scores of the latest fit."""
        import ROOT

        workspace = self._built.workspace
        ROOT.SetOwnership(workspace, False)  # the caller may keep its parts longer than this object
        if self._unsaved_scores is not None:
            observed = self._built.dataset("observed", self._unsaved_scores)
            if stored := workspace.data("observed"):
                stored.reset()
                stored.append(observed)
            else:
                workspace.Import(observed, Silence=True)
            workspace["n_total"].setVal(len(self._unsaved_scores))
            self._unsaved_scores = None
        return workspace
