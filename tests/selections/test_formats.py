"""Presets, `init` and the example configs, against counts made with uproot and plain loops."""

import itertools
import math
import shutil

import awkward as ak
import numpy as np
import pyarrow.parquet
import pytest
import uproot

import hepsift
from support import (
    CHECKOUT,
    SHARED,
    command,
    needs_shared,
    one_sample,
    particle_events,
    refusal,
    run,
    selected,
    write_tree,
)

JETS = {"objects": {"jet": {"from": "Jet", "select": "pt > 30"}}, "cuts": {"two": "n_jet >= 2"}}


@needs_shared
@pytest.mark.parametrize(
    ("file", "tree", "jet_pt", "unit", "weight"),
    [
        ("nanoaod/nano_tt_v12.root", "Events", "Jet_pt", 1, "genWeight"),
        ("rntuple/nano_dimuon_rntuple.root", "Events", "Jet_pt", 1, None),
        ("atlas_mini/mc_410000.ttbar_lep.4lep.root", "mini", "jet_pt", 1000, "mcWeight"),
        ("atlas_mini/data_B.4lep.root", "mini", "jet_pt", 1000, None),
        (
            "physlite/PHYSLITE_example.root",
            "CollectionTree",
            "AnalysisJetsAuxDyn.pt",
            1000,
            "EventInfoAuxDyn.mcEventWeights",
        ),
        (
            "rntuple/uproot-physlite-rntuple_v1-0-0-0.root",
            "EventData",
            "AnalysisJetsAuxDyn:pt",
            1000,
            "EventInfoAuxDyn:mcEventWeights",
        ),
        ("delphes/delphes_3.4.2.root", "Delphes", "Jet.PT", 1, "Event.Weight"),
    ],
)
def test_init_recognises_the_format(tmp_path, file, tree, jet_pt, unit, weight):
    assert command("hepsift", "init", SHARED / file, "-o", "a.yaml", cwd=tmp_path).returncode == 0
    written = hepsift.Analysis.from_file(tmp_path / "a.yaml").config.settings
    sample = one_sample(SHARED / file, role="background" if weight else "data")
    assert [own.role for own in written.samples.values()] == [sample["sample"]["role"]]

    config = {"input": {"preset": written.input.preset}, "samples": sample, **JETS}
    row = run(tmp_path, config)["cutflow"]["sample"][-1]
    events = uproot.open(SHARED / file)[tree]
    passes = ak.sum(events[jet_pt].array() > 30 * unit, axis=1) >= 2
    weights = events[weight].array() if weight else np.ones(len(passes))
    weights = weights[:, 0] if weights.ndim > 1 else weights
    assert row["events"] == ak.sum(passes) > 0
    assert row["yield"] == pytest.approx(math.fsum(weights[passes].tolist()))


def test_what_init_writes_runs_and_is_not_overwritten(tmp_path):
    events = particle_events(200, 1)
    write_tree(tmp_path / "a b.root", events)
    (tmp_path / "t.csv").write_text("x,a b\n1,2\n3,4\n")
    for name, count in ("a b.root", 200), ("t.csv", 2):
        assert command("hepsift", "init", name, cwd=tmp_path).returncode == 0
        analysis = hepsift.Analysis.from_file((tmp_path / name).with_suffix(".yaml"))
        [rows] = analysis.run(tmp_path / f"out{count}")["cutflow"].values()
        assert rows[0]["events"] == count
    assert "already exists" in command("hepsift", "init", "t.csv", cwd=tmp_path).stderr


@needs_shared
def test_physlite_is_normalised_by_its_bookkeepers(tmp_path):
    path = SHARED / "physlite/DAOD_PHYSLITE_rel21_ttbar.root"
    config = {
        "luminosity": "1 /pb",
        "input": {"preset": "physlite"},
        "samples": one_sample(path, cross_section="1 pb"),
    }
    books = uproot.open(path)["MetaData"]
    names, streams, cycles, sums = (
        books[f"CutBookkeepersAux.{field}"].array()[0].tolist()
        for field in ("name", "inputStream", "cycle", "sumOfEventWeights")
    )
    _, expected = max(
        (cycle, total)
        for name, stream, cycle, total in zip(names, streams, cycles, sums, strict=True)
        if (name, stream) == ("AllExecutedEvents", "StreamAOD")
    )
    assert run(tmp_path, config)["samples"]["sample"]["sum_of_weights"] == expected


