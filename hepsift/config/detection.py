"""The config's `detect`."""

from typing import Annotated, Literal

from pydantic import Field

from hepsift.config.document import Section
from hepsift.config.values import Count, Expression, OneOrMore, Positive

Share = Annotated[float, Field(ge=0, lt=1)]
Repeats = Annotated[int, Field(ge=0, le=100_000)]


class Subspace(Section):
    kappa: Positive = 0.5
    points: Count = Field(2000, ge=50)
    bootstraps: Repeats = 40


class Paper(Section):
    trees: Count = 500
    resamples: Count = Field(1000, ge=19, le=1_000_000)
    refits: Repeats = 0
    """For the in-sample permutation test, which is left out at 0."""
    strength_bootstraps: Repeats = 0


class Study(Section):
    fractions: OneOrMore[Share] = [0.2, 0.15, 0.1, 0.07, 0.05, 0.03, 0.01, 0]
    replicates: Count = 50
    example: Share = 0.15
    events: Count | None = None
    test_events: Count | None = None
    sampling: Literal["equal", "weighted", "paper"] = "weighted"
    misspecified: dict[str, Share] = {}
    refits: Repeats = 0
    also_draw: OneOrMore[Expression] | None = None


class Detect(Section):
    features: OneOrMore[Expression] | None = None
    regions: OneOrMore[str] | None = None
    signal: str | None = None
    subspace: Subspace = Subspace()
    paper: Paper | None = None
    study: Study | None = None
