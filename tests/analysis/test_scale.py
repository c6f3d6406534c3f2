"""Dask, XRootD, resuming and quick looks. Every server is started here, on loopback."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
import pytest
from distributed import LocalCluster

import hepsift
from support import (
    SMALL_TREES,
    command,
    flat_events,
    one_sample,
    read_tree,
    refusal,
    run,
    search_config,
    selected,
    write_config,
    write_tree,
)


@pytest.mark.all_cores
def test_dask_equals_one_process_though_a_worker_is_killed(tmp_path):
    fuse = tmp_path / "fuse"
    (tmp_path / "mine.h").write_text(
        "#include <csignal>\n#include <cstdio>\n"
        "bool survives(double x) "
        f'{{ if (x > 4 && !std::remove("{fuse}")) std::raise(SIGKILL); return x > 0; }}\n'
    )
    config = search_config(
        tmp_path, {"trees": SMALL_TREES}, headers="mine.h", cuts={"x": "survives(x)"}
    )
    alone = run(tmp_path, config, "apply", cores=1)
    (tmp_path / "out").rename(tmp_path / "alone")
    fuse.touch()
    with LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        shared = run(tmp_path, config, "apply", dask=cluster.scheduler_address)
    assert not fuse.exists()
    assert shared["cutflow"] == alone["cutflow"]
    for name in "events/s.root", "scores/s.root", "scores/b.root":
        np.testing.assert_equal(
            read_tree(tmp_path / "out" / name), read_tree(tmp_path / "alone" / name)
        )


def test_a_local_cluster_reports_a_mistake_as_one_message(tmp_path):
    write_tree(tmp_path / "a.root", flat_events(50, 0, 1))
    path = write_config(tmp_path, {"samples": one_sample("a.root", weight="log(x)")})
    done = command("hepsift", "select", path, "--dask", "local", "-j", "1", cwd=tmp_path)
    assert done.returncode == 2
    assert "a.root" in done.stderr
    assert "Traceback" not in done.stderr


def test_ctrl_c_while_a_local_cluster_starts(tmp_path):
    write_tree(tmp_path / "a.root", flat_events(50, 0, 1))
    path = write_config(tmp_path, {"samples": one_sample("a.root")})
    arguments = ["hepsift", "select", path, "--dask", "local", "-j", "1", "-o", tmp_path / "out"]
    with psutil.Popen(arguments, stderr=subprocess.PIPE, start_new_session=True) as process:
        while len(process.children()) < 2:  # Python's resource tracker, then the worker
            assert process.poll() is None
            time.sleep(0.01)
        os.killpg(process.pid, signal.SIGINT)
        assert b"Traceback" not in process.stderr.read()
        assert process.wait() == 130


def test_finished_files_are_not_repeated_unless_they_change(tmp_path):
    log, fuse = tmp_path / "log", tmp_path / "fuse"
    (tmp_path / "mine.h").write_text(
        "#include <csignal>\n#include <cstdio>\n#include <fstream>\n"
        f'bool seen(double x) {{ if (x == 3 && !std::remove("{fuse}")) std::raise(SIGKILL);\n'
        f'std::ofstream("{log}", std::ios::app) << x << " "; return true; }}\n'
    )
    for number in range(4):
        write_tree(
            tmp_path / f"{number}.root",
            {"event": np.array([number]), "x": np.array([1.0 * number])},
        )
    config = {
        "samples": one_sample("?.root"),
        "headers": "mine.h",
        "cuts": {"x": "seen(x)"},
        "features": ["x"],
    }
    fuse.touch()
    with pytest.raises(hepsift.HepsiftError, match=r"3\.root"):
        run(tmp_path, config, cores=1)
    log.unlink()
    write_tree(tmp_path / "1.root", {"event": np.array([1]), "x": np.array([7.0])})
    run(tmp_path, config, cores=1)
    assert sorted(log.read_text().split()) == ["3", "7"]
    assert selected(tmp_path)["x"].tolist() == [0, 7, 2, 3]


def test_a_quick_look_says_so(tmp_path):
    config = search_config(
        tmp_path, {"trees": SMALL_TREES}, systematics={"rate": {"normalisation": 0.1}}
    )
    done = command(
        "hepsift",
        "run",
        write_config(tmp_path, config),
        "--samples",
        "b",
        "--fraction",
        "0.1",
        cwd=tmp_path,
    )
    assert "quick look" in done.stdout
    assert [path.name for path in (tmp_path / "results/analysis-quick/events").iterdir()] == [
        "b.root"
    ]
    assert read_tree(tmp_path / "results/analysis-quick/events/b.root")[
        "weight"
    ].sum() == pytest.approx(100)
    results = hepsift.Analysis.from_file(tmp_path / "analysis.yaml", systematics=False).run(
        tmp_path / "out", stage="select"
    )
    assert results["quick_look"] == "no systematics"


@pytest.fixture
def served():
    """A folder and its address. The server refuses root, and needs a short path for sockets."""
    with tempfile.TemporaryDirectory() as name, socket.socket() as probe:
        folder = Path(name)
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
        probe.close()
        (folder / "server.cfg").write_text(
            f"all.export {folder} r/o\nall.adminpath {folder}\nall.pidpath {folder}\nxrd.port "
            f"{port}\nxrd.allow host 127.0.0.1\n"
        )
        folder.chmod(0o777)
        user = ["-R", "nobody"] if os.getuid() == 0 else []
        server = subprocess.Popen(
            [shutil.which("xrootd"), "-I", "v4", "-c", folder / "server.cfg", *user]
        )
        try:
            for _ in range(100):
                with socket.socket() as client:
                    if client.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.1)
            yield folder, f"root://127.0.0.1:{port}/{folder}"
        finally:
            server.kill()
            server.wait()


def test_xrootd(tmp_path, served):
    folder, address = served
    parts = [flat_events(100, 0, seed) for seed in (1, 2)]
    for number, part in enumerate(parts):
        write_tree(folder / f"{number}.root", part)
    assert "none.root" in refusal(tmp_path, {"samples": one_sample(f"{address}/none.root")})
    run(tmp_path, {"samples": one_sample(f"{address}/*.root"), "features": ["x"]})
    np.testing.assert_array_equal(selected(tmp_path)["x"], np.concatenate([p["x"] for p in parts]))
