"""Progress on standard error: a bar on a terminal, occasional lines in a log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_SECONDS_BETWEEN_LINES = 10


@contextmanager
def showing(activity: str) -> Iterator[Callable[[float], None]]:
    """Yields a function that takes the fraction done."""
    started = time.monotonic()
    with (_bar if sys.stderr.isatty() else _lines)(activity) as update:
        yield update
    print(f"{activity}: done in {time.monotonic() - started:.1f} s", file=sys.stderr)


@contextmanager
def _bar(activity: str) -> Iterator[Callable[[float], None]]:
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress, TimeElapsedColumn

    columns = *Progress.get_default_columns(), TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(escape(activity), total=1.0)
        yield lambda fraction: bar.update(task, completed=fraction)


@contextmanager
def _lines(activity: str) -> Iterator[Callable[[float], None]]:
    started = last_line = time.monotonic()

    def update(fraction: float) -> None:
        nonlocal last_line
        now = time.monotonic()
        if now - last_line > _SECONDS_BETWEEN_LINES and 0 < fraction < 1:
            left = (now - started) * (1 - fraction) / fraction
            print(f"{activity}: {fraction:.0%}, about {left:.0f} s left", file=sys.stderr)
            last_line = now

    yield update
