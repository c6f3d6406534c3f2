"""From a config with regions and systematics to limits and exports."""

import json

import numpy as np
import pytest
import uproot
import yaml
from hypothesis import given
from hypothesis import strategies as st

import hepsift
from hepsift.analysis.inference.reading import ModelFile
from hepsift.analysis.stages.foreign import _infer
from hepsift.analysis.statistics.shifts import shifts_of
from hepsift.config.likelihood import Systematic
from support import (
    SMALL_TREES,
    flat_events,
    pyhf_answers,
    read_tree,
    refusal,
    run,
    search_config,
    write_config,
    write_tree,
)

EDGES = [-1, 0, 1, 2, 3]
REGIONS = {
    "search": {"role": "signal", "cuts": "y > 0", "fit": {"variable": "x", "bins": [4, -1, 3]}},
    "top": {"role": "control", "cuts": "y < -0.5"},
    "check": {"role": "validation", "cuts": "y > -0.5", "fit": {"variable": "y"}},
}


def analysis(folder, **settings):
    """Data holds the signal once, and 1.2 times the simulated background."""
    config = search_config(folder, {}, size=6000, regions=REGIONS, fit={"free": "b"})
    data = flat_events(1250, np.repeat([2, 0], [50, 1200]), seed=9)
    config["samples"]["d"] = {"role": "data", "files": str(write_tree(folder / "d.root", data))}
    return config | settings


def filled(events, weights=1.0):
    inside = events["y"] > 0
    return np.histogram(
        events["x"].clip(-1, 3)[inside], EDGES, weights=(events["w"] * weights)[inside]
    )[0]


@pytest.fixture(scope="module")
def unblinded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("regions")
    config = analysis(folder, unblind=True)
    config["fit"]["template_constraint"] = "gaussian"
    config["samples"]["other"] = {
        "role": "background",
        "files": str(write_tree(folder / "other.root", flat_events(6000, 0.1, 5, 1 / 6))),
    }
    config["systematics"] = {
        "lumi": {"normalisation": "3%"},
        "tilt": {"weights": {"up": "1 + 0.1 * x", "down": "1 - 0.05 * x"}, "samples": "b"},
        "scale": {
            "weights": "RVecD{1.1, 1 + 0.1 * y, 0.95}",
            "combine": "envelope",
            "samples": "s",
        },
        "shower": {"replace": {"b": {"up": "other"}}},
        "shift": {"vary": {"x": {"up": "x + 0.05", "down": "x - 0.05"}}},
        "nothing": {"weights": {"up": "1"}},
    }
    results = run(folder, config, "report")
    exports = folder / "out" / "exports" / "s"
    return folder, results, exports, json.loads((exports / "pyhf.json").read_text())


def test_templates_equal_plain_histograms(unblinded):
    folder, results, _, model = unblinded
    s, b, other = (read_tree(folder / f"{name}.root") for name in ("s", "b", "other"))
    [channel] = [channel for channel in model["channels"] if channel["name"] == "search"]
    samples = {sample["name"]: sample for sample in channel["samples"]}

    def varied(sample, name, side):
        data = {m["type"]: m["data"] for m in samples[sample]["modifiers"] if m["name"] == name}
        shape = data.get("histosys", {}).get(f"{side}_data", samples[sample]["data"])
        return np.array(shape) * data.get("normsys", {}).get(side, 1)

    assert list(samples) == ["s", "b"]
    for found, expected in [
        (samples["b"]["data"], filled(b)),
        (varied("b", "lumi", "lo"), filled(b) / 1.03),
        (varied("b", "tilt", "hi"), filled(b, 1 + 0.1 * b["x"])),
        (varied("b", "tilt", "lo"), filled(b, 1 - 0.05 * b["x"])),
        (varied("s", "tilt", "hi"), filled(s)),
        (varied("s", "scale", "hi"), np.maximum(filled(s, 1.1), filled(s, 1 + 0.1 * s["y"]))),
        (varied("s", "scale", "lo"), filled(s, 0.95)),
        (varied("b", "shower", "hi"), filled(other)),
        (varied("b", "shower", "lo"), 2 * filled(b) - filled(other)),
        (varied("b", "shift", "lo"), filled(b | {"x": b["x"] - 0.05})),
    ]:
        np.testing.assert_allclose(found, expected, rtol=0.006)
    summary = results["likelihood"]["s"]
    assert summary["notes"] == ["The systematic 'nothing' changes nothing in the fitted regions."]
    assert {"mirrored"} == {
        t for r in summary["systematics"] if r["name"] == "shower" for t in r["treatment"]
    }
    assert summary["parameters"]["norm_b"]["value"] == pytest.approx(1.2, abs=0.15)
    assert summary["interval"]["95"][0] < 1 < summary["interval"]["95"][1]
    assert results["samples"]["other"]["role"] == "alternative"
    assert (
        results["significance"]["s"]["likelihood"]
        < results["significance_ideal"]["s"]["likelihood"]
    )


