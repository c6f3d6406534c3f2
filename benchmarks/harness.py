"""Timing, peak memory and the rows of the table."""

import multiprocessing
import os
import shutil
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

HERE = Path(__file__).resolve().parent
CONFIGS = HERE.parent / "config"
SCRATCH = HERE.parent / "build" / "benchmarks"
OUTPUT = SCRATCH / "output"
HEADER = "| Work | hepsift | Peers | Ratio | Must | Aim |\n|---|---|---|---|---|---|"
REPEATS, LONG_SECONDS = 5, 8


@dataclass(frozen=True)
class Cost:
    seconds: float
    memory: int = 0

    def __str__(self) -> str:
        unit, size = ("µs", 1e-6) if self.seconds < 1e-3 else ("s", 1)
        value = self.seconds / size
        shown = f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
        return f"{shown} {unit}" + f", {self.memory / 1e6:,.0f} MB" * bool(self.memory)

    def per(self, count: float) -> "Cost":
        return Cost(self.seconds / count)


def row(work: str, ours: Cost, peers: dict[str, Cost], must: float = 0, aim: float = 0) -> str:
    """The ratio is to the fastest peer."""
    ratio = min(peer.seconds for peer in peers.values()) / ours.seconds
    listed = "; ".join(f"{name} {cost}" for name, cost in peers.items())
    targets = (
        f"{goal:g}× {'met' if ratio >= goal else '**missed**'}" * bool(goal) for goal in (must, aim)
    )
    shown = f"{ratio:,.0f}" if ratio >= 100 else f"{ratio:.2f}"
    return f"| {work} | {ours} | {listed} | {shown}× | {' | '.join(targets)} |"


@contextmanager
def limited_to(cores: int) -> Iterator[None]:
    """For the processes that start in the block."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(allowed)[:cores])
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


def run_once(command: Sequence[object], cores: int, *, watched: bool = True) -> Cost:
    """Memory is the peak of the resident memory of all its processes together."""
    started, peak = time.perf_counter(), 0
    with tempfile.TemporaryFile() as log:
        with limited_to(cores):
            process = psutil.Popen(list(map(str, command)), stdout=log, stderr=log)
        while watched and process.poll() is None:
            with suppress(psutil.Error):
                peak = max(
                    peak, sum(p.memory_info().rss for p in (process, *process.children(True)))
                )
            time.sleep(0.02 if time.perf_counter() - started < 2 else 0.1)
        if process.wait():
            log.seek(0)
            raise RuntimeError(f"{command} failed:\n{log.read().decode()[-2000:]}")
    return Cost(time.perf_counter() - started, peak)


def side_by_side(
    commands: dict[str, Sequence[object]], cores: int, *, fresh: bool = True
) -> dict[str, Cost]:
    """Whole processes, in turns. A first run gives the memory, and the time too if it is long."""

    def run(command: Sequence[object], watched: bool) -> Cost:
        if fresh and OUTPUT in command:
            shutil.rmtree(OUTPUT, ignore_errors=True)
        return run_once(command, cores, watched=watched)

    first = {name: run(command, True) for name, command in commands.items()}
    times: dict[str, list[float]] = {n: [] for n in commands if first[n].seconds < LONG_SECONDS}
    for _ in range(REPEATS):
        for name, own in times.items():
            own.append(run(commands[name], False).seconds)
    return first | {n: Cost(statistics.median(own), first[n].memory) for n, own in times.items()}


def timed(call: Callable[[], Any]) -> tuple[Cost, Any]:
    """In this process: the median cost, and the result."""
    times: list[float] = []
    while len(times) < REPEATS and sum(times) < LONG_SECONDS:
        started = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - started)
    return Cost(statistics.median(times)), result


def on_one_core(call: Callable[..., Any], *arguments: object) -> Any:
    """In a new process, whose libraries count one core and do not meet each other."""
    with limited_to(1), ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(call, *arguments).result()
