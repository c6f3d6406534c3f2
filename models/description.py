"""What a model consists of: its library files, and how events are routed to them."""

import json
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from hepsift.errors import HepsiftError
from hepsift.storage import write_json

FORMAT = 1
SUFFIXES = {"xgboost": ".json", "dnn": ".keras", "onnx": ".onnx"}
_DESCRIPTION = "model.json"
KEYSTONES = (_DESCRIPTION, "inline/classifier.txt")
_MOST_FOLDS = 100


@dataclass(frozen=True)
class Description:
    kind: str
    files: list[Path]
    """One per fold."""
    engine: str = "hepsift"
    features: list[str] | None = None
    flagged: tuple[int, ...] = ()
    """For a network: the features that can be missing. See `with_missing_flags`."""

    @classmethod
    def in_folds(cls, folder: Path, kind: str, folds: int) -> "Description":
        return cls(kind, [folder / f"fold{fold}{SUFFIXES[kind]}" for fold in range(folds)])

    @classmethod
    def read(cls, path: Path) -> "Description":
        kinds = {suffix: kind for kind, suffix in SUFFIXES.items()}
        if not path.exists():
            raise HepsiftError(f"there is no model at {path}")
        if path.is_file() and path.suffix in kinds:
            return cls(kinds[path.suffix], [path])
        if not (path / _DESCRIPTION).is_file():
            raise HepsiftError(
                f"{path} is not a model: give an XGBoost .json, a .keras or .onnx file, "
                "or a folder that `hepsift train` wrote"
            )
        try:
            stored = json.loads((path / _DESCRIPTION).read_bytes())
            if stored["format"] > FORMAT:
                raise HepsiftError(f"{path} was written by a newer hepsift")
            if not (0 < stored["folds"] <= _MOST_FOLDS and all(map(str.strip, stored["features"]))):
                raise LookupError
            bare = cls.in_folds(path, stored["kind"], stored["folds"])
            flagged = tuple(stored["features"].index(name) for name in stored["missing_flags"])
            return replace(
                bare, engine=stored["engine"], features=stored["features"], flagged=flagged
            )
        except HepsiftError:
            raise
        except (ValueError, LookupError, TypeError):
            raise HepsiftError(f"{path / _DESCRIPTION} is damaged") from None

    def write(self, folder: Path) -> None:
        features = self.features or []
        write_json(
            folder / _DESCRIPTION,
            {
                "format": FORMAT,
                "kind": self.kind,
                "folds": len(self.files),
                "engine": self.engine,
                "features": features,
                "missing_flags": [features[index] for index in self.flagged],
            },
        )


def with_missing_flags(features: np.ndarray, flagged: tuple[int, ...]) -> np.ndarray:
    """A network's inputs: the features with 0 where missing, then 0 or 1 for each flagged one."""
    missing = np.isnan(features)
    return np.hstack([np.where(missing, 0, features), missing[:, flagged]]).astype(np.float32)
