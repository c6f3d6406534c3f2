"""Several signals, tuning, parametrised models, projections and explanations."""

import json

import dcor
import numpy as np
import pytest
from scipy import optimize
from scipy.stats import norm

import hepsift
from hepsift.config.analysis import Config
from hepsift.folds import fold_of
from support import (
    SMALL_NETWORK,
    SMALL_TREES,
    command,
    flat_events,
    particle_events,
    read_tree,
    refusal,
    root_macro,
    run,
    search_config,
    write_config,
    write_tree,
)

SIZE = 12_000


def add_signal(folder, config, name, shift, total, **settings):
    seed = 10 + len(config["samples"])
    path = write_tree(folder / f"{name}.root", flat_events(SIZE, shift, seed, total / SIZE))
    config["samples"][name] = {"role": "signal", "files": path.name, **settings}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    config = search_config(folder, {"bdt": SMALL_TREES | {"signal": "s"}}, size=SIZE)
    add_signal(folder, config, "soft", 1, 100)
    add_signal(folder, config, "empty", 100, 5, normalise_to=5)
    config |= {
        "cuts": {"sane": "x < 50"},
        "luminosity": "100 /fb",
        "projections": {
            "luminosity": {"luminosity": ["100 /fb", "400 /fb"], "signals": "s"},
            "veto": {"weight": "x > $x", "values": [1, 60], "signals": "s"},
        },
        "explain": {"events": 400, "draws": 4},
        "report": {"signals": "s"},
    }
    return folder, run(folder, config, "report")


def test_a_classifier_for_one_signal_finds_what_the_true_densities_say_of_another(study):
    folder, results = study
    x = np.linspace(-6, 8, 2000)
    ratio = norm.pdf(x - 2) / norm.pdf(x)
    for scenario, total in ("own_yields", 100), ("equal_yields", 50):
        data = (1000 * norm.pdf(x) + total * norm.pdf(x - 1)) * (x[1] - x[0])
        best = optimize.minimize_scalar(
            lambda alpha, data=data: -data @ np.log1p(alpha * (ratio - 1)), bounds=(0, 1)
        )
        found = results["generalisation"]["signals"]["soft"]["models"]["bdt"][scenario]
        assert found["true_alpha"] == pytest.approx(total / (1000 + total))
        assert found["alpha"] == pytest.approx(best.x, rel=0.2)
        assert found["fit"]["z_ideal"] == pytest.approx(np.sqrt(-2 * best.fun), rel=0.15)
        assert found["interval"][1] < found["true_alpha"] + 0.01

    own = results["generalisation"]["signals"]["s"]
    z = results["significance"]["s"]
    assert own["cuts"]["own_yields"]["z"] == pytest.approx(z["cut_scan"])
    assert own["models"]["bdt"]["own_yields"]["cut"]["z"] == pytest.approx(z["bdt_cut"])
    assert own["models"]["bdt"]["own_yields"]["fit"]["z"] == pytest.approx(z["bdt_fit"], rel=0.01)
    assert "empty" not in results["significance"]
    assert "the cuts leave no signal" in (folder / "out" / "report.html").read_text()


def test_projections_follow_the_closed_forms(study):
    _, results = study
    now, later = results["projections"]["luminosity"]["signals"]["s"]
    assert now["z"] == pytest.approx(results["significance"]["s"], rel=1e-6)
    assert later["z_ideal"] == pytest.approx(
        {m: 2 * z for m, z in now["z_ideal"].items()}, rel=1e-3
    )
    assert later["z"]["selection"] == pytest.approx(
        hepsift.significance(200, 4000, 4000 / SIZE**0.5)
    )
    vetoed, nothing = results["projections"]["veto"]["signals"]["s"]
    assert vetoed["yields"] == pytest.approx(
        {"s": 50 * norm.sf(-1), "b": 1000 * norm.sf(1)}, rel=0.06
    )
    assert nothing["z"] == {}


def test_explanations_find_the_one_feature_that_matters(study):
    _, results = study
    found, random = results["explanation"], np.random.default_rng(0)
    labels = np.repeat([0.0, 1.0], 1000)
    rows = np.column_stack(
        [(random.normal(size=2000) + 2 * labels) / 2**0.5, random.normal(size=2000)]
    )
    assert (found["exact"], found["events"]) == (True, 400)
    assert sum(found["labels"]["mean"]) == pytest.approx(
        dcor.distance_correlation(rows, labels), abs=0.04
    )
    assert found["models"]["bdt"]["mean"][0] > found["labels"]["mean"][0] > 0.5
    assert found["labels"]["mean"][1] < 0.05


