"""Triggers, masks, corrections, eras, headers, histograms and skims."""

import csv
import json

import awkward as ak
import correctionlib
import numpy as np
import pytest
import uproot

import hepsift
from support import (
    SHARED,
    needs_shared,
    one_sample,
    particle_events,
    refusal,
    run,
    selected,
    write_config,
    write_tree,
)


def test_streams_masks_and_eras(tmp_path):
    random = np.random.default_rng(0)
    events = {
        "event": np.arange(900),
        "run": random.integers(1, 4, 900),
        "luminosityBlock": random.integers(1, 9, 900),
        "HLT_mu": random.random(900) < 0.5,
        "HLT_e": random.random(900) < 0.5,
        "genWeight": np.ones(900),
    }
    for name in "mu", "e":
        write_tree(
            tmp_path / f"{name}.root", {k: v[events[f"HLT_{name}"]] for k, v in events.items()}
        )
    write_tree(tmp_path / "mc.root", events, runs={"genEventSumw": [1000.0]})
    mask = {"1": [[1, 2], [5, 5]], "3": [[2, 8]]}
    (tmp_path / "golden.json").write_text(json.dumps(mask))
    data = {
        name: {"role": "data", "files": f"{name}.root", "process": "data"} for name in ("mu", "e")
    }
    assert "would count twice" in refusal(tmp_path, {"samples": data})
    together = one_sample("mu.root", "e.root", role="data")
    assert "more than once" in refusal(tmp_path, {"samples": together})

    simulated = {"role": "background", "files": "mc.root", "cross_section": "1 pb"}
    config = {
        "eras": {
            "early": {"luminosity": "1 /fb", "golden_json": "golden.json"},
            "late": {"luminosity": "3 /fb", "triggers": "HLT_e", "define": {"factor": "0.5"}},
        },
        "samples": {name: own | {"stream": name, "era": "early"} for name, own in data.items()}
        | {era: simulated | {"era": era} for era in ("early", "late")},
        "triggers": {"mu": "HLT_mu", "e": "HLT_e"},
        "define": {"factor": "1.0"},
        "weights": {"scale": "factor"},
    }
    results = run(tmp_path, config)
    fired = events["HLT_mu"] | events["HLT_e"]
    good = [
        any(low <= block <= high for low, high in mask.get(str(number), []))
        for number, block in zip(events["run"], events["luminosityBlock"], strict=True)
    ]
    kept = np.concatenate([selected(tmp_path, name)["event"] for name in data])
    assert sorted(kept) == events["event"][fired & good].tolist()
    assert results["samples"]["early"]["yield"] == pytest.approx(fired.sum())
    assert results["samples"]["late"]["yield"] == pytest.approx(1.5 * events["HLT_e"].sum())
    assert results["luminosity"] == 4


@needs_shared
def test_the_golden_jsons_of_cms(tmp_path):
    samples = one_sample(SHARED / "nanoaod/nano_dimuon.root", role="data")
    for year, count in ("17", 0), ("18", 40):
        [mask] = (SHARED / "cms_aux").glob(f"Cert*Collisions{year}*")
        results = run(tmp_path, {"samples": samples, "golden_json": str(mask)})
        assert results["cutflow"]["sample"][-1]["events"] == count


def scale_factor_config(folder, least_pt):
    def binned(content):
        return {
            "nodetype": "binning",
            "input": "pt",
            "edges": [20.0, 40.0, 1e4],
            "content": content,
            "flow": "error",
        }

    sides = {"nominal": [0.9, 0.95], "up": [1.0, 0.97]}
    correction = {
        "name": "id",
        "version": 1,
        "output": {"name": "weight", "type": "real"},
        "inputs": [{"name": "pt", "type": "real"}, {"name": "side", "type": "string"}],
        "data": {
            "nodetype": "category",
            "input": "side",
            "content": [{"key": k, "value": binned(v)} for k, v in sides.items()],
        },
    }
    (folder / "sf.json").write_text(json.dumps({"schema_version": 2, "corrections": [correction]}))
    fields = {"sf": 'muon_id(pt, "nominal")', "sf_up": 'muon_id(pt, "up")'}
    return {
        "samples": one_sample("a.root"),
        "corrections": {"muon_id": {"file": "sf.json", "name": "id"}},
        "objects": {"muon": {"from": "Muon", "select": f"pt > {least_pt}", "define": fields}},
        "weights": {"muons": "Product(muon_sf)"},
        "systematics": {"id": {"weights": {"up": "Product(muon_sf_up) / muons"}}},
        "histograms": {"met": {"of": "MET_pt", "bins": [1, 0, 1e4]}},
    }


