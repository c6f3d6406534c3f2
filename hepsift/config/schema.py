"""The analysis config. Its docstrings become the reference page and the JSON Schema."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from hepsift.config.detection import Detect
from hepsift.config.document import Section
from hepsift.config.likelihood import Edges, Fit, Region, Systematic
from hepsift.config.models import Imported, Network, Trees
from hepsift.config.values import (
    TEXT,
    TEXTS,
    Count,
    CrossSection,
    Expression,
    Identifier,
    Luminosity,
    OneOrMore,
    Positive,
    Seed,
    Written,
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
    """Another tree, whose branches join each file's, entry by entry."""

    tree: str | None = None
    """Its name, if its file has several."""
    files: OneOrMore[str] | None = None
    """One for each input file, in the same order. Without them, it is in the same file."""


class Input(Section):
    """How to read the files. A sample can override each key, directly or under its own `input`."""

    preset: str | None = None
    """`nanoaod`, `atlas_open_data`, `physlite` or `delphes`, which sets the tree, the weight,
    the event key and the sum of weights."""
    files: OneOrMore[str] | None = None
    """Paths, patterns, `root://` addresses, or `.txt` lists of those. `--files` replaces the
    shared ones."""
    tree: str | None = None
    """A TTree or RNTuple. By default the file's only one, else `Events`."""
    weight: Expression | None = None
    """The generator's weight. By default 1, or `genWeight` if the sum of weights comes from
    `Runs`."""
    sum_of_weights: Annotated[
        float | Literal["events"] | None, BeforeValidator(_sum_of_weights)
    ] = None
    """`events` sums over the files, which is right only if they are not skimmed. By default the
    files' own record."""
    event: Expression | None = None
    """The event key, a whole number that picks the fold. By default the branch `event`, else a
    hash of the row."""
    missing: float | None = None
    """A value, such as -999, that floating-point branches and table columns read as NaN."""
    friends: OneOrMore[Friend] | None = None
    """Further trees of the same events."""


class Sample(Input):
    """One unit of normalisation. It also takes the keys of `input`."""

    role: Literal["signal", "background", "data"]
    """Data has weight 1, and is blind in a search."""
    input: Input = Input()
    """Overrides the shared `input`."""
    process: str | None = None
    """Samples of one process count as one in plots, fits and significances. By default the
    sample's name."""
    era: str | None = None
    """One of the `eras`."""
    stream: str | None = None
    """For data: its entry under `triggers`."""
    select: Expression | None = None
    """A condition that takes part of the files. `sum_of_weights: events` still sums the whole
    files."""
    cross_section: CrossSection | None = None
    """Without one, an event's yield is its weight."""
    k_factor: Positive | None = None
    """A further factor on the yield."""
    normalise_to: Positive | None = None
    """The yield that the sample shall have after all cuts. The raw yield is shown beside it."""
    entries: Annotated[int, Field(ge=0)] | None = None
    """The number of entries that the files must hold."""
    parameters: dict[Identifier, float] = {}
    """Numbers that place a signal in a grid. One sample of a process is enough."""
    source: str | None = Field(None, alias="from")
    """For a background from data: the data sample or process."""
    subtract: OneOrMore[str] | None = None
    """The simulation to take from that data."""
    regions: dict[str, str] = {}
    """For each region with this background, its source region."""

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
    """A collection, ordered by falling pT."""

    sources: OneOrMore[str] = Field(alias="from")
    """The prefix of its array branches, another object, or a list of objects to merge."""
    define: dict[Identifier, Expression] = {}
    """Further fields, or replacements for some."""
    select: Expression | None = None
    """A condition on its fields."""


class OverlapStep(Section):
    """One step of overlap removal. Only survivors take part in later steps."""

    discard: str
    """The object that gives way."""
    keep: str
    """The object that stays."""
    delta_r: float = Field(gt=0)
    """The distance in η and φ below which they overlap."""


