import json
import re

import numpy as np
import pytest
import xgboost
from scipy.stats import norm
from sklearn.metrics import roc_auc_score

import hepsift
from hepsift.folds import fold_of
from support import (
    SMALL_TREES,
    flat_events,
    particle_events,
    read_tree,
    refusal,
    run,
    search_config,
    write_config,
    write_tree,
)

TREES = {"bdt": SMALL_TREES}


def test_every_method_against_what_the_true_densities_allow(tmp_path):
    results = run(tmp_path, search_config(tmp_path, TREES, size=30_000), "report")
    assert results == json.loads((tmp_path / "out" / "results.json").read_text())
    edges = np.linspace(-5, 7, 500)
    s, b = 50 * norm.sf(edges - 2), 1000 * norm.sf(edges)
    best_cut, best_fit = (
        hepsift.significance(s, b)[b > 0.8].max(),
        np.hypot.reduce(hepsift.significance(-np.diff(s), -np.diff(b))),
    )
    z, ideal = results["significance"]["s"], results["significance_ideal"]["s"]
    assert list(z) == list(ideal) == ["selection", "cut_scan", "bdt_cut", "bdt_fit", "bdt_combined"]
    assert z["selection"] == pytest.approx(hepsift.significance(50, 1000, 1000 / 30_000**0.5))
    assert ideal["cut_scan"] == pytest.approx(best_cut, rel=0.1)
    assert ideal["bdt_cut"] == pytest.approx(best_cut, rel=0.1)
    assert ideal["bdt_combined"] == pytest.approx(best_fit, rel=0.1)
    assert all(z[method] < ideal[method] for method in z)
    assert z["bdt_cut"] < z["bdt_fit"] < z["bdt_combined"]
    assert results["models"]["bdt"]["auc"] == pytest.approx(norm.cdf(2**0.5), abs=0.005)
    assert results["details"]["s"]["bdt_fit"]["alpha"] == pytest.approx(50 / 1050, rel=1e-3)


def test_no_event_is_scored_by_a_model_that_saw_it(tmp_path):
    eager = {
        "kind": "xgboost",
        "max_depth": 12,
        "min_child_weight": 0,
        "learning_rate": 1,
        "subsample": 1,
        "trees": 5,
    }
    results = run(tmp_path, search_config(tmp_path, {"bdt": eager}, features=["y"]), "report")
    assert results["models"]["bdt"]["training_auc"] > 0.55
    assert results["models"]["bdt"]["auc"] == pytest.approx(0.5, abs=0.025)
    z = results["significance"]["s"]
    assert max(z.values()) < 1.1 * z["selection"]
    assert "noise" in results["failed"]["s"]["bdt_fit"]


def test_stored_folds_scores_and_auc_agree(tmp_path):
    results = run(
        tmp_path, search_config(tmp_path, {"bdt": SMALL_TREES | {"engine": "rbdt"}}), "apply"
    )
    out = tmp_path / "out"
    events, scores = (
        read_tree(out / "events" / "s.root"),
        read_tree(out / "scores" / "s.root")["bdt"],
    )
    rows, folds = np.column_stack([events["x"], events["y"]]), fold_of(events["event"], 5)
    for fold in range(5):
        booster = xgboost.Booster(model_file=out / "models" / "bdt" / f"fold{fold}.json")
        np.testing.assert_allclose(
            scores[folds == fold], booster.inplace_predict(rows[folds == fold]), atol=1e-6
        )
    model = hepsift.load_model(out / "models" / "bdt")
    assert (model.predict(rows, event=events["event"]) == scores).all()
    with pytest.raises(hepsift.HepsiftError, match="event="):
        model.predict(rows)
    both = np.concatenate([scores, read_tree(out / "scores" / "b.root")["bdt"]])
    assert results["models"]["bdt"]["auc"] == pytest.approx(
        roc_auc_score(np.arange(6000) < 3000, both), abs=1e-6
    )


@pytest.mark.all_cores
def test_results_do_not_depend_on_cores_or_on_how_files_are_split(tmp_path):
    config = search_config(tmp_path, TREES)
    first = run(tmp_path, config, "report", cores=1)
    events, other = read_tree(tmp_path / "b.root"), tmp_path / "other"
    other.mkdir()
    for index, part in enumerate(np.array_split(np.random.default_rng(0).permutation(3000), 3)):
        write_tree(
            other / f"b{index}.root", {name: values[part] for name, values in events.items()}
        )
    config["samples"] = {
        "b": {"role": "background", "files": "b*.root"},
        "s": {"role": "signal", "files": "../s.root"},
    }
    second = run(other, config, "report", cores=3)
    assert second["models"] == first["models"]
    assert second["significance"]["s"] == pytest.approx(first["significance"]["s"], rel=1e-12)


