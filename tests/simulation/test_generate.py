import shutil

import awkward as ak
import numpy as np
import pytest
import uproot
import yaml

from hepsift.errors import HepsiftError
from hepsift.simulation import generate
from hepsift.simulation.card import read_card
from support import CHECKOUT, command, write_config

QUICK = ["Beams:eCM = 13000", "PartonLevel:MPI = off", "Check:event = off"]
W_TO_TAU = [*QUICK, "WeakSingleBoson:ffbar2W = on", "24:onMode = off", "24:onIfAny = 15"]
TOPS = [*QUICK, "Top:gg2ttbar = on", "24:onMode = off", "24:onIfAny = 1 3"]


def made(folder, card, name="card", cores=2):
    [summary] = generate.generate_all([write_config(folder, card, f"{name}.yaml")], folder, cores)
    with uproot.open(summary.path) as file:
        return file["Events"].arrays(), file["Runs"].arrays()[0]


def femtobarns(events, runs, mask):
    weights = 1000 * np.array(events.genWeight[mask], float) * runs.crossSection / runs.genEventSumw
    return weights.sum(), np.sqrt(weights @ weights)


@pytest.mark.parametrize(
    ("process", "lepton", "filter_"),
    [
        (W_TO_TAU, "Tau", {"leptons": ["tau+"], "tau_decays": 3, "least_weight": 0.5}),
        (TOPS, "Muon", {"leptons": ["mu+"], "heavy_flavour_decays": 20}),
    ],
)
def test_roulette_and_repeated_decays_keep_the_plain_cross_section(
    tmp_path, process, lepton, filter_
):
    roulette = [{"leptons": ["tau+"], "pt": 30, "keep": 0.8}, {"keep": 0.4}]
    cards = {
        "plain": {"events": 3000, "pythia": process},
        "fast": {
            "events": 1200,
            "pythia": process,
            "hard_process": roulette,
            "filter": filter_ | {"pt": 12, "eta": 2.5},
        },
    }
    found = []
    for name, card in cards.items():
        events, runs = made(tmp_path, card, name)
        passing = ak.any(
            (events[f"{lepton}_pt"] > 15) & (abs(events[f"{lepton}_eta"]) < 2.4), axis=1
        )
        found.append(femtobarns(events, runs, passing))
    (plain, plain_error), (fast, fast_error) = found
    assert plain_error < 0.08 * plain
    assert abs(fast - plain) < 3.5 * np.hypot(plain_error, fast_error)


def test_objects_of_z_to_muons(tmp_path):
    process = [
        *QUICK,
        "WeakSingleBoson:ffbar2gmZ = on",
        "23:onMode = off",
        "23:onIfAny = 13",
        "23:mMin = 80",
    ]
    events, runs = made(tmp_path, {"events": 400, "pythia": process})
    pairs = events[(events.nMuon == 2) & (ak.sum(events.Muon_charge, axis=1) == 0)]
    pt, eta, phi = (np.array(pairs[f"Muon_{field}"]).T for field in ("pt", "eta", "phi"))
    mass = np.sqrt(2 * pt[0] * pt[1] * (np.cosh(eta[0] - eta[1]) - np.cos(phi[0] - phi[1])))
    assert np.median(mass) == pytest.approx(91, abs=1)
    assert ak.mean(pairs.MET_pt) < 5
    assert np.median(ak.min(abs(pairs.Jet_pt - pt[0]), axis=1).to_numpy().filled(99)) < 1
    assert runs.genEventSumw == runs.genEventCount == 400
    assert 1200 < runs.crossSection < 1900


def test_the_full_tau_momentum_includes_its_neutrino(tmp_path):
    cards = {
        kind: {"events": 100, "pythia": W_TO_TAU, "objects": {"tau_momentum": kind}}
        for kind in ("visible", "full")
    }
    visible, full = (
        ak.flatten(made(tmp_path, card, kind)[0].Tau_mass) for kind, card in cards.items()
    )
    assert ak.mean(visible) < 1.2
    np.testing.assert_allclose(full, 1.777, rtol=0.01)


@pytest.mark.all_cores
def test_events_depend_on_the_seed_but_not_on_cores_or_interruptions(tmp_path, monkeypatch):
    card = {"events": 250, "pythia": W_TO_TAU, "seed": 3}
    first, _ = made(tmp_path, card, cores=1)
    (tmp_path / "card.root").unlink()
    with monkeypatch.context() as patch, pytest.raises(RuntimeError):
        patch.setattr(generate, "write_ntuple", divmod)
        made(tmp_path, card)
    with monkeypatch.context() as patch:
        patch.setattr(generate, "generate_batch", divmod)
        assert ak.array_equal(made(tmp_path, card)[0], first)
    assert not ak.array_equal(made(tmp_path, card | {"seed": 4})[0], first)
    assert len(np.unique(np.column_stack([first.MET_pt, first.MET_phi]), axis=0)) == 250


