"""Reads a Keras network as a graph of SOFIE operators. For workers only: loads TensorFlow."""

import math
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from hepsift.errors import HepsiftError
from hepsift.models.description import with_missing_flags

_INACTIVE_AFTER_TRAINING = {
    "InputLayer", "Dropout", "AlphaDropout", "GaussianDropout", "GaussianNoise", "Flatten",
    "Identity", "ActivityRegularization",
}  # fmt: skip
_SELU_ALPHA, _SELU_SCALE = 1.6732632423543772, 1.0507009873554805
_PROBES = 1000


def import_keras() -> Any:
    os.environ |= {
        "KERAS_BACKEND": "tensorflow",
        "TF_CPP_MIN_LOG_LEVEL": "3",
        "CUDA_VISIBLE_DEVICES": "",
    }
    try:
        import keras
    except ImportError:
        raise HepsiftError(
            "networks need TensorFlow and Keras 3: install tensorflow and keras"
        ) from None
    return keras


@dataclass
class Graph:
    """Operators from the tensor "x" to the log-odds."""

    inputs: int
    width: int
    operations: list[tuple[str, list[str], str, float]] = field(default_factory=list)
    constants: dict[str, np.ndarray] = field(default_factory=dict)

    @property
    def last(self) -> str:
        return self.operations[-1][2] if self.operations else "x"

    def apply(
        self, operator: str, *others: str | np.ndarray | float, to: str = "", alpha: float = 0
    ) -> None:
        names = [to or self.last]
        for other in others:
            if not isinstance(other, str):
                shape = np.shape(other) if operator == "Gemm" else (1, self.width)
                values = np.broadcast_to(other, shape).astype(np.float32)
                other = f"c{len(self.constants)}"
                self.constants[other] = values
            names.append(other)
        self.operations.append((operator, names, f"t{len(self.operations)}", alpha))

    def dense(self, kernel: np.ndarray, bias: np.ndarray) -> None:
        self.width = kernel.shape[1]
        # Apart, because in a batch SOFIE's Gemm leaves its bias at zero.
        self.apply("Gemm", kernel.T)
        self.apply("Add", bias)

    def elu(self, alpha: float) -> None:
        """SOFIE computes alpha × exp(x) − 1 for alpha × (exp(x) − 1), so it gets only alpha = 1."""
        before = self.last
        self.apply("Elu", alpha=1)
        if alpha != 1:
            self.apply("Mul", alpha)
            scaled = self.last
            self.apply("Relu", to=before)
            self.apply("Mul", 1 - alpha)
            self.apply("Add", scaled)

    def activate(self, name: str, slope: float = 0.2) -> None:
        before = self.last
        if name in ("relu", "sigmoid", "tanh", "softmax"):
            self.apply(name.capitalize())
        elif name == "leaky_relu":
            self.apply("LeakyRelu", alpha=slope)
        elif name == "elu":
            self.elu(1)
        elif name == "selu":
            self.elu(_SELU_ALPHA)
            self.apply("Mul", _SELU_SCALE)
        elif name in ("swish", "silu"):
            self.apply("Sigmoid")
            self.apply("Mul", before)
        elif name == "gelu":
            self.apply("Mul", 1 / math.sqrt(2))
            self.apply("Erf")
            self.apply("Add", 1.0)
            self.apply("Mul", before)
            self.apply("Mul", 0.5)
        elif name != "linear":
            raise HepsiftError(f"the activation '{name}' is not supported")


@dataclass(frozen=True)
class NetworkFile:
    graph: Graph
    probes: np.ndarray
    library_scores: np.ndarray


