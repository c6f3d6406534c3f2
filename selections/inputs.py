"""Finds a sample's files and checks every one of them before any event is read."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from hepsift.config.analysis import Config
from hepsift.config.document import Keys
from hepsift.config.presets import presets
from hepsift.errors import HepsiftError, suggest
from hepsift.selections.files import InputFile, Request, inspect_file
from hepsift.selections.locations import Location, identity, matches
from hepsift.selections.tables import is_table
from hepsift.storage import checksum

# What NanoAOD's bookkeeping sums. That is looked for in any file without a preset.
_SUMMED_WEIGHT, _USUAL_PRESET = "genWeight", "nanoaod"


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
        return cls.collect(config, sample, list(map(inspect_file, find_files(config, sample))))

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

        channels = {channel: file.path for file in files for channel in file.channels}
        if len(channels) > 1:
            (a, first), (b, second) = list(channels.items())[:2]
            raise config.document.error(
                keys,
                f"{first} holds channel {a} and {second} channel {b}, and each has its own "
                "normalisation. Make them separate samples with the same `process`",
            )

        weight = None if wanted.role == "data" else settings.weight
        total = settings.sum_of_weights
        if wanted.cross_section and total is None:
            total, weight = _recorded_sum(config, keys, files), weight or _SUMMED_WEIGHT
        elif total == "events" and any(file.sums.of_events is not None for file in files):
            if other := next((file for file in files if file.sums.of_events is None), None):
                raise config.document.error(
                    keys, f"the sample mixes skims with {other.path}, which is none"
                )
            total = math.fsum(file.sums.of_events or 0 for file in files)
        files = _with_triggers(config, sample, files)
        return cls(sample, files, weight, total if isinstance(total, float) else None)

    def unknown_triggers(self, config: Config) -> dict[str, str]:
        """Those of the config that none of these files has. One that no sample has is a mistake."""
        levels = [
            config.settings.triggers,
            *(era.triggers for era in config.settings.eras.values()),
        ]
        names = [name for level in levels for names in level.values() for name in names]
        return {
            f"trigger {name}": (
                f"{config.document.place('triggers')}: no file has the trigger "
                f"'{name}'.{suggest(name, set(self.files[0].schema) - set(self.files[0].absent))}"
            )
            for name in names
            if not any(name in file.schema and name not in file.absent for file in self.files)
        }

    @property
    def schema(self) -> dict[str, str]:
        """Every file's branches: `require_same_types` then names the file that lacks one."""
        merged: dict[str, str] = {}
        for schema in self._distinct_schemas():
            merged = schema | merged
        return merged

    def _distinct_schemas(self) -> list[dict[str, str]]:
        return list({id(file.schema): file.schema for file in self.files}.values())

    def shared_branches(self) -> list[str]:
        return [
            name
            for name, stored in self.files[0].schema.items()
            if stored[0] != "?" and all(file.schema.get(name) == stored for file in self.files)
        ]

    def ignores_generator_weight(self) -> bool:
        return self.weight is None and _SUMMED_WEIGHT in self.files[0].schema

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


def _recorded_sum(config: Config, keys: Keys, files: list[InputFile]) -> float:
    if all(file.sums.whole is not None for file in files):
        sums = {value: file.path for file in files for value in file.sums.whole or ()}
        if len(sums) > 1:
            (a, first), (b, second) = list(sums.items())[:2]
            raise config.document.error(
                keys,
                f"{first} and {second} are of different data sets: their sums of weights are "
                f"{a:g} and {b:g}",
            )
        return next(iter(sums), 0.0)
    if lacking := next((file for file in files if file.sums.recorded is None), None):
        raise config.document.error(
            keys,
            f"a cross section needs the sum of weights, and {lacking.path} does not record "
            "it. Set `sum_of_weights` to that number, or to `events` if no event was "
            "ever removed from these files",
        )
    return math.fsum(file.sums.recorded or 0.0 for file in files)


def _with_triggers(config: Config, sample: str, files: list[InputFile]) -> list[InputFile]:
    """Menus change from run to run, so a trigger that a file lacks did not fire there."""
    wanted, vetoed = config.triggers_of(sample)
    completed: dict[int, tuple[dict[str, str], tuple[str, ...]]] = {}
    for file in files:
        if wanted and file.entries and not any(name in file.schema for name in wanted):
            raise config.document.error(
                ("triggers",),
                f"{file.path} has none of {', '.join(wanted)}.{suggest(wanted[0], file.schema)}",
            )
        if id(file.schema) not in completed:
            absent = tuple(name for name in (*wanted, *vetoed) if name not in file.schema)
            completed[id(file.schema)] = file.schema | dict.fromkeys(absent, "bool"), absent
    return [
        replace(f, schema=completed[id(f.schema)][0], absent=completed[id(f.schema)][1])
        for f in files
    ]


def find_files(config: Config, sample: str) -> list[Request]:
    wanted, preset = config.input_of(sample), config.preset_of(sample)
    paths = _expand(config, wanted.files or [], config.input_keys(sample, "files"))
    friends, keys = [], config.input_keys(sample, "friends")
    for friend in wanted.friends or []:
        own = _expand(config, friend.files, keys) if friend.files else paths
        if len(own) != len(paths) or not (friend.tree or friend.files):
            raise config.document.error(
                keys,
                f"a friend needs a `tree`, or one of its `files` for each of the {len(paths)} here",
            )
        friends.append([(path, friend.tree) for path in own])
    is_simulated = config.settings.samples[sample].role != "data"
    books = (preset or presets()[_USUAL_PRESET]).bookkeeping if is_simulated else None
    request = Request(
        paths[0],
        (wanted.tree,) if wanted.tree else tuple(preset.tree) if preset else (),
        wanted.missing,
        books.model_dump() if books else None,
        preset.channel if preset and is_simulated else None,
    )
    return [
        request._replace(path=path, friends=tuple(own))
        for path, *own in zip(paths, *friends, strict=True)
    ]


def _expand(config: Config, patterns: list[str], keys: Keys) -> list[Location]:
    try:
        found = [
            path
            for pattern in patterns
            for path in matches(pattern, config.document.folder_of(*keys))
        ]
    except HepsiftError as error:
        raise config.document.error(keys, str(error)) from None
    alike: dict[tuple[int, str], list[Location]] = {}
    for path in found:
        if is_table(path) and not isinstance(path, Path):
            raise config.document.error(keys, f"{path} is a table, which must be a local file")
        size, _, header = identity(path)
        for twin in alike.setdefault((size, header), []):
            # A ROOT file's header holds a unique identifier; tables can begin alike.
            if not is_table(path) or checksum(Path(path)) == checksum(Path(twin)):
                again = (
                    "is listed twice"
                    if _resolved(path) == _resolved(twin)
                    else f"is a copy of {twin}"
                )
                raise config.document.error(keys, f"{path} {again}, and would count twice")
        alike[size, header].append(path)
    return list(map(_resolved, found))


def _resolved(path: Location) -> Location:
    return path.resolve() if isinstance(path, Path) else path
