"""Trains one fold of a classifier. Runs only in a worker, on one thread, so it is reproducible."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from hepsift.config.models import Network, Trees
from hepsift.errors import HepsiftError
from hepsift.models.network_training import train_network

_LEAST_EVENTS_PER_CLASS = 2


@dataclass(frozen=True)
class Fold:
    inputs: np.ndarray
    labels: np.ndarray
    weights: np.ndarray
    """From `balanced_weights`."""
    fitting: np.ndarray
    stopping: np.ndarray
    """Masks of the events that fit the model, and of those that decide when to stop."""
    lottery: np.ndarray
    """A random number from each event's key, for further splits."""
    seed: int

    def restricted(self, rows: np.ndarray) -> "Fold":
        arrays = {name: value[rows] for name, value in vars(self).items() if name != "seed"}
        return Fold(**arrays, seed=self.seed)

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


def balanced_weights(
    weights: np.ndarray, groups: np.ndarray, signal_shares: list[float], negative: str
) -> np.ndarray:
    """Group 0, the background, weighs as much as all the signal groups, which get their shares.

    The mean is 1, because both libraries quietly fail to learn from tiny weights.
    """
    usable = np.abs(weights) if negative == "absolute" else np.maximum(weights, 0)
    totals = np.bincount(groups, usable, len(signal_shares) + 1)
    shares = np.array(signal_shares) * (totals[1:] > 0)
    shares = np.append(1, shares / (shares.sum() or 1))
    balanced = usable * (shares / np.where(totals > 0, totals, 1))[groups]
    return balanced / balanced[balanced > 0].mean()


def train_fold(settings: Trees | Network, fold: Fold, path: Path | None) -> tuple[np.ndarray, int]:
    """The library's scores for every event, and the trees or epochs up to the best one."""
    if isinstance(settings, Trees):
        return _train_trees(settings, fold, path)
    return train_network(settings, fold, path)


def _train_trees(settings: Trees, fold: Fold, path: Path | None) -> tuple[np.ndarray, int]:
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
    if path:
        path.write_bytes(best.save_raw("json"))  # so that a full disk is an OSError
    return best.inplace_predict(fold.inputs), best.num_boosted_rounds()