def read_networks(paths: list[Path], flagged: tuple[int, ...]) -> list[NetworkFile]:
    keras = import_keras()
    networks = []
    for path in paths:
        try:
            model = keras.saving.load_model(path, compile=False, safe_mode=True)
        except Exception as error:  # Keras raises many kinds for a bad file
            cause = (
                "it has a Lambda layer"
                if "Lambda" in str(error)
                else str(error).splitlines()[0][:200]
            )
            raise HepsiftError(f"cannot load {path} as a Keras 3 model: {cause}") from None
        try:
            graph = _graph_of(model)
        except HepsiftError as error:
            raise HepsiftError(f"cannot use {path}: {error}") from None
        probes = _probes(graph)[:, : graph.inputs - len(flagged)].copy()
        for position, feature in enumerate(flagged):
            probes[:: position + 2, feature] = np.nan
        scores = np.asarray(model(with_missing_flags(probes, flagged), training=False))[:, -1]
        networks.append(NetworkFile(graph, probes, scores))
    return networks


def _graph_of(model: Any) -> Graph:
    if not model.built or len(model.inputs) != 1 or len(model.inputs[0].shape) != 2:
        raise HepsiftError("the network must take one flat vector of features")
    inputs = model.inputs[0].shape[1]
    graph = Graph(inputs, inputs)
    for layer in _chain(model):
        _add_layer(graph, layer)
    ending = graph.operations.pop()[0] if graph.operations else ""
    if (ending, graph.width) == ("Softmax", 2):
        graph.dense(np.array([[-1.0], [1.0]]), np.zeros(1))
    elif (ending, graph.width) != ("Sigmoid", 1):
        raise HepsiftError("it must end in one sigmoid unit, or in a softmax over two")
    if any(operation[0] == "Softmax" for operation in graph.operations):
        raise HepsiftError("a softmax is supported only at the end")
    return graph


def _chain(model: Any) -> list[Any]:
    """Branches need a merging layer, which is refused; the check on scores covers the rest."""
    steps = getattr(model, "operations", model.layers)
    return [
        inner for step in steps for inner in (_chain(step) if hasattr(step, "layers") else [step])
    ]


def _add_layer(graph: Graph, layer: Any) -> None:
    kind = type(layer).__name__
    if kind == "Dense":
        bias = np.asarray(layer.bias) if layer.use_bias else np.zeros(layer.units)
        graph.dense(np.asarray(layer.kernel), bias)
    if kind in ("Dense", "Activation"):
        if hasattr(layer.activation, "get_config"):
            _add_layer(graph, layer.activation)
        else:
            graph.activate(layer.activation.__name__)
    elif kind == "Normalization" and not layer.invert:
        graph.apply("Add", -np.asarray(layer.mean))
        graph.apply("Mul", 1 / np.maximum(np.sqrt(np.asarray(layer.variance, float)), 1e-7))
    elif kind == "BatchNormalization":
        scale = 1 / np.sqrt(np.asarray(layer.moving_variance, float) + layer.epsilon)
        graph.apply("Add", -np.asarray(layer.moving_mean))
        graph.apply("Mul", scale * np.asarray(layer.gamma) if layer.scale else scale)
        if layer.center:
            graph.apply("Add", np.asarray(layer.beta))
    elif kind == "Rescaling":
        graph.apply("Mul", np.asarray(layer.scale))
        graph.apply("Add", np.asarray(layer.offset))
    elif kind == "LeakyReLU" or (
        kind == "ReLU" and layer.max_value is None and not layer.threshold
    ):
        graph.activate("leaky_relu", float(layer.negative_slope))
    elif kind == "ELU":
        graph.elu(float(layer.alpha))
    elif kind == "Softmax":
        graph.activate("softmax")
    elif kind not in _INACTIVE_AFTER_TRAINING:
        raise HepsiftError(f"layer '{layer.name}' ({kind}) is not supported")


def _probes(graph: Graph) -> np.ndarray:
    """Standard normal after the network's own input scaling, so scores do not saturate."""
    scaling = []
    for operator, names, _, _ in graph.operations:
        if operator not in ("Add", "Mul") or names[1] not in graph.constants:
            break
        scaling.append((operator, graph.constants[names[1]]))
    rows = np.random.default_rng(0).standard_normal((_PROBES, graph.inputs))
    for operator, values in reversed(scaling):
        rows = rows - values if operator == "Add" else rows / np.where(values == 0, 1, values)
    return rows.astype(np.float32)