def test_only_what_changed_runs_again(tmp_path):
    config, out = search_config(tmp_path, TREES), tmp_path / "out"
    watched = {
        "s": "events/s.root",
        "b": "events/b.root",
        "model": "models/bdt/fold0.json",
        "fit": "workspace.root",
    }

    def rewritten():
        before = {name: (out / path).stat().st_mtime_ns for name, path in watched.items()}
        run(tmp_path, config, "fit")
        return {
            name
            for name, path in watched.items()
            if (out / path).stat().st_mtime_ns != before[name]
        }

    run(tmp_path, config, "report")
    assert rewritten() == set()
    config["statistics"] = {"background_uncertainty": 0.1}
    assert rewritten() == {"fit"}
    assert not (out / "report.html").exists()
    (out / "events" / "s.root").write_text("damaged")
    assert rewritten() == {"s"}
    write_tree(tmp_path / "b.root", flat_events(3000, 0, seed=5))
    assert rewritten() == {"b", "model", "fit"}

    (out / "scores" / "mine.txt").touch()
    config["cuts"] = {"new": "x > 0"}
    assert list(run(tmp_path, config)["significance"]["s"]) == ["selection"]
    assert [path.name for path in (out / "scores").iterdir()] == ["mine.txt"]


def test_data_is_blind_until_the_config_says_otherwise(tmp_path):
    config, out = (
        search_config(tmp_path, TREES, cuts={"loose": "y > -2", "tight": "y > -1"}),
        tmp_path / "out",
    )
    data = flat_events(1300, np.repeat([2, 0], [300, 1000]), seed=9)
    config["samples"]["d"] = {"role": "data", "files": str(write_tree(tmp_path / "d.root", data))}
    passing = np.array([1300, (data["y"] > -2).sum(), (data["y"] > -1).sum()])

    results = run(tmp_path, config | {"unblind": True}, "report")
    assert [row["events"] for row in results["cutflow"]["d"]] == passing.tolist()
    low, high = results["details"]["s"]["bdt_fit"]["observed"]["interval"]
    assert low < 300 / 1300 < high

    results = run(tmp_path, config, "report")
    assert [row["events"] for row in results["cutflow"]["d"]] == (passing - passing[-1]).tolist()
    assert "observed" not in json.dumps(results)
    assert not list(out.rglob("d.root"))
    with pytest.raises(hepsift.HepsiftError, match="blind"):
        hepsift.Analysis.from_file(write_config(tmp_path, config)).dataframe("d")


def test_empty_samples_are_normal_and_names_stay_text(tmp_path):
    name = '<b>$x_{/"../é'
    config = search_config(tmp_path, {name: SMALL_TREES}, cuts={name: "x < 50"}, title=name)
    write_tree(tmp_path / "far.root", flat_events(10, 100, seed=3))
    config["samples"] |= {
        "far": {"role": "signal", "files": "far.root"},
        "rare": {"role": "background", "files": "far.root"},
    }
    config["samples"][name] = config["samples"].pop("s")
    results = run(tmp_path, config, "report")
    assert results["cutflow"]["rare"][-1] == {"cut": name, "events": 0, "yield": 0, "error": 0}
    assert list(results["significance"]) == [name]
    assert results["significance"][name][f"{name}_fit"] > 3
    assert "far and rare" in results["notes"][0]
    assert results["failed"] == {"far": {"selection": "the cuts leave no signal"}}
    page = (tmp_path / "out" / "report.html").read_text()
    assert "<b>" not in page
    assert "&lt;b&gt;$x_{" in page
    assert (
        len(re.findall('src="data:image/png', page))
        == len(list((tmp_path / "out" / "plots").iterdir()))
        >= 7
    )


@pytest.mark.parametrize(
    ("stage", "settings", "expected"),
    [
        ("scan", {"cuts": {"c": "w > 0.1"}}, "needs signal events"),
        ("train", {"cuts": {"c": "w < 0.1"}}, "needs background events"),
        ("train", {"cuts": {"c": "y > 2.9"}}, "too few"),
        ("train", {"input": {"weight": "w", "event": "7"}}, "keys repeat"),
        ("train", {"features": ["x / 0.0"]}, "infinite"),
        ("train", {"features": ["0 * x"]}, "same score"),
        (
            "train",
            {"features": ["sqrt(x)"], "models": {"m": {"kind": "xgboost", "engine": "rbdt"}}},
            "RBDT cannot",
        ),
        ("fit", {"models": {}}, "no `models`"),
    ],
)
def test_stages_refuse_what_they_cannot_do(tmp_path, stage, settings, expected):
    assert expected in refusal(tmp_path, search_config(tmp_path, TREES) | settings, stage)


def test_a_few_background_events_give_no_significance(tmp_path):
    config = search_config(tmp_path, {}, cuts={"c": "x > 3.1"})
    results = run(tmp_path, config, "scan")
    assert 0 < results["cutflow"]["b"][-1]["events"] < 5
    assert results["significance"] == {}
    assert "effective simulated events" in results["failed"]["s"]["cut_scan"]


def test_the_report_skips_a_scanned_variable_that_the_data_lacks(tmp_path):
    samples = {}
    for seed, role in enumerate(["signal", "background", "data"]):
        events = particle_events(1000, seed)
        if role == "signal":
            events["MET_pt"] *= 10
        if role == "data":
            del events["MET_pt"], events["MET_phi"]
        samples[role] = {"role": role, "files": str(write_tree(tmp_path / f"{role}.root", events))}
    config = {
        "samples": samples,
        "objects": {"jet": {"from": "Jet"}},
        "candidates": {"lead": {"pick": {"a": "jet"}}},
        "features": ["n_jet"],
        "unblind": True,
    }
    results = run(tmp_path, config, "report")
    assert results["details"]["signal"]["cut_scan"]["cuts"][0]["variable"] == "mt(a, MET)"
    assert [path.name for path in (tmp_path / "out" / "plots").iterdir()] == ["feature.n_jet.png"]