def test_scale_factors_per_object(tmp_path):
    events = particle_events(300, 1)
    write_tree(tmp_path / "a.root", events)
    message = refusal(tmp_path, scale_factor_config(tmp_path, 10))
    assert "a.root" in message
    assert "muon_id(pt, side) has no value for pt = 1" in message

    results = run(tmp_path, scale_factor_config(tmp_path, 20), "report")
    pt = events["Muon"].pt[events["Muon"].pt > 20]
    nominal, up = (
        ak.prod(ak.where(pt < 40, *pair), axis=1).to_numpy() for pair in ((0.9, 0.95), (1.0, 0.97))
    )
    np.testing.assert_allclose(selected(tmp_path)["weight"], nominal)
    assert results["histograms"]["met"]["band"][1] == pytest.approx(
        [np.sqrt(nominal @ nominal + (up - nominal).sum() ** 2)]
    )


@needs_shared
def test_the_corrections_of_cms(tmp_path):
    path, names = (
        SHARED / "nanoaod/nano_dy.root",
        {
            "pileup": ("puWeights", "Collisions18_UltraLegacy_goldenJSON"),
            "muon_id": ("muon_Z", "NUM_TightID_DEN_TrackerMuons"),
        },
    )
    files = {
        key: {"file": str(SHARED / f"cms_aux/{file}_2018_UL.json.gz"), "name": name}
        for key, (file, name) in names.items()
    }
    muon = {
        "from": "Muon",
        "select": "pt > 15 && abs(eta) < 2.4",
        "define": {"sf": 'muon_id(abs(eta), pt, "nominal")'},
    }
    config = {
        "input": {"preset": "nanoaod"},
        "samples": one_sample(path),
        "corrections": files,
        "objects": {"muon": muon},
        "weights": {"pu": 'pileup(Pileup_nTrueInt, "nominal")', "muons": "Product(muon_sf)"},
    }
    pileup, identification = (
        correctionlib.CorrectionSet.from_file(own["file"])[own["name"]] for own in files.values()
    )
    expected = 0
    for event in (
        uproot.open(path)["Events"]
        .arrays(["genWeight", "Pileup_nTrueInt", "Muon_pt", "Muon_eta"])
        .tolist()
    ):
        muons = zip(event["Muon_pt"], event["Muon_eta"], strict=True)
        factors = [
            identification.evaluate(abs(eta), pt, "nominal")
            for pt, eta in muons
            if pt > 15 and abs(eta) < 2.4
        ]
        expected += (
            event["genWeight"]
            * pileup.evaluate(event["Pileup_nTrueInt"], "nominal")
            * np.prod(factors)
        )
    assert run(tmp_path, config)["samples"]["sample"]["yield"] == pytest.approx(expected, rel=1e-12)


def test_a_changed_header_is_noticed_and_its_faults_named(tmp_path):
    write_tree(tmp_path / "a.root", {"event": np.arange(3), "x": np.arange(3.0)})
    (tmp_path / "mine.h").write_text(
        '#pragma once\n#include "inner.h"\ndouble scaled(double x) { return factor * x; }\n'
    )
    config = {
        "samples": one_sample("a.root"),
        "headers": "mine.h",
        "define": {"y": "scaled(x)"},
        "features": ["y"],
    }
    (tmp_path / "inner.h").write_text("\nconst int factor = nothing;\n")
    assert "inner.h, line 2" in refusal(tmp_path, config)
    for factor in 2, 3:
        (tmp_path / "inner.h").write_text(f"const int factor = {factor};\n")
        run(tmp_path, config)
        assert selected(tmp_path)["y"].tolist() == [0, factor, 2 * factor]


def test_one_process_keeps_versions_of_a_header_apart(tmp_path):
    write_tree(tmp_path / "a.root", {"event": np.arange(3), "x": np.arange(3.0)})
    define = {"y": "multiplied(x)", "z": "looked_up(x)"}
    config = {"samples": one_sample("a.root"), "headers": "mine.h", "define": define}
    for factor in 2, 3:
        (tmp_path / "mine.h").write_text(
            f"double multiplied(double x) {{ return {factor} * x; }}\n"
            "inline double looked_up(double x) {\n"
            f"  static std::vector<double> table{{0, {factor}, 0}}; return table[x]; }}\n"
        )
        frame = hepsift.Analysis.from_file(write_config(tmp_path, config)).dataframe("sample")
        assert [frame.Sum(name).GetValue() for name in define] == [3 * factor, factor]


