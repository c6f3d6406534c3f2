"""Supervised worker processes.

ROOT, Pythia and TensorFlow can crash a process and ignore Ctrl-C, so their work runs here. Unlike
multiprocessing's workers, these do not import the user's script again, and a crash names its task.
"""

import gc
import os
import traceback
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from typing import Any, Generic, Self, TypeVar

from hepsift.errors import HepsiftError
from hepsift.nursery import Nursery, Worker, fork_on_request

Item = TypeVar("Item")
Result = TypeVar("Result")

_supervisor: Connection | None = None


@dataclass(frozen=True)
class Task(Generic[Result]):
    label: str
    call: Callable[[], Result]
    size: float = 1.0


def report_progress(fraction: float) -> None:
    """From inside a task: say how much of it is done."""
    if _supervisor is not None:
        _supervisor.send(("progress", fraction))


def collect_rarely() -> None:
    """Python would search for garbage hundreds of times while the libraries load."""
    gc.set_threshold(10_000)


class Workers:
    """Up to `cores` processes, started when first needed and reused."""

    def __init__(self, cores: int | None = None) -> None:
        self.cores = len(os.sched_getaffinity(0)) if cores is None else cores
        if self.cores < 1:
            raise HepsiftError(f"the number of cores must be at least 1, not {cores}")
        self._nursery: Nursery | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def shares(self, names: list[Item]) -> list[list[Item]]:
        """One share per worker, for work whose set-up costs more than an item does."""
        return [names[first :: self.cores] for first in range(min(self.cores, len(names)))]

    def stop(self) -> None:
        if nursery := self._nursery:
            self._nursery = None
            nursery.close()

    def start_early(self, preparation: str) -> None:
        """Runs this Python on a spare core, once for all workers, while their tasks are made."""
        if self.cores > 1:
            self._started(preparation)

    def _started(self, preparation: str = "pass") -> Nursery:
        self._nursery = self._nursery or Nursery(
            "import hepsift.workers as workers; workers.collect_rarely(); "
            f"{preparation}; workers.serve()"
        )
        return self._nursery

    def run(
        self,
        tasks: Sequence[Task[Result]],
        progress: Callable[[float], None] | None = None,
        each: Callable[[int, Result], None] | None = None,
    ) -> list[Result]:
        """The tasks' results, in order. The first failure stops them all.

        With `each`, it gets every task's number and result as that arrives, and none is kept.
        """
        results: dict[int, Result] = {}
        if not tasks:
            return []
        try:
            self._supervise(tasks, progress or (lambda _: None), each or results.__setitem__)
        except BaseException:
            self.stop()
            raise
        return [results[index] for index in sorted(results)]

    def _supervise(
        self,
        tasks: Sequence[Task[Result]],
        progress: Callable[[float], None],
        each: Callable[[int, Result], None],
    ) -> None:
        nursery = self._started()
        while len(nursery.workers) < min(self.cores, len(tasks)):
            nursery.add_worker()
        waiting, idle = deque(range(len(tasks))), deque(nursery.workers)
        running: dict[Any, tuple[Worker, int]] = {}
        fractions = [0.0] * len(tasks)
        done, total = 0.0, sum(task.size for task in tasks) or 1.0
        while waiting or running:
            while waiting and idle:
                worker, index = idle.popleft(), waiting.popleft()
                with suppress(ConnectionError):  # the wait for its answer finds it dead
                    worker.connection.send(tasks[index].call)
                running[worker.connection] = worker, index
            for connection in wait(list(running)):
                worker, index = running[connection]
                try:
                    kind, value = worker.connection.recv()
                except (EOFError, ConnectionError):
                    cause = nursery.cause_of_death(worker)
                    raise HepsiftError(f"{tasks[index].label} crashed ({cause})") from None
                if kind == "error":
                    raise value
                if kind == "result":
                    each(index, value)
                    value = 1.0
                    idle.append(running.pop(connection)[0])
                done += (value - fractions[index]) * tasks[index].size
                fractions[index] = value
                progress(done / total)


def run_isolated(task: Task[Result]) -> Result:
    with Workers(1) as workers:
        return workers.run([task])[0]


def serve() -> None:
    gc.freeze()  # a search for garbage would copy the pages that the workers share
    fork_on_request(_work)


def _work(supervisor: Connection) -> None:
    global _supervisor
    _supervisor = supervisor
    while True:
        try:
            _supervisor.send(("result", _supervisor.recv()()))
        except (HepsiftError, OSError) as error:
            _supervisor.send(("error", error))
        except Exception:
            _supervisor.send(("error", RuntimeError(f"in a worker:\n{traceback.format_exc()}")))
