"""What each finished step made, and from what, so that only changed steps run again."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from hepsift.storage import checksum, file_name, write_json

PRIVATE = ".steps"


@dataclass(frozen=True)
class Record:
    step: str
    fingerprint: str
    content: dict[str, Any]
    files: dict[str, str]
    """Checksums, by path within the output folder."""


class Records:
    def __init__(self, folder: Path, fingerprints: dict[str, str]) -> None:
        self.folder = folder
        self.private = folder / PRIVATE
        self._fingerprints = fingerprints
        self._current: dict[str, Record | None] = {}

    def current(self, step: str) -> dict[str, Any] | None:
        """The step's content, if it was made from today's inputs and its files are intact."""
        if step not in self._current:
            record = self._read(self._path(step))
            fresh = record and record.fingerprint == self._fingerprints.get(step)
            intact = (
                record and fresh and all(self._is_intact(*file) for file in record.files.items())
            )
            self._current[step] = record if intact else None
        found = self._current[step]
        return found.content if found else None

    def __getitem__(self, step: str) -> dict[str, Any]:
        content = self.current(step)
        assert content is not None, f"{step} has not run"
        return content

    def pending(self, stage: str, names: Iterable[str]) -> list[str]:
        return [name for name in names if self.current(f"{stage}:{name}") is None]

    def save(self, step: str, content: dict[str, Any], files: Iterable[Path] = ()) -> None:
        checksums = {str(path.relative_to(self.folder)): checksum(path) for path in files}
        if earlier := self._read(self._path(step)):
            self._remove(
                {name: sum_ for name, sum_ in earlier.files.items() if name not in checksums}
            )
        # Through JSON, so that a first run and a rerun see the same content.
        record = Record(step, self._fingerprints[step], json.loads(json.dumps(content)), checksums)
        write_json(self._path(step), asdict(record))
        self._current[step] = record

    def remove_outdated(self) -> None:
        """Outdated files would pass for results of this config. Models stay: they are costly."""
        records = [(path, self._read(path)) for path in self.private.glob("*.json")]
        for path, record in records:
            outdated = record and record.fingerprint != self._fingerprints.get(record.step)
            if record and outdated and not record.step.startswith("train:"):
                self._remove(record.files)
                path.unlink()

    def _remove(self, files: dict[str, str]) -> None:
        for name, expected in files.items():
            inside = (self.folder / name).resolve().is_relative_to(self.folder.resolve())
            if inside and self._is_intact(name, expected):
                (self.folder / name).unlink()

    def _is_intact(self, name: str, expected: str) -> bool:
        return (self.folder / name).is_file() and checksum(self.folder / name) == expected

    def _path(self, step: str) -> Path:
        return self.private / f"{file_name(step)}.json"

    @staticmethod
    def _read(path: Path) -> Record | None:
        try:
            return Record(**json.loads(path.read_bytes()))
        except (FileNotFoundError, ValueError, TypeError):
            return None
