"""Keeps a run from overwriting its inputs, or files that hepsift did not write."""

import json
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hepsift.analysis.stages.records import PRIVATE
from hepsift.errors import HepsiftError
from hepsift.storage import SCRATCH_PREFIX, exclusive

FORMAT = 1
"""Of results.json."""
_OWN_FOLDERS = (PRIVATE, "events", "scores", "plots", "exports", "workspaces", "skims", "toys")


def earlier_results(folder: Path) -> dict[str, Any]:
    """Empty unless hepsift wrote them."""
    try:
        found = json.loads((folder / "results.json").read_bytes())
        return found if isinstance(found["format"], int) and found["hepsift"] else {}
    except (OSError, ValueError, TypeError, KeyError):
        return {}


@contextmanager
def claimed(folder: Path, outputs: Iterable[Path], inputs: Iterable[Path]) -> Iterator[None]:
    """Holds an output folder for one run, which may replace the files and folders in `outputs`."""
    replaced = {path.resolve() for path in outputs}
    for path in sorted(path.resolve() for path in inputs):
        if not replaced.isdisjoint([path, *path.parents]):
            raise HepsiftError(f"{path} is an input, and would be overwritten. Choose another -o")
    earlier = earlier_results(folder)
    if earlier and earlier["format"] > FORMAT:
        raise HepsiftError(f"{folder} holds the results of a newer hepsift. Choose another -o")
    is_ours = earlier or (folder / PRIVATE).is_dir()
    for path in sorted(replaced):
        is_foreign = not is_ours or (path.name == "results.json" and not earlier and _is_json(path))
        if is_foreign and path.exists():
            raise HepsiftError(
                f"hepsift did not write {path}, which would be overwritten. Choose another -o"
            )
    with exclusive(folder):
        (folder / PRIVATE).mkdir(exist_ok=True)
        _remove_scratch(folder)
        try:
            yield
        finally:
            _remove_scratch(folder)


def _is_json(path: Path) -> bool:
    """A damaged results.json is no other program's, and is written again."""
    try:
        json.loads(path.read_bytes())
    except (OSError, ValueError):
        return False
    return True


def _remove_scratch(folder: Path) -> None:
    """What a process was writing when it was stopped."""
    patterns = [f"{SCRATCH_PREFIX}*", *(f"{own}/**/{SCRATCH_PREFIX}*" for own in _OWN_FOLDERS)]
    for path in [path for pattern in patterns for path in folder.glob(pattern)]:
        shutil.rmtree(path, ignore_errors=True)
