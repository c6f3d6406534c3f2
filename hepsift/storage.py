"""Writing files so that a reader never meets half of one, and naming them by their content."""

import errno
import fcntl
import hashlib
import json
import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from hepsift.errors import HepsiftError

SCRATCH_PREFIX = ".writing-"


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """On the same file system as `parent`, so that its files can be renamed into place."""
    parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=parent, prefix=SCRATCH_PREFIX) as folder:
        yield Path(folder)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a scratch path, which becomes `path` if the block succeeds."""
    with scratch_folder(path.parent) as folder:
        scratch = folder / path.name
        try:
            yield scratch
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, None):
                raise
            raise HepsiftError(f"cannot write {path}: {error.strerror or error}") from None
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
    with (folder / ".lock").open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise HepsiftError(f"another hepsift run is writing to {folder}") from None
        yield


def copy_files(source: Path, target: Path) -> None:
    """Unlike `copytree`, it stops at the first failure, with a short message."""
    target.mkdir()
    for path in source.iterdir():
        shutil.copy(path, target)


def move_files(source: Path, target: Path, keystones: Sequence[str]) -> list[Path]:
    """Into `target`, beside whatever else is there.

    Readers start from the `keystones`. These go first and come last, so that nobody can read a
    mixture of the old files and the new.
    """
    names = [path.relative_to(source) for path in source.rglob("*") if path.is_file()]
    for name in names:
        (target / name).parent.mkdir(parents=True, exist_ok=True)
    for keystone in keystones:
        (target / keystone).unlink(missing_ok=True)
    names.sort(key=lambda name: (str(name) in keystones, name))
    return [(source / name).replace(target / name) for name in names]
