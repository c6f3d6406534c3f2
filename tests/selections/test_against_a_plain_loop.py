"""The example's selection, against the same steps in plain Python."""

import itertools
import math

import awkward as ak
import numpy as np
import pytest
import uproot
import yaml

import hepsift
from hepsift.config.analysis import column_name
from support import CHECKOUT, one_sample, particle_events, run, selected, write_config, write_tree

EXAMPLE = yaml.safe_load((CHECKOUT / "config" / "sneutrino.yaml").read_text())
SELECTION = {
    key: EXAMPLE[key]
    for key in (
        "input",
        "objects",
        "overlap_removal",
        "candidates",
        "define",
        "cuts",
        "features",
        "scan",
    )
}
TABLE_5 = [
    "Jet Electron 0.2",
    "Jet Muon 0.2",
    "Jet Tau 0.2",
    "Electron Jet 0.4",
    "Muon Jet 0.4",
    "Tau Jet 0.4",
    "Electron Tau 0.4",
    "Muon Tau 0.4",
]
ANGLE = column_name("delta_r(tau1, mu)")
EVENTS = particle_events(4000, seed=1)


def delta_r(a, b):
    return math.hypot(a["eta"] - b["eta"], math.remainder(a["phi"] - b["phi"], 2 * math.pi))


def invariant_mass(*particles):
    total = np.zeros(4)
    for p in particles:
        momentum = p["pt"] * np.array([math.cos(p["phi"]), math.sin(p["phi"]), math.sinh(p["eta"])])
        total += [math.hypot(*momentum, p["mass"]), *momentum]
    return math.sqrt(total[0] ** 2 - total[1:] @ total[1:])


def surviving_objects(event):
    objects = {}
    for name in "Electron", "Muon", "Tau", "Jet":
        pt, eta = (20, 2.8) if name == "Jet" else (15, 2.5)
        passing = [
            o | {"index": i}
            for i, o in enumerate(event[name])
            if o["pt"] >= pt and abs(o["eta"]) < eta
        ]
        objects[name] = sorted(passing, key=lambda o: -o["pt"])
    for discard, keep, radius in map(str.split, TABLE_5):
        objects[discard] = [
            o
            for o in objects[discard]
            if all(delta_r(o, k) >= float(radius) for k in objects[keep])
        ]
    return objects


@pytest.fixture(scope="module")
def reference():
    weights, rows = [[], [], [], []], []
    for event in ak.Array(EVENTS).tolist():
        objects = surviving_objects(event)
        triplets = [
            (a, b, mu)
            for a, b in itertools.permutations(objects["Tau"], 2)
            for mu in objects["Muon"]
            if a["charge"] == b["charge"] == -mu["charge"]
        ]
        for stage, passes in zip(
            weights, [True, len(objects["Tau"]) >= 2, objects["Muon"], triplets], strict=True
        ):
            if not passes:
                break
            stage.append(event["genWeight"])
        else:
            picks = dict(zip(["tau1", "tau2", "mu"], triplets[0], strict=True))
            row = {f"{pick}_{f}": o[f] for pick, o in picks.items() for f in ("pt", "eta", "phi")}
            row |= {f"n_{name.lower()}": len(found) for name, found in objects.items()}
            row["ht"] = sum(o["pt"] for found in objects.values() for o in found)
            row["delta_r(tau1, mu)"] = delta_r(picks["tau1"], picks["mu"])
            row["mt_sum"] = sum(
                math.sqrt(
                    2 * t["pt"] * event["MET_pt"] * (1 - math.cos(t["phi"] - event["MET_phi"]))
                )
                for t in triplets[0][:2]
            )
            rows.append(
                {column_name(k): v for k, v in row.items()}
                | {"event": event["event"], "weight": event["genWeight"]}
            )
    return weights, {name: np.array([row[name] for row in rows]) for name in rows[0]}


def as_tree(folder):
    return [write_tree(folder / "a.root", EVENTS, baskets=7)]


def as_shuffled_files(folder):
    parts = np.array_split(np.random.default_rng(0).permutation(4000), 3)
    return [
        write_tree(folder / f"{i}.root", {k: v[part] for k, v in EVENTS.items()})
        for i, part in enumerate(parts)
    ]


def as_rntuple(folder):
    flat = {k: v for k, v in EVENTS.items() if isinstance(v, np.ndarray)}
    flat |= {f"{k}_{f}": v[f] for k, v in EVENTS.items() if k not in flat for f in v.fields}
    with uproot.recreate(folder / "a.root") as file:
        file.mkrntuple("Events", flat)
    return [folder / "a.root"]


