"""Each archive holds a small config, its inputs, and what the release in its name made of them.

They are never made again: later releases must open them as they are.
"""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import yaml

import hepsift
from hepsift.compiled import root_version
from hepsift.trees import read_column
from support import command, read_tree, root_macro, run


@pytest.fixture(params=sorted(Path(__file__).parent.glob("*.tar.xz")), ids=lambda path: path.name)
def stored(request, tmp_path):
    shutil.unpack_archive(request.param, tmp_path, filter="data")
    return tmp_path / "out"


def results_in(folder):
    return json.loads((folder / "results.json").read_text())


@pytest.mark.parametrize("name", ["bdt", "net"])
def test_models_give_their_stored_scores(stored, name):
    events, scores = (read_tree(stored / kind / "s.root") for kind in ("events", "scores"))
    model = hepsift.load_model(stored / "models" / name)
    np.testing.assert_allclose(
        model.predict(events, event=events["event"]), scores[name], atol=1e-6
    )
    is_sofie = (stored / "models" / name / "inline" / "sofie.h").exists()
    if is_sofie and not root_version().startswith("6.38"):
        pytest.skip("SOFIE's code compiles only in the ROOT that generated it")
    paths = stored / "models" / name, stored / "events" / "s.root", stored / "macro.root"
    assert root_macro("apply_classifier.C", *paths).returncode == 0
    np.testing.assert_allclose(read_column(paths[2], "score"), scores[name], atol=1e-6)


def test_workspaces_give_their_stored_results(stored):
    results, workspace = results_in(stored), stored / "exports" / "s" / "workspace.root"
    finished = command("hepsift", "infer", workspace, "--data", "asimov", "-o", stored / "again")
    assert finished.returncode == 0, finished.stderr
    z = results["significance"]["s"]
    assert results_in(stored / "again")["inference"]["z"] == pytest.approx(z["likelihood"], 1e-3)
    printed = root_macro("refit.C", stored / "workspace.root", "s_bdt", stored / "fit.png").stdout
    assert float(re.search(r"z = (\S+)", printed)[1]) == pytest.approx(z["bdt_fit"], abs=0.01)


def test_skims_give_their_stored_yields(stored):
    config = yaml.safe_load((stored.parent / "analysis.yaml").read_text())
    for name, sample in config["samples"].items():
        sample["files"] = f"../skims/{name}/*.root"
    (stored / "reread").mkdir()
    for name, flow in run(stored / "reread", config)["cutflow"].items():
        assert flow[-1] == pytest.approx(results_in(stored)["cutflow"][name][-1])


def test_a_run_into_the_folder_reuses_its_toys_and_keeps_every_key(stored):
    before = results_in(stored)
    toys = {path: path.stat().st_mtime_ns for path in (stored / "toys").iterdir()}
    config = yaml.safe_load((stored.parent / "analysis.yaml").read_text())
    del config["models"]["net"]
    after = run(stored.parent, config, "fit", toys=100)
    assert after.keys() >= before.keys() - {"skims"}
    assert (after["cutflow"], after["toys"]) == (before["cutflow"], before["toys"])
    assert {path: path.stat().st_mtime_ns for path in (stored / "toys").iterdir()} == toys
    for path in "events/s.root", "scores/s.root", "workspace.root", "exports/s/workspace.root":
        assert b"hepsift format 1" in (stored / path).read_bytes()[:500]


def test_newer_formats_are_refused(stored):
    for path in stored / "results.json", stored / "models" / "bdt" / "model.json":
        path.write_text(json.dumps(json.loads(path.read_text()) | {"format": 2}))
    with pytest.raises(hepsift.HepsiftError, match="newer hepsift"):
        hepsift.load_model(stored / "models" / "bdt")
    with pytest.raises(hepsift.HepsiftError, match="newer hepsift"):
        hepsift.Analysis.from_file(stored.parent / "analysis.yaml").run(stored)
    import ROOT

    ROOT.TFile(str(stored / "new.root"), "RECREATE", "hepsift format 2").Close()
    with pytest.raises(hepsift.HepsiftError, match="newer hepsift"):
        read_column(stored / "new.root", "x")
