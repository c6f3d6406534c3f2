"""Writing files so that a reader never meets half of one, and naming them by their content."""

import fcntl
import hashlib
import json
import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from hepsift.errors import HepsiftError


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """On the same file system as `parent`, so that its files can be renamed into place."""
    parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=parent, prefix=".writing-") as folder:
        yield Path(folder)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a scratch path, which becomes `path` if the block succeeds."""
    with scratch_folder(path.parent) as folder:
        scratch = folder / path.name
        yield scratch
        scratch.replace(path)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def write_json(path: Path, content: Any) -> None:
    write_text(path, json.dumps(content, indent=1, ensure_ascii=False, allow_nan=False) + "\n")


def digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, default=str).encode()).hexdigest()[:24]


def checksum(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


@cache
def source_digest(folder: Path, *patterns: str) -> str:
    """Identifies hepsift's own code, so that an upgrade never reuses what older code made."""
    return digest(
        [checksum(path) for pattern in patterns for path in sorted(folder.rglob(pattern))]
    )


def file_name(name: str) -> str:
    """A safe file name for a user's name. Different names stay different."""
    safe = re.sub(r"[^A-Za-z0-9_-]", "_", name)[:80]
    return safe if safe == name else f"{safe}-{digest(name)[:6]}"


def cache_folder(kind: str) -> Path:
    home = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    folder = Path(os.environ.get("HEPSIFT_CACHE") or Path(home) / "hepsift") / kind
    folder.mkdir(parents=True, exist_ok=True)
    return folder


@contextmanager
def exclusive(folder: Path) -> Iterator[None]:
    """Keeps a second run out of an output folder."""
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / ".lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise HepsiftError(f"another hepsift run is writing to {folder}") from None
        yield


def move_files(source: Path, target: Path) -> list[Path]:
    """Into `target`, beside whatever else is there."""
    moved = []
    for path in sorted(path for path in source.rglob("*") if path.is_file()):
        moved.append(target / path.relative_to(source))
        moved[-1].parent.mkdir(parents=True, exist_ok=True)
        path.replace(moved[-1])
    return moved
