"""Reads an XGBoost JSON model, and writes its trees as the text that both tree engines load."""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from hepsift.errors import HepsiftError

_MOST_NODES_PER_TREE = 2**20
_MOST_FEATURES = 2047
_PRUNED = 2**31 - 1
_PROBES = 2000


@dataclass(frozen=True)
class TreeFile:
    path: Path
    inputs: int
    feature_names: list[str] | None
    base_margin: float
    rounds: int
    trees: list[dict[str, Any]]

    @classmethod
    def read(cls, path: Path) -> "TreeFile":
        try:
            return cls._from_learner(path, json.loads(path.read_bytes())["learner"])
        except HepsiftError as error:
            raise HepsiftError(f"cannot use {path}: {error}") from None
        except (ValueError, LookupError, TypeError):
            raise HepsiftError(
                f"{path} is not a whole XGBoost model. Write it with save_model('name.json')"
            ) from None

    @classmethod
    def _from_learner(cls, path: Path, learner: dict[str, Any]) -> "TreeFile":
        objective, booster = learner["objective"]["name"], learner["gradient_booster"]
        shape = learner["learner_model_param"]
        if (
            objective not in ("binary:logistic", "reg:logistic")
            or int(shape.get("num_target", 1)) > 1
        ):
            raise HepsiftError(
                f"its objective is {objective}; one binary:logistic output is needed"
            )
        if booster["name"] != "gbtree" or booster["model"].get("weight_drop"):
            raise HepsiftError("only the gbtree booster is supported, not dart or gblinear")
        model = booster["model"]
        per_round = int(model["gbtree_model_param"].get("num_parallel_tree", 1))
        rounds = len(model["trees"]) // per_round
        # A model that stopped early still holds the rounds after its best one.
        rounds = min(rounds, int(learner["attributes"].get("best_iteration", rounds)) + 1)
        trees = model["trees"][: rounds * per_round]
        if any(any(tree.get("split_type", [])) for tree in trees):
            raise HepsiftError("it has categorical splits, which are not supported")
        inputs = int(shape["num_feature"])
        if inputs > _MOST_FEATURES or any(
            len(t["left_children"]) > _MOST_NODES_PER_TREE for t in trees
        ):
            raise HepsiftError(f"the limits are {_MOST_FEATURES} features and 2^20 nodes a tree")
        if any(not 0 <= index < inputs for index, _ in _splits(trees)):
            raise ValueError
        base = float(shape["base_score"].strip("[]"))
        names = learner.get("feature_names") or None
        return cls(path, inputs, names, math.log(base / (1 - base)), rounds, trees)

    def text(self) -> str:
        lines = [f"base={self.base_margin:.9g}"]
        for index, tree in enumerate(self.trees):
            lines += [f"booster[{index}]:", *self._node_lines(tree)]
        return "\n".join(lines) + "\n"

    def _node_lines(self, tree: dict[str, Any]) -> Iterator[str]:
        """Breadth first, which puts siblings together and drops the nodes that pruning freed."""
        left, right, values = (
            tree["left_children"],
            tree["right_children"],
            tree["split_conditions"],
        )
        if left[0] < 0:  # RBDT loses a tree without a split
            yield from ["0:[f0<0] yes=1,no=2,missing=1", *(f"{i}:leaf={values[0]}" for i in (1, 2))]
            return
        queue = [0]
        for number, node in enumerate(queue):
            if left[node] < 0:
                yield f"{number}:leaf={values[node]}"
                continue
            yes = len(queue)
            if yes >= len(left):
                raise HepsiftError(f"{self.path} is damaged: a tree's nodes form a loop")
            missing = yes if tree["default_left"][node] else yes + 1
            feature = tree["split_indices"][node]
            yield f"{number}:[f{feature}<{values[node]}] yes={yes},no={yes + 1},missing={missing}"
            queue += [left[node], right[node]]

    def probes(self, *, with_missing: bool) -> np.ndarray:
        """Inputs on and just below the model's own thresholds, where a converter would slip."""
        thresholds: list[list[float]] = [[0.0] for _ in range(self.inputs)]
        for feature, threshold in _splits(self.trees):
            if abs(threshold) < 1e38:
                thresholds[feature].append(threshold)
        random = np.random.default_rng(0)
        rows = np.stack(
            [random.choice(np.array(t, np.float32), _PROBES) for t in thresholds], axis=1
        )
        rows = np.where(random.random(rows.shape) < 0.5, rows, np.nextafter(rows, -np.inf))
        if with_missing:
            rows[random.random(rows.shape) < 0.1] = np.nan
        return rows

    def library_scores(self, rows: np.ndarray) -> np.ndarray:
        import xgboost

        booster = xgboost.Booster(model_file=self.path)
        return booster.inplace_predict(
            rows, iteration_range=(0, self.rounds), validate_features=False
        )


def _splits(trees: list[dict[str, Any]]) -> Iterator[tuple[int, float]]:
    """The feature and the threshold of every split."""
    for tree in trees:
        columns = tree["left_children"], tree["split_indices"], tree["split_conditions"]
        for left, feature, threshold in zip(*columns, strict=True):
            if left >= 0 and feature != _PRUNED:
                yield feature, threshold
