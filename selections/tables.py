"""Reads a flat CSV or Parquet table."""

from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from hepsift.selections.locations import Location
from hepsift.spreadsheets import DECIMAL_COMMA, ONE_HEADER, Dialect, is_title

_LARGEST_EXACT_INTEGER = 2**53
_HEADER_BYTES = 2**20
_PARQUET = (".parquet", ".pq")


def is_table(path: Location) -> bool:
    return path.name.lower().endswith((".csv", ".csv.gz", *_PARQUET))


def read_table(path: Path, missing: float | None) -> tuple[int, dict[str, Any], dict[str, str]]:
    """The number of rows, the usable columns, and why each other column is not usable."""
    import pyarrow as pa
    import pyarrow.compute as pc

    if path.name.lower().endswith(_PARQUET):
        from pyarrow import parquet

        table, unusable = parquet.read_table(path, use_threads=False), dict[str, str]()
    else:
        table, unusable = _read_csv(path)
    names = [name.strip() for name in table.column_names]
    columns: dict[str, Any] = {}
    unusable |= {name: "two columns have this name" for name, n in Counter(names).items() if n > 1}
    for name, column in zip(names, table.columns, strict=True):
        if name in unusable:
            continue
        if pa.types.is_dictionary(column.type):
            column = column.cast(column.type.value_type)
        if pa.types.is_nested(column.type):
            unusable[name] = "it holds lists or records, and a table must be flat"
        elif pa.types.is_string(column.type) or pa.types.is_large_string(column.type):
            column = pc.utf8_trim_whitespace(column.fill_null(""))
            numeric = pc.match_substring_regex(
                column, r"^([-+]?[\d.,]+([eE][-+]?\d+)?)?$"
            ).to_numpy()
            commas = pc.match_substring(column, ",").to_numpy()
            if len(numeric) and numeric.mean() > 0.5 and (commas | ~numeric).any():
                row = int((commas | ~numeric).argmax())
                unusable[name] = f"it holds numbers, but row {row + 1} has '{column[row]}'"
            else:
                columns[name] = column.to_pylist()
        elif pa.types.is_boolean(column.type) and not column.null_count:
            columns[name] = column.to_numpy().astype(np.int64)
        elif pa.types.is_temporal(column.type) or pa.types.is_binary(column.type):
            unusable[name] = "it holds neither numbers nor UTF-8 text"
        elif pa.types.is_integer(column.type) and _too_large_for_double(column):
            columns[name] = column.to_numpy().astype(np.int64)
        else:
            # Whole numbers too: a column's type must not depend on which rows a file has.
            values = column.cast(pa.float64(), safe=False).to_numpy()
            columns[name] = np.where(values == missing, np.nan, values)
    return table.num_rows, columns, unusable


def _read_csv(path: Path) -> tuple[Any, dict[str, str]]:
    """The table, and the columns whose numbers are ambiguous."""
    import pyarrow as pa
    import pyarrow.compute as pc

    with pa.input_stream(path) as stream:
        dialect = Dialect.of(stream.read(_HEADER_BYTES).decode("utf-8-sig", errors="replace"))
    table = _parse(path, dialect)
    if is_title(table.column_names):
        raise ValueError(ONE_HEADER)
    with_commas, with_points = {}, []
    for index, column in enumerate(table.columns):
        if (
            pa.types.is_floating(column.type)
            and pc.any(pc.not_equal(pc.floor(column), column)).as_py()
        ):
            with_points.append(table.column_names[index].strip())
        if not pa.types.is_string(column.type):
            continue
        text = pc.replace_substring(pc.utf8_trim_whitespace(column), "−", "-")
        text = pc.if_else(pc.equal(text, ""), None, text)
        has_comma = pc.any(pc.match_substring(text, ",")).as_py()
        if (
            has_comma
            and dialect.allows_decimal_commas
            and pc.all(pc.match_substring_regex(text, DECIMAL_COMMA)).as_py()
        ):
            text, with_commas[index] = (
                pc.replace_substring(text, ",", "."),
                table.column_names[index].strip(),
            )
        if has_comma or pc.any(pc.match_substring(column, "−")).as_py():
            with suppress(pa.ArrowInvalid):
                table = table.set_column(index, table.column_names[index], text.cast(pa.float64()))
    if not (with_commas and with_points):
        return table, {}
    problem = f"'{with_points[0]}' has decimal points, but '{min(with_commas.values())}' commas"
    return table, dict.fromkeys([*with_points, *with_commas.values()], problem)


def _parse(path: Path, dialect: Dialect) -> Any:
    """Without the blank lines and empty rows that editors and spreadsheets leave."""
    import pyarrow as pa
    import pyarrow.compute as pc
    from pyarrow import csv

    try:
        table = csv.read_csv(
            path,
            read_options=csv.ReadOptions(use_threads=False, skip_rows=dialect.lines_before_header),
            parse_options=csv.ParseOptions(
                delimiter=dialect.separator,
                invalid_row_handler=lambda row: "error" if row.text.strip() else "skip",
            ),
            convert_options=csv.ConvertOptions(timestamp_parsers=["never"]),
        )
    except pa.ArrowInvalid as error:
        raise ValueError(
            f"{str(error).splitlines()[0]}. It must be UTF-8 text. {ONE_HEADER}"
        ) from None
    filled = np.zeros(table.num_rows, bool)
    for column in table.columns:
        present = pc.not_equal(column, "") if pa.types.is_string(column.type) else column.is_valid()
        filled |= present.to_numpy()
    return table if filled.all() or table.num_columns == 1 else table.filter(filled)


def _too_large_for_double(column: Any) -> bool:
    return not column.null_count and bool((abs(column.to_numpy()) > _LARGEST_EXACT_INTEGER).any())