@pytest.mark.parametrize("write", [as_tree, as_shuffled_files, as_rntuple])
def test_cut_flow_and_features(tmp_path, reference, write):
    flow = run(tmp_path, SELECTION | {"samples": one_sample(*write(tmp_path))})["cutflow"]["sample"]
    weights, columns = reference
    assert 100 < len(weights[3]) < len(weights[2]) < len(weights[1])
    assert [row["cut"] for row in flow] == ["all", *SELECTION["cuts"]]
    for row, expected in zip(flow, weights, strict=True):
        assert row["events"] == len(expected)
        assert row["yield"] == pytest.approx(math.fsum(expected), rel=1e-12)
        assert row["error"] == pytest.approx(math.hypot(*expected), rel=1e-12)
    stored = selected(tmp_path)
    for name, expected in columns.items():
        np.testing.assert_allclose(stored[name], expected, rtol=1e-9, err_msg=name)


@pytest.mark.parametrize("threads", [False, True])
@pytest.mark.all_cores
def test_the_data_frame_has_the_same_events(tmp_path, reference, threads):
    import ROOT

    samples = one_sample(
        *as_shuffled_files(tmp_path), cross_section="2 fb", sum_of_weights="events"
    )
    path = write_config(tmp_path, SELECTION | {"luminosity": "10 /fb", "samples": samples})
    weights, columns = reference
    if threads:
        ROOT.EnableImplicitMT(2)
    try:
        frame = (
            hepsift.Analysis.from_file(path)
            .dataframe("sample")
            .Define("mine", "tau_pt.size() + Jet_pt.size() - nJet")
        )
        arrays = frame.AsNumpy(["event", "weight", "ht", "tau2_eta", "mine", ANGLE])
    finally:
        ROOT.DisableImplicitMT()
    order = np.argsort(arrays["event"])
    np.testing.assert_allclose(arrays["weight"][order], columns["weight"] * 20 / sum(weights[0]))
    for name, expected in ("ht", "ht"), ("tau2_eta", "tau2_eta"), ("mine", "n_tau"), (ANGLE, ANGLE):
        np.testing.assert_allclose(arrays[name][order], columns[expected])


def test_derived_objects_defined_fields_and_the_best_candidate(tmp_path):
    config = SELECTION | {
        "samples": one_sample(*as_tree(tmp_path)),
        "objects": SELECTION["objects"]
        | {"hard": {"from": "jet", "define": {"pt": "2 * pt"}, "select": "pt > 60"}},
        "candidates": {
            "pair": {"pick": {"a": "hard", "b": "jet"}, "best": "abs(mass(b + b) + a_eta - 5)"},
            "taus": {"pick": {"c": "tau", "d": "tau"}},
        },
        "define": {},
        "cuts": {"both": "has_pair and has_taus"},
        "features": ["a_index", "b_index", "a_pt", "n_hard", "taus_mass"],
        "scan": {"kinematics": False},
    }
    run(tmp_path, config)
    expected = []
    for event in ak.Array(EVENTS).tolist():
        objects = surviving_objects(event)
        hard = [jet for jet in objects["Jet"] if jet["pt"] > 30]
        pairs = [(a, b) for a in hard for b in objects["Jet"] if a is not b]
        if pairs and len(objects["Tau"]) > 1:
            a, b = min(pairs, key=lambda pair: abs(2 * pair[1]["mass"] + pair[0]["eta"] - 5))
            expected.append(
                [
                    a["index"],
                    b["index"],
                    2 * a["pt"],
                    len(hard),
                    invariant_mass(*objects["Tau"][:2]),
                ]
            )
    stored = selected(tmp_path)
    np.testing.assert_allclose(
        np.column_stack([stored[name] for name in config["features"]]), expected, rtol=1e-7
    )


@pytest.mark.parametrize(
    ("without", "needed"), [(["pair"], 3), (["pair", "first"], 3), (["first"], 2)]
)
def test_a_candidate_needs_only_the_objects_that_others_leave(tmp_path, without, needed):
    config = {
        "samples": one_sample(*as_tree(tmp_path)),
        "objects": {"jet": {"from": "Jet"}},
        "candidates": {
            "pair": {"pick": {"a": "jet", "b": "jet"}},
            "first": {"pick": {"c": "jet"}},
            "rest": {"pick": {"d": "jet"}, "without": without},
        },
        "cuts": {"one more": "has_rest"},
    }
    run(tmp_path, config)
    expected = EVENTS["event"][np.array(ak.num(EVENTS["Jet"])) >= needed]
    np.testing.assert_array_equal(selected(tmp_path)["event"], expected)
