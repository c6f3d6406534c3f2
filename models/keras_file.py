"""Reads a Keras network as a graph of operators. For workers only: loads TensorFlow."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from hepsift.errors import HepsiftError
from hepsift.models.description import with_missing_flags
from hepsift.models.graph import Graph, NetworkFile

_INACTIVE_AFTER_TRAINING = {
    "InputLayer", "Dropout", "AlphaDropout", "GaussianDropout", "GaussianNoise", "Flatten",
    "Identity", "ActivityRegularization",
}  # fmt: skip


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
        probes = graph.probes()[:, : graph.inputs - len(flagged)].copy()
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
    return graph.ending_in_log_odds()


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
