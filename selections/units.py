"""Finished units of work on disk. They let a run resume, and keep its memory from growing."""

import json
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from hepsift.errors import HepsiftError
from hepsift.selections.loop import UNEQUAL_ARRAYS, Rows, Selected, Tally
from hepsift.storage import checksum, replacing, write_json
from hepsift.trees import write_events

_VALUES_PER_CHUNK = 2_000_000
_KEYS_PER_UNIT = 64


@dataclass(frozen=True)
class Unit:
    """Its description is written last, so a unit either exists whole or not at all."""

    stem: Path

    def path(self, part: str) -> Path:
        return self.stem.with_name(f"{self.stem.name}.{part}")

    def make(self, select: Callable[[], Selected]) -> None:
        self.save(select())

    def save(self, selected: Selected) -> None:
        tables = {
            part: np.column_stack([rows.keys.view(float), rows.weights, rows.values])
            for part, rows in (("nominal", selected.nominal), ("varied", selected.varied))
        }
        parts: dict[str, Any] = {}
        for part, array in (tables | {"histograms": selected.histograms}).items():
            if array.size:
                with replacing(self.path(f"{part}.npy")) as scratch:
                    np.save(scratch, array)
                parts[part] = {"shape": array.shape, "checksum": checksum(self.path(f"{part}.npy"))}
        description = {
            "tallies": selected.tallies,
            "array_lengths": selected.nominal.array_lengths,
            "non_finite": sorted(selected.non_finite_branches),
            "parts": parts,
        }
        write_json(self.path("json"), description)

    def is_finished(self) -> bool:
        try:
            parts = self.description()["parts"].items()
            return all(
                checksum(self.path(f"{part}.npy")) == facts["checksum"] for part, facts in parts
            )
        except (OSError, ValueError):
            return False

    def description(self) -> dict[str, Any]:
        return json.loads(self.path("json").read_bytes())

    def mapped(self, part: str) -> np.ndarray:
        return np.load(self.path(f"{part}.npy"), mmap_mode="r")


class Units:
    """Those of one sample."""

    def __init__(self, units: list[Unit]) -> None:
        self._described = [(unit, unit.description()) for unit in units]
        descriptions = [description for _, description in self._described]
        self.tallies = [
            Tally(sum(events), math.fsum(weights), math.fsum(squares))
            for stage in zip(*(d["tallies"] for d in descriptions), strict=True)
            for events, weights, squares in [zip(*stage, strict=True)]
        ]
        self.non_finite_branches = sorted({name for d in descriptions for name in d["non_finite"]})
        lengths = {tuple(d["array_lengths"]) for d in descriptions if "nominal" in d["parts"]}
        if len(lengths) > 1:
            raise HepsiftError(UNEQUAL_ARRAYS)
        self.array_lengths: tuple[int, ...] = min(lengths, default=())

    def histograms(self) -> np.ndarray:
        """In extended precision, so that the order of the files does not show."""
        total = np.zeros((0, 0), np.longdouble)
        for unit in self._with("histograms"):
            own = unit.mapped("histograms")
            total = np.pad(
                total,
                [(0, max(0, new - old)) for new, old in zip(own.shape, total.shape, strict=True)],
            )
            total[: len(own)] += own
        return total.astype(float)

    def size(self, part: str) -> int:
        return sum(d["parts"][part]["shape"][0] for _, d in self._described if part in d["parts"])

    def write(self, part: str, names: list[str], scale: float, path: Path, threads: int) -> None:
        chunks = (rows.columns(names, scale) for rows in self.chunks(part, len(names)))
        write_events(path, chunks, threads)

    def chunks(self, part: str, width: int) -> Iterator[Rows]:
        """All rows in the order of their keys, a range at a time. There is always one range."""
        units = self._with(part)
        sizes = [d["parts"][part]["shape"][0] for _, d in self._described if part in d["parts"]]
        count, bounds = (
            math.ceil(sum(sizes) * (width + 2) / _VALUES_PER_CHUNK),
            np.zeros(0, np.uint64),
        )
        if count > 1:
            step = max(1, sum(sizes) // (count * _KEYS_PER_UNIT + len(units)))
            sample = np.sort(
                np.concatenate([np.array(_keys(unit.mapped(part))[::step]) for unit in units])
            )
            bounds = sample[len(sample) * np.arange(1, count) // count]
        cuts = [
            [0, *np.searchsorted(_keys(u.mapped(part)), bounds), n]
            for u, n in zip(units, sizes, strict=True)
        ]
        for index in range(len(bounds) + 1):
            spans = ((unit, *own[index : index + 2]) for unit, own in zip(units, cuts, strict=True))
            table = np.concatenate(
                [
                    np.zeros((0, width + 2)),
                    *(np.array(u.mapped(part)[a:b]) for u, a, b in spans if b > a),
                ]
            )
            yield Rows(_keys(table), table[:, 1], table[:, 2:]).ordered()

    def _with(self, part: str) -> list[Unit]:
        return [unit for unit, description in self._described if part in description["parts"]]


def _keys(table: np.ndarray) -> np.ndarray:
    return table[:, 0].view(np.uint64)