def assert_same_limits(found, summary, rel):
    assert found["z"] == pytest.approx(summary["z"], abs=0.01)
    for kind in "observed", "expected":
        assert found["limit"][kind] == pytest.approx(summary["limit"][kind], rel=rel)


def test_the_workspace_hs3_and_pyhf_exports_give_the_same_answer(unblinded):
    _, results, exports, model = unblinded
    summary = results["likelihood"]["s"]
    assert_same_limits(pyhf_answers(model, summary["limit"]), summary, 0.005)
    for name in "workspace.root", "hs3.json":
        assert_same_limits(_infer(ModelFile(exports / name)).summary, summary, 0.002)


def test_the_datacard_read_with_uproot_gives_the_same_answer(unblinded):
    _, results, exports, exported = unblinded
    lines = [line.split() for line in (exports / "datacard.txt").read_text().splitlines()]
    (_, regions), (names, numbers) = (
        [row[1:] for row in lines if row[0] == key] for key in ("bin", "process")
    )
    channels = {region: [] for region in regions}
    with uproot.open(exports / "shapes.root") as shapes:
        for column, (region, name) in enumerate(zip(regions, names, strict=True)):
            histogram, is_signal = shapes[f"{region}__{name}"], int(numbers[column]) <= 0
            modifiers = [(f"{region}{name}", "staterror", histogram.errors().tolist())]
            modifiers += [("mu", "normfactor", None)] * is_signal
            modifiers += [
                (row[0], "normfactor", None)
                for row in lines
                if row[1:4] == ["rateParam", region, name]
            ]
            for row in (
                row for row in lines if row[1:2] in (["lnN"], ["shape"]) and row[2 + column] != "-"
            ):
                if row[1] == "lnN":
                    modifiers.append(
                        (
                            row[0],
                            "normsys",
                            dict(
                                zip(
                                    ("lo", "hi"),
                                    map(float, row[2 + column].split("/")),
                                    strict=True,
                                )
                            ),
                        )
                    )
                    continue
                sides = {
                    k: shapes[f"{region}__{name}__{row[0]}{s}"].values()
                    for k, s in (("hi", "Up"), ("lo", "Down"))
                }
                totals = {
                    side: values.sum() / histogram.values().sum() for side, values in sides.items()
                }
                modifiers += [
                    (row[0], "normsys", totals),
                    (row[0], "histosys", {f"{k}_data": list(sides[k] / totals[k]) for k in sides}),
                ]
            listed = [
                dict(zip(("name", "type", "data"), entry, strict=True)) for entry in modifiers
            ]
            channels[region].append(
                {"name": name, "data": histogram.values().tolist(), "modifiers": listed}
            )
        observations = [
            {"name": r, "data": shapes[f"{r}__data_obs"].values().tolist()} for r in channels
        ]
    model = exported | {
        "channels": [{"name": n, "samples": s} for n, s in channels.items()],
        "observations": observations,
    }
    summary = results["likelihood"]["s"]
    assert_same_limits(pyhf_answers(model, summary["limit"]), summary, 0.005)


def test_hepdata_and_latex_hold_the_yields(unblinded):
    folder, results, exports, _ = unblinded
    _, *tables = yaml.safe_load_all((exports / "hepdata" / "submission.yaml").read_text())
    read = {
        t["name"]: yaml.safe_load((exports / "hepdata" / t["data_file"]).read_text())
        for t in tables
    }
    data = filled(read_tree(folder / "d.root"))
    assert [
        v["value"] for v in read["Yields in search"]["dependent_variables"][0]["values"]
    ] == data.tolist()
    assert (
        read["Limits"]["dependent_variables"][0]["values"][-1]["value"]
        == results["likelihood"]["s"]["limit"]["observed"]
    )
    assert f"Data & {data.sum():.0f} & " in (exports / "yields.tex").read_text()


