"""A trained classifier that scores arrays, or events inside an RDataFrame loop."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from hepsift.compiled import SHARED_HEADERS
from hepsift.errors import HepsiftError, suggest
from hepsift.models.conversion import (
    KERNELS,
    UNNAMED,
    inline_folder,
    open_classifier,
)
from hepsift.models.description import Description
from hepsift.trees import EVENT_TREE

# A data frame runs lazily and knows a classifier only by its address, so these are never freed.
_IN_DATA_FRAMES: set[Any] = set()


def load_model(
    path: str | Path, *, engine: Literal["hepsift", "rbdt", "sofie"] | None = None
) -> "Model":
    """Loads an XGBoost `.json`, a `.keras` or `.onnx` file, or a `models/<model>/` folder.

    `engine` replaces hepsift's own kernels by TMVA's: RBDT for trees, SOFIE for a network.
    """
    description = Description.read(Path(path))
    return Model(replace(description, engine=engine or description.engine))


class Model:
    def __init__(self, description: Description) -> None:
        self._classifier = open_classifier(description, inline_folder(description))
        names = self._classifier.features()
        self._width = len(names)
        self.folds = len(description.files)
        self.features = None if names[0].startswith(UNNAMED) else names
        """In the order that the model takes them, if its file names them."""

    def predict(
        self,
        array: Any,
        *,
        event: ArrayLike | None = None,
        parameters: Mapping[str, float] | None = None,
    ) -> np.ndarray:
        """Signal probabilities for one row per event, or for a table with named columns.

        `parameters` gives the last inputs of a parametrised model one value for all events.
        """
        constants = self._constants(parameters)
        if self.features and hasattr(array, "keys"):
            names = self.features[: self._width - len(constants)]
            self._require_columns(names, list(array.keys()))
            array = np.column_stack([array[name] for name in names])
        if constants and np.ndim(array) == 2:
            array = np.column_stack([array, np.tile(constants, (len(array), 1))])
        rows = np.ascontiguousarray(array, np.float32)
        if rows.ndim != 2 or rows.shape[1] != self._width:
            raise HepsiftError(
                f"expected rows of {self._width} features, found the shape {rows.shape}"
            )
        self._require_event(event)
        keys = np.zeros(len(rows), np.uint64) if event is None else _as_keys(event, len(rows))
        try:
            return self._classifier.scores(keys, rows)
        except RuntimeError as error:
            raise HepsiftError(str(error)) from None

    def define(
        self,
        frame: Any,
        name: str,
        columns: Sequence[str] | None = None,
        *,
        event: str | None = None,
        parameters: Mapping[str, float] | None = None,
    ) -> Any:
        """Adds the signal probability as column `name`. `columns` defaults to `features`."""
        constants = self._constants(parameters)
        width = self._width - len(constants)
        columns = list((self.features or [])[:width] if columns is None else columns)
        if len(columns) != width:
            raise HepsiftError(f"the model takes {width} features, but {len(columns)} are given")
        for column, feature in zip(columns, self.features or [], strict=False):
            if column != feature and column in (self.features or []):
                raise HepsiftError(f"'{column}' is out of place: the model takes {self.features}")
        self._require_event(event)
        wanted = [column for column in (*columns, event) if column and not frame.HasColumn(column)]
        self._require_columns(wanted, [str(c) for c in frame.GetColumnNames()] if wanted else [])
        _declare_classifier()
        _IN_DATA_FRAMES.add(self._classifier)
        classifier = (
            f"reinterpret_cast<const hepsift::Classifier *>({self._classifier.address()}ul)"
        )
        key = f"static_cast<long long>({event})" if event else "0"
        features = ", ".join(f"static_cast<float>({column})" for column in (*columns, *constants))
        return frame.Define(name, f"{classifier}->score({key}, {{{features}}})")

    def _constants(self, parameters: Mapping[str, float] | None) -> list[float]:
        last = (self.features or [])[self._width - len(parameters or {}) :]
        if set(last) != set(parameters or {}):
            raise HepsiftError(f"the model's inputs do not end in {', '.join(parameters or {})}")
        return [float(parameters[name]) for name in last] if parameters else []

    def _require_event(self, event: object) -> None:
        if event is None and self.folds > 1:
            raise HepsiftError(
                "this model was trained in folds, so it needs `event=`, the event key, to pick "
                "the fold that never saw each event"
            )

    @staticmethod
    def _require_columns(wanted: list[str], present: list[str]) -> None:
        for name in wanted:
            if name not in present:
                raise HepsiftError(
                    f"there is no column '{name}'.{suggest(name, map(str, present))}"
                )


def score_events(
    path: Path, wanted: Sequence[tuple[Model, Mapping[str, float]]]
) -> list[np.ndarray]:
    """Scores one of hepsift's event files by each model and its parameters, in one loop."""
    import hepsift._models as kernels

    scores = [kernels.WantedScore(m._classifier, m._constants(values)) for m, values in wanted]
    try:
        return kernels.score_tree(str(path), EVENT_TREE, "event", scores)
    except RuntimeError as error:
        raise HepsiftError(str(error)) from None


def _as_keys(event: ArrayLike, count: int) -> np.ndarray:
    keys = np.asarray(event)
    if keys.shape != (count,) or keys.dtype.kind not in "iuf" or (keys % 1 != 0).any():
        raise HepsiftError(f"`event` must hold one whole number for each of the {count} rows")
    return (keys.astype(np.int64) if keys.dtype.kind == "f" else keys).astype(np.uint64)


@cache
def _declare_classifier() -> None:
    import ROOT

    ROOT.gInterpreter.AddIncludePath(str(SHARED_HEADERS))
    if not ROOT.gInterpreter.Declare(f'#include "{KERNELS / "classifier.h"}"'):
        raise HepsiftError("ROOT cannot compile hepsift's classifier header")
