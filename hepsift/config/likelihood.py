"""The config's `regions`, `systematics` and `fit`."""

from functools import partial
from itertools import pairwise
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from hepsift.config.document import Section
from hepsift.config.values import TEXT, Expression, OneOrMore, Written

MOST_FITTED_BINS, MOST_HISTOGRAM_BINS = 1000, 100_000


_BINS = "`[number, low, high]` or `{edges: [...]}`"
_BIN_FORMS: list[dict[str, Any]] = [
    {"type": "array", "minItems": 3, "maxItems": 3},
    {"type": "object", "properties": {"edges": {"type": "array"}}, "additionalProperties": False},
]


def _as_edges(most: int, value: Any) -> Any:
    try:
        if isinstance(value, dict) and list(value) == ["edges"]:
            edges = [float(edge) for edge in value["edges"]]
        else:
            count, low, high = int(value[0]), *map(float, value[1:])
            steps = range(min(count, most + 1) + 1)
            edges = [low + (high - low) * step / count for step in steps]
    except (TypeError, ValueError, LookupError, ZeroDivisionError):
        raise ValueError(
            f"expected [number, low, high] or {{edges: [...]}}, found {value!r}"
        ) from None
    if not 1 < len(edges) <= most + 1 or not all(a < b for a, b in pairwise(edges)):
        raise ValueError(f"expected 1 to {most:,} bins, with rising edges")
    return edges


Edges = Annotated[
    list[float],
    BeforeValidator(partial(_as_edges, MOST_HISTOGRAM_BINS)),
    Written(_BINS, lambda _: _BIN_FORMS),
]


def _relative(value: Any) -> float:
    """1.05 is refused: some tools write a 5% uncertainty so, and here it would be 105%."""
    text = str(value).strip()
    try:
        number = float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        number = -1
    if not -1 < number < (float("inf") if text.endswith("%") else 1):
        raise ValueError(f"expected a relative change, such as 0.05 or 5%, found {value!r}")
    return number


Relative = Annotated[
    float, BeforeValidator(_relative), Written("such as `0.05` or `5%`", lambda _: [TEXT])
]


class Binning(Section):
    """What a region fits. The outer bins hold the overflow."""

    variable: Expression | None = None
    """An expression or a model. Without one, the region is one count."""
    bins: Annotated[
        Literal["auto", "kde"] | list[float],
        BeforeValidator(lambda v: v if v in ("auto", "kde") else _as_edges(MOST_FITTED_BINS, v)),
        Written(f"`auto`, `kde`, {_BINS}", lambda _: [{"enum": ["auto", "kde"]}, *_BIN_FORMS]),
    ] = "auto"
    """Up to 1,000."""

    @model_validator(mode="after")
    def _bins_have_a_variable(self) -> Self:
        if self.bins != "auto" and not self.variable:
            raise ValueError("`bins` needs a `variable`")
        return self


class Fit(Binning):
    """The likelihood. Its variable and bins serve every signal region without its own."""

    free: OneOrMore[str] | None = None
    """Background processes with a free normalisation, `norm_<process>`."""
    prune: float = Field(0.005, ge=0, lt=1)
    """Effects below this in every bin can be left out."""
    template_constraint: Literal["poisson", "gaussian"] = "poisson"
    """On the backgrounds' simulated counts. pyhf's is `gaussian`."""


class Region(Section):
    """A part of the selected events."""

    role: Literal["signal", "control", "validation", "source"]
    """Signal and control regions are fitted, validation regions only predicted. A source gives a
    background from data."""
    cuts: OneOrMore[Expression] | None = None
    """Conditions that must all hold."""
    scores: dict[str, tuple[float, float]] = {}
    """For each model, `[low, high]`."""
    fit: Binning | None = None
    """By default the config's `fit` in a signal region, else one count."""


class Sides(Section):
    """The two sides of a variation."""

    up: Expression
    """One side."""
    down: Expression | None = None
    """By default it mirrors `up`."""

    def items(self) -> list[tuple[str, str]]:
        return [("up", self.up), *([("down", self.down)] if self.down else [])]


class Change(Section):
    """An asymmetric normalisation."""

    up: Relative
    """One side."""
    down: Relative | None = None
    """By default the inverse factor."""

    def factors(self) -> dict[str, float]:
        return {
            "up": 1 + self.up,
            "down": 1 / (1 + self.up) if self.down is None else 1 + self.down,
        }


class Systematic(Section):
    """It has exactly one of `normalisation`, `weights`, `replace` and `vary`."""

    normalisation: (
        Annotated[
            Change,
            BeforeValidator(lambda v: v if isinstance(v, dict) else {"up": v}),
            Written(forms=lambda own: [TEXT | {"written": "such as `5%`"}, own]),
        ]
        | None
    ) = None
    """A relative change, which is log-normal."""
    weights: Sides | Annotated[list[Expression], Field(min_length=1)] | Expression | None = None
    """Factors on the event's weight: two sides, a list of them, or an array."""
    members: OneOrMore[Annotated[int, Field(ge=0)]] | None = None
    """Indices that pick from the array."""
    combine: Literal["envelope", "rms", "hessian", "each"] | None = None
    """For a list or an array, bin by bin: its envelope, the RMS of replicas or a sum in
    quadrature; or one parameter for `each` member."""
    replace: dict[str, Sides] = {}
    """For each sample, the samples that stand in for it. Those are in no stack and no training."""
    vary: dict[str, Sides] = {}
    """For each `object.field`, single-valued branch or `define`, its varied value."""
    propagate: str | None = None
    """The missing momentum, such as `MET`, that follows the varied objects."""
    samples: OneOrMore[str] | None = None
    """Where it acts. By default on all simulation."""
    regions: OneOrMore[str] | None = None
    """Where it acts. By default everywhere."""
    keep_norm: bool = False
    """Scale each sample's variation to its nominal yield after the config's `cuts`."""
    symmetrise: bool = False
    """Give both sides the mean of their sizes."""
    smooth: bool = False
    """Replace the relative change by a local straight line through it, keeping the total."""

    @property
    def varied_sides(self) -> list[str]:
        return [side for side, _ in next(iter(self.vary.values())).items()] if self.vary else []

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        if sum(map(bool, (self.normalisation, self.weights, self.replace, self.vary))) != 1:
            raise ValueError("give exactly one of `normalisation`, `weights`, `replace` and `vary`")
        if isinstance(self.weights, list | str) != bool(self.combine):
            raise ValueError(
                "a list or an array of `weights`, and nothing else, needs `combine`: envelope, "
                "rms, hessian or each. For one weight write `weights: {up: ...}`"
            )
        if self.members and not isinstance(self.weights, str):
            raise ValueError("`members` picks from an array of `weights`")
        if self.propagate and not any("." in target for target in self.vary):
            raise ValueError("`propagate` goes with `vary` of an object's field, such as jet.pt")
        if len({bool(sides.down) for sides in self.vary.values()}) > 1:
            raise ValueError("give `down` for all of the varied values, or for none")
        if self.replace and self.samples:
            raise ValueError("`replace` already names its samples")
        if self.normalisation and self.keep_norm:
            raise ValueError("`keep_norm` would cancel this normalisation")
        return self