class Candidate(Section):
    """The first combination of distinct objects, in pT order of the picks, that passes."""

    pick: dict[Identifier, str] = Field(min_length=1, max_length=32)
    """Each pick's name, and the object that it comes from."""
    where: Expression | None = None
    """A condition on the picks."""
    best: Expression | None = None
    """Take the passing combination with the least value instead."""
    without: OneOrMore[str] | None = None
    """Candidates that must exist, and whose particles are not picked again."""


class Weight(Section):
    """A factor on simulated events. It does not enter the sum of weights."""

    value: Expression
    """The factor."""
    after: str | None = None
    """The cut from which on it applies. By default from the start."""
    samples: OneOrMore[str] | None = None
    """The processes or samples that get it. By default all simulation."""


class Correction(Section):
    """A correctionlib entry, which expressions call as a function of its inputs."""

    file: str
    """JSON, which can be gzipped."""
    name: str
    """The entry's name in the file."""


Triggers = Annotated[
    dict[str, OneOrMore[str]],
    BeforeValidator(lambda v: v if isinstance(v, dict) else {"": v}),
    Written("names of branches, or streams with those", lambda own: [TEXT, TEXTS, own]),
]


class Era(Section):
    """Each setting replaces the config's own, or adds to it, for the era's samples."""

    luminosity: Luminosity
    """Of this era alone."""
    golden_json: str | None = None
    """Its luminosity mask."""
    triggers: Triggers = {}
    """Its triggers."""
    define: dict[Identifier, Expression] = {}
    """Its own definitions."""
    corrections: dict[Identifier, Correction] = {}
    """Its own corrections."""


class Histogram(Section):
    """It is filled in the event loop, for every systematic."""

    of: Expression
    """A number, or a list for one entry per item."""
    bins: Edges
    """Up to 100,000."""
    where: Expression | None = None
    """A further condition."""
    without: str | None = None
    """A cut to leave out, for an N−1 plot."""
    region: str | None = None
    """The region to show."""
    label: str | None = None
    """The title of the axis."""
    log: bool = False
    """A logarithmic axis of yields."""


class Skim(Section):
    """For `hepsift skim`."""

    keep: list[str] = ["*"]
    """Patterns of branches. Those that the config reads always stay."""


class Scan(Section):
    """The sequential cut scan."""

    variables: OneOrMore[Expression] | None = None
    """To scan besides the features."""
    kinematics: bool = True
    """Also scan ΔR and Δφ between a candidate's picks, and each pick's Δφ and transverse mass
    with `MET`."""
    least_gain: float = Field(0.01, ge=0)
    """Stop when the best further cut raises z by less than this fraction."""


class Explain(Section):
    """Shapley values of the distance correlation."""

    signal: str | None = None
    """By default the first model's."""
    models: list[str] | None = None
    """By default all."""
    features: OneOrMore[Expression] | None = None
    """By default the config's."""
    events: Count = Field(2000, ge=10, le=50_000)
    """In a draw, half of them signal. Fewer if the weights leave too few."""
    draws: Count = Field(10, le=1000)
    """Each is without replacement, in proportion to the positive weights."""
    seconds: Positive | None = None
    """A rough budget of CPU time for all draws. Without it, up to 16 features get exact values."""
    standardise: bool = True
    """Give each feature unit variance."""


class Projection(Section):
    """The significances at other luminosities, or under another weight."""

    luminosity: OneOrMore[Luminosity] | None = None
    """The luminosities to scale to."""
    weight: Expression | None = None
    """Instead: a factor on each event that uses `$x`. A condition acts as a cut."""
    values: OneOrMore[float] | None = None
    """Of `$x`."""
    signals: OneOrMore[str] | None = None
    """The signals to project."""
    models: list[str] | None = None
    """By default all."""

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        given = bool(self.luminosity), "$x" in (self.weight or ""), bool(self.values)
        if given not in ((True, False, False), (False, True, True)) or given[0] == bool(
            self.weight
        ):
            raise ValueError("give either `luminosity`, or `values` and a `weight` that uses $x")
        return self


