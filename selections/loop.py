"""The unit of work: one RDataFrame graph over an entry range of one file.

Workers start by importing this, so it keeps clear of the config modules, which load slowly.
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from hepsift.errors import HepsiftError
from hepsift.selections.files import InputFile
from hepsift.selections.language.library import Program

# Fixed, so that sums are added in the same order on any number of cores.
_ENTRIES_PER_UNIT = 500_000


@dataclass(frozen=True)
class SampleProgram:
    program: Program
    cuts: list[tuple[str, str]]
    """Each filter's column and name. The sample's own `select`, if any, comes first."""
    variables: list[str]
    """The row that is stored for each selected event."""
    unresolved: dict[str, str]
    """What the config declares but this sample cannot compute and does not need, and why."""


class Tally(NamedTuple):
    events: int
    weights: float
    squares: float


@dataclass(frozen=True)
class Selected:
    tallies: list[Tally]
    """Before any filter, then after each."""
    keys: np.ndarray
    weights: np.ndarray
    rows: np.ndarray
    non_finite_branches: set[str]

    @classmethod
    def merge(cls, parts: list["Selected"]) -> "Selected":
        """Events come out in the order of their keys, whatever the order of the files."""
        tallies = []
        for stage in zip(*(part.tallies for part in parts), strict=True):
            events, weights, squares = zip(*stage, strict=True)
            tallies.append(Tally(sum(events), math.fsum(weights), math.fsum(squares)))
        keys = np.concatenate([part.keys for part in parts])
        weights_ = np.concatenate([part.weights for part in parts])
        rows = np.concatenate([part.rows for part in parts])
        order = np.argsort(keys)
        if (keys[order][1:] == keys[order][:-1]).any():
            order = np.lexsort([*rows.T, weights_, keys])
        flagged = set().union(*(part.non_finite_branches for part in parts))
        return cls(tallies, keys[order], weights_[order], rows[order], flagged)


def entry_ranges(file: InputFile) -> list[tuple[int, int]]:
    # Reading a table costs more than selecting from it, so each is read by one worker.
    units = 1 if file.kind == "table" else max(1, math.ceil(file.entries / _ENTRIES_PER_UNIT))
    return [(file.entries * i // units, file.entries * (i + 1) // units) for i in range(units)]


def select_range(compiled: SampleProgram, file: InputFile, begin: int, end: int) -> Selected:
    import hepsift._selections as kernels

    try:
        tallies, keys, weights, values, flagged = kernels.select(
            _plan(compiled),
            kernels.FileRange(str(file.path), file.opener(), begin, end),
            compiled.cuts,
        )
    except RuntimeError as error:
        raise HepsiftError(str(error)) from None
    rows = values.reshape(len(keys), len(compiled.variables))
    return Selected([Tally(*tally) for tally in tallies], keys, weights, rows, flagged)


def selection_frame(compiled: SampleProgram, files: list[InputFile]) -> Any:
    """The same filters as a PyROOT node, for the caller to build on."""
    import ROOT

    import hepsift._selections as kernels

    ranges = []
    for file in files:
        opener = file.opener()
        ranges += [kernels.FileRange(str(file.path), opener, *span) for span in entry_ranges(file)]
    node_type = ROOT.RDF.RNode
    node = ROOT.BindObject(kernels.new_frame(_plan(compiled), ranges, compiled.cuts), node_type)
    ROOT.SetOwnership(node, True)
    return node


def _plan(compiled: SampleProgram) -> Any:
    import hepsift._selections as kernels

    program = compiled.program
    return kernels.Plan(
        str(program.compile()), program.branches, program.expressions, program.raw_columns
    )
