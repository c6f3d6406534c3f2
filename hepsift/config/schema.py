"""The analysis config. docs/config.md describes it for users."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from hepsift.config.detection import Detect
from hepsift.config.document import Section
from hepsift.config.likelihood import Edges, Fit, Region, Systematic
from hepsift.config.models import Imported, Network, Trees
from hepsift.config.values import (
    Count,
    CrossSection,
    Expression,
    Identifier,
    Luminosity,
    OneOrMore,
    Positive,
    Seed,
)

Estimator = Literal["rank", "gaussian", "keys"]


def _sum_of_weights(value: Any) -> Any:
    try:
        if value == "events" or 0 < float(value) < float("inf"):
            return value
    except (TypeError, ValueError):
        pass
    raise ValueError(f"expected a positive number or 'events', found {value!r}")


class Friend(Section):
    tree: str | None = None
    files: OneOrMore[str] | None = None


class Input(Section):
    preset: str | None = None
    files: OneOrMore[str] | None = None
    tree: str | None = None
    weight: Expression | None = None
    sum_of_weights: Annotated[
        float | Literal["events"] | None, BeforeValidator(_sum_of_weights)
    ] = None
    event: Expression | None = None
    missing: float | None = None
    friends: OneOrMore[Friend] | None = None


class Sample(Input):
    role: Literal["signal", "background", "data"]
    input: Input = Input()
    process: str | None = None
    era: str | None = None
    stream: str | None = None
    select: Expression | None = None
    cross_section: CrossSection | None = None
    k_factor: Positive | None = None
    normalise_to: Positive | None = None
    entries: Annotated[int, Field(ge=0)] | None = None
    parameters: dict[Identifier, float] = {}
    source: str | None = Field(None, alias="from")
    subtract: OneOrMore[str] | None = None
    regions: dict[str, str] = {}

    @model_validator(mode="after")
    def _suits_its_role(self) -> Self:
        scaled = self.cross_section or self.normalise_to or self.k_factor or self.input.weight
        if self.role == "data" and (scaled or self.weight):
            raise ValueError("data has weight 1, so it takes no weight, cross section or yield")
        if self.source or self.subtract or self.regions:
            allowed = {"role", "process", "source", "subtract", "regions", "weight"}
            if not (self.source and self.regions and self.role == "background"):
                raise ValueError(
                    "an estimate from data needs `from`, `regions` and `role: background`"
                )
            if extra := self.model_fields_set - allowed:
                raise ValueError(f"an estimate from data takes no `{min(extra)}`")
        return self


class Object(Section):
    sources: OneOrMore[str] = Field(alias="from")
    define: dict[Identifier, Expression] = {}
    select: Expression | None = None


class OverlapStep(Section):
    discard: str
    keep: str
    delta_r: float = Field(gt=0)


class Candidate(Section):
    pick: dict[Identifier, str] = Field(min_length=1)
    where: Expression | None = None
    best: Expression | None = None
    without: OneOrMore[str] | None = None


class Weight(Section):
    value: Expression
    after: str | None = None
    samples: OneOrMore[str] | None = None


class Correction(Section):
    file: str
    name: str


Triggers = Annotated[
    dict[str, OneOrMore[str]], BeforeValidator(lambda v: v if isinstance(v, dict) else {"": v})
]


class Era(Section):
    """Each setting replaces the config's own, or adds to it, for the era's samples."""

    luminosity: Luminosity
    golden_json: str | None = None
    triggers: Triggers = {}
    define: dict[Identifier, Expression] = {}
    corrections: dict[Identifier, Correction] = {}


class Histogram(Section):
    of: Expression
    bins: Edges
    where: Expression | None = None
    without: str | None = None
    region: str | None = None
    label: str | None = None
    log: bool = False


class Skim(Section):
    keep: list[str] = ["*"]


class Scan(Section):
    variables: OneOrMore[Expression] | None = None
    kinematics: bool = True
    least_gain: float = Field(0.01, ge=0)


class Explain(Section):
    signal: str | None = None
    models: list[str] | None = None
    features: OneOrMore[Expression] | None = None
    events: Count = Field(2000, ge=10, le=50_000)
    draws: Count = Field(10, le=1000)
    seconds: Positive | None = None
    standardise: bool = True


class Projection(Section):
    luminosity: OneOrMore[Luminosity] | None = None
    weight: Expression | None = None
    values: OneOrMore[float] | None = None
    signals: OneOrMore[str] | None = None
    models: list[str] | None = None

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        given = bool(self.luminosity), "$x" in (self.weight or ""), bool(self.values)
        if given not in ((True, False, False), (False, True, True)) or given[0] == bool(
            self.weight
        ):
            raise ValueError("give either `luminosity`, or `values` and a `weight` that uses $x")
        return self


class Report(Section):
    style: Literal["atlas", "cms"] | None = None
    label: str = "Work in progress"
    signals: OneOrMore[str] | None = None


class Statistics(Section):
    folds: int = Field(5, ge=2, le=100)
    least_background_events: float = Field(25, ge=5)
    background_uncertainty: float = Field(0, ge=0, le=1)
    templates: Estimator = "rank"


class Schema(Section):
    title: str | None = None
    luminosity: Luminosity | None = None
    seed: Seed = 0
    input: Input = Input()
    samples: dict[str, Sample] = Field(min_length=1)
    eras: dict[str, Era] = {}
    golden_json: str | None = None
    triggers: Triggers = {}
    headers: OneOrMore[str] | None = None
    corrections: dict[Identifier, Correction] = {}
    weights: dict[
        Identifier,
        Annotated[Weight, BeforeValidator(lambda v: v if isinstance(v, dict) else {"value": v})],
    ] = {}
    histograms: dict[str, Histogram] = {}
    skim: Skim = Skim()
    objects: dict[Identifier, Object] = {}
    overlap_removal: list[OverlapStep] = []
    candidates: dict[Identifier, Candidate] = {}
    define: dict[Identifier, Expression] = {}
    cuts: dict[str, Expression] = {}
    features: OneOrMore[Expression] | None = None
    scan: Scan = Scan()
    models: dict[str, Annotated[Trees | Network | Imported, Field(discriminator="kind")]] = {}
    statistics: Statistics = Statistics()
    regions: dict[str, Region] = {}
    systematics: dict[str, OneOrMore[Systematic]] = {}
    fit: Fit | None = None
    reference: str | None = None
    projections: dict[str, Projection] = {}
    explain: Explain | None = None
    detect: Detect | None = None
    report: Report = Report()
    unblind: bool = False

    def parents_of(self, name: str) -> list[str]:
        """The objects that the object `name` is derived or merged from, if any."""
        sources = self.objects[name].sources
        is_derived = len(sources) > 1 or (sources[0] != name and sources[0] in self.objects)
        return sources if is_derived else []