def test_the_sum_of_a_whole_data_set_is_not_added_over_files(tmp_path):
    for name, channel in ("a", 1), ("b", 1), ("c", 2):
        constants = {
            "mcWeight": np.float32(2),
            "SumWeights": np.float32(1000),
            "channelNumber": np.int32(channel),
        }
        branches = {key: np.full(5, value) for key, value in constants.items()}
        write_tree(
            tmp_path / f"{name}.root",
            branches | {"eventNumber": np.arange(5) + 5 * ord(name)},
            tree="mini",
        )
    config = {"luminosity": "1 /fb", "input": {"preset": "atlas_open_data"}}
    mixed = config | {"samples": one_sample("*.root", cross_section="1 pb")}
    assert "channel 2" in refusal(tmp_path, mixed)
    results = run(tmp_path, config | {"samples": one_sample("[ab].root", cross_section="1 pb")})
    assert results["samples"]["sample"]["yield"] == pytest.approx(20)


def momentum(*particles):
    total = np.zeros(4)
    for p in particles:
        along = p["pt"] * np.array([math.cos(p["phi"]), math.sin(p["phi"]), math.sinh(p["eta"])])
        total += [*along, math.hypot(*along, p["mass"])]
    return total


def mass(*particles):
    *along, energy = momentum(*particles)
    return math.sqrt(max(energy**2 - np.dot(along, along), 0))


def pairs(leptons):
    """Of the same flavour and opposite charge, the hardest first."""
    ordered = sorted(leptons, key=lambda p: -p["pt"])
    return [
        (a, b)
        for a, b in itertools.combinations(ordered, 2)
        if a["type"] == b["type"] and a["charge"] != b["charge"]
    ]


def adl_answers(event):
    jets, met = event["Jet"], event["MET_pt"]
    leptons = [p | {"type": kind} for kind in ("Electron", "Muon") for p in event[kind]]
    yield 1, "met", [met]
    yield 2, "jet pT", [j["pt"] for j in jets]
    yield 3, "jet pT", [j["pt"] for j in jets if abs(j["eta"]) < 1]
    yield 4, "met", [met] * (sum(j["pt"] > 40 for j in jets) >= 2)
    yield (
        5,
        "met",
        [met] * any(a["type"] == "Muon" and 60 < mass(a, b) < 120 for a, b in pairs(leptons)),
    )
    if len(jets) >= 3:
        top = min(itertools.combinations(jets, 3), key=lambda three: abs(mass(*three) - 172.5))
        yield 6, "trijet pT", [math.hypot(*momentum(*top)[:2])]
        yield 6, "b tag", [max(j["btagCSVV2"] for j in top)]

    def is_near(j, p):
        return math.hypot(j["eta"] - p["eta"], math.remainder(j["phi"] - p["phi"], math.tau)) < 0.4

    clean = [j for j in jets if not any(p["pt"] > 10 and is_near(j, p) for p in leptons)]
    yield 7, "ht", [sum(j["pt"] for j in clean if j["pt"] > 30)]
    if len(leptons) >= 3 and pairs(leptons):
        z = min(pairs(leptons), key=lambda pair: abs(mass(*pair) - 91.2))
        third = max((p for p in leptons if p not in z), key=lambda p: p["pt"])
        yield (
            8,
            "mt",
            [math.sqrt(2 * third["pt"] * met * (1 - math.cos(third["phi"] - event["MET_phi"])))],
        )


@pytest.fixture(scope="module")
def adl(tmp_path_factory):
    events, answers = particle_events(600, 3), {}
    events["Jet"]["btagCSVV2"] = events["Jet"].mass % 1
    for event in ak.Array(events).tolist():
        for query, name, values in adl_answers(event):
            answers.setdefault(query, {}).setdefault(name, []).extend(values)
    return write_tree(tmp_path_factory.mktemp("adl") / "a.root", events), answers


@pytest.mark.parametrize("query", range(1, 9))
def test_adl_queries(tmp_path, adl, query):
    analysis = hepsift.Analysis.from_file(CHECKOUT / f"config/adl/q{query}.yaml", files=[adl[0]])
    found = analysis.run(tmp_path)["histograms"]
    assert found.keys() == adl[1][query].keys()
    for name, values in adl[1][query].items():
        expected = np.histogram(values, found[name]["edges"])[0]
        assert expected.sum() > 50
        assert found[name]["processes"]["events"]["yields"] == expected.tolist()


