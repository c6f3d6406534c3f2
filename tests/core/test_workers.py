import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from functools import partial

import psutil
import pytest

from hepsift.errors import HepsiftError
from hepsift.storage import exclusive, file_name, replacing
from hepsift.workers import Task, Workers

pytestmark = pytest.mark.all_cores


def test_results_keep_their_order_and_workers_are_reused():
    with Workers(2) as workers:
        assert workers.run([Task("", partial(pow, n, 2)) for n in range(9)]) == [
            n * n for n in range(9)
        ]
        assert len(set(workers.run([Task("", os.getpid)] * 9)) - {os.getpid()}) == 2


def test_a_crash_names_its_task_and_stops_the_others():
    tasks = [Task("resting", partial(time.sleep, 3600)), Task("sample 'x'", os.abort)]
    with Workers(2) as workers, pytest.raises(HepsiftError, match=r"sample 'x' crashed \(Aborted"):
        workers.run(tasks)


def test_workers_share_one_preparation():
    with Workers(2) as workers:
        workers.start_early("import os; os.environ['PREPARED_BY'] = str(os.getpid())")
        [first, second] = workers.run([Task("", partial(os.getenv, "PREPARED_BY"))] * 2)
        assert first == second == str(workers.run([Task("", os.getppid)])[0])


def test_a_failed_preparation_says_why():
    with Workers(2) as workers, pytest.raises(HepsiftError, match=r"'x' crashed.*named 'absent'"):
        workers.start_early("import absent")
        workers.run([Task("sample 'x'", os.getpid)])


def test_a_worker_that_dies_while_idle_is_replaced_after_one_error():
    with Workers(1) as workers:
        [first] = workers.run([Task("", os.getpid)])
        os.kill(first, signal.SIGKILL)
        with pytest.raises(HepsiftError, match=r"next crashed \(Killed"):
            workers.run([Task("next", os.getpid)])
        assert workers.run([Task("", os.getpid)]) != [first]


@pytest.mark.parametrize("killed", ["supervisor", "nursery"])
def test_no_worker_outlives_a_kill(killed):
    script = (
        "import os, signal; from hepsift.workers import *\n"
        "with Workers(1) as workers:\n"
        "    worker, nursery = workers.run([Task('', os.getpid), Task('', os.getppid)])\n"
        "    supervisor = os.getpid(); print(worker, flush=True); input()\n"
        f"    os.kill({killed}, signal.SIGKILL)\n"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-P", "-c", script], **pipes) as process:
        worker = psutil.Process(int(process.stdout.readline()))
        process.communicate(b"\n")
    deadline = time.monotonic() + 30
    with suppress(psutil.NoSuchProcess):
        while worker.status() != psutil.STATUS_ZOMBIE:
            assert time.monotonic() < deadline
            time.sleep(0.01)


def test_a_failed_write_keeps_the_earlier_file(tmp_path):
    (tmp_path / "a").write_text("whole")
    with pytest.raises(ZeroDivisionError), replacing(tmp_path / "a") as scratch:
        scratch.write_text("half")
        raise ZeroDivisionError
    assert [path.read_text() for path in tmp_path.iterdir()] == ["whole"]


def test_a_second_run_is_kept_out(tmp_path):
    with exclusive(tmp_path), pytest.raises(HepsiftError, match="another"), exclusive(tmp_path):
        pass


def test_file_names_are_safe_and_distinct():
    names = {file_name(name) for name in ["a/b", "a b", "a_b", "..", "../a"]}
    assert len(names) == 5
    assert not any("/" in name or "." in name for name in names)
