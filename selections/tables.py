"""Reads a flat CSV or Parquet table."""

from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from hepsift.selections.locations import Location

_LARGEST_EXACT_INTEGER = 2**53
_PARQUET = (".parquet", ".pq")


def is_table(path: Location) -> bool:
    return path.name.lower().endswith((".csv", ".csv.gz", *_PARQUET))


def read_table(path: Path, missing: float | None) -> tuple[int, dict[str, Any], dict[str, str]]:
    """The number of rows, the usable columns, and why each other column is not usable."""
    import pyarrow as pa
    import pyarrow.compute as pc

    if path.name.lower().endswith(_PARQUET):
        from pyarrow import parquet

        table = parquet.read_table(path, use_threads=False)
    else:
        table = _parse(path, ",")
        if table.num_columns == 1 and (other := set(table.column_names[0]) & {";", "\t"}):
            table = _parse(path, min(other))
    names = [name.strip() for name in table.column_names]
    columns: dict[str, Any] = {}
    unusable = {name: "two columns have this name" for name, n in Counter(names).items() if n > 1}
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
            if 0.5 < numeric.mean() < 1:
                row = int(numeric.argmin())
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


def _parse(path: Path, separator: str) -> Any:
    """Without the blank lines and empty rows that editors and spreadsheets leave."""
    import pyarrow as pa
    import pyarrow.compute as pc
    from pyarrow import csv

    table = csv.read_csv(
        path,
        read_options=csv.ReadOptions(use_threads=False),
        parse_options=csv.ParseOptions(
            delimiter=separator,
            invalid_row_handler=lambda row: "error" if row.text.strip() else "skip",
        ),
        convert_options=csv.ConvertOptions(timestamp_parsers=["never"]),
    )
    filled = np.zeros(table.num_rows, bool)
    for column in table.columns:
        present = pc.not_equal(column, "") if pa.types.is_string(column.type) else column.is_valid()
        filled |= present.to_numpy()
    return table if filled.all() or table.num_columns == 1 else table.filter(filled)


def _too_large_for_double(column: Any) -> bool:
    return not column.null_count and bool((abs(column.to_numpy()) > _LARGEST_EXACT_INTEGER).any())
