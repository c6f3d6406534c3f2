"""Writes the events of one file that pass the cuts, with the original sums of weights."""

import math
import re
from fnmatch import fnmatchcase
from pathlib import Path

import numpy as np

from hepsift.selections.bookkeeping import SKIM_TREE
from hepsift.selections.files import InputFile
from hepsift.selections.loop import ENTRY, SampleProgram, entry_ranges, select_range
from hepsift.trees import Column, writing

_ENTRIES_PER_CHUNK = 20_000


def skimmed_branches(file: InputFile, patterns: list[str], needed: list[str]) -> list[str]:
    """ROOT would take other characters in a name for a list of leaves."""
    return [
        name
        for name, stored in file.schema.items()
        if stored[0] != "?"
        and re.fullmatch(r"[\w.]+", name)
        and (name in needed or any(fnmatchcase(name, p) for p in patterns))
    ]


def write_skim(built: SampleProgram, file: InputFile, branches: list[str], path: Path) -> int:
    """Also keeps the events that pass only under an object variation. Returns their number."""
    column, sums, kept = built.variables.index(ENTRY), [], 0
    with writing(path) as append:
        for span in entry_ranges(file, built):
            selected = select_range(built, file, *span)
            sums.append(selected.tallies[0].weights)
            entries = np.union1d(
                selected.nominal.values[:, column], selected.varied.values[:, column]
            ).astype(np.int64)
            kept += len(entries)
            for chunk in np.array_split(entries, max(1, len(entries) // _ENTRIES_PER_CHUNK)):
                append(file.tree, _columns(file.read(branches, chunk)))
        recorded, of_events = file.sums.recorded, file.sums.of_events
        append(
            SKIM_TREE,
            [
                Column("recordedSum", np.array([math.nan if recorded is None else recorded])),
                Column("eventSum", np.array([math.fsum(sums) if of_events is None else of_events])),
            ],
        )
    return kept


def _columns(branches: dict[str, tuple[np.ndarray, np.ndarray | None]]) -> list[Column]:
    """Each array gets its own counter: a shared one would misread arrays of unequal length."""
    columns = []
    for name, (values, counts) in branches.items():
        counter = "" if counts is None else f"hepsift_n_{name.replace('.', '_')}"
        if counts is not None:
            columns.append(Column(counter, counts))
        if not name.startswith("hepsift_n_"):
            columns.append(Column(name, values, counter))
    return columns
