"""The config's `regions`, `systematics` and `fit`."""

from itertools import pairwise
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from hepsift.config.document import Section
from hepsift.config.values import Expression, OneOrMore

MOST_BINS = 1000


def _as_edges(value: Any) -> Any:
    try:
        if isinstance(value, dict) and list(value) == ["edges"]:
            edges = [float(edge) for edge in value["edges"]]
        else:
            count, low, high = int(value[0]), *map(float, value[1:])
            steps = range(min(count, MOST_BINS + 1) + 1)
            edges = [low + (high - low) * step / count for step in steps]
    except (TypeError, ValueError, LookupError, ZeroDivisionError):
        raise ValueError(
            f"expected [number, low, high] or {{edges: [...]}}, found {value!r}"
        ) from None
    if not 1 < len(edges) <= MOST_BINS + 1 or not all(a < b for a, b in pairwise(edges)):
        raise ValueError(f"expected 1 to {MOST_BINS} bins, with rising edges")
    return edges


Edges = Annotated[list[float], BeforeValidator(_as_edges)]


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


Relative = Annotated[float, BeforeValidator(_relative)]


class Binning(Section):
    variable: Expression | None = None
    bins: Annotated[
        Literal["auto", "kde"] | list[float],
        BeforeValidator(lambda v: v if v in ("auto", "kde") else _as_edges(v)),
    ] = "auto"

    @model_validator(mode="after")
    def _bins_have_a_variable(self) -> Self:
        if self.bins != "auto" and not self.variable:
            raise ValueError("`bins` needs a `variable`")
        return self


class Fit(Binning):
    """Its variable and bins are those of every signal region that has none of its own."""

    free: OneOrMore[str] | None = None
    prune: float = Field(0.005, ge=0, lt=1)
    template_constraint: Literal["poisson", "gaussian"] = "poisson"


class Region(Section):
    role: Literal["signal", "control", "validation", "source"]
    cuts: OneOrMore[Expression] | None = None
    scores: dict[str, tuple[float, float]] = {}
    fit: Binning | None = None


class Sides(Section):
    up: Expression
    down: Expression | None = None

    def items(self) -> list[tuple[str, str]]:
        return [("up", self.up), *([("down", self.down)] if self.down else [])]


class Change(Section):
    up: Relative
    down: Relative | None = None

    def factors(self) -> dict[str, float]:
        return {
            "up": 1 + self.up,
            "down": 1 / (1 + self.up) if self.down is None else 1 + self.down,
        }


class Systematic(Section):
    normalisation: (
        Annotated[Change, BeforeValidator(lambda v: v if isinstance(v, dict) else {"up": v})] | None
    ) = None
    weights: Sides | Annotated[list[Expression], Field(min_length=1)] | Expression | None = None
    members: OneOrMore[Annotated[int, Field(ge=0)]] | None = None
    combine: Literal["envelope", "rms", "hessian", "each"] | None = None
    replace: dict[str, Sides] = {}
    vary: dict[str, Sides] = {}
    propagate: str | None = None
    samples: OneOrMore[str] | None = None
    regions: OneOrMore[str] | None = None
    keep_norm: bool = False
    symmetrise: bool = False
    smooth: bool = False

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
