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
_UNEQUAL_ARRAYS = (
    "an array of weights differs in length from event to event. List those to use under `members`"
)


@dataclass(frozen=True)
class SampleProgram:
    program: Program
    cuts: list[tuple[str, str]]
    """Each filter's column and name. The sample's own `select`, if any, comes first."""
    variables: list[str]
    """The row that is stored for each selected event, in each variation."""
    factors: list[str]
    arrays: list[str]
    """The systematics' single weights and arrays of weights, which follow the nominal row."""
    unresolved: dict[str, str]
    """What the config declares but this sample cannot compute and does not need, and why."""


class Tally(NamedTuple):
    events: int
    weights: float
    squares: float


class Rows(NamedTuple):
    keys: np.ndarray
    weights: np.ndarray
    values: np.ndarray
    array_lengths: tuple[int, ...] = ()

    @classmethod
    def merge(cls, parts: list["Rows"]) -> "Rows":
        """Events come out in the order of their keys, whatever the order of the files."""
        parts = [part for part in parts if len(part.keys)] or parts[:1]
        if len({part.array_lengths for part in parts}) > 1:
            raise HepsiftError(_UNEQUAL_ARRAYS)
        keys, weights, values = (np.concatenate([part[i] for part in parts]) for i in range(3))
        order = np.argsort(keys)
        if (keys[order][1:] == keys[order][:-1]).any():
            order = np.lexsort([*values.T, weights, keys])
        return cls(keys[order], weights[order], values[order], parts[0].array_lengths)


@dataclass(frozen=True)
class Selected:
    tallies: list[Tally]
    """Before any filter, then after each."""
    nominal: Rows
    varied: list[Rows]
    non_finite_branches: set[str]

    @classmethod
    def merge(cls, parts: list["Selected"]) -> "Selected":
        tallies = []
        for stage in zip(*(part.tallies for part in parts), strict=True):
            events, weights, squares = zip(*stage, strict=True)
            tallies.append(Tally(sum(events), math.fsum(weights), math.fsum(squares)))
        varied = [Rows.merge(list(rows)) for rows in zip(*(p.varied for p in parts), strict=True)]
        flagged = set().union(*(part.non_finite_branches for part in parts))
        return cls(tallies, Rows.merge([part.nominal for part in parts]), varied, flagged)


def entry_ranges(file: InputFile) -> list[tuple[int, int]]:
    # Reading a table costs more than selecting from it, so each is read by one worker.
    units = 1 if file.kind == "table" else max(1, math.ceil(file.entries / _ENTRIES_PER_UNIT))
    return [(file.entries * i // units, file.entries * (i + 1) // units) for i in range(units)]


def select_range(compiled: SampleProgram, file: InputFile, begin: int, end: int) -> Selected:
    import hepsift._selections as kernels

    try:
        tallies, (nominal, *varied), flagged = kernels.select(
            _plan(compiled),
            kernels.FileRange(str(file.path), file.opener(), begin, end),
            compiled.cuts,
        )
    except RuntimeError as error:
        raise HepsiftError(str(error)) from None
    width = len(compiled.variables)
    return Selected(
        [Tally(*tally) for tally in tallies],
        _rows(nominal, width + len(compiled.factors), len(compiled.arrays)),
        [_rows(rows, width, 0) for rows in varied],
        flagged,
    )


def _rows(read: tuple[np.ndarray, ...], width: int, arrays: int) -> Rows:
    """Each row holds `width` values, then each array after its length."""
    (keys, weights, flat), starts, lengths = read, [], []
    for _ in range(arrays if len(keys) else 0):
        starts.append(width)
        lengths.append(int(flat[width]))
        width += 1 + lengths[-1]
    if len(flat) != len(keys) * width:
        raise HepsiftError(_UNEQUAL_ARRAYS)
    values = flat.reshape(len(keys), width)
    if (values[:, starts] != lengths).any():
        raise HepsiftError(_UNEQUAL_ARRAYS)
    return Rows(keys, weights, np.delete(values, starts, 1) if starts else values, tuple(lengths))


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
        str(program.compile()),
        program.branches,
        program.expressions,
        program.raw_columns,
        program.variations,
    )
