"""Supervised worker processes.

ROOT, Pythia and TensorFlow can crash a process and ignore Ctrl-C, so their work runs here. Unlike
multiprocessing's workers, these do not import the user's script again, and a crash names its task.
"""

import gc
import os
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import traceback
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from typing import Any, Generic, Self, TypeVar

from hepsift.errors import HepsiftError

Item = TypeVar("Item")
Result = TypeVar("Result")

# One thread each: the cores go to workers, and results do not depend on their number.
_ONE_THREAD = dict.fromkeys(
    ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "TF_NUM_INTRAOP_THREADS", "TF_NUM_INTEROP_THREADS"],
    "1",
)
# Else glibc hands each basket's buffer back to the kernel, which must clear it again.
_KEEP_FREED_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(2**25), "MALLOC_TRIM_THRESHOLD_": str(2**28)}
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


class _Worker:
    def __init__(self, preparation: str = "pass") -> None:
        ours, theirs = socket.socketpair()
        self.log = tempfile.TemporaryFile()  # noqa: SIM115
        start = (
            "from hepsift.workers import collect_rarely, serve; collect_rarely(); "
            f"{preparation}; serve({theirs.fileno()})"
        )
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-c", start],
            stdin=subprocess.PIPE,
            stdout=self.log,
            stderr=self.log,
            pass_fds=[theirs.fileno()],
            env={**os.environ, **_ONE_THREAD, **_KEEP_FREED_MEMORY},
            start_new_session=True,
        )
        theirs.close()
        self.connection = Connection(ours.detach())

    def cause_of_death(self) -> str:
        status = self.process.wait()
        self.log.seek(0)
        last_words = self.log.read().decode(errors="replace").strip().splitlines()[-1:]
        cause = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        return "; ".join([str(cause), *last_words])

    def kill(self) -> None:
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL)

    def close(self) -> None:
        self.process.communicate()
        self.connection.close()
        self.log.close()


class Workers:
    """Up to `cores` processes, started when first needed and reused."""

    def __init__(self, cores: int | None = None) -> None:
        self.cores = len(os.sched_getaffinity(0)) if cores is None else cores
        if self.cores < 1:
            raise HepsiftError(f"the number of cores must be at least 1, not {cores}")
        self._workers: list[_Worker] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def shares(self, names: list[Item]) -> list[list[Item]]:
        """One share per worker, for work whose set-up costs more than an item does."""
        return [names[first :: self.cores] for first in range(min(self.cores, len(names)))]

    def stop(self) -> None:
        for worker in self._workers:
            worker.kill()
        while self._workers:
            self._workers.pop().close()

    def start_early(self, count: int) -> None:
        """Lets workers start ROOT on the spare cores, while this process prepares their tasks."""
        while self.cores > 1 and len(self._workers) < min(count, self.cores):
            self._workers.append(_Worker("import numpy, hepsift._core as core; core.start_root()"))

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
        while len(self._workers) < min(self.cores, len(tasks)):
            self._workers.append(_Worker())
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
        waiting, idle = deque(range(len(tasks))), deque(self._workers)
        running: dict[Any, tuple[_Worker, int]] = {}
        fractions = [0.0] * len(tasks)
        done, total = 0.0, sum(task.size for task in tasks) or 1.0
        while waiting or running:
            while waiting and idle:
                worker, index = idle.popleft(), waiting.popleft()
                worker.connection.send(tasks[index].call)
                running[worker.connection] = worker, index
            for connection in wait(list(running)):
                worker, index = running[connection]
                try:
                    kind, value = worker.connection.recv()
                except (EOFError, ConnectionError):
                    cause = worker.cause_of_death()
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


def serve(descriptor: int) -> None:
    """A worker's main loop."""
    global _supervisor
    _supervisor = Connection(descriptor)

    def follow_supervisor() -> None:
        os.read(0, 1)
        os.killpg(0, signal.SIGKILL)

    threading.Thread(target=follow_supervisor, daemon=True).start()
    while True:
        try:
            _supervisor.send(("result", _supervisor.recv()()))
        except (HepsiftError, OSError) as error:
            _supervisor.send(("error", error))
        except Exception:
            _supervisor.send(("error", RuntimeError(f"in a worker:\n{traceback.format_exc()}")))