def test_explain_draws_by_weight_and_names_a_missing_feature(tmp_path):
    config = search_config(tmp_path, {}, size=6000, explain={"events": 400, "draws": 3})
    # These weights turn the background's x into the signal's.
    config["samples"]["b"]["weight"] = "exp(2 * min(x, 2.5))"
    config["samples"]["s"]["select"] = "x < 2.5"
    config["cuts"] = {"range": "x < 2.5"}
    finished = command("hepsift", "explain", write_config(tmp_path, config), "-o", tmp_path / "cli")
    assert "Shapley values for s" in finished.stdout, finished.stderr
    assert (
        sum(
            json.loads((tmp_path / "cli" / "results.json").read_text())["explanation"]["labels"][
                "mean"
            ]
        )
        < 0.2
    )
    assert "'sqrt(x)'" in refusal(tmp_path, config | {"features": ["y", "sqrt(x)"]}, "explain")


def test_a_parametrised_model_serves_a_point_that_it_never_saw(tmp_path):
    config = search_config(tmp_path, {}, size=SIZE)
    for name, shift in ("left", -2), ("near", 1), ("far", 3), ("between", 2):
        add_signal(tmp_path, config, name, shift, 30, parameters={"m": shift})
    config["models"] = {
        "p": SMALL_TREES | {"max_depth": 3, "parameters": "m", "signal": ["left", "near", "far"]}
    }
    config |= {"fit": {"variable": "p"}, "reference": "near", "report": {"signals": "between"}}
    results = run(tmp_path, config, "report")
    auc = results["models"]["p"]["auc_by_signal"]
    assert auc == pytest.approx(
        {
            n: norm.cdf(abs(m) / 2**0.5)
            for n, m in (("left", -2), ("near", 1), ("far", 3), ("between", 2))
        },
        abs=0.025,
    )
    assert not results["generalisation"]["signals"]["between"]["models"]["p"]["trained_on_it"]
    assert "p_fit" not in results["significance"]["s"]
    assert (tmp_path / "out" / "plots" / "exclusion.m.png").exists()

    model = hepsift.load_model(tmp_path / "out" / "models" / "p")
    scores = [model.predict([[-2, 0], [2, 0]], event=[1, 1], parameters={"m": m}) for m in (-2, 3)]
    assert scores[0][0] > 0.6 > 0.1 > scores[0][1]
    assert scores[1][1] > scores[1][0]


def test_the_signal_mixture_sets_the_odds(tmp_path):
    config = search_config(
        tmp_path, {"m": SMALL_TREES | {"signal": {"s": 1, "other": 4}}}, size=SIZE
    )
    add_signal(tmp_path, config, "other", -2, 1, process="s2")
    run(tmp_path, config, "train")
    x = np.array([-1.5, 1.5])
    odds = (0.2 * norm.pdf(x - 2) + 0.8 * norm.pdf(x + 2)) / norm.pdf(x)
    model = hepsift.load_model(tmp_path / "out" / "models" / "m")
    assert model.predict(np.column_stack([x, [0, 0]]), event=[1, 1]) == pytest.approx(
        odds / (1 + odds), abs=0.08
    )


def test_tuning_improves_resumes_and_never_sees_the_scored_fold(tmp_path):
    space = {
        "learning_rate": {"low": 0.01, "high": 0.5, "log": True},
        "max_depth": {"low": 1, "high": 3},
    }
    tuned = SMALL_TREES | {
        "trees": 15,
        "learning_rate": 0.01,
        "tune": {"trials": 7, "space": space},
    }
    config = search_config(tmp_path, {"m": tuned}, statistics={"folds": 2})
    first = run(tmp_path, config, "train")["models"]["m"]["tuning"]
    assert all(min(t["loss"] for t in trials) < 0.7 * trials[0]["loss"] for trials in first)

    kept = {path: path.stat().st_mtime_ns for path in (tmp_path / "out").rglob("*.loss")}
    tuned["tune"]["trials"] = 9
    longer = run(tmp_path, config, "train")["models"]["m"]["tuning"]
    assert [trials[:7] for trials in longer] == first
    assert kept == {path: path.stat().st_mtime_ns for path in kept}

    events = read_tree(tmp_path / "s.root")
    events["x"][fold_of(events["event"].astype(np.uint64), 2) == 0] = -5
    write_tree(tmp_path / "s.root", events)
    changed = run(tmp_path, config, "train")["models"]["m"]["tuning"]
    assert changed[0] == longer[0]
    assert changed[1] != longer[1]