def test_hepdata_accepts_the_submission(unblinded):
    validation = pytest.importorskip("hepdata_validator.full_submission_validator")
    validator = validation.FullSubmissionValidator(autoload_remote_schemas=False)
    assert validator.validate(directory=str(unblinded[2] / "hepdata")), validator.get_messages()


def test_toys_of_several_regions_scatter_like_their_counts_and_constraints(unblinded):
    likelihood = ModelFile(unblinded[2] / "workspace.root").open().likelihood
    toys = list(likelihood.toys({"alpha_lumi": 1}, 400, seed=1))
    for region, expected in likelihood.expected({"alpha_lumi": 1}).items():
        pulls = (
            np.array([likelihood.counts(toy.events)[region] for toy in toys]) - expected
        ) / expected**0.5
        assert abs(pulls.mean(axis=0)).max() < 0.2
        assert pulls.sum(axis=1).var() == pytest.approx(len(expected), rel=0.25)
    measured = [toy.auxiliary["nom_alpha_lumi"] for toy in toys]
    assert (np.mean(measured), np.std(measured)) == pytest.approx((1, 1), abs=0.15)


def test_with_nothing_to_profile_the_full_likelihood_equals_the_closed_forms(tmp_path):
    config = search_config(
        tmp_path, {"bdt": SMALL_TREES}, size=20_000, fit={"variable": "bdt", "bins": "kde"}
    )
    plain = run(tmp_path, config, "report")
    full = run(tmp_path, config | {"systematics": {"tiny": {"normalisation": 1e-6}}}, "report")
    for key in "significance", "significance_ideal":
        assert full[key]["s"] == pytest.approx(plain[key]["s"], rel=2e-3)
        assert plain[key]["s"]["likelihood"] == pytest.approx(
            plain[key]["s"]["bdt_combined"], rel=2e-3
        )

    shifted = run(
        tmp_path, config | {"systematics": {"x": {"vary": {"x": {"up": "x + 0.2"}}}}}, "fit"
    )
    assert shifted["significance"]["s"]["bdt_cut"] < 0.7 * plain["significance"]["s"]["bdt_cut"]
    events, scores = (
        read_tree(tmp_path / "out" / kind / "b.varied.root") for kind in ("events", "scores")
    )
    model = hepsift.load_model(tmp_path / "out" / "models" / "bdt")
    np.testing.assert_array_equal(scores["bdt"], model.predict(events, event=events["event"]))
    assert shifted["signal_variations"]["s"]["bdt"]["x: up"]["alpha"] > 0.05


def test_a_free_background_with_one_control_count_is_the_on_off_problem(tmp_path):
    regions = {
        "on": {"role": "signal", "cuts": "y > 0 && x > 1"},
        "off": {"role": "control", "cuts": "y < 0 && x > 1 && x < 1.5"},
    }
    config = search_config(tmp_path, {}, size=300_000, regions=regions, fit={"free": "b"})
    config["samples"]["s"]["select"] = "y > 0"
    results = run(tmp_path, config)
    on, off = (results["regions"][name]["samples"] for name in regions)
    b = on["b"]["yield"]
    expected = hepsift.significance(on["s"]["yield"], b, b / off["b"]["yield"] ** 0.5)
    assert results["significance"]["s"]["selection"] == pytest.approx(expected, rel=0.005)


def everything_written(folder):
    results = json.loads((folder / "out" / "results.json").read_text())
    return results, (folder / "out" / "exports" / "s" / "pyhf.json").read_text()


@pytest.mark.parametrize("by_scores", [False, True])
def test_nothing_depends_on_the_blind_events(tmp_path, by_scores):
    config = analysis(tmp_path, models={"bdt": SMALL_TREES})
    if by_scores:
        config["regions"] = {
            "search": {
                "role": "signal",
                "cuts": "y > 0",
                "scores": {"bdt": [0.5, 1]},
                "fit": {"variable": "bdt"},
            },
            "low": {"role": "control", "scores": {"bdt": [0, 0.5]}},
        }
    run(tmp_path, config, "report")
    before, data = everything_written(tmp_path), read_tree(tmp_path / "d.root")
    scores = hepsift.load_model(tmp_path / "out" / "models" / "bdt").predict(
        data, event=data["event"]
    )
    visible = (data["y"] <= 0) | (by_scores & (scores < 0.5))
    for kind in "events", "scores":
        stored = [read_tree(path)["event"] for path in (tmp_path / "out" / kind).glob("d.*root")]
        assert sorted(np.concatenate(stored)) == sorted(data["event"][visible])
    frame = hepsift.Analysis.from_file(write_config(tmp_path, config)).dataframe("d")
    assert frame.Max("y").GetValue() <= 0

    summary = before[0]["likelihood"]["s"]
    assert "z" not in summary
    assert "data" not in summary["regions"]["search"]
    assert summary["parameters"]["norm_b"]["value"] == pytest.approx(1.22, abs=0.12)
    if not by_scores:
        check = summary["regions"]["check"]
        assert sum(check["data"]) == pytest.approx(sum(check["postfit"]["total"]), rel=0.25)
    with pytest.raises(hepsift.HepsiftError, match="no observed data"):
        _infer(ModelFile(tmp_path / "out" / "exports" / "s" / "workspace.root"))

    write_tree(tmp_path / "d.root", {name: values[visible] for name, values in data.items()})
    run(tmp_path, config, "report")
    after = everything_written(tmp_path)
    for results, *_ in before, after:
        del results["inputs"][str(tmp_path / "d.root")]  # the file's size, date and identifier
    assert after == before


