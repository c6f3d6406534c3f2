"""Opens one input file, of any format, and says what it holds."""

import hashlib
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from hepsift.errors import HepsiftError, suggest
from hepsift.selections.tables import is_table, read_table

# NanoAOD's bookkeeping. Some versions end the name with an underscore.
_RUNS_TREE, _SUM_BRANCHES, SUMMED_WEIGHT = "Runs", ("genEventSumw", "genEventSumw_"), "genWeight"
_USUAL_TREE = "Events"
_HEADER_BYTES = 4096


@dataclass(frozen=True)
class InputFile:
    path: Path
    kind: str
    tree: str
    missing: float | None
    entries: int
    schema: dict[str, str]
    sum_of_weights: float | None = None

    def opener(self) -> Any:
        if self.kind == "table":
            return _open_table(self.path, self.missing, str(identity(self.path)))[0]
        return _open_root(self.path, self.tree, self.kind, self.missing)


def identity(path: Path) -> tuple[int, int, str]:
    """Size, modification time and a digest of the header, which holds a ROOT file's UUID."""
    try:
        with path.open("rb") as stream:
            header = hashlib.sha256(stream.read(_HEADER_BYTES)).hexdigest()
    except OSError as error:
        raise HepsiftError(f"cannot read {path}: {error.strerror}") from None
    status = path.stat()
    if not status.st_size:
        raise HepsiftError(f"cannot read {path}: it is empty")
    return status.st_size, status.st_mtime_ns, header


def inspect_file(path: Path, tree: str | None, missing: float | None) -> InputFile:
    try:
        if is_table(path):
            opener, unusable = _open_table(path, missing, str(identity(path)))
            entries, schema = opener.describe()
            schema |= {name: f"?{reason}" for name, reason in unusable.items()}
            return InputFile(path, "table", "", missing, entries, schema)
        import hepsift._selections as kernels

        kinds = kernels.list_trees(str(path))
        tree = _choose_tree(tree, list(kinds))
        entries, schema = _open_root(path, tree, kinds[tree], missing).describe()
        return InputFile(
            path, kinds[tree], tree, missing, entries, schema, _recorded_sum(path, kinds)
        )
    except (RuntimeError, ValueError, OSError) as error:
        raise HepsiftError(f"cannot read {path}: {str(error).splitlines()[0]}") from None


def _choose_tree(wanted: str | None, present: list[str]) -> str:
    tree = wanted or (present[0] if len(present) == 1 else _USUAL_TREE)
    if tree not in present:
        others = f" Set `input.tree` to one of: {', '.join(present)}" if present else ""
        raise ValueError(f"it has no tree '{tree}'.{suggest(tree, present) or others}")
    return tree


def _recorded_sum(path: Path, kinds: dict[str, str]) -> float | None:
    if _RUNS_TREE not in kinds:
        return None
    runs = _open_root(path, _RUNS_TREE, kinds[_RUNS_TREE], None)
    _, schema = runs.describe()
    sums = (runs.sum(name) for name in _SUM_BRANCHES if schema.get(name) in ("float32", "float64"))
    return next(sums, None)


def _open_root(path: Path, tree: str, kind: str, missing: float | None) -> Any:
    import hepsift._selections as kernels

    return kernels.root_file(str(path), tree, kind == "RNTuple", missing)


@lru_cache(maxsize=1)
def _open_table(path: Path, missing: float | None, _version: str) -> tuple[Any, dict[str, str]]:
    """Kept, because signal and background often come from one table."""
    import hepsift._selections as kernels

    rows, columns, unusable = read_table(path, missing)
    return kernels.table(rows, columns), unusable
