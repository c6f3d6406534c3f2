import awkward as ak
import numpy as np
import pytest
import uproot

from support import SHARED, needs_shared, one_sample, refusal, run, selected, write_tree

EVENTS = {"event": [1, 2, 3, 4], "x": [1.0, 2.0, 3.0, 4.0], "genWeight": [4.0, -1.0, 2.0, 3.0]}
BASE = {"luminosity": "10 /fb", "cuts": {"high": "x > 1"}}
WEIGHTED = {"weight": "genWeight"}


@pytest.mark.parametrize(
    ("settings", "scale"),
    [
        (WEIGHTED, 1),
        (WEIGHTED | {"cross_section": "2 pb", "sum_of_weights": 50}, 20_000 / 50),
        (WEIGHTED | {"cross_section": "2 pb", "sum_of_weights": "events"}, 20_000 / 8),
        ({"cross_section": "2 fb"}, 20 / 100),
        ({"cross_section": "2 fb", "normalise_to": 12}, 3),
    ],
)
def test_yields(tmp_path, settings, scale):
    path = write_tree(tmp_path / "a.root", EVENTS, runs={"genEventSumw": [70.0, 30.0]})
    results = run(tmp_path, BASE | {"samples": one_sample(path, **settings)})
    rows = [
        (row["events"], row["yield"] / scale, row["error"] / scale)
        for row in results["cutflow"]["sample"]
    ]
    np.testing.assert_allclose(rows, [(4, 8, 30**0.5), (3, 4, 14**0.5)])
    np.testing.assert_allclose(selected(tmp_path)["weight"], scale * np.array([-1, 2, 3]))
    raw = 0.8 if "normalise_to" in settings else 4 * scale
    assert results["samples"]["sample"]["raw_yield"] == pytest.approx(raw)


def test_part_of_a_file_is_normalised_by_the_whole(tmp_path):
    samples = one_sample(
        write_tree(tmp_path / "a.root", EVENTS),
        **WEIGHTED,
        select="x < 4",
        cross_section="8 fb",
        sum_of_weights="events",
    )
    flow = run(tmp_path, BASE | {"samples": samples})["cutflow"]["sample"]
    assert [(row["events"], row["yield"]) for row in flow] == [(3, 50), (2, 10)]


def test_a_cross_section_without_a_sum_of_weights_is_refused(tmp_path):
    samples = one_sample(write_tree(tmp_path / "a.root", EVENTS), cross_section="1 pb")
    assert "sum_of_weights" in refusal(tmp_path, BASE | {"samples": samples})


def test_data_has_weight_one(tmp_path):
    samples = one_sample(write_tree(tmp_path / "a.root", EVENTS), role="data")
    flow = run(tmp_path, BASE | {"input": WEIGHTED, "samples": samples})["cutflow"]["sample"]
    assert [row["yield"] for row in flow] == [4, 3]


@needs_shared
@pytest.mark.parametrize(
    "path",
    sorted(SHARED.glob("nanoaod/*.root")) + sorted(SHARED.glob("rntuple/nano*.root")),
    ids=lambda path: path.name,
)
def test_cms_files_against_uproot(tmp_path, path):
    is_data = "dimuon" in path.name
    config = {
        "input": {"preset": "nanoaod"},
        "samples": one_sample(path, role="data" if is_data else "background"),
        "objects": {
            "muon": {
                "from": "Muon",
                "select": "pt > 10 && abs(eta) < 2.4 && (mediumId || pt > 20)",
            },
            "jet": {"from": "Jet", "select": "pt > 25 && (jetId & 2) != 0"},
        },
        "overlap_removal": [{"discard": "jet", "keep": "muon", "delta_r": 0.4}],
        "cuts": {"muon": "n_muon >= 1", "jet": "n_jet >= 1", "met": "MET_pt + jet_pt[0] > 60"},
    }
    flow = run(tmp_path, config)["cutflow"]["sample"]

    names = [
        "Muon_pt",
        "Muon_eta",
        "Muon_phi",
        "Muon_mediumId",
        "Jet_pt",
        "Jet_eta",
        "Jet_phi",
        "Jet_jetId",
        "MET_pt",
    ]
    events = uproot.open(path)["Events"].arrays(names + ["genWeight"] * (not is_data))
    muons = ak.zip({"eta": events.Muon_eta, "phi": events.Muon_phi})[
        (events.Muon_pt > 10)
        & (abs(events.Muon_eta) < 2.4)
        & (events.Muon_mediumId | (events.Muon_pt > 20))
    ]
    jets = ak.zip({"pt": events.Jet_pt, "eta": events.Jet_eta, "phi": events.Jet_phi})[
        (events.Jet_pt > 25) & (events.Jet_jetId & 2 != 0)
    ]
    jet, muon = ak.unzip(ak.cartesian([jets, muons], nested=True))
    jets = jets[
        ak.all(
            np.hypot(jet.eta - muon.eta, (jet.phi - muon.phi + np.pi) % (2 * np.pi) - np.pi) >= 0.4,
            axis=2,
        )
    ]
    hard = events.MET_pt + ak.fill_none(ak.max(jets.pt, axis=1), 0) > 60
    masks = np.logical_and.accumulate(
        [np.ones(len(events), bool), *map(np.array, (ak.num(muons) > 0, ak.num(jets) > 0, hard))]
    )
    weights = np.ones(len(events)) if is_data else np.array(events.genWeight, float)
    assert [row["events"] for row in flow] == masks.sum(axis=1).tolist()
    assert [row["yield"] for row in flow] == pytest.approx(masks @ weights)
    assert flow[-1]["events"] > 0 or "empty" in path.name


@needs_shared
def test_cms_bookkeeping(tmp_path):
    path = SHARED / "nanoaod" / "nano_dy.root"
    results = run(
        tmp_path, {"luminosity": "1 /fb", "samples": one_sample(path, cross_section="6 nb")}
    )
    with uproot.open(path) as file:
        share = (
            file["Events/genWeight"].array(library="np").sum(dtype=float)
            / file["Runs/genEventSumw_"].array()[0]
        )
    assert results["cutflow"]["sample"][0]["yield"] == pytest.approx(6e6 * share)