def test_an_slha_card_through_the_command_line(tmp_path):
    card = yaml.safe_load((CHECKOUT / "config" / "cards" / "point12_sleptons.yaml").read_text())
    card = {key: card[key] for key in ("pythia", "channels")}
    shutil.copy(CHECKOUT / "config" / "slha" / "point12.slha", tmp_path / "my point.slha")
    card |= {"events": 10**6, "slha": "my point.slha"}
    finished = command(
        "hepsift",
        "generate",
        write_config(tmp_path, card, "s.yaml"),
        "-o",
        tmp_path,
        "--events",
        200,
    )
    assert "200 events" in finished.stdout, finished.stderr
    with uproot.open(tmp_path / "s.root") as file:
        events, runs = file["Events"].arrays(), file["Runs"].arrays()[0]
    channel = (events.Generator_product1 == -1000011) & (events.Generator_product2 == 1000012)
    assert femtobarns(events, runs, channel)[0] == pytest.approx(23.7, rel=1e-5)
    assert ak.mean(events.MET_pt) > 60


@pytest.mark.parametrize(
    ("card", "expected"),
    [
        ({"pythia": ["Top:everything = on"]}, "Top:everything"),
        ({"pythia": QUICK}, "cannot start"),
        ({"pythia": ["Random:seed = 1"]}, "`seed`"),
        ({"pythia": QUICK, "slha": "none.slha"}, "no file"),
        ({"pythia": W_TO_TAU, "variations": {"pdfs": {"a": "nothing"}}}, "no PDF set"),
        ({"pythia": W_TO_TAU, "hard_process": [{"keep": 0}]}, "no hard event passes"),
    ],
)
def test_bad_cards(tmp_path, card, expected):
    with pytest.raises(HepsiftError, match=expected):
        made(tmp_path, {"events": 1, **card})
    assert not list(tmp_path.glob("*.root"))


def test_each_bundled_file_has_its_card():
    files = sorted((CHECKOUT / "data").glob("*.root"))
    assert len(files) == 7
    assert sum(path.stat().st_size for path in files) < 15e6
    for path in files:
        card = read_card(CHECKOUT / "config" / "cards" / f"{path.stem}.yaml")
        assert uproot.open(path)["Events"].num_entries == card.events


def test_pdf_weights_give_the_cross_section_of_generating_with_that_set(tmp_path):
    process = [*QUICK, "Top:gg2ttbar = on", "PhaseSpace:mHatMin = 1500", "HadronLevel:all = off"]
    variations = {"pdfs": {"cteq": "8", "same": "13"}, "scales": True}
    events, runs = made(tmp_path, {"events": 600, "pythia": process, "variations": variations})
    np.testing.assert_array_equal(events.Weight_pdf_same, 1)
    for branch, setting in (
        ("Weight_pdf_cteq", "PDF:pSet = 8"),
        ("Weight_muF_down", "SigmaProcess:factorMultFac = 0.25"),
    ):
        hard_only = [*process, setting, "PartonLevel:all = off"]
        _, direct = made(tmp_path, {"events": 1000, "pythia": hard_only}, branch)
        assert abs(ak.mean(events[branch]) - 1) > 0.1
        assert ak.mean(events[branch]) * runs.crossSection == pytest.approx(
            direct.crossSection, rel=0.06
        )
    # The shower conserves probability, and what one scale makes likelier, the other makes rarer.
    up, down = events.Weight_shower_up.to_numpy(), events.Weight_shower_down.to_numpy()
    assert up.mean() == pytest.approx(1, abs=0.2)
    assert np.corrcoef(np.log(abs(up) + 1e-3), np.log(abs(down) + 1e-3))[0, 1] < -0.5
    # Each emission costs less at a lower scale, so that weight has the longer tail.
    assert np.median(down) < np.median(up)


def test_a_grid_changes_the_masses_and_finished_points_are_kept(tmp_path, monkeypatch):
    card = {
        "include": str(CHECKOUT / "config" / "cards" / "point12_gauginos.yaml"),
        "events": 40,
        "channels": [],
        "grid": {"light": {}, "heavy": {1000022: 560, 1000024: 560.5}},
    }
    path = write_config(tmp_path, card, "ewk.yaml")
    light, heavy = generate.generate_all([path], tmp_path)
    assert (light.path.name, heavy.path.name) == ("ewk_light.root", "ewk_heavy.root")
    assert 0.4 < light.cross_section_pb < 0.65
    assert 10 < light.cross_section_pb / heavy.cross_section_pb < 30
    monkeypatch.setattr(generate, "generate_batch", divmod)
    assert list(generate.generate_all([path], tmp_path)) == [light, heavy]
    with pytest.raises(HepsiftError, match="no mass for particle 42"):
        read_card(write_config(tmp_path, card | {"grid": {"a": {42: 1}}}))
