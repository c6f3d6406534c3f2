"""Runs tasks on a Dask cluster, in place of this machine's workers."""

import logging
import os
import signal
import tempfile
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import islice
from multiprocessing import resource_tracker
from pathlib import Path
from typing import Any, Self, TypeVar

from hepsift.errors import HepsiftError
from hepsift.version import __version__
from hepsift.workers import Task

Result = TypeVar("Result")
_SECONDS_TO_CONNECT = 10
_LEAST_IN_FLIGHT, _IN_FLIGHT_PER_WORKER = 16, 3
# ROOT's state is global, so a worker with several threads runs one task at a time.
_TURN = threading.Lock()


class Cluster:
    def __init__(self, address: str, cores: int) -> None:
        """`local` starts `cores` workers here. Nothing starts before the first task."""
        self._address, self.cores = address, cores
        self._client: Any = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        if self._client and failure and self._address == "local":
            # They would first finish their tasks.
            for nanny in self._client.cluster.workers.values():
                nanny.status = type(nanny.status).closing_gracefully  # so it starts no new one
                with suppress(ProcessLookupError, TypeError):
                    os.kill(nanny.pid, signal.SIGKILL)
        if self._client:
            _despite_ctrl_c(self._client.close)

    def run(
        self,
        tasks: Sequence[Task[Result]],
        progress: Callable[[float], None] | None = None,
        each: Callable[[int, Result], None] | None = None,
    ) -> list[Result]:
        """Like `Workers.run`. Dask repeats the tasks of a worker that is lost."""
        if not tasks:
            return []
        client = self._connect()
        from distributed import KilledWorker, as_completed

        waiting, finished = iter(enumerate(tasks)), as_completed(loop=client.loop)
        running: dict[Any, Any] = {}
        results: dict[int, Result] = {}
        done, total = 0.0, sum(task.size for task in tasks) or 1.0

        def fill() -> None:
            # Results wait in the workers' memory, so few are asked for at once.
            room = max(_LEAST_IN_FLIGHT, _IN_FLIGHT_PER_WORKER * len(client.nthreads())) - len(
                running
            )
            for index, task in islice(waiting, max(room, 0)):
                future = client.submit(_call, _Sealed(task.call), __version__, pure=False)
                running[future] = index
                finished.add(future)

        fill()
        for future in finished:
            index = running.pop(future)
            try:
                result = future.result()
            except KilledWorker:
                raise HepsiftError(f"{tasks[index].label} crashed several workers") from None
            except ImportError as error:
                raise HepsiftError(f"the cluster's workers lack a package: {error}") from None
            if isinstance(result, HepsiftError):
                raise result
            future.release()
            if each:
                each(index, result)
            else:
                results[index] = result
            done += tasks[index].size
            if progress:
                progress(done / total)
            fill()
        return [results[index] for index in sorted(results)]

    def _connect(self) -> Any:
        try:
            from distributed import Client
        except ImportError:
            raise HepsiftError("--dask needs the distributed package") from None
        if self._client is None and self._address == "local":
            _despite_ctrl_c(self._start_here, Client)
        elif self._client is None:
            try:
                self._client = Client(
                    self._address, timeout=_SECONDS_TO_CONNECT, set_as_default=False
                )
            except (OSError, ValueError):
                raise HepsiftError(f"no Dask scheduler answers at {self._address}") from None
        return self._client

    def _start_here(self, client: Callable[..., Any]) -> None:
        resource_tracker.ensure_running()  # its start would undo the next line
        # The workers inherit this. They share the terminal, and would each print a traceback.
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        self._client = client(
            n_workers=self.cores, threads_per_worker=1, host="127.0.0.1",
            dashboard_address=None, silence_logs=logging.CRITICAL, set_as_default=False,
        )  # fmt: skip


def _despite_ctrl_c(call: Callable[..., object], *arguments: object) -> None:
    """A cluster that is half started or half closed ends in a traceback or a long wait."""
    with ThreadPoolExecutor(1) as thread:
        thread.submit(call, *arguments).result()


class _Sealed:
    """Keeps Dask from searching a task's arguments for graphs of its own."""

    def __init__(self, call: Callable[[], Any]) -> None:
        self.call = call


def _call(sealed: _Sealed, version: str) -> Any:
    if version != __version__:
        raise HepsiftError(f"the cluster's workers run hepsift {__version__}, not {version}")
    with _TURN:
        try:
            return sealed.call()
        except HepsiftError as error:
            return error  # Dask would log a raised one with its traceback


class Parcel:
    """A call that needs no shared disk: it runs among copies of `sent`, and returns one file."""

    def __init__(
        self, call: Callable[[Path], None], folder: Path, sent: list[Path], returned: Path
    ) -> None:
        self._call, self._folder, self._returned = call, folder, returned.relative_to(folder)
        self._files: dict[Path, bytes] = dict.fromkeys(
            (path.relative_to(folder) for path in sent), b""
        )

    def __getstate__(self) -> dict[str, Any]:
        """The files are read only when the task is sent."""
        files = {
            name: content or (self._folder / name).read_bytes()
            for name, content in self._files.items()
        }
        return vars(self) | {"_files": files}

    def __call__(self) -> bytes:
        with tempfile.TemporaryDirectory() as name:
            for path, content in self._files.items():
                (name / path).parent.mkdir(parents=True, exist_ok=True)
                (name / path).write_bytes(content)
            self._call(Path(name))
            return (name / self._returned).read_bytes()
