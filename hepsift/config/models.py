"""The config's `models`."""

from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, ValidationError, model_validator

from hepsift.config.document import Section
from hepsift.config.values import Count, Expression, Fraction, Identifier, OneOrMore, Positive
from hepsift.errors import suggest


def _equal_shares(value: Any) -> Any:
    names = [value] if isinstance(value, str) else value
    listed = isinstance(names, list) and all(isinstance(name, str) for name in names)
    return dict.fromkeys(names, 1) if listed else value


class Range(Section):
    low: float
    high: float
    log: bool = False

    @model_validator(mode="after")
    def _is_ordered(self) -> Self:
        if not self.low < self.high or (self.log and self.low <= 0):
            raise ValueError("`low` must be below `high`, and above 0 on a log scale")
        return self


Space = dict[str, Range | Annotated[list[Any], Field(min_length=1)]]


class Tuning(Section):
    trials: Count = 20
    folds: int = Field(3, ge=2, le=20)
    events: Annotated[Count, Field(ge=100)] | None = None
    space: Space | None = None


class Model(Section):
    NOT_OF_THE_LEARNER: ClassVar[set[str]] = {
        "kind", "features", "signal", "apply_to", "parameters", "symmetries", "negative_weights",
        "tune", "engine",
    }  # fmt: skip
    USUAL_SPACE: ClassVar[Space]

    features: OneOrMore[Expression] | None = None
    symmetries: bool = False
    parameters: OneOrMore[Identifier] | None = None
    signal: (
        Annotated[dict[str, Positive], Field(min_length=1), BeforeValidator(_equal_shares)] | None
    ) = None
    apply_to: OneOrMore[str] | None = None
    negative_weights: Literal["drop", "absolute"] = "drop"
    tune: Tuning | None = None

    def space(self) -> Space:
        """What a search varies: by default the usual settings that the model leaves open."""
        if self.tune and self.tune.space:
            return self.tune.space
        return {k: v for k, v in self.USUAL_SPACE.items() if k not in self.model_fields_set}

    def changed(self, **settings: Any) -> Self:
        """An untuned copy, validated."""
        return self.model_validate(self.model_dump() | settings | {"tune": None})

    @model_validator(mode="after")
    def _space_is_valid(self) -> Self:
        if not self.tune:
            return self
        if not self.space():
            raise ValueError("the model fixes every usual setting, so `tune` needs a `space`")
        tunable = set(type(self).model_fields) - self.NOT_OF_THE_LEARNER
        for name, values in self.space().items():
            if name not in tunable:
                raise ValueError(f"'{name}' cannot be tuned.{suggest(name, tunable)}")
            for value in (values.low, values.high) if isinstance(values, Range) else values:
                try:
                    self.changed(**{name: value})
                except ValidationError as failure:
                    problem = failure.errors()[0]["msg"]
                    raise ValueError(f"cannot try {value} for '{name}': {problem}") from None
        return self


class Trees(Model):
    USUAL_SPACE = {
        "max_depth": Range(low=3, high=10),
        "learning_rate": Range(low=0.03, high=0.3, log=True),
        "min_child_weight": Range(low=1, high=100, log=True),
        "subsample": Range(low=0.5, high=1),
        "colsample_bytree": Range(low=0.5, high=1),
        "reg_lambda": Range(low=0.1, high=100, log=True),
    }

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


class Imported(Model):
    USUAL_SPACE = {}

    kind: Literal["file"]
    file: str
    tune: None = None
    parameters: None = None


class Plateau(Section):
    monitor: Literal["loss", "accuracy"] = "loss"
    patience: Count | None = None
    factor: float = Field(0.3, gt=0, lt=1)
    least_rate: float = Field(0, ge=0)


Activation = Literal["leaky_relu", "relu", "elu", "selu", "tanh", "sigmoid", "swish"]
Schedule = Literal["plateau", "cosine"]


class Network(Model):
    USUAL_SPACE = {
        "layers": [[128, 64, 32], [64, 64], [256, 128], [128, 128, 128], [256, 256, 128, 64]],
        "batch_size": [128, 256, 512],
        "dropout": Range(low=0, high=0.3),
        "learning_rate": Range(low=5e-4, high=1e-2, log=True),
    }

    kind: Literal["dnn", "recommended"]
    layers: OneOrMore[Count] = [128, 64, 32]
    activation: Activation = "leaky_relu"
    batch_normalisation: bool = False
    dropout: float = Field(0.05, ge=0, lt=1)
    batch_size: Count = 256
    learning_rate: Fraction = 0.003
    weight_decay: float = Field(0, ge=0)
    epochs: Count = 100
    early_stopping: Count = 10
    schedule: Schedule = "plateau"
    plateau: Plateau = Plateau()
    members: Count = Field(1, le=16)
    engine: Literal["hepsift", "sofie"] = "hepsift"

    @model_validator(mode="before")
    @classmethod
    def _recommended_defaults(cls, given: Any) -> Any:
        recommended = isinstance(given, dict) and given.get("kind") == "recommended"
        return _RECOMMENDED | given if recommended else given

    @model_validator(mode="after")
    def _members_can_be_merged(self) -> Self:
        if self.members > 1 and self.batch_normalisation:
            raise ValueError("an ensemble of `members` cannot use `batch_normalisation`")
        return self


_RECOMMENDED = {
    "symmetries": True, "members": 4, "layers": [64, 64, 64], "activation": "swish", "dropout": 0,
    "schedule": "cosine", "epochs": 25, "learning_rate": 0.008, "weight_decay": 0.2,
}  # fmt: skip
