"""The branches that a preset adds to a file's own, as expressions of those."""

import re
from fnmatch import fnmatchcase

from hepsift.config.presets import Collection, Preset
from hepsift.selections.language.syntax import Node, parse


def presented_branches(
    preset: Preset | None, schema: dict[str, str]
) -> dict[str, tuple[str, bool]]:
    """By name: the expression, and whether it is an array. Only what the file can give."""
    if not preset:
        return {}
    found: dict[str, tuple[str, bool]] = {}

    def add(name: str, text: str, is_array: bool) -> None:
        if name not in schema and all(n in found or n in schema for n in _names(parse(text))):
            found.setdefault(name, (text, is_array))

    for name, collection in preset.collections.items():
        for branch, stored in schema.items():
            if branch.startswith(collection.prefix) and (
                field := _field(collection, branch, stored, preset.energy_unit)
            ):
                add(f"{name}_{field[0]}", field[1], True)
        add(f"n{name}", f"{name}_pt.size()", False)
    for name, choices in preset.branches.items():
        for text in choices:
            add(name, text, name.partition("_")[0] in preset.collections)
    return found


def _field(collection: Collection, branch: str, stored: str, unit: float) -> tuple[str, str] | None:
    own = branch.removeprefix(collection.prefix)
    if not (stored.endswith("[]") and re.fullmatch(r"\w+", own)):
        return None
    text = f"`{branch}`" + (f"[{collection.where}]" if collection.where else "")
    if any(fnmatchcase(own, pattern) for pattern in collection.energies):
        text += f" / {float(unit)!r}"
    elif stored.startswith("float") and not any(fnmatchcase(own, p) for p in collection.plain):
        return None
    return collection.rename.get(own, own), text


def _names(node: Node) -> list[str]:
    return (
        [node.text]
        if node.kind == "name"
        else [n for child in node.children for n in _names(child)]
    )
