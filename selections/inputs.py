"""Finds a sample's files and checks every one of them before any event is read."""

import glob
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from hepsift.config.analysis import Config
from hepsift.errors import HepsiftError
from hepsift.selections.files import SUMMED_WEIGHT, InputFile, identity, inspect_file
from hepsift.selections.tables import is_table
from hepsift.storage import checksum


@dataclass(frozen=True)
class SampleFiles:
    sample: str
    files: list[InputFile]
    weight: str | None
    sum_of_weights: float | None
    """None if the events' own weights are to be summed, or no sum is needed."""

    @classmethod
    def open(cls, config: Config, sample: str) -> "SampleFiles":
        """Inspects the files in this process."""
        wanted, paths = config.input_of(sample), find_files(config, sample)
        return cls.collect(
            config, sample, [inspect_file(p, wanted.tree, wanted.missing) for p in paths]
        )

    @classmethod
    def collect(cls, config: Config, sample: str, files: list[InputFile]) -> "SampleFiles":
        wanted, settings = config.settings.samples[sample], config.input_of(sample)
        keys = ("samples", sample)
        if other := next((file for file in files if file.kind != files[0].kind), None):
            mix = f"{files[0].path} holds a {files[0].kind}, but {other.path} a {other.kind}"
            raise config.document.error(keys, f"one sample cannot mix formats: {mix}")
        entries = sum(file.entries for file in files)
        if wanted.entries not in (None, entries):
            raise config.document.error((*keys, "entries"), f"the files hold {entries} entries")

        weight = None if wanted.role == "data" else settings.weight
        total = settings.sum_of_weights
        if wanted.cross_section and total is None:
            if lacking := next((file for file in files if file.sum_of_weights is None), None):
                raise config.document.error(
                    keys,
                    f"a cross section needs the sum of weights, and {lacking.path} does not record "
                    "it. Set `sum_of_weights` to that number, or to `events` if no event was "
                    "ever removed from these files",
                )
            total = sum(sorted(file.sum_of_weights or 0.0 for file in files))
            weight = weight or SUMMED_WEIGHT
        return cls(sample, files, weight, total if isinstance(total, float) else None)

    @property
    def schema(self) -> dict[str, str]:
        """Every file's branches: `require_same_types` then names the file that lacks one."""
        merged: dict[str, str] = {}
        for file in self.files:
            merged = file.schema | merged
        return merged

    def shared_branches(self) -> list[str]:
        return [
            name
            for name, stored in self.files[0].schema.items()
            if stored[0] != "?" and all(file.schema.get(name) == stored for file in self.files)
        ]

    def ignores_generator_weight(self) -> bool:
        return self.weight is None and SUMMED_WEIGHT in self.files[0].schema

    def require_same_types(self, branches: Iterable[str]) -> None:
        for name in branches:
            first = next(file for file in self.files if name in file.schema)
            for file in self.files:
                stored = file.schema.get(name)
                if stored is None:
                    raise HepsiftError(f"branch '{name}' is in {first.path} but not in {file.path}")
                if stored[0] == "?":
                    raise HepsiftError(f"cannot use '{name}' of {file.path}: {stored[1:]}")
                if stored != first.schema[name]:
                    raise HepsiftError(
                        f"branch '{name}' is {first.schema[name]} in {first.path} but {stored} in "
                        f"{file.path}. Make them separate samples with the same `process`"
                    )


def find_files(config: Config, sample: str) -> list[Path]:
    keys = config.input_keys(sample, "files")
    folder = config.document.folder_of(*keys)
    found: list[Path] = []
    alike: dict[tuple[int, str], list[Path]] = {}
    for pattern in config.input_of(sample).files or []:
        written = Path(pattern).expanduser()
        if (folder / written).exists():
            paths = [folder / written]
        else:
            matches = glob.glob(str(written), root_dir=folder, recursive=True)  # noqa: PTH207
            paths = [folder / match for match in sorted(matches)]
        if not paths:
            problem = "no file matches" if glob.has_magic(pattern) else "there is no file"
            raise config.document.error(keys, f"{problem} {folder / written}")
        for path in paths:
            size, _, header = identity(path)
            earlier = alike.setdefault((size, header), [])
            for twin in earlier:
                # A ROOT file's header holds a unique identifier; tables can begin alike.
                if not is_table(path) or checksum(path) == checksum(twin):
                    again = "is listed twice" if path.samefile(twin) else f"is a copy of {twin}"
                    raise config.document.error(keys, f"{path} {again}, and would count twice")
            earlier.append(path.resolve())
            found.append(earlier[-1])
    return found