def test_a_background_from_data(tmp_path):
    regions = {"search": REGIONS["search"], "anti": {"role": "source", "cuts": "y < 0"}}
    config = analysis(tmp_path, regions=regions, fit={}, models={"bdt": SMALL_TREES})
    config["samples"]["b"]["k_factor"] = 0.3
    config["samples"]["fakes"] = {
        "role": "background",
        "from": "d",
        "subtract": "b",
        "regions": {"search": "anti"},
        "weight": "1 + 0.1 * x",
    }
    config["systematics"] = {
        "xs": {"normalisation": 0.2, "samples": "b"},
        "transfer": {"weights": {"up": "1.5"}, "samples": "fakes"},
    }
    results = run(tmp_path, config, "report")
    data, b = (read_tree(tmp_path / f"{name}.root") for name in "db")
    seen, subtracted = (
        filled(e | {"y": -e["y"]}, k * (1 + 0.1 * e["x"])) for e, k in ((data, 1), (b, 0.3))
    )
    summary = results["likelihood"]["s"]
    np.testing.assert_allclose(
        summary["regions"]["search"]["prefit"]["backgrounds"]["fakes"], seen - subtracted
    )
    changes = {
        row["name"]: row["change"][0] for row in summary["systematics"] if row["process"] == "fakes"
    }
    assert changes == pytest.approx(
        {"xs": -0.2 * subtracted.sum() / (seen - subtracted).sum(), "transfer": 0.5}
    )
    assert results["cutflow"]["fakes"][0]["yield"] == pytest.approx((seen - subtracted).sum())
    assert results["cutflow"]["fakes"][0]["error"] > seen.sum() ** 0.5
    assert results["significance"]["s"]["bdt_combined"] > 1


def test_an_overwhelming_signal_still_gets_its_limit(tmp_path):
    config = search_config(
        tmp_path, {}, systematics={"xs": {"normalisation": 0.05, "samples": "b"}}
    )
    small = run(tmp_path, config, "fit")["likelihood"]["s"]["limit"]["expected"]
    config["samples"]["s"]["k_factor"] = 1e4
    results = run(tmp_path, config, "report")
    assert np.array(results["likelihood"]["s"]["limit"]["expected"]) * 1e4 == pytest.approx(
        small, rel=0.01
    )
    assert "likelihood" in results["failed"]["s"]


def test_negative_bins_follow_the_stated_rule(tmp_path):
    config = analysis(tmp_path)
    write_tree(tmp_path / "n.root", flat_events(3000, 0, 4, 0.01))
    config["samples"]["n"] = {"role": "background", "files": "n.root", "weight": "x > 2 ? -w : w"}
    summary, events = (
        run(tmp_path, config, "fit")["likelihood"]["s"],
        read_tree(tmp_path / "n.root"),
    )
    found = summary["regions"]["search"]["prefit"]["backgrounds"]["n"]
    assert found[-1] == 0
    assert sum(found) == pytest.approx(filled(events, np.where(events["x"] > 2, -1, 1)).sum())
    assert (tmp_path / "out" / "exports" / "s" / "hs3.json").exists()
    assert "'n' is negative in region 'search', x from 2 to 3" in summary["notes"][0]


