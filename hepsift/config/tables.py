"""Expands a sample with `for: table.csv` into one sample per row."""

import csv
import re
from typing import Any

from hepsift.config.document import Document


def expand_samples(document: Document) -> None:
    samples = document.content.get("samples")
    if not isinstance(samples, dict):
        return
    expanded: dict[str, Any] = {}
    for template, sample in samples.items():
        rows = (
            _rows(document, template, sample.pop("for"))
            if isinstance(sample, dict) and "for" in sample
            else [{}]
        )
        for row in rows:
            name = _filled(template, row)
            if name in expanded or not name:
                raise document.error(
                    ("samples", template), f"the name '{name or ''}' is empty or given twice"
                )
            expanded[name] = _filled(sample, row)
            if name != template:
                document.copy_places(("samples", template), ("samples", name))
    document.content["samples"] = expanded


def _rows(document: Document, template: str, name: Any) -> list[dict[str, str]]:
    keys = "samples", template, "for"
    path = document.folder_of(*keys) / str(name)
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except (OSError, UnicodeDecodeError) as error:
        raise document.error(keys, f"cannot read {path} as a table in UTF-8: {error}") from None
    separator = max(",;\t", key="".join(lines[:1]).count)
    table = [
        [cell.strip() for cell in row]
        for row in csv.reader(lines, delimiter=separator, skipinitialspace=True)
    ]
    header, *rows = [row for row in table if any(row)] or [[]]
    if not rows or len(set(filter(None, header))) < len(list(filter(None, header))):
        raise document.error(keys, f"{path} needs a header of different names, and rows below it")
    if odd := next((row for row in rows if len(row) != len(header)), None):
        raise document.error(
            keys, f"the row '{odd[0]}' of {path} has {len(odd)} cells, but its header {len(header)}"
        )
    return [
        {column: cell for column, cell in zip(header, row, strict=True) if column} for row in rows
    ]


def _filled(value: Any, row: dict[str, str]) -> Any:
    """The longest column's name wins, so `$name_$era` works. A blank cell sets nothing."""
    if not row:
        return value
    if isinstance(value, dict):
        return {key: filled for key, inner in value.items() if (filled := _filled(inner, row))}
    if isinstance(value, list):
        return [filled for inner in value if (filled := _filled(inner, row))]
    pattern = rf"\$({'|'.join(map(re.escape, sorted(row, key=len, reverse=True)))})"
    return (
        re.sub(pattern, lambda match: row[match[1]], value)
        if all(row[c] for c in re.findall(pattern, value))
        else None
    )
