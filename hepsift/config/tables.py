"""Expands a sample with `for: table.csv` into one sample per row."""

import csv
import re
from typing import Any

from hepsift.config.document import MOST_BYTES, Document
from hepsift.errors import suggest
from hepsift.spreadsheets import DECIMAL_COMMA, ONE_HEADER, Dialect

MOST_ROWS = 20_000


def expand_samples(document: Document) -> None:
    samples = document.content.get("samples")
    if not isinstance(samples, dict):
        return
    expanded: dict[str, Any] = {}
    for template, sample in samples.items():
        keys, is_table = ("samples", template), isinstance(sample, dict) and "for" in sample
        rows = _rows(document, template, sample) if is_table else [{}]
        names = [_filled(template, row) for row in rows]
        for name, row in zip(names, rows, strict=True):
            if not name:
                raise document.error(keys, f"the row {list(row.values())} leaves the name blank")
            if name in expanded:
                raise document.error(keys, f"the name '{name}' is given twice")
            own = expanded[name] = _filled(sample, row)
            is_scaled = is_table and ({"cross_section", "normalise_to"} & set(own))
            if (
                is_table
                and "cross_section" in sample
                and own.get("role") != "data"
                and not is_scaled
            ):
                raise document.error(
                    (*keys, "cross_section"), f"the table leaves it blank for '{name}'"
                )
        if is_table:
            document.copy_places(keys, [("samples", name) for name in names])
    document.content["samples"] = expanded


def _rows(document: Document, template: str, sample: dict[str, Any]) -> list[dict[str, str]]:
    keys = "samples", template, "for"
    path = document.folder_of(*keys) / str(sample.pop("for"))
    try:
        if path.stat().st_size > MOST_BYTES:
            raise document.error(keys, f"{path} is larger than {MOST_BYTES // 10**6} MB")
        text = path.read_text(encoding="utf-8-sig")
        dialect = Dialect.of(text)
        lines = text.splitlines(keepends=True)[dialect.lines_before_header :]
        cells = list(csv.reader(lines, delimiter=dialect.separator, skipinitialspace=True))
    except (OSError, UnicodeDecodeError, csv.Error) as error:
        raise document.error(keys, f"cannot read {path} as a table in UTF-8: {error}") from None
    document.files.append(path)
    table = [[cell.strip() for cell in row] for row in cells]
    has_points = any(re.fullmatch(r"[-+]?\d+\.\d+", cell) for row in table for cell in row)
    if dialect.allows_decimal_commas and not has_points:
        table = [
            [c.replace(",", ".") if re.match(DECIMAL_COMMA, c) else c for c in row] for row in table
        ]
    header, *rows = [row for row in table if any(row)] or [[]]
    columns = list(filter(None, header))
    if not 0 < len(rows) <= MOST_ROWS or len(set(columns)) < len(columns):
        raise document.error(
            keys, f"{path} needs a header of different names, and 1 to {MOST_ROWS:,} rows below it"
        )
    if odd := next((row for row in rows if len(row) != len(header)), None):
        raise document.error(
            keys,
            f"the row '{odd[0]}' of {path} has {len(odd)} cells, but its header {len(header)}. "
            + ONE_HEADER,
        )
    for word in re.findall(r"\$(\w+)", f"{template} {sample.get('files')}"):
        if not any(word.startswith(name) or name.startswith(word) for name in columns):
            hint = suggest(word, columns) or f" {ONE_HEADER}"
            raise document.error(keys, f"{path} has no column '{word}'.{hint}")
    return [{name: cell for name, cell in zip(header, row, strict=True) if name} for row in rows]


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