@pytest.mark.parametrize("engine", ["hepsift", "sofie"])
def test_tuned_networks_may_differ_between_folds_and_still_run_in_plain_root(tmp_path, engine):
    space = {"layers": [[width] for width in range(3, 20)]}
    network = SMALL_NETWORK | {
        "engine": engine,
        "layers": [1],
        "epochs": 3,
        "plateau": {"monitor": "accuracy", "factor": 0.01},
    }
    network["tune"] = {"trials": 2, "folds": 2, "events": 600, "space": space}
    results = run(
        tmp_path, search_config(tmp_path, {"m": network}, statistics={"folds": 3}), "apply"
    )
    out = tmp_path / "out"
    chosen = [
        min(fold, key=lambda t: t["loss"])["settings"] for fold in results["models"]["m"]["tuning"]
    ]
    assert chosen != chosen[:1] * 3
    assert results["models"]["m"]["inline_difference"] < 1e-5
    finished = root_macro(
        "apply_classifier.C",
        out / "models" / "m",
        out / "events" / "s.root",
        tmp_path / "scored.root",
    )
    assert finished.returncode == 0, finished.stderr
    np.testing.assert_allclose(
        read_tree(tmp_path / "scored.root")["score"],
        read_tree(out / "scores" / "s.root")["m"],
        atol=1e-6,
    )


def test_the_recommended_model_finds_an_angle_between_objects(tmp_path):
    samples, random = {}, np.random.default_rng(0)
    for role, spread in ("signal", 0.3), ("background", 100):
        phi = random.uniform(-np.pi, np.pi, 2000)
        columns = {
            "a_pt": random.exponential(30, 2000), "a_eta": random.normal(size=2000), "a_phi": phi,
            "met": random.exponential(30, 2000), "met_phi": phi + random.normal(0, spread, 2000),
            "b_pt": np.where(phi > 0, 20, np.nan), "b_eta": np.where(phi > 0, 1, np.nan),
            "b_phi": np.where(phi > 0, random.uniform(-3, 3, 2000), np.nan),
        }  # fmt: skip
        samples[role] = {"role": role, "files": str(write_tree(tmp_path / f"{role}.root", columns))}
    models = {"m": {"kind": "recommended", "layers": [8, 8], "epochs": 10}}
    config = {
        "samples": samples,
        "features": list(columns),
        "models": models,
        "statistics": {"folds": 2},
    }
    model = run(tmp_path, config, "apply")["models"]["m"]
    assert model["auc"] == pytest.approx(1 - 0.3 * np.sqrt(2 / np.pi) / np.pi, abs=0.02)
    assert not {"a_phi", "a_eta", "met_phi"} & set(model["features"])


def test_symmetric_features_ignore_rotations_and_reflections(tmp_path):
    events, tables = particle_events(300, 1), []
    config = {
        "objects": {"jet": {"from": "Jet"}},
        "candidates": {"pair": {"pick": {"a": "jet", "b": "jet"}}},
        "cuts": {"two": "has_pair"},
        "features": ["a_pt", "a_phi", "a_eta", "MET_pt", "MET_phi", "n_jet"],
        "scan": {"kinematics": False},
        "models": {"m": {"kind": "xgboost", "symmetries": True}},
        "samples": {"s": {"role": "background", "files": "in.root"}},
    }
    for _ in range(2):
        write_tree(tmp_path / "in.root", events)
        run(tmp_path, config)
        tables.append(read_tree(tmp_path / "out" / "events" / "s.root"))
        events["Jet"]["phi"], events["MET_phi"] = 1 - events["Jet"].phi, 1 - events["MET_phi"]
        events["Jet"]["eta"] = -events["Jet"].eta
    changed = {
        n for n in tables[0] if not np.allclose(tables[0][n], tables[1][n], rtol=1e-3, atol=1e-2)
    }
    assert changed == {"a_phi", "a_eta", "MET_phi"}
    features = Config.read(tmp_path / "analysis.yaml").features_of("m")
    assert {"mass(a + b)", "mt(b, MET)", "b_pt", "n_jet"} <= set(features)
    assert not changed & set(features)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"models": {"m": SMALL_TREES | {"tune": {"space": {"depth": [1]}}}}}, "max_depth"),
        ({"models": {"m": SMALL_TREES | {"tune": {"space": {"subsample": [2]}}}}}, "cannot try 2"),
        ({"models": {"m": SMALL_TREES | {"parameters": "m"}}}, "'s' has no 'm'"),
        ({"models": {"m": SMALL_TREES | {"signal": {"b": 1}}}}, "no signal process or sample 'b'"),
        ({"projections": {"p": {"weight": "2", "values": [1]}}}, "$x"),
        ({"projections": {"p": {"luminosity": "3 /ab"}}}, "own `luminosity`"),
        ({"explain": {"models": ["none"]}}, "no model 'none'"),
    ],
)
def test_bad_settings(tmp_path, settings, expected):
    assert expected in refusal(tmp_path, search_config(tmp_path, {}, size=10) | settings)
