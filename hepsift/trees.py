"""The ROOT files that hepsift itself writes and reads back."""

from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from hepsift.errors import HepsiftError
from hepsift.storage import replacing

EVENT_TREE = "Events"


class Column(NamedTuple):
    name: str
    values: np.ndarray
    counter: str = ""
    """For an array per entry: the earlier int32 column that holds its lengths."""


def write_trees(
    path: Path, trees: dict[str, list[Column]], compression: Literal["zlib", "lzma"] = "zlib"
) -> None:
    import hepsift._core as kernels

    contiguous = {
        tree: [(name, np.ascontiguousarray(values), counter) for name, values, counter in columns]
        for tree, columns in trees.items()
    }
    with replacing(path) as scratch:
        try:
            kernels.write(str(scratch), contiguous, compression == "lzma")
        except RuntimeError as error:
            raise HepsiftError(f"{path}: {error}") from None


def write_events(path: Path, columns: dict[str, np.ndarray]) -> None:
    write_trees(path, {EVENT_TREE: [Column(name, values) for name, values in columns.items()]})


def read_column(path: Path, name: str) -> np.ndarray:
    import hepsift._core as kernels

    try:
        return kernels.read(str(path), EVENT_TREE, {name})[name]
    except RuntimeError as error:
        raise HepsiftError(f"cannot read {path}: {error}") from None
