import hashlib
import json
import resource
import shutil
import subprocess
import time
from functools import partial

import numpy as np
import pytest
import uproot
import xgboost

import hepsift
from hepsift.storage import move_files
from support import (
    SMALL_NETWORK,
    SMALL_TREES,
    command,
    flat_events,
    one_sample,
    read_tree,
    refusal,
    run,
    search_config,
    write_config,
    write_tree,
)


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """A config, the folder of an earlier one's results, and its own results."""
    folder = tmp_path_factory.mktemp("interruptions")
    config = search_config(folder, {"bdt": SMALL_TREES}, statistics={"folds": 2})
    run(folder, config, "fit")
    path = write_config(folder, config | {"cuts": {"new": "y > -2"}})
    return path, folder / "out", hepsift.Analysis.from_file(path).run(folder / "new", stage="fit")


def require_whole(out):
    """Hidden folders are no results."""
    for path in out.rglob("*.*"):
        if any(part.startswith(".") for part in path.relative_to(out).parts):
            continue
        if path.suffix == ".json":
            assert json.loads(path.read_bytes())
        if path.suffix == ".root":
            with uproot.open(path) as file:
                assert path.stat().st_size == file.file.fEND
                assert file.keys()


def require_recovery(path, out, expected):
    assert hepsift.Analysis.from_file(path).run(out, stage="fit") == expected
    assert not list(out.rglob(".writing-*"))


@pytest.mark.all_cores
def test_kills_at_every_stage(finished, tmp_path):
    path, earlier, expected = finished
    out = shutil.copytree(earlier, tmp_path / "out")
    for last_done in "check", "select", "train", "convert", "apply":
        with subprocess.Popen(
            ["hepsift", "fit", path, "-o", out], stderr=subprocess.PIPE
        ) as process:
            assert any(line.startswith(last_done.encode()) for line in process.stderr)
            time.sleep(0.01)
            process.kill()
        require_whole(out)
        assert (out / "results.json").read_bytes() == (earlier / "results.json").read_bytes()
    require_recovery(path, out, expected)


def test_a_disk_that_fills_at_every_stage(finished, tmp_path):
    path, earlier, expected = finished
    out = shutil.copytree(earlier, tmp_path / "out")
    for size in 100, 20_000, 80_000:
        limit = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (size, size))
        stopped = command("hepsift", "fit", path, "-o", out, preexec_fn=limit)
        assert (stopped.returncode, "Traceback" in stopped.stderr) == (2, False), stopped.stderr
        require_whole(out)
        assert (out / "results.json").read_bytes() == (earlier / "results.json").read_bytes()
    require_recovery(path, out, expected)


def test_a_workspace_that_does_not_fit_is_an_error(tmp_path):
    script = """import resource, sys, pathlib, ROOT
from hepsift.trees import writing_objects
histogram = ROOT.TH1D("h", "", 5000, -3, 3); histogram.FillRandom("gaus", 100000)
for size in range(50, 10**5, 400):
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))
    try:
        with writing_objects(pathlib.Path(sys.argv[1])) as store:
            store(histogram, "h")
        break
    except ValueError:
        pass"""
    assert command("python", "-P", "-c", script, tmp_path / "h.root").returncode == 0
    assert uproot.open(tmp_path / "h.root")["h"].values().sum() == 100_000


def test_old_and_new_folds_never_load_together(finished, tmp_path, monkeypatch):
    old, new = (shutil.copytree(finished[1] / "models" / "bdt", tmp_path / n) for n in "ab")
    replace = type(old).replace

    def dies_at_the_second_fold(path, target):
        if path.name == "fold1.json":
            raise KeyboardInterrupt
        return replace(path, target)

    monkeypatch.setattr(type(old), "replace", dies_at_the_second_fold)
    with pytest.raises(KeyboardInterrupt):
        move_files(new, old, ["model.json"])
    with pytest.raises(hepsift.HepsiftError, match="not a model"):
        hepsift.load_model(old)


@pytest.mark.parametrize("name", ["results.json", "report.html", "events/sample.root"])
def test_someone_elses_file_stays(tmp_path, name):
    mine = tmp_path / "out" / name
    mine.parent.mkdir(parents=True)
    mine.write_text('{"mine": 1}')
    with pytest.raises(hepsift.HepsiftError, match="did not write"):
        run(tmp_path, {"samples": one_sample(write_tree(tmp_path / "a.root", {"x": [1.0]}))})
    assert mine.read_text() == '{"mine": 1}'


def test_no_kind_of_input_is_overwritten(finished, tmp_path):
    (tmp_path / "out" / ".steps").mkdir(parents=True)
    (tmp_path / "out" / "cutflow.csv").write_text("x\n1\n")
    assert "is an input" in refusal(tmp_path, {"samples": one_sample("out/cutflow.csv")})
    shutil.copytree(finished[1] / "models", tmp_path / "out" / "models")
    imported = {"bdt": {"kind": "file", "file": "out/models/bdt/fold1.json"}}
    assert "is an input" in refusal(tmp_path, search_config(tmp_path, imported), "train")


def test_generate_keeps_an_ntuple_that_it_did_not_make(tmp_path):
    card = write_config(tmp_path, {"events": 5, "pythia": "Top:all = on"}, "ttbar.yaml")
    write_tree(tmp_path / "ttbar.root", {"x": [1.0]})
    assert "would be overwritten" in command("hepsift", "generate", card, "-o", tmp_path).stderr
    assert read_tree(tmp_path / "ttbar.root")["x"] == [1]


def test_results_say_what_they_were_made_from(finished):
    import ROOT

    path, _, results = finished
    assert results["versions"]["ROOT"] == ROOT.gROOT.GetVersion()
    assert results["versions"]["xgboost"] == xgboost.__version__
    assert (results["seed"], results["config"]["cuts"]) == (0, {"new": "y > -2"})
    assert len(results["inputs"]) == 2
    events = path.with_name("s.root")
    assert results["inputs"][str(events)] == {
        "size": events.stat().st_size,
        "modified_ns": events.stat().st_mtime_ns,
        "header_sha256": hashlib.sha256(events.read_bytes()[:4096]).hexdigest(),
    }


@pytest.mark.all_cores
def test_networks_and_sums_do_not_depend_on_cores_or_file_order(tmp_path):
    config = search_config(
        tmp_path, {"net": SMALL_NETWORK | {"epochs": 2}}, statistics={"folds": 2}
    )
    for seed in 3, 4:
        weights = np.random.default_rng(seed).lognormal(-1, 1, 2000)
        write_tree(tmp_path / f"b{seed}.root", flat_events(2000, 0, seed) | {"w": weights})
    config["histograms"] = {"x": {"of": "x", "bins": [5, -2, 2]}}
    found = []
    for cores, files in (1, ["b3.root", "b4.root"]), (3, ["b4.root", "b3.root"]):
        config["samples"]["b"]["files"] = files
        shutil.rmtree(tmp_path / "out", ignore_errors=True)
        results = run(tmp_path, config, "apply", cores=cores)
        scores = read_tree(tmp_path / "out" / "scores" / "b.root")["net"].tolist()
        found.append([scores, *(results[key] for key in ("cutflow", "histograms", "models"))])
    assert found[0] == found[1]