def varied_jets(folder, **sample):
    events = particle_events(1500, 2)
    write_tree(folder / "a.root", events, runs={"genEventSumw": [4000.0]})
    return events, {
        "luminosity": "2 /fb",
        "input": {"preset": "nanoaod"},
        "samples": one_sample("a.root", cross_section="1 pb", **sample),
        "objects": {"jet": {"from": "Jet", "select": "pt > 40"}},
        "cuts": {"met": "MET_pt > 50", "two <jets> & 5%": "n_jet >= 2"},
        "weights": {"tag": {"value": "0.8", "after": "two <jets> & 5%"}},
        "systematics": {"jes": {"vary": {"jet.pt": {"up": "pt * 1.25", "down": "pt * 0.75"}}}},
        "histograms": {"met": {"of": "MET_pt", "bins": [2, 0, 100], "without": "met"}},
    }


def test_a_histogram_without_one_cut_and_the_cut_flow_files(tmp_path):
    events, config = varied_jets(tmp_path)
    results = run(tmp_path, config, "report")
    weights = events["genWeight"].astype(float) / 2

    def filled(scale, power=1):
        kept = (ak.sum(events["Jet"].pt * scale > 40, axis=1) >= 2).to_numpy()
        return np.histogram(
            events["MET_pt"][kept], [0, 50, 100], weights=(0.8 * weights[kept]) ** power
        )[0]

    found = results["histograms"]["met"]
    assert found["processes"]["sample"]["yields"] == pytest.approx(filled(1))
    band = [np.sqrt(filled(1, 2) + (filled(scale) - filled(1)) ** 2) for scale in (0.75, 1.25)]
    np.testing.assert_allclose(found["band"], band)
    assert results["cutflow"]["sample"][1]["yield"] == pytest.approx(
        weights[events["MET_pt"] > 50].sum()
    )
    with (tmp_path / "out/cutflow.csv").open() as stream:
        assert [float(row["yield"]) for row in csv.DictReader(stream)] == [
            row["yield"] for row in results["cutflow"]["sample"]
        ]
    assert r"\& 5\%" in (tmp_path / "out/cutflow.tex").read_text()


@pytest.mark.parametrize("sample", [{}, {"sum_of_weights": "events"}])
def test_a_skim_gives_the_same_yields(tmp_path, sample):
    _, config = varied_jets(tmp_path, **sample)
    del config["histograms"]["met"]["without"]
    whole = run(tmp_path, config, "report")
    assert run(tmp_path, config, "skim")["skims"]["samples"]["sample"]["events"] < 500
    (tmp_path / "again").mkdir()
    config["samples"]["sample"]["files"] = "../out/skims/sample/*.root"
    skimmed = run(tmp_path / "again", config, "report")
    assert skimmed["samples"]["sample"]["yield"] == pytest.approx(
        whole["samples"]["sample"]["yield"], rel=1e-12
    )
    np.testing.assert_allclose(
        skimmed["histograms"]["met"]["band"], whole["histograms"]["met"]["band"]
    )


@needs_shared
@pytest.mark.parametrize(
    ("preset", "file"),
    [
        ("atlas_open_data", "atlas_mini/mc_361107.Zmumu.4lep.root"),
        ("physlite", "physlite/DAOD_PHYSLITE_rel21_ttbar.root"),
        ("nanoaod", "rntuple/nano_dy_rntuple.root"),
    ],
)
def test_skims_of_the_experiments_files(tmp_path, preset, file):
    total = {"sum_of_weights": "events"} if preset == "nanoaod" else {}
    config = {
        "luminosity": "1 /fb",
        "input": {"preset": preset},
        "samples": one_sample(SHARED / file, cross_section="1 pb", **total),
        "objects": {"muon": {"from": "Muon", "select": "pt > 25"}},
        "cuts": {"muon": "n_muon > 0"},
    }
    whole = run(tmp_path, config)["samples"]["sample"]["yield"]
    run(tmp_path, config, "skim")
    (tmp_path / "again").mkdir()
    config["samples"]["sample"]["files"] = "../out/skims/sample/*.root"
    assert run(tmp_path / "again", config)["samples"]["sample"]["yield"] == pytest.approx(
        whole, rel=1e-12
    )