class Report(Section):
    """What the report shows."""

    style: Literal["atlas", "cms"] | None = None
    """Of the histograms."""
    label: str = "Work in progress"
    """Beside the experiment's name."""
    signals: OneOrMore[str] | None = None
    """Those that get their own plots and tables; by default the first four. The others share one
    table."""


class Statistics(Section):
    """What all methods share."""

    folds: int = Field(5, ge=2, le=100)
    """For training, and for judging cuts."""
    least_background_events: float = Field(25, ge=5)
    """The effective simulated background events that a tuned cut or a template block must keep."""
    background_uncertainty: float = Field(0, ge=0, le=1)
    """Relative, on the total background yield."""
    templates: Estimator = "rank"
    """The density estimate."""


class Schema(Section):
    """A hepsift analysis. Paths are relative to the file that gives them."""

    title: str | None = None
    """Of the report."""
    luminosity: Luminosity | None = None
    """Needed for cross sections."""
    seed: Seed = 0
    """For training, `explain` and `detect`."""
    input: Input = Input()
    """What the samples share."""
    samples: dict[str, Sample] = Field(min_length=1)
    """Signal, background and data."""
    eras: dict[str, Era] = {}
    """Periods with their own luminosity."""
    golden_json: str | None = None
    """A luminosity mask for the data."""
    triggers: Triggers = {}
    """An event must fire one. By stream, in order of precedence, if there are several."""
    headers: OneOrMore[str] | None = None
    """C++ files whose functions the expressions can call."""
    corrections: dict[Identifier, Correction] = {}
    """Functions from correctionlib files."""
    weights: dict[
        Identifier,
        Annotated[
            Weight,
            BeforeValidator(lambda v: v if isinstance(v, dict) else {"value": v}),
            Written(forms=lambda own: [TEXT | {"written": "expression"}, own]),
        ],
    ] = {}
    """Further factors on simulated events."""
    histograms: dict[str, Histogram] = {}
    """For the report and `results.json`."""
    skim: Skim = Skim()
    """What a skim keeps."""
    objects: dict[Identifier, Object] = {}
    """Electrons, jets and the like."""
    overlap_removal: list[OverlapStep] = []
    """In order."""
    candidates: dict[Identifier, Candidate] = {}
    """Combinations of objects."""
    define: dict[Identifier, Expression] = {}
    """Names for expressions."""
    cuts: dict[str, Expression] = {}
    """Conditions, applied in order."""
    features: OneOrMore[Expression] | None = None
    """One number each. They are stored, plotted, scanned and given to the models."""
    scan: Scan = Scan()
    """The cut scan."""
    models: dict[str, Annotated[Trees | Network | Imported, Field(discriminator="kind")]] = {}
    """Classifiers."""
    statistics: Statistics = Statistics()
    """Folds, floors and templates."""
    regions: dict[str, Region] = {}
    """Without them, all selected events form the signal region `selection`."""
    systematics: dict[str, OneOrMore[Systematic]] = {}
    """Each name is one nuisance parameter. A list lets it act differently on different samples
    or regions."""
    fit: Fit | None = None
    """With this, `regions` or `systematics`, each signal gets limits."""
    reference: str | None = None
    """The signal whose cuts and templates are tried on the others. By default that of the first
    model that trains on only one."""
    projections: dict[str, Projection] = {}
    """Significances under other conditions."""
    explain: Explain | None = None
    """Makes `run` compute Shapley values."""
    detect: Detect | None = None
    """Makes `run` search without a signal model."""
    report: Report = Report()
    """Style, and which signals to draw."""
    unblind: bool = False
    """Show the data in the signal regions."""

    def parents_of(self, name: str) -> list[str]:
        """The objects that the object `name` is derived or merged from, if any."""
        sources = self.objects[name].sources
        is_derived = len(sources) > 1 or (sources[0] != name and sources[0] in self.objects)
        return sources if is_derived else []
