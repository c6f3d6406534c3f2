"""Opens one input file, of any format, and says what it holds."""

from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from hepsift.errors import HepsiftError, suggest
from hepsift.selections.bookkeeping import SKIM_TREE, Sums, read_sums
from hepsift.selections.locations import Location, identity
from hepsift.selections.tables import is_table, read_table

_USUAL_TREE = "Events"
_LEAST_CLUSTER = 20_000
_ALIGNED_BY = ("event", "eventNumber", "run")


class Request(NamedTuple):
    """What a sample's settings say about one of its files."""

    path: Location
    trees: tuple[str, ...] = ()
    missing: float | None = None
    bookkeeping: dict[str, Any] | None = None
    channel: str | None = None
    friends: tuple[tuple[Location, str | None], ...] = ()


@dataclass(frozen=True)
class InputFile:
    path: Location
    kind: str
    tree: str
    missing: float | None
    entries: int = 0
    schema: dict[str, str] = field(default_factory=dict)
    sums: Sums = field(default_factory=Sums)
    channels: tuple[int, ...] = ()
    friends: tuple["InputFile", ...] = ()
    absent: tuple[str, ...] = ()
    """Triggers that this file lacks."""
    clusters: tuple[int, ...] = ()
    """Entries at which it can be divided without reading a basket twice."""

    def opener(self) -> Any:
        import hepsift._selections as kernels

        if self.kind == "table":
            own = _open_table(self.path, self.missing, str(identity(self.path)))[0]
        else:
            own = kernels.root_file(str(self.path), self.tree, self.kind == "RNTuple", self.missing)
        if not (self.friends or self.absent):
            return own
        return kernels.joined([own, *(friend.opener() for friend in self.friends)], self.absent)

    def described(self) -> "InputFile":
        entries, schema, clusters = self.opener().describe()
        sparse = {first // _LEAST_CLUSTER: first for first in clusters}
        return replace(self, entries=entries, schema=schema, clusters=tuple(sparse.values()))

    def read(
        self, names: list[str], entries: np.ndarray | None = None
    ) -> dict[str, tuple[np.ndarray, Any]]:
        """For each branch: its values, and for an array its counts."""
        return self.opener().read(names, np.arange(self.entries) if entries is None else entries)


def inspect_file(request: Request) -> InputFile:
    try:
        return _inspect(request)
    except HepsiftError:
        raise
    except (RuntimeError, ValueError, OSError) as error:
        raise HepsiftError(f"cannot read {request.path}: {str(error).splitlines()[0]}") from None


def trees_of(path: Location) -> dict[str, str]:
    import hepsift._selections as kernels

    return kernels.list_trees(str(path))


def _inspect(request: Request) -> InputFile:
    path, missing = request.path, request.missing
    if is_table(path):
        file = InputFile(path, "table", "", missing).described()
        unusable = _open_table(path, missing, str(identity(path)))[1]
        file = replace(
            file, schema=file.schema | {name: f"?{why}" for name, why in unusable.items()}
        )
        kinds = {}
    else:
        kinds = trees_of(path)
        tree = _choose_tree(request.trees, [name for name in kinds if name != SKIM_TREE])
        file = InputFile(path, kinds[tree], tree, missing).described()

        def open_tree(name: str) -> InputFile | None:
            if name == tree:
                return file
            return InputFile(path, kinds[name], name, None).described() if name in kinds else None

        file = replace(file, sums=read_sums(open_tree, request.bookkeeping))
    if request.channel in file.schema:
        [(numbers, _)] = file.read([str(request.channel)]).values()
        file = replace(file, channels=tuple(np.unique(numbers).tolist()))
    # A skim already holds its friends' branches.
    for friend_path, tree_name in request.friends if SKIM_TREE not in kinds else ():
        friend = inspect_file(Request(friend_path, (tree_name,) if tree_name else (), missing))
        _require_aligned(file, friend)
        file = replace(
            file,
            schema=friend.schema | file.schema,
            friends=(*file.friends, replace(friend, schema={})),
        )
    return file


def _require_aligned(file: InputFile, friend: InputFile) -> None:
    pair = f"{file.path} and its friend {friend.path} ({friend.tree})"
    if friend.entries != file.entries:
        raise HepsiftError(f"{pair} have {file.entries} and {friend.entries} entries")
    shared = [n for n in _ALIGNED_BY if all(f.schema.get(n, "?")[0] != "?" for f in (file, friend))]
    ours, theirs = file.read(shared), friend.read(shared)
    for name in shared:
        if not np.array_equal(ours[name][0], theirs[name][0]):
            raise HepsiftError(f"{pair} hold different events: their '{name}' differs")


def _choose_tree(wanted: tuple[str, ...], present: list[str]) -> str:
    choices = wanted or (present[0] if len(present) == 1 else _USUAL_TREE,)
    for tree in choices:
        if tree in present:
            return tree
    others = f" Set `input.tree` to one of: {', '.join(present)}" if present else ""
    raise ValueError(f"it has no tree '{choices[0]}'.{suggest(choices[0], present) or others}")


@lru_cache(maxsize=1)
def _open_table(path: Any, missing: float | None, _version: str) -> tuple[Any, dict[str, str]]:
    """Kept, because signal and background often come from one table."""
    import hepsift._selections as kernels

    rows, columns, unusable = read_table(path, missing)
    return kernels.table(rows, columns), unusable
