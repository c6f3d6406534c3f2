"""Reads YAML with every scalar as text, leaving types to the schema, and remembers its lines.

YAML's own typing reads `1e-3` as text, `no` as false and `! trigger` as `trigger`.
"""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar, get_args

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError

from hepsift.errors import HepsiftError, suggest

Keys = tuple[str | int, ...]
MOST_BYTES = 20_000_000
MOST_VALUES = 200_000
MOST_NESTING = 30
MOST_INCLUDE_DEPTH, MOST_INCLUDED_FILES = 5, 1000


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


Schema = TypeVar("Schema", bound=Section)


@dataclass
class Document:
    path: Path
    content: Any = None
    _lines: dict[Keys, int] = field(default_factory=dict)
    _origins: dict[Keys, Path] = field(default_factory=dict)
    """The file of each value that was included."""
    files: list[Path] = field(default_factory=list)
    """All that it was read from."""

    @classmethod
    def read(cls, path: Path, included_by: tuple[Path, ...] = ()) -> "Document":
        document = cls(path, files=[path])
        try:
            with path.open("rb") as stream:
                text = stream.read(MOST_BYTES + 1)
            if text.startswith(b"root\0"):
                raise HepsiftError(f"{path} is a ROOT file. `hepsift init` writes a config for one")
            if len(text) > MOST_BYTES:
                raise HepsiftError(f"{path} is larger than {MOST_BYTES // 10**6} MB")
            document._check_events(text)
            root = yaml.compose(text, yaml.CBaseLoader)
        except OSError as error:
            raise HepsiftError(f"cannot read {path}: {error.strerror}") from None
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            raise HepsiftError(
                f"{path}, line {line}: this is not valid YAML ({error.problem}). Use plain "
                "spaces, not tabs or no-break spaces, and put quotes around a value that "
                "holds ': ' or starts with a symbol."
            ) from None
        except yaml.reader.ReaderError:
            raise HepsiftError(f"{path} is not a YAML text file in UTF-8") from None
        if not isinstance(root, yaml.MappingNode):
            raise HepsiftError(f"{path} holds no `key: value` settings")
        document.content = document._convert(root, ())
        document._include((*included_by, path.resolve()))
        return document

    def place(self, *keys: str | int) -> str:
        """Where a value stands, for a message."""
        known = self._known(keys)
        line = f", line {self._lines[known]}" if known else ""
        trail = ".".join(key for key in keys if isinstance(key, str))
        return f"{self._origins.get(known, self.path)}{line} ({trail})" if trail else str(self.path)

    def folder_of(self, *keys: str | int) -> Path:
        """What a path at `keys` is relative to: the folder of the file that gives it."""
        return self._origins.get(self._known(keys), self.path).parent

    def copy_places(self, written: Keys, made: list[Keys]) -> None:
        """For settings that were made from those at `written`."""
        for places in self._lines, self._origins:
            own = {k[len(written) :]: v for k, v in places.items() if k[: len(written)] == written}
            places.update({(*keys, *rest): v for keys in made for rest, v in own.items()})  # type: ignore[misc]

    def error(self, keys: Keys, problem: str) -> HepsiftError:
        return HepsiftError(f"{self.place(*keys)}: {problem}")

    def validate(self, schema: type[Schema]) -> Schema:
        try:
            return schema.model_validate(self.content)
        except ValidationError as failure:
            # A misspelt key also shows as a missing one, and the spelling is the cause.
            fault = min(failure.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
        keys = self._written_keys(fault["loc"])
        if fault["type"] == "extra_forbidden":
            problem = f"unknown key '{keys[-1]}'.{suggest(str(keys[-1]), _keys_at(schema, keys))}"
        elif fault["type"] == "union_tag_not_found":
            problem = "'kind' is required"
        elif fault["type"] == "union_tag_invalid":
            problem = (
                f"'kind' is one of {fault['ctx']['expected_tags']}, not '{fault['ctx']['tag']}'"
            )
        elif fault["type"] == "missing":
            problem = f"'{keys[-1]}' is required"
        elif fault["type"] == "value_error":
            problem = str(fault["ctx"]["error"])
        elif fault["type"] in ("model_type", "dict_type"):
            problem = f"expected `key: value` settings, found {fault['input']!r}"
        else:
            problem = f"{fault['msg'].replace('Input', 'this', 1)}, found {fault['input']!r}"
        raise self.error(keys, problem)

    def _known(self, keys: Keys) -> Keys:
        # Where a list is expected, one entry may stand without it.
        for position in reversed(range(len(keys))):
            if keys[position] == 0 and keys[: position + 1] not in self._lines:
                keys = keys[:position] + keys[position + 1 :]
        while keys and keys not in self._lines:
            keys = keys[:-1]
        return keys

    def _include(self, chain: tuple[Path, ...]) -> None:
        names = self.content.pop("include", [])
        names = [names] if isinstance(names, str) else names
        if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
            raise self.error(("include",), "expected a file, or a list of files")
        for name in reversed(names):
            path = self.path.parent / name
            if path.resolve() in chain:
                raise self.error(("include",), f"{name} includes itself")
            if len(chain) > MOST_INCLUDE_DEPTH:
                raise self.error(("include",), f"more than {MOST_INCLUDE_DEPTH} files deep")
            if not path.is_file():
                raise self.error(("include",), f"there is no file {path}")
            other = Document.read(path, chain)
            self.files += other.files
            if len(self.files) > MOST_INCLUDED_FILES:
                raise self.error(("include",), f"more than {MOST_INCLUDED_FILES} files in all")
            self.content = _laid_over(other.content, self.content)
            for keys, line in other._lines.items():
                if keys not in self._lines:
                    self._lines[keys], self._origins[keys] = line, other._origins.get(keys, path)

    def _written_keys(self, location: Keys) -> Keys:
        """Without the steps that pydantic adds, such as the member of a union."""
        keys: Keys = ()
        for key in location[:-1]:
            if (*keys, key) in self._lines:
                keys += (key,)
        return keys + tuple(key for key in location[-1:] if key != "[key]")

    def _check_events(self, text: bytes) -> None:
        depth = 0
        for count, event in enumerate(yaml.parse(text, yaml.CBaseLoader)):
            if count > 3 * MOST_VALUES:
                raise HepsiftError(f"{self.path} holds more than {MOST_VALUES:,} values")
            place = f"{self.path}, line {event.start_mark.line + 1}"
            if getattr(event, "tag", None):
                raise HepsiftError(f"{place}: YAML drops a leading '!'. Put the value in quotes.")
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            if depth > MOST_NESTING:
                raise HepsiftError(f"{place}: nested more than {MOST_NESTING} levels deep")

    def _convert(self, node: yaml.Node, keys: Keys) -> Any:
        self._lines.setdefault(keys, node.start_mark.line + 1)
        if len(self._lines) > MOST_VALUES or len(keys) > MOST_NESTING:
            raise HepsiftError(f"{self.path} expands to more than {MOST_VALUES:,} values")
        if isinstance(node, yaml.SequenceNode):
            return [self._convert(item, (*keys, index)) for index, item in enumerate(node.value)]
        if isinstance(node, yaml.MappingNode):
            return self._convert_mapping(node, keys)
        if not node.value.strip():
            raise self.error(
                keys,
                "no value is given. Write `key: value`, with a space after the colon; inside "
                "{ }, put quotes around an expression that holds a comma.",
            )
        return node.value

    def _convert_mapping(self, node: yaml.MappingNode, keys: Keys) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        own: dict[str, Any] = {}
        for key, value in node.value:
            line = key.start_mark.line + 1
            if not isinstance(key, yaml.ScalarNode):
                raise HepsiftError(f"{self.path}, line {line}: a key must be plain text")
            if key.value == "<<" and isinstance(value, yaml.MappingNode):
                merged |= self._convert(value, (*keys, "<<"))
                continue
            here = (*keys, key.value)
            if key.value in own:
                raise self.error(here, f"'{key.value}' is given again on line {line}")
            self._lines[here] = line
            own[key.value] = self._convert(value, here)
        return merged | own


def _laid_over(under: Any, over: Any) -> Any:
    """Sections merge key by key; any other value replaces the one beneath it."""
    if not (isinstance(under, dict) and isinstance(over, dict)):
        return over
    return under | {key: _laid_over(under.get(key), value) for key, value in over.items()}


def _keys_at(annotation: Any, keys: Keys) -> list[str]:
    """The keys that are allowed beside the last of `keys`."""
    if not (isinstance(annotation, type) and issubclass(annotation, BaseModel)):
        return [key for inner in get_args(annotation) for key in _keys_at(inner, keys)]
    fields = {info.alias or name: info for name, info in annotation.model_fields.items()}
    # A section's own name, such as a sample's, comes before its keys.
    for position, key in enumerate(keys[:-1]):
        inner = fields[key].annotation if isinstance(key, str) and key in fields else None
        if allowed := _keys_at(inner, keys[position + 1 :]):
            return allowed
    return list(fields)
