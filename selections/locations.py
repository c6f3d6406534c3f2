"""Where an input lies: on this machine, or on an XRootD server."""

import glob
import hashlib
import os
import re
from pathlib import Path
from typing import Any

from hepsift.errors import HepsiftError

_HEADER_BYTES = 4096
# By default a server that is down is tried for many minutes.
_PATIENCE = {"XRD_CONNECTIONWINDOW": "10", "XRD_CONNECTIONRETRY": "1"}


class Remote(str):
    """A root:// address."""

    @property
    def name(self) -> str:
        return self.partition("?")[0].rpartition("/")[2]


Location = Path | Remote


def matches(pattern: str, folder: Path) -> list[Location]:
    """In order. A `.txt` or `.list` file lists further patterns, one a line."""
    if pattern.startswith(("root://", "roots://")):
        client = _xrootd()
        try:
            is_pattern = glob.has_magic(pattern.partition("?")[0])
            return [
                Remote(found)
                for found in (sorted(client.glob(pattern, True)) if is_pattern else [pattern])
            ]
        except RuntimeError as error:
            raise HepsiftError(f"cannot list {pattern}: {error}") from None
    written = Path(pattern).expanduser()
    if (folder / written).exists():
        paths = [folder / written]
    else:
        found = glob.glob(str(written), root_dir=folder, recursive=True)  # noqa: PTH207
        paths = [folder / match for match in sorted(found)]
    if not paths:
        problem = "no file matches" if glob.has_magic(pattern) else "there is no file"
        raise HepsiftError(f"{problem} {folder / written}")
    return [found for path in paths for found in (_listed(path) if _is_list(path.name) else [path])]


def identity(path: Location) -> tuple[int, int, str]:
    """Size, modification time and a digest of the header, which holds a ROOT file's UUID."""
    size, modified, header = _remote_facts(path) if isinstance(path, Remote) else _local_facts(path)
    if not size:
        raise HepsiftError(f"cannot read {path}: it is empty")
    return size, modified, hashlib.sha256(header).hexdigest()


def without_token(text: object) -> str:
    """For results, which get shared: a remote address can end in an access token."""
    return re.sub(r'(roots?://[^?"\s]*)\?[^"\s]*', r"\1", str(text))


def _is_list(name: str) -> bool:
    return name.lower().endswith((".txt", ".list"))


def _listed(path: Path) -> list[Location]:
    lines = [
        line.strip() for line in path.read_text(encoding="utf-8-sig", errors="replace").splitlines()
    ]
    patterns = [line for line in lines if line and not line.startswith("#")]
    if not patterns or any(map(_is_list, patterns)):
        raise HepsiftError(f"{path} must list input files, one a line, and no further lists")
    return [found for pattern in patterns for found in matches(pattern, path.parent)]


def _local_facts(path: Path) -> tuple[int, int, bytes]:
    try:
        with path.open("rb") as stream:
            status = os.fstat(stream.fileno())
            return status.st_size, status.st_mtime_ns, stream.read(_HEADER_BYTES)
    except OSError as error:
        raise HepsiftError(f"cannot read {path}: {error.strerror}") from None


def _remote_facts(address: Remote) -> tuple[int, int, bytes]:
    def checked(answer: tuple[Any, Any]) -> Any:
        if not answer[0].ok:
            raise HepsiftError(f"cannot read {address}: {answer[0].message.strip()}")
        return answer[1]

    with _xrootd().File() as file:
        checked(file.open(str(address)))
        status = checked(file.stat())
        return status.size, status.modtime, checked(file.read(0, _HEADER_BYTES))


def _xrootd() -> Any:
    os.environ |= {name: value for name, value in _PATIENCE.items() if name not in os.environ}
    try:
        from XRootD import client
    except ImportError:
        raise HepsiftError("root:// addresses need the xrootd package") from None
    return client
