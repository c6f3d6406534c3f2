"""The config's JSON Schema and its reference page, both made from the schema's classes."""

import ast
import inspect
import json
import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from hepsift.config.document import Section
from hepsift.config.schema import Schema
from hepsift.config.values import TEXT, TEXTS

Json = dict[str, Any]
# These are acted on before the classes see a config.
_EXPANDED = {
    "Schema": {
        "include": {"anyOf": [TEXT, TEXTS]}
        | {"description": "Files whose settings lie beneath this file's. Sections merge key by key"}
    },
    "Sample": {
        "for": {
            "type": "string",
            "description": "A CSV table. Each row makes one sample, with `$column` replaced",
        }
    },
}
_BOUNDS = {"exclusiveMinimum": ">", "minimum": "≥", "exclusiveMaximum": "<", "maximum": "≤"}
_WORDS = {"string": "text", "integer": "whole number", "boolean": "true or false"}


def json_schema() -> Json:
    """A file that is included, or includes others, can lack any key. So none is required."""
    return {"$schema": "http://json-schema.org/draft-07/schema#", **_as_typed(_described())}


def markdown_reference() -> str:
    top = _described()
    sections, lines = {"Schema": top} | top["$defs"], ["# Config reference", ""]
    lines.append(
        "`hepsift schema --markdown` writes this page. [The config](config.md) explains how the "
        "keys work together."
    )
    names = ["Schema"]
    for name in names:
        section = sections[name]
        lines += ["", f"## {_title(name)}", "", section["description"], ""]
        lines += ["| Key | Value | Default | Meaning |", "|---|---|---|---|"]
        for key, field in section["properties"].items():
            if name == "Sample" and key in sections["Input"]["properties"]:
                continue
            inner = re.findall(r"\$defs/(\w+)", json.dumps(field))
            names += [new for new in dict.fromkeys(inner) if new not in names]
            default = "required" if key in section.get("required", []) else _default(field)
            lines.append(f"| `{key}` | {_value(field)} | {default} | {field['description']} |")
    return "\n".join(lines)


def _described() -> Json:
    """pydantic could read the docstrings itself, but would do so at every start."""
    top = Schema.model_json_schema()
    classes = {own.__name__: own for own in _subclasses(Section) if ".config." in own.__module__}
    for name, section in ({"Schema": top} | top["$defs"]).items():
        for key, text in _docstrings(classes[name]):
            if key in section["properties"]:
                section["properties"][key]["description"] = " ".join(text.split()).rstrip(".")
        section["properties"] |= _EXPANDED.get(name, {})
    return top


def _subclasses(parent: type[Section]) -> list[type[Section]]:
    return [own for child in parent.__subclasses__() for own in (child, *_subclasses(child))]


def _docstrings(section: type[Section]) -> Iterator[tuple[str, str]]:
    for owner in reversed([own for own in section.__mro__ if issubclass(own, Section)]):
        [definition] = ast.parse(inspect.getsource(owner)).body
        for field, following in pairwise(getattr(definition, "body", [])):
            match field, following:
                case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                    yield section.model_fields[name].alias or name, text


def _as_typed(part: Any) -> Any:
    """An editor reads `weight: 1` as a number, and `$mass` as text. hepsift goes by the key."""
    if isinstance(part, list):
        return list(map(_as_typed, part))
    if not isinstance(part, dict):
        return part
    part = {
        key: {name: _as_typed(inner) for name, inner in value.items()}
        if key in ("properties", "$defs")
        else _as_typed(value)
        for key, value in part.items()
        if key not in ("required", "title", "discriminator", "written")
    }
    if "oneOf" in part:
        part["anyOf"] = part.pop("oneOf")
    if "enum" in part:
        return {"anyOf": [part, {"type": "string", "pattern": r"\$"}]} | _notes(part)
    if part.get("type") == "string":
        return part | {"type": ["string", "number", "boolean"]}
    if part.get("type") in ("number", "integer"):
        return part | {"type": [part["type"], "string"], "pattern": r"^[-+.\deE]+$|\$"}
    return part


def _notes(part: Json) -> Json:
    return {key: part[key] for key in ("description", "default") if key in part}


def _title(name: str) -> str:
    return (
        "Top level"
        if name == "Schema"
        else re.sub(r"(?<=.)[A-Z]", lambda m: f" {m[0].lower()}", name)
    )


def _default(field: Json) -> str:
    value = field.get("default")
    if value is None or value == [] or isinstance(value, dict):
        return ""
    return f"`{value if isinstance(value, str) else json.dumps(value)}`"


def _value(field: Json) -> str:
    if "written" in field:
        return field["written"]
    if "$ref" in field:
        title = _title(field["$ref"].rpartition("/")[2])
        return f"[{title}](#{title.lower().replace(' ', '-')})"
    if choices := field.get("anyOf") or field.get("oneOf"):
        words = [_value(choice) for choice in choices if choice.get("type") != "null"]
        return (
            f"{words[0]}, or a list" if words[1:] == [f"list of {words[0]}"] else " or ".join(words)
        )
    if "enum" in field or "const" in field:
        return ", ".join(f"`{choice}`" for choice in field.get("enum") or [field["const"]])
    if field.get("type") == "array":
        return f"list of {_value(field.get('items') or {'type': 'values'})}"
    if field.get("type") == "object":
        return f"names, each with {_value(field['additionalProperties'])}"
    limits = ", ".join(f"{sign} {field[key]:,}" for key, sign in _BOUNDS.items() if key in field)
    return f"{_WORDS.get(field['type'], field['type'])} {limits}".strip()