@pytest.mark.parametrize(
    ("search", "expected"),
    [
        ({"fit": {"variable": "x", "bins": [2, 0, 9]}}, "x from 4.5 to 9 has signal"),
        ({"fit": {"variable": "sqrt(x)"}}, "missing or infinite"),
        ({}, "degenerate"),
    ],
)
def test_an_unsound_likelihood_gives_a_reason_and_no_number(tmp_path, search, expected):
    results = run(
        tmp_path, analysis(tmp_path, regions={"sr": {"role": "signal", **search}}), "report"
    )
    assert expected in results["failed"]["s"]["likelihood"]
    assert "likelihood" not in results
    assert not list((tmp_path / "out").glob("exports/*/*"))


@pytest.mark.parametrize(
    ("regions", "expected"),
    [
        ({"a": {"role": "signal"}, "b": {"role": "control", "cuts": "y < 0"}}, "count twice"),
        ({"a": {"role": "control"}}, "role: signal"),
        ({"a": {"role": "signal", "scores": {"m": [0, 1]}}}, "no model 'm'"),
        ({"a": {"role": "signal", "fit": {"variable": "x", "bins": [3, 2, 1]}}}, "rising edges"),
        ({"a": {"role": "signal", "fit": {"variable": "x", "bins": [0, 1, 2, 3]}}}, "edges"),
        ({"a": {"role": "signal", "cuts": "z > 1"}}, "(regions.a.cuts)"),
    ],
)
def test_bad_regions(tmp_path, regions, expected):
    assert expected in refusal(tmp_path, analysis(tmp_path, regions=regions))


def test_toys_and_a_contour_through_the_stages(tmp_path):
    config = search_config(
        tmp_path, {}, fit={"variable": "x", "bins": [2, 0, 3]}, report={"signals": "s"}
    )
    config["samples"]["s"]["k_factor"] = 0.3
    toys = run(tmp_path, config, "report", toys=200)
    assert toys["toys"]["s"]["limit"]["expected"][2] == pytest.approx(
        toys["likelihood"]["s"]["limit"]["expected"][2], rel=0.3
    )
    assert "From toys" in (tmp_path / "out" / "report.html").read_text()
    for a, b in (1, 1), (1, 5), (5, 1):
        config["samples"][f"p{a}{b}"] = config["samples"]["s"] | {
            "k_factor": a * b / 10,
            "parameters": {"a": a, "b": b},
        }
    results = run(tmp_path, config, "report")
    limits = {name: found["limit"]["expected"][2] for name, found in results["likelihood"].items()}
    assert limits["p11"] == pytest.approx(5 * limits["p15"], rel=0.01)
    assert "toys" not in results
    assert (tmp_path / "out" / "plots" / "exclusion.a.b.png").exists()


@given(st.integers(3, 12), st.floats(-0.05, 0.05), st.integers(0, 99))
def test_smoothing_keeps_a_trend_and_the_total_but_not_the_noise(bins, slope, seed):
    random, settings = np.random.default_rng(seed), Systematic(weights={"up": "1"}, smooth=True)
    nominal = random.uniform(50, 100, bins)
    trend, noise = nominal * slope * np.arange(bins), nominal * 0.1 * (-1) ** np.arange(bins)
    clean, noisy = (
        shifts_of("s", settings, nominal, nominal, {"up": nominal + c})["s"]
        for c in (trend, trend + noise)
    )
    np.testing.assert_allclose(clean, [trend, -trend], atol=1e-9)
    assert noisy[0].sum() == pytest.approx((trend + noise).sum())
    assert np.linalg.norm(noisy[0] - trend) < 0.8 * np.linalg.norm(noise)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"weights": {"up": "1", "down": "1"}, "symmetrise": True}, {"s": [[3.5, 3], [-3.5, -3]]}),
        ({"weights": "w", "combine": "envelope"}, {"s": [[3, 4], [-4, 0]]}),
        ({"weights": "w", "combine": "hessian"}, {"s": [[5, 20**0.5], [-5, -(20**0.5)]]}),
        (
            {"weights": "w", "combine": "rms"},
            {"s": [[12.5**0.5, 10**0.5], [-(12.5**0.5), -(10**0.5)]]},
        ),
        (
            {"weights": "w", "combine": "each"},
            {"s up": [[3, 4], [-3, -4]], "s down": [[-4, 2], [4, -2]]},
        ),
    ],
)
def test_ways_to_combine(settings, expected):
    nominal, members = (
        np.array([10.0, 10]),
        {"up": np.array([13.0, 14]), "down": np.array([6.0, 12])},
    )
    found = shifts_of("s", Systematic(**settings), nominal, nominal, members)
    assert found.keys() == expected.keys()
    np.testing.assert_allclose(list(found.values()), list(expected.values()))
