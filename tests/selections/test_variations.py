"""An object variation must equal the nominal selection of a file that was varied beforehand."""

import awkward as ak
import numpy as np
import pytest

from support import particle_events, read_tree, refusal, run, write_tree

CONFIG = {
    "input": {"weight": "genWeight"},
    "objects": {
        "muon": {"from": "Muon", "select": "pt > 20"},
        "jet": {"from": "Jet", "define": {"error": "0.1 + 0.2 * abs(eta)"}, "select": "pt > 30"},
        "hard": {"from": "jet", "select": "pt > 60"},
        "loose": {"from": "Jet", "define": {"error": "0.1 + 0.2 * abs(eta)"}, "select": "pt > 15"},
    },
    "overlap_removal": [{"discard": "muon", "keep": "jet", "delta_r": 0.4}],
    "candidates": {"pair": {"pick": {"j": "jet", "m": "muon"}, "where": "mass(j + m) > 30"}},
    "cuts": {"pair": "has_pair", "met": "MET_pt > 20"},
    "features": [
        "j_pt",
        "j_index",
        "m_pt",
        "n_hard",
        "n_loose",
        "MET_pt",
        "mt(m, MET)",
        "pair_mass",
    ],
}


def config_for(folder, events, **settings):
    folder.mkdir(exist_ok=True)
    files = [
        write_tree(folder / f"{i}.root", e) for i, e in enumerate([events, particle_events(5, 9)])
    ]
    samples = {
        role: {"role": role, "files": str(f)}
        for role, f in zip(("signal", "background"), files, strict=True)
    }
    return CONFIG | {"samples": samples, **settings}


def with_scaled_jets(events, sign):
    jets = ak.copy(events["Jet"])
    jets["pt"] = ak.values_astype(jets.pt * (1 + sign * (0.1 + 0.2 * abs(jets.eta))), np.float32)
    moved = ak.sum((jets.pt - events["Jet"].pt) * np.exp(1j * jets.phi), axis=1)
    met = events["MET_pt"] * np.exp(1j * events["MET_phi"]) - np.array(moved)
    return events | {
        "Jet": jets,
        "MET_pt": np.float32(abs(met)),
        "MET_phi": np.float32(np.angle(met)),
    }


def test_variations_reach_sorting_overlaps_candidates_and_missing_momentum(tmp_path):
    events = particle_events(3000, 0)
    systematics = {
        "jes": {
            "vary": {"jet.pt": {"up": "pt * (1 + error)", "down": "pt * (1 - error)"}},
            "propagate": "MET",
        },
        "soft": {"vary": {"MET_pt": {"up": "MET_pt + 5"}}},
    }
    run(tmp_path, config_for(tmp_path, events, systematics=systematics))
    nominal, varied = (
        read_tree(tmp_path / "out" / "events" / f"signal{s}.root") for s in ("", ".varied")
    )
    files = [
        events,
        with_scaled_jets(events, 1),
        with_scaled_jets(events, -1),
        events | {"MET_pt": events["MET_pt"] + 5},
    ]
    for number, changed in enumerate(files, -1):
        folder = tmp_path / f"file{number}"
        run(folder, config_for(folder, changed))
        expected = read_tree(folder / "out" / "events" / "signal.root")
        found = (
            nominal
            if number < 0
            else {n: v[varied["hepsift_variation"] == number] for n, v in varied.items()}
        )
        assert number < 0 or set(found["event"]) - set(nominal["event"])
        for name, values in expected.items():
            np.testing.assert_allclose(found[name], values, rtol=1e-4, atol=0.03, err_msg=name)


@pytest.mark.parametrize(
    ("systematic", "features", "expected"),
    [
        ({"vary": {"jet.pt": {"up": "pt * 2"}}}, ["Sum(Jet_pt)"], "raw_Jet_pt"),
        ({"vary": {"hard.pt": {"up": "pt * 2"}}}, ["n_jet"], "vary 'jet'"),
        ({"vary": {"jet.energy": {"up": "1"}}}, ["n_jet"], "Jet_energy"),
        ({"vary": {"Jet_pt": {"up": "Jet_pt * 2"}}}, ["n_jet"], "one value per object"),
        ({"vary": {"nothing": {"up": "1"}}}, ["n_jet"], "object.field"),
        ({"vary": {"jet.pt": {"up": "pt * 2"}}, "propagate": "MTE"}, ["n_jet"], "MTE_pt"),
        ({"weights": "Jet_pt", "combine": "rms"}, ["n_jet"], "differs in length"),
        ({"weights": "genWeight", "combine": "rms"}, ["n_jet"], "an array of weights"),
        ({"weights": {"up": "sqrt(genWeight)"}}, ["n_jet"], "not finite"),
        ({"weights": ["genWeight"]}, ["n_jet"], "needs `combine`"),
        ({"normalisation": 1.05}, ["n_jet"], "0.05 or 5%"),
        ({"normalisation": 0.1, "samples": "ttbar"}, ["n_jet"], "'ttbar'"),
        ([{"normalisation": 0.1}, {"normalisation": 0.2}], ["n_jet"], "two entries"),
    ],
)
def test_bad_systematics(tmp_path, systematic, features, expected):
    config = config_for(
        tmp_path, particle_events(200, 0), systematics={"s": systematic}, features=features
    )
    assert expected in refusal(tmp_path, config)


def test_an_error_names_its_variation(tmp_path):
    systematics = {"jes": {"vary": {"jet.pt": {"up": "pt / 100"}}}}
    cuts = {"raw": "Any(raw_Jet_pt > 30)"}
    config = config_for(
        tmp_path, particle_events(50, 0), systematics=systematics, cuts=cuts, features=["jet_pt[0]"]
    )
    assert "under 'jes: up'" in refusal(tmp_path, config)
