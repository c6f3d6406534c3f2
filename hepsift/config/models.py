"""The config's `models`."""

from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, ValidationError, model_validator
from pydantic.json_schema import SkipJsonSchema

from hepsift.config.document import Section
from hepsift.config.values import (
    TEXT,
    TEXTS,
    Count,
    Expression,
    Fraction,
    Identifier,
    OneOrMore,
    Positive,
    Written,
)
from hepsift.errors import suggest


def _equal_shares(value: Any) -> Any:
    names = [value] if isinstance(value, str) else value
    listed = isinstance(names, list) and all(isinstance(name, str) for name in names)
    return dict.fromkeys(names, 1) if listed else value


class Range(Section):
    """The values to try for one setting."""

    low: float
    """The least."""
    high: float
    """The greatest."""
    log: bool = False
    """Draw them on a logarithmic scale."""

    @model_validator(mode="after")
    def _is_ordered(self) -> Self:
        if not self.low < self.high or (self.log and self.low <= 0):
            raise ValueError("`low` must be below `high`, and above 0 on a log scale")
        return self


Space = dict[str, Range | Annotated[list[Any], Field(min_length=1)]]


class Tuning(Section):
    """An Optuna search within each fold's training events."""

    trials: Count = 20
    """Raising this reuses the finished ones."""
    folds: int = Field(3, ge=2, le=20)
    """Within each search."""
    events: Annotated[Count, Field(ge=100)] | None = None
    """The most that a search uses. Settings that suit fewer events tend to be too cautious."""
    space: Space | None = None
    """The settings to vary. By default the usual ones that the model does not set: depth,
    learning rate, subsampling and regularisation; or layers, batch size, dropout and learning
    rate."""


class Model(Section):
    NOT_OF_THE_LEARNER: ClassVar[set[str]] = {
        "kind", "features", "signal", "apply_to", "parameters", "symmetries", "negative_weights",
        "tune", "engine",
    }  # fmt: skip
    USUAL_SPACE: ClassVar[Space]

    features: OneOrMore[Expression] | None = None
    """By default the config's."""
    symmetries: bool = False
    """Replace φ and η by angles and masses."""
    parameters: OneOrMore[Identifier] | None = None
    """Further inputs from each signal's `parameters`, for one model over a grid."""
    signal: (
        Annotated[
            dict[str, Positive],
            Field(min_length=1),
            BeforeValidator(_equal_shares),
            Written("names, or `{name: share}`", lambda own: [TEXT, TEXTS, own]),
        ]
        | None
    ) = None
    """The processes or samples to train on, with equal or stated shares of the weight. By
    default all."""
    apply_to: OneOrMore[str] | None = None
    """The signals that the model is fitted for. By default all."""
    negative_weights: Literal["drop", "absolute"] = "drop"
    """In training only: leave those events out, or take the absolute weight."""
    tune: Tuning | None = None
    """A search for the settings."""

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
    """Boosted trees, trained by XGBoost."""

    USUAL_SPACE = {
        "max_depth": Range(low=3, high=10),
        "learning_rate": Range(low=0.03, high=0.3, log=True),
        "min_child_weight": Range(low=1, high=100, log=True),
        "subsample": Range(low=0.5, high=1),
        "colsample_bytree": Range(low=0.5, high=1),
        "reg_lambda": Range(low=0.1, high=100, log=True),
    }

    kind: Literal["xgboost"]
    """Of model."""
    trees: Count = 2000
    """At most."""
    early_stopping: Count = 50
    """The trees without progress after which training stops."""
    max_depth: Count = Field(5, le=19)
    """As in XGBoost."""
    learning_rate: Fraction = 0.08
    """As in XGBoost."""
    min_child_weight: float = Field(5, ge=0)
    """As in XGBoost, for weights of mean 1."""
    subsample: Fraction = 0.8
    """As in XGBoost."""
    colsample_bytree: Fraction = 1.0
    """As in XGBoost."""
    reg_lambda: float = Field(1, ge=0)
    """As in XGBoost."""
    engine: Literal["hepsift", "rbdt"] = "hepsift"
    """What scores the events: hepsift's kernel, or TMVA's RBDT."""


class Imported(Model):
    """A model that was trained elsewhere."""

    USUAL_SPACE = {}

    kind: Literal["file"]
    """Of model."""
    file: str
    """XGBoost `.json`, `.keras` or `.onnx`."""
    tune: SkipJsonSchema[None] = None
    parameters: SkipJsonSchema[None] = None


class Plateau(Section):
    """When a network's learning rate falls."""

    monitor: Literal["loss", "accuracy"] = "loss"
    """What must improve, on the events that decide when to stop."""
    patience: Count | None = None
    """The epochs without progress. By default half of `early_stopping`."""
    factor: float = Field(0.3, gt=0, lt=1)
    """On the rate."""
    least_rate: float = Field(0, ge=0)
    """It falls no further."""


Activation = Literal["leaky_relu", "relu", "elu", "selu", "tanh", "sigmoid", "swish"]
Schedule = Literal["plateau", "cosine"]


class Network(Model):
    """A dense network, trained by Keras."""

    USUAL_SPACE = {
        "layers": [[128, 64, 32], [64, 64], [256, 128], [128, 128, 128], [256, 256, 128, 64]],
        "batch_size": [128, 256, 512],
        "dropout": Range(low=0, high=0.3),
        "learning_rate": Range(low=5e-4, high=1e-2, log=True),
    }

    kind: Literal["dnn", "recommended"]
    """`recommended` has other defaults, which [classifiers](classifiers.md) lists."""
    layers: OneOrMore[Count] = [128, 64, 32]
    """The widths of the hidden layers."""
    activation: Activation = "leaky_relu"
    """Of the hidden layers."""
    batch_normalisation: bool = False
    """In each hidden layer."""
    dropout: float = Field(0.05, ge=0, lt=1)
    """The share of each hidden layer's units."""
    batch_size: Count = 256
    """In events."""
    learning_rate: Fraction = 0.003
    """Of Adam, at the start."""
    weight_decay: float = Field(0, ge=0)
    """Of Adam."""
    epochs: Count = 100
    """At most."""
    early_stopping: Count = 10
    """The epochs without progress after which training stops."""
    schedule: Schedule = "plateau"
    """With `cosine`, the rate falls to zero over all the epochs, and no events are set aside for
    stopping."""
    plateau: Plateau = Plateau()
    """For that schedule."""
    members: Count = Field(1, le=16)
    """Of an ensemble, whose log-odds are averaged."""
    engine: Literal["hepsift", "sofie"] = "hepsift"
    """What scores the events: hepsift's kernel, or TMVA's SOFIE."""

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
