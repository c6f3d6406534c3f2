import os
import time
from functools import partial

import pytest

from hepsift.errors import HepsiftError
from hepsift.storage import exclusive, file_name, replacing
from hepsift.workers import Task, Workers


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
