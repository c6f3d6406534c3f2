"""The config's `detect`."""

from typing import Annotated, Literal

from pydantic import Field

from hepsift.config.document import Section
from hepsift.config.values import Count, Expression, OneOrMore, Positive

Share = Annotated[float, Field(ge=0, lt=1)]
Repeats = Annotated[int, Field(ge=0, le=100_000)]


class Subspace(Section):
    """The directions in which the data differs."""

    kappa: Positive = 0.5
    """The smoother's Gaussian weights have the width sd / kappa."""
    points: Count = Field(2000, ge=50)
    """The most events at which gradients are taken."""
    bootstraps: Repeats = 40
    """Refits for the bands."""


class Paper(Section):
    """The methods of Chakravarti et al."""

    trees: Count = 500
    """Of the random forest."""
    resamples: Count = Field(1000, ge=19, le=1_000_000)
    """For the bootstrap and permutation nulls."""
    refits: Repeats = 0
    """For the in-sample permutation test, which is left out at 0."""
    strength_bootstraps: Repeats = 0
    """Refits for further intervals of the signal strength."""


class Study(Section):
    """The tests' power on pseudo-experiments."""

    fractions: OneOrMore[Share] = [0.2, 0.15, 0.1, 0.07, 0.05, 0.03, 0.01, 0]
    """Of signal."""
    replicates: Count = 50
    """For each fraction."""
    example: Share = 0.15
    """The fraction that is drawn."""
    events: Count | None = None
    """The most in each sample; by default half the background. No event is in two samples."""
    test_events: Count | None = None
    """The most in a sample's test part. By default half."""
    sampling: Literal["equal", "weighted", "paper"] = "weighted"
    """`weighted` keeps events with the chance w / max(w), and `equal` ignores weights. `paper`
    weights only the experimental sample, as the authors do, so its background differs from
    the reference whenever there is signal."""
    misspecified: dict[str, Share] = {}
    """For each feature, repeats the study with the injected signal moved that share of the way
    to its least value. The supervised tests still learn the original."""
    refits: Repeats = 0
    """For the in-sample test in every replicate."""
    also_draw: OneOrMore[Expression] | None = None
    """Further variables to plot."""


class Detect(Section):
    """The search without a signal model."""

    features: OneOrMore[Expression] | None = None
    """By default the config's."""
    regions: OneOrMore[str] | None = None
    """By default all."""
    signal: str | None = None
    """The process for the supervised tests and the study. By default the first."""
    subspace: Subspace = Subspace()
    """Which variables differ."""
    paper: Paper | None = None
    """Adds the paper's methods."""
    study: Study | None = None
    """Adds pseudo-experiments."""
