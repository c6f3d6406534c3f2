"""Reads the sum of weights that a file records for the events before any skim."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from hepsift.selections.files import InputFile

SKIM_TREE = "HepsiftSkim"
_LONG_TEXT = 255


@dataclass(frozen=True)
class Sums:
    recorded: float | None = None
    whole: tuple[float, ...] | None = None
    """The values found, where each event repeats the sum of its whole data set."""
    of_events: float | None = None
    """For a skim by hepsift: the sum over the events that it was made from."""


def read_sums(
    open_tree: Callable[[str], "InputFile | None"], wanted: dict[str, Any] | None
) -> Sums:
    recorded = whole = of_events = None
    tree = open_tree(wanted["tree"]) if wanted else None
    if wanted and tree:
        name = next((n for n in wanted["sum"] if tree.schema.get(n, "").startswith("float")), None)
        if name and wanted["whole"]:
            whole = tuple(np.unique(tree.read([name])[name][0]).tolist())
        elif name and wanted["where"]:
            recorded = _chosen_sum(tree, name, wanted)
        elif name:
            recorded = math.fsum(tree.read([name])[name][0].tolist())
    if skim := open_tree(SKIM_TREE):
        stored = skim.read(["recordedSum", "eventSum"])
        recorded, of_events = (math.fsum(values.tolist()) for values, _ in stored.values())
    return Sums(None if recorded is None or math.isnan(recorded) else recorded, whole, of_events)


def _chosen_sum(tree: "InputFile", name: str, wanted: dict[str, Any]) -> float | None:
    names = [name, wanted["latest"], *wanted["where"]]
    if not tree.entries or not tree.schema.keys() >= set(names):
        return None
    lists = {
        n: np.split(values, np.cumsum(counts)[:-1])
        for n, (values, counts) in tree.read(names).items()
    }
    total = 0.0
    for entry, (sums, ranks) in enumerate(zip(lists[name], lists[wanted["latest"]], strict=True)):
        matches = [
            np.isin(list(_texts(lists[n][entry].tobytes())), texts)
            for n, texts in wanted["where"].items()
        ]
        candidates = np.flatnonzero(np.all(matches, axis=0))
        if not len(candidates):
            return None
        total += float(sums[candidates[ranks[candidates].argmax()]])
    return total


def _texts(stored: bytes) -> Iterator[str]:
    """ROOT writes a string after its length: one byte, or 255 and then four."""
    start = 0
    while start < len(stored):
        length, start = stored[start], start + 1
        if length == _LONG_TEXT:
            length, start = int.from_bytes(stored[start : start + 4]), start + 4
        yield stored[start : start + length].decode(errors="replace")
        start += length
