"""Saves untrained Keras networks with Keras's own scores. Run apart, as it loads TensorFlow."""

import sys
from pathlib import Path

import keras
import numpy as np
from keras import layers

folder = Path(sys.argv[1])
keras.utils.set_random_seed(0)
random = np.random.default_rng(0)
rows = np.float32(random.normal([5e4, 0, -3], [2e4, 1, 0.1], (300, 3)))
scaling = layers.Normalization()
scaling.adapt(rows)

activations = ["relu", "leaky_relu", "elu", "selu", "tanh", "sigmoid", "swish", "gelu", "linear"]
inputs = keras.Input((3,))
hidden = layers.Dense(6)(layers.Rescaling([1e-5, 1, 0.3], 0.1)(inputs))
models = {
    "activations": [
        scaling,
        *(layers.Dense(7, name) for name in activations),
        layers.Dense(1, "sigmoid"),
    ],
    "layers": [
        scaling,
        layers.Dense(9, use_bias=False),
        layers.BatchNormalization(),
        layers.LeakyReLU(0.123456789),
        layers.Dropout(0.5),
        keras.Sequential(
            [layers.Dense(8), layers.ELU(0.7), layers.Dense(1), layers.Dense(5), layers.ReLU()]
        ),
        layers.BatchNormalization(center=False, scale=False),
        layers.Dense(1),
        layers.Activation("sigmoid"),
    ],
    "wide": [
        scaling,
        layers.Dense(400),
        layers.BatchNormalization(),
        layers.LeakyReLU(0.3),
        layers.Dense(260, "relu"),
        layers.Dense(1, "sigmoid"),
    ],
    "softmax": keras.Model(inputs, layers.Dense(2, "softmax")(layers.Activation("tanh")(hidden))),
    "logits": [layers.Dense(1)],
    "layer_norm": [layers.LayerNormalization(), layers.Dense(1, "sigmoid")],
    "branches": keras.Model(inputs, layers.Dense(1, "sigmoid")(hidden + layers.Dense(6)(hidden))),
    "lambda": [layers.Lambda(lambda x: x), layers.Dense(1, "sigmoid")],
}
scores = {}
for name, model in models.items():
    if isinstance(model, list):
        model = keras.Sequential([keras.Input((3,)), *model])
    for weight in model.weights:
        if weight.name in ("bias", "gamma", "beta", "moving_mean", "moving_variance"):
            weight.assign(random.uniform(0.1, 0.6, weight.shape))
    model.save(folder / f"{name}.keras")
    scores[name] = np.asarray(model(rows))[:, -1]
np.savez(folder / "expected.npz", rows=rows, **scores)
