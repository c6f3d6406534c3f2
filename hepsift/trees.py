"""The ROOT files that hepsift itself writes and reads back."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from hepsift.errors import HepsiftError
from hepsift.storage import replacing

EVENT_TREE = "Events"
Compression = Literal["zlib", "lzma"]


class Column(NamedTuple):
    name: str
    values: np.ndarray
    counter: str = ""
    """For an array per entry: the earlier int32 column that holds its lengths."""


@contextmanager
def writing(
    path: Path, compression: Compression = "zlib", threads: int = 1
) -> Iterator[Callable[[str, list[Column]], None]]:
    """Yields a function that appends entries to a tree. The file appears when the block ends."""
    import hepsift._core as kernels

    def checked(call: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return call(*arguments)
        except RuntimeError as error:
            raise HepsiftError(f"{path}: {error}") from None

    with replacing(path) as scratch:
        writer = checked(kernels.TreeWriter, str(scratch), compression == "lzma", threads)
        yield lambda tree, columns: checked(
            writer.append,
            tree,
            [(name, np.ascontiguousarray(v), counter) for name, v, counter in columns],
        )
        checked(writer.close)


def write_trees(
    path: Path, trees: dict[str, list[Column]], compression: Compression = "zlib"
) -> None:
    with writing(path, compression) as append:
        for tree, columns in trees.items():
            append(tree, columns)


def write_events(path: Path, chunks: Iterable[dict[str, np.ndarray]], threads: int = 1) -> None:
    with writing(path, threads=threads) as append:
        for columns in chunks:
            append(EVENT_TREE, [Column(name, values) for name, values in columns.items()])


def read_column(path: Path, name: str) -> np.ndarray:
    import hepsift._core as kernels

    try:
        return kernels.read(str(path), EVENT_TREE, {name})[name]
    except RuntimeError as error:
        raise HepsiftError(f"cannot read {path}: {error}") from None


@contextmanager
def writing_objects(path: Path) -> Iterator[Callable[[Any, str], None]]:
    """Yields a function that stores a PyROOT object under a name. ROOT only prints its failures."""
    import ROOT

    import hepsift._core as kernels

    zlib, failure = 101, HepsiftError(f"cannot write {path}. Is the disk full?")
    with replacing(path) as scratch:
        try:
            file = ROOT.TFile(str(scratch), "RECREATE", kernels.FILE_TITLE, zlib)
        except OSError:
            raise failure from None
        with file:
            sizes: list[int] = []
            yield lambda stored, name: sizes.append(file.WriteTObject(stored, name))
        if file.TestBit(ROOT.TFile.kWriteError) or not all(size > 0 for size in sizes):
            raise failure
