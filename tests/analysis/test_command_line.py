import json
import signal
import subprocess
import sys

import psutil
import pytest

from support import (
    CHECKOUT,
    SHARED,
    SMALL_TREES,
    command,
    needs_shared,
    search_config,
    write_config,
)

METHODS = [
    "selection",
    "cut_scan",
    *(f"{m}_{k}" for m in ("xgboost", "dnn", "recommended") for k in ("cut", "fit", "combined")),
]


@pytest.mark.all_cores
def test_the_bundled_example(tmp_path):
    command("hepsift", "init", "--example", "sneutrino", cwd=tmp_path).check_returncode()
    finished = command("hepsift", "run", "sneutrino.yaml", cwd=tmp_path)
    assert finished.returncode == 0, finished.stderr
    out = tmp_path / "results" / "sneutrino"
    results = json.loads((out / "results.json").read_text())
    assert min(model["auc"] for model in results["models"].values()) >= 0.87
    assert max(model["inline_difference"] for model in results["models"].values()) < 1e-5
    assert results["samples"]["ttbar"]["yield"] == pytest.approx(6094)
    z = results["significance"]["point12"]
    assert list(z) == [*METHODS, "likelihood"]
    assert z["recommended_combined"] > 1.15 * max(z["xgboost_combined"], z["dnn_combined"])
    assert z["selection"] < z["cut_scan"] < z["dnn_cut"] < z["dnn_fit"] < z["dnn_combined"]
    assert f"{z['dnn_fit']:.2f}" in finished.stdout
    assert f"{z['dnn_fit']:.2f}" in (out / "report.html").read_text()


@needs_shared
def test_the_higgs_example(tmp_path):
    table = SHARED / "higgsml" / "higgsml.csv"
    finished = command(
        "hepsift", "run", CHECKOUT / "config" / "higgs.yaml", "--files", table, "-o", tmp_path
    )
    assert finished.returncode == 0, finished.stderr
    results = json.loads((tmp_path / "results.json").read_text())
    assert [flow[0]["events"] for flow in results["cutflow"].values()] == [4999, 4999]
    assert results["samples"]["higgs"]["raw_yield"] == pytest.approx(12.844438)
    assert min(model["auc"] for model in results["models"].values()) > 0.89
    assert list(results["significance"]["higgs"]) == METHODS


@needs_shared
def test_the_manuals_first_config_is_valid(tmp_path):
    text = (CHECKOUT / "docs" / "config.md").read_text().split("```yaml")[1].split("```")[0]
    (tmp_path / "ttbar").mkdir()
    for name in "signal_1.root", "ttbar/a.root":
        (tmp_path / name).symlink_to(SHARED / "nanoaod" / "nano_dy.root")
    assert "80 entries" in command("hepsift", "check", write_config(tmp_path, text)).stdout


def test_a_mistake_gives_status_2_and_one_line(tmp_path):
    path = write_config(tmp_path, search_config(tmp_path, {}, cuts={"c": "xx > 1"}))
    for arguments in (
        ["check", path],
        ["run", path],
        ["run", "none.yaml"],
        ["select", path, "-j", "0"],
        ["run", path, "-o", path],
    ):
        finished = command("hepsift", *arguments, cwd=tmp_path)
        assert (finished.returncode, finished.stdout, finished.stderr.count("\n")) == (2, "", 1), (
            finished.stderr
        )
    assert not list(tmp_path.rglob("results.json"))


@pytest.mark.all_cores
def test_the_command_never_loads_root(tmp_path):
    path = write_config(tmp_path, search_config(tmp_path, {"bdt": SMALL_TREES}))
    script = (
        f"import hepsift; hepsift.Analysis.from_file({str(path)!r}).run(); "
        f"print(open('/proc/self/maps').read())"
    )
    (tmp_path / "unguarded.py").write_text(script)
    finished = command(sys.executable, "unguarded.py", cwd=tmp_path)
    assert "numpy" in finished.stdout, finished.stderr
    assert "libCore" not in finished.stdout


@pytest.mark.all_cores
def test_ctrl_c_stops_the_workers_and_leaves_no_result(tmp_path):
    endless = {"kind": "xgboost", "trees": 10**8, "early_stopping": 10**8}
    path = write_config(tmp_path, search_config(tmp_path, {"bdt": endless}))
    with subprocess.Popen(
        ["hepsift", "train", path, "-o", tmp_path / "out"], stderr=subprocess.PIPE, text=True
    ) as process:
        assert any(line.startswith("select") for line in process.stderr)
        workers = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.stderr.read()
    assert process.returncode == 130
    assert workers
    assert not [worker for worker in workers if worker.is_running()]
    assert not (tmp_path / "out" / "results.json").exists()


def test_starting_loads_no_slow_library():
    script = "import sys, hepsift.analysis.stages.analysis; print(*sys.modules)"
    loaded = command("python", "-P", "-c", script).stdout.split()
    assert "numpy" in loaded
    assert not {"scipy", "matplotlib", "ROOT", "xgboost", "sklearn"} & set(loaded)
