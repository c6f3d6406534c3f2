"""Trains a Keras network, or an ensemble of them that is stored as one network."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from hepsift.config.models import Network
from hepsift.models.keras_file import import_keras
from hepsift.workers import report_progress

if TYPE_CHECKING:
    from hepsift.models.training import Fold

_STEPS_PER_CALL = 16
_PREDICTION_BATCH = 8192


def train_network(settings: Network, fold: "Fold", path: Path | None) -> tuple[np.ndarray, int]:
    """The scores of all events, and the number of epochs."""
    keras = import_keras()
    keras.utils.clear_session()
    keras.utils.set_random_seed(fold.seed)
    stops_early = settings.schedule == "plateau"

    def part(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        inputs, labels, weights = fold.part(mask)
        return inputs, labels[:, None].repeat(settings.members, 1), weights

    inputs, labels, weights = part(fold.fitting if stops_early else fold.fitting | fold.stopping)
    variance = inputs.var(axis=0, dtype=float)
    scaling = keras.layers.Normalization(
        mean=inputs.mean(axis=0, dtype=float).tolist(),
        variance=np.where(variance > 0, variance, 1).tolist(),
    )
    start = keras.Input((inputs.shape[1],))
    model = keras.Sequential([start, scaling, *_layers(keras, settings)])
    steps = settings.epochs * -(-len(inputs) // settings.batch_size)
    rate = settings.learning_rate
    model.compile(
        keras.optimizers.Adam(
            rate if stops_early else keras.optimizers.schedules.CosineDecay(rate, steps),
            weight_decay=settings.weight_decay or None,
        ),
        "binary_crossentropy",
        weighted_metrics=["binary_accuracy"] * (settings.plateau.monitor == "accuracy"),
        steps_per_execution=_STEPS_PER_CALL,
    )

    stopping = keras.callbacks.EarlyStopping(
        patience=settings.early_stopping, restore_best_weights=True
    )
    progress = keras.callbacks.LambdaCallback(
        on_epoch_end=lambda epoch, _: report_progress(epoch / settings.epochs) if path else None
    )
    model.fit(
        inputs,
        labels,
        sample_weight=weights,
        batch_size=settings.batch_size,
        epochs=settings.epochs,
        validation_data=part(fold.stopping) if stops_early else None,
        validation_batch_size=_PREDICTION_BATCH,
        callbacks=[progress, *([stopping, _slowing(keras, settings)] if stops_early else [])],
        verbose=0,
    )
    # A copy without the optimiser, whose state would triple the file.
    if settings.members == 1:
        final = keras.Sequential([start, *model.layers])
    else:
        final = _merged(keras, [start, scaling], model, settings)
    if path:
        final.save(path)
    scores = final.predict(fold.inputs, batch_size=_PREDICTION_BATCH, verbose=0)[:, 0]
    return scores, stopping.best_epoch + 1 if stops_early else settings.epochs


def _slowing(keras: Any, settings: Network) -> Any:
    plateau = settings.plateau
    return keras.callbacks.ReduceLROnPlateau(
        "val_loss" if plateau.monitor == "loss" else "val_binary_accuracy",
        factor=plateau.factor,
        patience=plateau.patience or max(1, settings.early_stopping // 2),
        mode="min" if plateau.monitor == "loss" else "max",
        min_lr=plateau.least_rate,
    )


def _layers(keras: Any, settings: Network) -> list[Any]:
    """An ensemble's members train side by side, which costs little more than one of them."""
    members, layers = settings.members, []

    def dense(units: int, inputs: int | None) -> Any:
        if members == 1:
            return keras.layers.Dense(units)
        return keras.layers.EinsumDense(
            "bmi,mio->bmo" if inputs else "bi,mio->bmo",
            (members, units),
            bias_axes="mo",
            # Keras would count the members among a kernel's inputs and outputs.
            kernel_initializer=keras.initializers.VarianceScaling(members, "fan_avg", "uniform"),
        )

    for units, inputs in zip(settings.layers, [None, *settings.layers], strict=False):
        layers.append(dense(units, inputs))
        if settings.batch_normalisation:
            layers.append(keras.layers.BatchNormalization(momentum=0.9))
        layers.append(keras.layers.Activation(settings.activation))
        if settings.dropout:
            layers.append(keras.layers.Dropout(settings.dropout))
    if members == 1:
        return [*layers, keras.layers.Dense(1, "sigmoid")]
    ending = keras.layers.Flatten(), keras.layers.Activation("sigmoid")
    return [*layers, dense(1, settings.layers[-1]), *ending]


def _merged(keras: Any, first: list[Any], ensemble: Any, settings: Network) -> Any:
    """Plain dense layers that give the sigmoid of the members' mean log-odds."""
    from scipy.linalg import block_diag

    (inner, first_bias), *hidden, (outer, last_bias) = (
        layer.get_weights() for layer in ensemble.layers if hasattr(layer, "equation")
    )
    weights = [(np.hstack(inner), first_bias.ravel())]
    weights += [(block_diag(*kernel), bias.ravel()) for kernel, bias in hidden]
    weights.append((np.vstack(outer) / settings.members, last_bias.mean(axis=0)))
    layers = [keras.layers.Dense(len(bias), settings.activation) for _, bias in weights[:-1]]
    layers.append(keras.layers.Dense(1, "sigmoid"))
    merged = keras.Sequential([*first, *layers])
    for layer, values in zip(layers, weights, strict=True):
        layer.set_weights(values)
    return merged
