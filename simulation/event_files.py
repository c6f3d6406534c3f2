"""Splits an LHE or HepMC file into smaller ones, which workers can then take one each."""

import gzip
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from hepsift.errors import HepsiftError

_EVENTS_PER_PART = 500
_FORMATS = {
    "lhe": (re.compile(rb"\s*<event[\s>]"), re.compile(rb"\s*</LesHouchesEvents")),
    "hepmc": (re.compile(rb"E "), re.compile(rb"HepMC::\w+-END_EVENT_LISTING")),
}


@dataclass(frozen=True)
class Part:
    text: bytes
    events: int


def parts_of(path: Path, kind: str, most_events: int | None) -> Iterator[Part]:
    """Each is a whole file, with the original's header."""
    starts, ends = _FORMATS[kind]
    header, lines, events, total, closed = list[bytes](), list[bytes](), 0, 0, False

    def part() -> Part:
        opening = re.search(rb"HepMC::\w+-(?=START)", b"".join(header))
        ending = opening[0] + b"END_EVENT_LISTING\n" if opening else b"</LesHouchesEvents>\n"
        return Part(b"".join([*header, *lines, ending]), events)

    for line in _lines(path):
        if starts.match(line):
            if total == most_events:
                closed = True
                break
            if events == _EVENTS_PER_PART:
                yield part()
                lines, events = [], 0
            events, total, closed = events + 1, total + 1, False
        closed = closed or bool(ends.match(line))
        if not closed:
            (lines if total else header).append(line)
    if not total or not closed:
        problem = (
            "is cut short" if total else f"holds no {'LHE' if kind == 'lhe' else 'HepMC'} events"
        )
        raise HepsiftError(f"{path} {problem}")
    yield part()


def stated_cross_section(header: bytes) -> float | None:
    """In pb: the sum over the processes in an LHE file's <init> block."""
    block = re.search(rb"<init>\s*\n(.*?)</init>", header, re.DOTALL)
    rows = [line.split() for line in block[1].splitlines() if line.strip()] if block else []
    try:
        total = sum(
            float(row[0].lower().replace(b"d", b"e")) for row in rows[1 : 1 + abs(int(rows[0][9]))]
        )
    except (IndexError, ValueError):
        return None
    return total if total > 0 else None


def _lines(path: Path) -> Iterator[bytes]:
    try:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as stream:
            yield from (line.rstrip(b"\r\n") + b"\n" for line in stream)
    except (OSError, EOFError) as error:
        raise HepsiftError(f"cannot read {path}: {error}") from None
