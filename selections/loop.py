"""The unit of work: one RDataFrame graph over an entry range of one file.

Workers start by importing this, so it keeps clear of the config modules, which load slowly.
"""

import math
from bisect import bisect
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from hepsift.errors import HepsiftError
from hepsift.selections.files import InputFile
from hepsift.selections.language.library import Program

# Fixed, so that sums are added in the same order on any number of cores.
_ENTRIES_PER_UNIT = 500_000
UNEQUAL_ARRAYS = (
    "an array of weights differs in length from event to event. List those to use under `members`"
)

ENTRY, RUN = "input: entry", "input: run"
# Each variation can add a row per entry, so units get shorter with their number.
_VARIATIONS_PER_HALVING = 8


class Fill(NamedTuple):
    histogram: str
    sample: str
    """The sample itself, or a background from data that it feeds."""
    edges: list[float]


@dataclass(frozen=True)
class SampleProgram:
    program: Program
    cuts: list[tuple[str, str, str]]
    """Each filter's column, its name, and any column that is the weight from there on."""
    variables: list[str]
    """The row that is stored for each selected event, in each variation."""
    factors: list[str]
    arrays: list[str]
    """The systematics' single weights and arrays of weights, which follow the nominal row."""
    fills: list[Fill]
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
    def joined(cls, parts: list["Rows"]) -> "Rows":
        keys, weights, values = (np.concatenate([part[i] for part in parts]) for i in range(3))
        return cls(keys, weights, values, parts[0].array_lengths)

    def columns(self, names: list[str], scale: float) -> dict[str, np.ndarray]:
        """As they are stored."""
        named = dict(zip(names, self.values.T, strict=True))
        return {"event": self.keys, "weight": self.weights * scale} | named

    def ordered(self) -> "Rows":
        """By key, and whatever the order of the files. The last value tells variations apart."""
        if (self.keys[1:] > self.keys[:-1]).all():
            return self
        columns = [*self.values.T[-1:], self.keys]
        order = np.lexsort(columns)
        if np.all([column[order][1:] == column[order][:-1] for column in columns], axis=0).any():
            order = np.lexsort([*self.values.T, self.weights, self.keys])
        return Rows(self.keys[order], self.weights[order], self.values[order], self.array_lengths)


@dataclass(frozen=True)
class Selected:
    tallies: list[Tally]
    """Before any filter, then after each."""
    nominal: Rows
    varied: Rows
    """With the variation's number as the last value."""
    histograms: np.ndarray
    non_finite_branches: set[str]


def entry_ranges(
    file: InputFile, compiled: SampleProgram, fraction: float = 1
) -> list[tuple[int, int]]:
    entries = math.ceil(file.entries * fraction)
    size = _ENTRIES_PER_UNIT / (1 + len(compiled.program.variations) / _VARIATIONS_PER_HALVING)
    # Reading a table costs more than selecting from it, so each is read by one worker.
    units = 1 if file.kind == "table" else max(1, math.ceil(entries / size))

    def snapped(entry: int) -> int:
        after = bisect(file.clusters, entry)
        close = [c for c in file.clusters[max(after - 1, 0) : after + 1] if 0 < c < entries]
        nearest = min(close, key=lambda first: abs(first - entry), default=entry)
        return nearest if abs(nearest - entry) < entries // units // 2 else entry

    return list(pairwise([0, *(snapped(entries * i // units) for i in range(1, units)), entries]))


def select_range(compiled: SampleProgram, file: InputFile, begin: int, end: int) -> Selected:
    import hepsift._selections as kernels

    try:
        tallies, (nominal, *varied), histograms, flagged = kernels.select(
            _plan(compiled),
            kernels.FileRange(str(file.path), file.opener(), begin, end),
            compiled.cuts,
            [fill.edges for fill in compiled.fills],
        )
    except RuntimeError as error:
        raise HepsiftError(str(error)) from None
    width = len(compiled.variables)
    numbered = [
        Rows(
            keys,
            weights,
            np.column_stack([flat.reshape(len(keys), width), np.full(len(keys), number)]),
        )
        for number, (keys, weights, flat) in enumerate(varied)
    ]
    nothing = Rows(np.zeros(0, np.uint64), np.zeros(0), np.zeros((0, width + 1)))
    return Selected(
        [Tally(*tally) for tally in tallies],
        _rows(nominal, width + len(compiled.factors), len(compiled.arrays)).ordered(),
        Rows.joined([nothing, *numbered]).ordered(),
        np.array(histograms),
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
        raise HepsiftError(UNEQUAL_ARRAYS)
    values = flat.reshape(len(keys), width)
    if (values[:, starts] != lengths).any():
        raise HepsiftError(UNEQUAL_ARRAYS)
    return Rows(keys, weights, np.delete(values, starts, 1) if starts else values, tuple(lengths))


def selection_frame(compiled: SampleProgram, files: list[InputFile], fraction: float) -> Any:
    """The same filters as a PyROOT node, for the caller to build on."""
    import ROOT

    import hepsift._selections as kernels

    ranges = []
    for file in files:
        opener = file.opener()
        ranges += [
            kernels.FileRange(str(file.path), opener, *span)
            for span in entry_ranges(file, compiled, fraction)
        ]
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
