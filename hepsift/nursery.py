"""The process that workers are forked from, so that ROOT starts once however many there are.

It runs no task itself and has no thread, which makes it safe to fork.
"""

import os
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import IO, NamedTuple

# One thread each: the cores go to workers, and results do not depend on their number.
_ONE_THREAD = dict.fromkeys(
    ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "TF_NUM_INTRAOP_THREADS", "TF_NUM_INTEROP_THREADS"],
    "1",
)
# Else glibc hands each basket's buffer back to the kernel, which must clear it again.
_KEEP_FREED_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(2**25), "MALLOC_TRIM_THRESHOLD_": str(2**28)}
_MESSAGE_BYTES = 32


class Worker(NamedTuple):
    connection: Connection
    log: IO[bytes]


class Nursery:
    """The supervisor's handle on it. `program` must end by calling `fork_on_request`."""

    def __init__(self, program: str) -> None:
        self.workers: list[Worker] = []
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self._control, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-c", program],
                stdin=theirs.fileno(),
                stdout=self._log,
                stderr=self._log,
                env={**os.environ, **_ONE_THREAD, **_KEEP_FREED_MEMORY},
                start_new_session=True,
            )

    def add_worker(self) -> None:
        ours, theirs = socket.socketpair()
        log = tempfile.TemporaryFile()  # noqa: SIM115
        self.workers.append(Worker(Connection(ours.detach()), log))
        with theirs, suppress(ConnectionError):  # then its first task reports the death
            socket.send_fds(self._control, [b"fork"], [theirs.fileno(), log.fileno()])

    def cause_of_death(self, worker: Worker) -> str:
        try:
            self._control.send(b"%d" % self.workers.index(worker))
            status, log = int(self._control.recv(_MESSAGE_BYTES)), worker.log
        except (ConnectionError, ValueError):
            status, log = self._own_status(), self._log
        log.seek(0)
        last_words = log.read().decode(errors="replace").strip().splitlines()[-1:]
        cause = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        return "; ".join([str(cause), *last_words])

    def close(self) -> None:
        """Returns when every worker has ended."""
        os.kill(self._process.pid, signal.SIGTERM)
        self._control.shutdown(socket.SHUT_WR)  # in case it inherited that signal ignored
        self._own_status()
        os.killpg(self._process.pid, signal.SIGKILL)  # in case it died before they did
        self._process.wait()
        for opened in (self._control, self._log, *(part for own in self.workers for part in own)):
            opened.close()

    def _own_status(self) -> int:
        """Leaves it unreaped, so that the number of its process group is not reused."""
        ended = os.waitid(os.P_PID, self._process.pid, os.WEXITED | os.WNOWAIT)
        assert ended
        return ended.si_status if ended.si_code == os.CLD_EXITED else -ended.si_status


def fork_on_request(serve: Callable[[Connection], None]) -> None:
    """The nursery's main loop. When the supervisor goes, so does all that was started here."""
    control = socket.socket(fileno=os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    children: list[int] = []
    reaped: set[int] = set()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    try:
        while True:
            request, descriptors, *_ = socket.recv_fds(control, _MESSAGE_BYTES, 2)
            if not request:
                break
            if descriptors:
                children.append(os.fork() or _become_worker(serve, control, *descriptors))
                for descriptor in descriptors:
                    os.close(descriptor)
            else:
                child, status = os.waitpid(children[int(request)], 0)
                reaped.add(child)
                control.send(b"%d" % os.waitstatus_to_exitcode(status))
    finally:
        for child in set(children) - reaped:
            os.kill(child, signal.SIGKILL)
        for child in set(children) - reaped:
            os.waitpid(child, 0)
        os.killpg(0, signal.SIGKILL)


def _become_worker(
    serve: Callable[[Connection], None], control: socket.socket, connection: int, log: int
) -> int:
    try:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        control.close()
        os.set_inheritable(connection, False)
        os.dup2(log, 1)
        os.dup2(log, 2)
        serve(Connection(connection))
    except BaseException as error:
        print(repr(error), file=sys.stderr, flush=True)
    os._exit(1)
