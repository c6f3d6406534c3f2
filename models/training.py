"""Trains one fold of a classifier. Runs only in a worker, on one thread, so it is reproducible."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from hepsift.config.schema import Network, Trees
from hepsift.errors import HepsiftError
from hepsift.models.keras_file import import_keras
from hepsift.workers import report_progress

_LEAST_EVENTS_PER_CLASS = 2
_STEPS_PER_CALL = 16
_PREDICTION_BATCH = 8192


@dataclass(frozen=True)
class Fold:
    inputs: np.ndarray
    labels: np.ndarray
    weights: np.ndarray
    """From `balanced_weights`."""
    fitting: np.ndarray
    stopping: np.ndarray
    """Masks of the events that fit the model, and of those that decide when to stop."""
    seed: int

    def require_both_classes(self) -> None:
        for mask in self.fitting, self.stopping:
            for label, name in enumerate(["background", "signal"]):
                if (self.labels[mask] == label).sum() < _LEAST_EVENTS_PER_CLASS:
                    total = ((self.labels == label) & (self.weights > 0)).sum()
                    raise HepsiftError(
                        f"the {total} {name} events cannot be split into folds: they are too "
                        "few, or their event keys repeat"
                    )

    def part(self, mask: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return self.inputs[mask], self.labels[mask], self.weights[mask]


@dataclass(frozen=True)
class Trained:
    scores: np.ndarray
    """The training library's, for every event."""
    rounds: int
    """Trees or epochs, up to the best one."""


def balanced_weights(weights: np.ndarray, groups: np.ndarray, negative: str) -> np.ndarray:
    """Group 0, the background, weighs as much as all the signal groups, which weigh alike.

    The mean is 1, because both libraries quietly fail to learn from tiny weights.
    """
    usable = np.abs(weights) if negative == "absolute" else np.maximum(weights, 0)
    totals = np.bincount(groups, usable)
    shares = np.full(len(totals), 1 / max(1, int(np.count_nonzero(totals[1:]))))
    shares[0] = 1
    balanced = usable * (shares / np.where(totals > 0, totals, 1))[groups]
    return balanced / balanced[balanced > 0].mean()


def train_fold(settings: Trees | Network, fold: Fold, path: Path) -> Trained:
    if isinstance(settings, Trees):
        return _train_trees(settings, fold, path)
    return _train_network(settings, fold, path)


def _train_trees(settings: Trees, fold: Fold, path: Path) -> Trained:
    import xgboost

    def matrix(mask: np.ndarray) -> Any:
        inputs, labels, weights = fold.part(mask)
        return xgboost.DMatrix(inputs, labels, weight=weights, nthread=1)

    tuned = {
        "max_depth",
        "learning_rate",
        "min_child_weight",
        "subsample",
        "colsample_bytree",
        "reg_lambda",
    }
    fixed = {
        "objective": "binary:logistic",
        "eval_metric": "logloss",
        "nthread": 1,
        "seed": fold.seed,
    }
    booster = xgboost.train(
        settings.model_dump(include=tuned) | fixed,
        matrix(fold.fitting),
        settings.trees,
        evals=[(matrix(fold.stopping), "stopping")],
        early_stopping_rounds=settings.early_stopping,
        verbose_eval=False,
    )
    # Without the later trees, the file gives the same scores in any program that reads it.
    best = booster[: booster.best_iteration + 1]
    best.save_model(path)
    return Trained(best.inplace_predict(fold.inputs), best.num_boosted_rounds())


def _train_network(settings: Network, fold: Fold, path: Path) -> Trained:
    keras = import_keras()
    keras.utils.clear_session()
    keras.utils.set_random_seed(fold.seed)
    inputs, labels, weights = fold.part(fold.fitting)
    variance = inputs.var(axis=0, dtype=float)
    layers = [
        keras.Input((inputs.shape[1],)),
        keras.layers.Normalization(
            mean=inputs.mean(axis=0, dtype=float).tolist(),
            variance=np.where(variance > 0, variance, 1).tolist(),
        ),
    ]
    for units in settings.layers:
        layers.append(keras.layers.Dense(units))
        if settings.batch_normalisation:
            layers.append(keras.layers.BatchNormalization(momentum=0.9))
        layers.append(keras.layers.Activation(settings.activation))
        if settings.dropout:
            layers.append(keras.layers.Dropout(settings.dropout))
    model = keras.Sequential([*layers, keras.layers.Dense(1, "sigmoid")])
    model.compile(
        keras.optimizers.Adam(settings.learning_rate),
        "binary_crossentropy",
        steps_per_execution=_STEPS_PER_CALL,
    )

    stopping = keras.callbacks.EarlyStopping(
        patience=settings.early_stopping, restore_best_weights=True
    )
    model.fit(
        inputs,
        labels,
        sample_weight=weights,
        batch_size=settings.batch_size,
        epochs=settings.epochs,
        validation_data=fold.part(fold.stopping),
        validation_batch_size=_PREDICTION_BATCH,
        callbacks=[
            stopping,
            keras.callbacks.ReduceLROnPlateau(
                factor=0.3, patience=max(1, settings.early_stopping // 2)
            ),
            keras.callbacks.LambdaCallback(
                on_epoch_end=lambda epoch, _: report_progress(epoch / settings.epochs)
            ),
        ],
        verbose=0,
    )
    # A copy without the optimiser, whose state would triple the file.
    keras.Sequential([layers[0], *model.layers]).save(path)
    scores = model.predict(fold.inputs, batch_size=_PREDICTION_BATCH, verbose=0)[:, 0]
    return Trained(scores, stopping.best_epoch + 1)
