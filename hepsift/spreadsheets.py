"""How spreadsheets save CSV: the separator, a line that names it, and decimal commas."""

import re
from typing import NamedTuple

ONE_HEADER = "Its first row must name the columns, with no title above it"
DECIMAL_COMMA = r"^[-+]?\d+(,\d+)?([eE][-+]?\d+)?$"


class Dialect(NamedTuple):
    separator: str
    lines_before_header: int

    @classmethod
    def of(cls, start: str) -> "Dialect":
        """`start` is the text of at least the first row."""
        lines = start.splitlines()
        position, first = next(((n, line) for n, line in enumerate(lines) if line.strip()), (0, ""))
        if named := re.fullmatch(r'"?sep=(.)"?', first):
            return cls(named[1], position + 1)
        return cls(max(",;\t", key=re.sub(r'"[^"]*"', "", first).count), position)

    @property
    def allows_decimal_commas(self) -> bool:
        """Where the comma is the decimal sign, spreadsheets separate by semicolons."""
        return self.separator == ";"


def is_title(header: list[str]) -> bool:
    """A spreadsheet pads a title to the width of the table."""
    return len(header) > 2 and not any(name.strip() for name in header[1:])
