"""The analysis config. docs/config.md describes it for users."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from hepsift.config.document import Section
from hepsift.config.values import Count, CrossSection, Identifier, Luminosity, OneOrMore, Seed

Expression = str
Fraction = Annotated[float, Field(gt=0, le=1)]


def _sum_of_weights(value: Any) -> Any:
    try:
        if value == "events" or 0 < float(value) < float("inf"):
            return value
    except (TypeError, ValueError):
        pass
    raise ValueError(f"expected a positive number or 'events', found {value!r}")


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


class Sample(Input):
    role: Literal["signal", "background", "data"]
    input: Input = Input()
    process: str | None = None
    select: Expression | None = None
    cross_section: CrossSection | None = None
    normalise_to: Annotated[float, Field(gt=0)] | None = None
    entries: Annotated[int, Field(ge=0)] | None = None

    @model_validator(mode="after")
    def _data_is_counted(self) -> Self:
        scaled = self.cross_section or self.normalise_to or self.weight or self.input.weight
        if self.role == "data" and scaled:
            raise ValueError("data has weight 1, so it takes no weight, cross section or yield")
        return self


class Object(Section):
    source: str = Field(alias="from")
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


class Scan(Section):
    variables: OneOrMore[Expression] | None = None
    kinematics: bool = True
    least_gain: float = Field(0.01, ge=0)


class Model(Section):
    features: OneOrMore[Expression] | None = None
    signal: OneOrMore[str] | None = None
    negative_weights: Literal["drop", "absolute"] = "drop"


class Trees(Model):
    kind: Literal["xgboost"]
    trees: Count = 2000
    early_stopping: Count = 50
    max_depth: Count = Field(5, le=19)
    learning_rate: Fraction = 0.08
    min_child_weight: float = Field(5, ge=0)
    subsample: Fraction = 0.8
    colsample_bytree: Fraction = 1.0
    reg_lambda: float = Field(1, ge=0)
    engine: Literal["hepsift", "rbdt"] = "hepsift"


class Network(Model):
    kind: Literal["dnn"]
    layers: OneOrMore[Count] = [128, 64, 32]
    activation: Literal["leaky_relu", "relu", "elu", "selu", "tanh", "sigmoid", "swish"] = (
        "leaky_relu"
    )
    batch_normalisation: bool = False
    dropout: float = Field(0.05, ge=0, lt=1)
    batch_size: Count = 256
    learning_rate: Fraction = 0.003
    epochs: Count = 100
    early_stopping: Count = 10


class Statistics(Section):
    folds: int = Field(5, ge=2, le=100)
    least_background_events: float = Field(25, ge=5)
    background_uncertainty: float = Field(0, ge=0, le=1)


class Schema(Section):
    title: str | None = None
    luminosity: Luminosity | None = None
    seed: Seed = 0
    input: Input = Input()
    samples: dict[str, Sample] = Field(min_length=1)
    objects: dict[Identifier, Object] = {}
    overlap_removal: list[OverlapStep] = []
    candidates: dict[Identifier, Candidate] = {}
    define: dict[Identifier, Expression] = {}
    cuts: dict[str, Expression] = {}
    features: OneOrMore[Expression] | None = None
    scan: Scan = Scan()
    models: dict[str, Annotated[Trees | Network, Field(discriminator="kind")]] = {}
    statistics: Statistics = Statistics()
    unblind: bool = False

    def parent_of(self, name: str) -> str | None:
        """The object that the object `name` is derived from, if any."""
        source = self.objects[name].source
        return source if source != name and source in self.objects else None