def four_lepton_masses(path):
    tree = uproot.open(path)["mini"]
    for event in tree.arrays(
        filter_name=["lep_*", "trig?", "scaleFactor_*", "mcWeight", "SumWeights", "XSection"]
    ).tolist():
        columns = zip(
            *(event[f"lep_{f}"] for f in ("pt", "eta", "phi", "charge", "type")), strict=True
        )
        leptons = [
            {
                "pt": pt / 1000,
                "eta": eta,
                "phi": phi,
                "charge": charge,
                "type": kind,
                "mass": {11: 0.000511, 13: 0.10566}[kind],
            }
            for pt, eta, phi, charge, kind in columns
        ]
        first = min(pairs(leptons), key=lambda pair: abs(mass(*pair) - 91.19), default=())
        others = pairs([p for p in leptons if p not in first])
        if others and 50 < mass(*first) < 106 and (event["trigE"] or event["trigM"]):
            factors = math.prod(
                event[f"scaleFactor_{f}"] for f in ("PILEUP", "ELE", "MUON", "LepTRIGGER")
            )
            weight = (
                1
                if "data_" in path.name
                else 1e4 * event["XSection"] * event["mcWeight"] * factors / event["SumWeights"]
            )
            yield mass(*first, *others[0]), weight


@needs_shared
def test_four_lepton_example(tmp_path):
    for path in (CHECKOUT / "config").glob("four_leptons.*"):
        shutil.copy(path, tmp_path)
    (tmp_path / "4lep").symlink_to(SHARED / "atlas_mini")
    found = hepsift.Analysis.from_file(tmp_path / "four_leptons.yaml").run(tmp_path / "out")[
        "histograms"
    ]["m4l"]
    for process, pattern in ("data", "data_*"), ("Z", "mc_3611*"), ("ttbar", "mc_41*"):
        rows = np.array(
            [row for path in (tmp_path / "4lep").glob(pattern) for row in four_lepton_masses(path)]
        )
        expected = np.histogram(rows[:, 0], found["edges"], weights=rows[:, 1])[0]
        assert found["processes"][process]["yields"] == pytest.approx(expected, rel=1e-5, abs=1e-9)


@needs_shared
def test_dimuon_example(tmp_path):
    [path] = (SHARED / "rntuple").glob("Run2012*")
    found = hepsift.Analysis.from_file(CHECKOUT / "config/dimuon.yaml", files=[path]).run(tmp_path)[
        "histograms"
    ]["mass"]
    ntuple = uproot.open(path)["Events"]
    muons = ak.zip(
        {f: ntuple[f"Muon_{f}"].array() for f in ("pt", "eta", "phi", "mass", "charge")}
    ).tolist()
    masses = [mass(*own) for own in muons if len(own) == 2 and own[0]["charge"] != own[1]["charge"]]
    assert (
        found["processes"]["data"]["yields"]
        == np.histogram(np.log10(masses), found["edges"])[0].tolist()
    )


def test_lists_friends_and_parquet(tmp_path):
    for name, start in ("a", 0), ("b", 3):
        write_tree(
            tmp_path / f"{name}.root", {"event": np.arange(3) + start, "x": np.arange(3.0) + start}
        )
        write_tree(
            tmp_path / f"friend_{name}.root", {"y": 10 * np.arange(3.0) + start}, tree="More"
        )
    (tmp_path / "files.txt").write_text("\ufeff# both\r\na.root\r\n\r\nb.root \r\n")
    config = {
        "samples": one_sample("files.txt", friends={"files": "friend_*.root"}),
        "features": ["x", "y"],
    }
    write_tree(tmp_path / "short.root", {"y": np.arange(2.0)})
    assert "short.root" in refusal(
        tmp_path, config | {"samples": one_sample("a.root", friends={"files": "short.root"})}
    )
    run(tmp_path, config)
    assert selected(tmp_path)["y"].tolist() == [0, 10, 20, 3, 13, 23]

    pyarrow.parquet.write_table(
        pyarrow.table({"event": [2**60 + 1, 2], "x": [1.5, None], "y": [3, 4]}),
        tmp_path / "t.parquet",
    )
    run(tmp_path, config | {"samples": one_sample("t.parquet")})
    np.testing.assert_array_equal(selected(tmp_path)["x"], [np.nan, 1.5])
    assert selected(tmp_path)["event"].tolist() == [2, 2**60 + 1]
