"""`hepsift infer`, against pyhf, RooStats and exact Poisson sums."""

import json
import shutil

import numpy as np
import pytest
from scipy import optimize, stats

from hepsift import HepsiftError
from hepsift.analysis.inference.reading import ModelFile
from hepsift.analysis.stages.foreign import _infer, infer_file
from support import SHARED, command, needs_shared, pyhf_answers


def modifier(name, kind, data=None):
    return {"name": name, "type": kind, "data": data}


def workspace(channels, observed, parameters=()):
    return {
        "version": "1.0.0",
        "channels": [{"name": name, "samples": samples} for name, samples in channels.items()],
        "observations": [{"name": name, "data": data} for name, data in observed.items()],
        "measurements": [{"name": "m", "config": {"poi": "mu", "parameters": list(parameters)}}],
    }


def counting(signal, background, observed, *modifiers):
    samples = [
        {"name": "s", "data": signal, "modifiers": [modifier("mu", "normfactor")]},
        {"name": "b", "data": background, "modifiers": list(modifiers)},
    ]
    return workspace({"sr": samples}, {"sr": observed})


def every_modifier(seed):
    random, channels, observed = np.random.default_rng(seed), {}, {}
    for channel, strength in ("z region", 1), ("a region", 0.05):
        s, b, c = (random.uniform(0.5, 1.5, 3) * mean for mean in (8 * strength, 40, 15))

        def shape(nominal):
            change = random.normal(0, 0.06, 3)
            sides = {
                "hi_data": list(nominal * (1 + change)),
                "lo_data": list(nominal * (1 - 0.8 * change)),
            }
            return modifier("jes", "histosys", sides)

        lumi = modifier("lumi", "lumi")
        channels[channel] = [
            {
                "name": "s",
                "data": list(s),
                "modifiers": [
                    modifier("mu", "normfactor"),
                    lumi,
                    modifier("xs", "normsys", {"hi": 1.2, "lo": 0.9}),
                ],
            },
            {
                "name": "b",
                "data": list(b),
                "modifiers": [
                    shape(b),
                    modifier("k", "normfactor"),
                    modifier("mc", "staterror", list(0.05 * b)),
                    modifier("jes", "normsys", {"hi": 1.05, "lo": 0.97}),
                ],
            },
            {
                "name": "c",
                "data": list(c),
                "modifiers": [
                    lumi,
                    modifier("mc", "staterror", [1, 0, 2]),
                    modifier(f"u {channel}", "shapesys", [3, 0, 1]),
                    modifier("fixed", "normsys", {"hi": 1.1, "lo": 0.9}),
                ],
            },
        ]
        observed[channel] = random.poisson(b + c + s * random.uniform(0, 1.5)).tolist()
    parameters = [
        {
            "name": "lumi",
            "auxdata": [1.0],
            "sigmas": [0.03],
            "bounds": [[0.5, 1.5]],
            "inits": [1.0],
        },
        {"name": "fixed", "fixed": True, "inits": [0.5]},
        {"name": "unused", "bounds": [[0, 1]], "inits": [0.5]},
    ]
    return workspace(channels, observed, parameters)


def saved(folder, content, name="model.json"):
    (folder / name).write_text(json.dumps(content))
    return folder / name


def assert_agree(found, expected, rel=0.01):
    assert found["mu_hat"] == pytest.approx(expected["mu_hat"], abs=0.01)
    assert found["z"] == pytest.approx(expected["z"], abs=0.01)
    for quantity in "cls", "limit":
        for kind in expected[quantity]:
            assert found[quantity][kind] == pytest.approx(
                expected[quantity][kind], rel=rel, abs=1e-6
            )


@pytest.mark.parametrize("seed", range(2))
def test_every_modifier_against_pyhf(tmp_path, seed):
    model = every_modifier(seed)
    found = _infer(ModelFile(saved(tmp_path, model))).summary
    assert_agree(found, pyhf_answers(model, found["limit"]))


def test_a_shapefactor_against_pyhf(tmp_path):
    model = counting([6, 9], [30, 20], [38, 26], modifier("f", "shapefactor"))
    control = {"name": "b", "data": [100, 100], "modifiers": [modifier("f", "shapefactor")]}
    model["channels"].append({"name": "cr", "samples": [control]})
    model["observations"].append({"name": "cr", "data": [120, 90]})
    found = _infer(ModelFile(saved(tmp_path, model))).summary
    assert_agree(found, pyhf_answers(model, found["limit"]))


@needs_shared
@pytest.mark.parametrize("index", range(7))
def test_public_workspaces(index):
    references = json.loads((SHARED / "stats" / "expected.json").read_text())["workspaces"]
    references["hs3/simplemodel_correlated-background_hs3.json"] = references[
        "pyhf/simplemodel_correlated-background_hifa.json"
    ]
    names, expected = list(references.items())[index]
    name, *patches = (part.strip() for part in names.split("+"))
    path = SHARED / "stats" / name
    found = _infer(ModelFile(path, tuple(path.parent / patch for patch in patches))).summary
    cls = {"observed": expected["CLs_obs"], "expected": expected["CLs_exp"]}
    assert_agree(
        found,
        {"mu_hat": expected["poi_hat"], "z": expected["Z_obs"], "cls": cls, "limit": {}},
        0.002,
    )


@needs_shared
@pytest.mark.parametrize(
    "name",
    [
        "2-bin_1-channel",
        "multi_channel",
        "sample_normsys",
        "sample_staterror_shapesys",
        "simplemodel_correlated-background_hifa",
    ],
)
def test_limits_of_public_workspaces(name):
    path = SHARED / "stats" / "pyhf" / f"{name}.json"
    found = _infer(ModelFile(path)).summary
    expected = pyhf_answers(json.loads(path.read_text()), found["limit"])["limit"]
    assert found["limit"]["observed"] == pytest.approx(expected["observed"], rel=0.01)
    assert found["limit"]["expected"] == pytest.approx(expected["expected"], rel=0.01)


def test_diagnostics_against_gaussian_closed_forms(tmp_path):
    """Many events in one bin: a 1% shift of 10,000 is as large as their own fluctuation."""
    sides = {"hi_data": [10_100, 10_100], "lo_data": [9900, 9900]}
    model = counting([200, 0], [10_000, 10_000], [10_500, 10_200], modifier("a", "histosys", sides))
    found = _infer(ModelFile(saved(tmp_path, model))).summary
    pulled = found["parameters"]["a"]
    assert (pulled["pull"], pulled["constraint"]) == pytest.approx((1, 0.5**0.5), rel=0.015)
    assert found["mu_hat"] == pytest.approx(2, rel=0.01)
    assert found["impacts"]["a"] == pytest.approx([-(0.125**0.5), 0.125**0.5], rel=0.02)
    assert found["correlations"]["matrix"][0][1] == pytest.approx(-((1 / 3) ** 0.5), rel=0.02)
    assert np.ptp(found["interval"]["68"]) / 2 == pytest.approx(1.5**0.5 / 2, rel=0.02)
    assert found["goodness_of_fit"] == pytest.approx(
        {"chi2": 2, "ndof": 1, "p_value": stats.chi2.sf(2, 1)}, rel=0.02
    )
    region = found["regions"]["sr"]
    assert region["prefit"]["error"] == pytest.approx([100, 100], rel=0.01)
    assert region["postfit"]["error"] == pytest.approx([102.5, 70.7], rel=0.02)
    assert region["postfit"]["total"] == pytest.approx([10_500, 10_100], abs=2)


def test_an_unbinned_workspace_against_roostats(tmp_path):
    import ROOT

    space = ROOT.RooWorkspace("w")
    space.factory(
        "SUM::events(prod::s(mu[1,-5,50],20)*Gaussian::peak(x[0,10],5,0.4),prod::b(k[1,0,3],300)*Exponential::slope(x,c[-0.2,-2,1]))"
    )
    space.factory("PROD::model(events,Gaussian::prior(k0[1,0,3],k,0.05))")
    space["k0"].setConstant(True)
    config = ROOT.RooStats.ModelConfig("mc", space)
    config.SetPdf("model"), config.SetObservables("x"), config.SetParametersOfInterest("mu")
    config.SetNuisanceParameters("k,c"), config.SetGlobalObservables("k0")
    ROOT.RooRandom.randomGenerator().SetSeed(3)
    space.Import(space["events"].generate([space["x"]], Extended=True), Rename="mine")
    space.Import(config)
    space.writeToFile(str(tmp_path / "w.root"))
    finished = command("hepsift", "infer", tmp_path / "w.root", "-o", tmp_path / "out")
    assert "95% CLs limit on mu" in finished.stdout, finished.stderr
    found = json.loads((tmp_path / "out" / "results.json").read_text())["inference"]

    space["mu"].setMin(0)
    models = [config, config.Clone("b")]
    for model, strength in zip(models, (found["limit"]["observed"], 0), strict=True):
        space["mu"].setVal(strength)
        model.SetSnapshot([space["mu"]])
    calculator = ROOT.RooStats.AsymptoticCalculator(space["mine"], models[1], models[0])
    calculator.SetOneSided(True)
    result = calculator.GetHypoTest()
    assert result.NullPValue() / result.AlternatePValue() == pytest.approx(0.05, rel=0.02)


@pytest.mark.all_cores
def test_toys_against_poisson_sums_and_they_merge(tmp_path):
    model = ModelFile(saved(tmp_path, counting([3], [1.5], [3])))
    results = infer_file(model, tmp_path / "a", toys=500)
    assert "low_counts" in results["inference"]["flags"]
    infer_file(model, tmp_path / "b", toys=500, seed=1)
    shutil.copytree(tmp_path / "b" / "toys", tmp_path / "a" / "toys", dirs_exist_ok=True)
    toys = infer_file(model, tmp_path / "a", toys=500)["toys"]
    assert infer_file(model, tmp_path / "a", toys=500, cores=1)["toys"] == toys

    def cls(strength, count):
        return stats.poisson.cdf(count, 1.5 + 3 * strength) / stats.poisson.cdf(count, 1.5)

    assert toys["toys"] == 1000
    assert toys["p_value"] == pytest.approx(stats.poisson.sf(2, 1.5), abs=0.04)
    assert toys["cls"]["observed"] == pytest.approx(
        cls(1, 3), abs=3 * toys["cls"]["observed_error"]
    )
    for found, count in (toys["limit"]["observed"], 3), (toys["limit"]["expected"][2], 1):
        exact = optimize.brentq(lambda strength, count=count: cls(strength, count) - 0.05, 0, 10)
        assert found == pytest.approx(exact, rel=0.15)
    assert toys["limit"]["expected"][0] is None


def test_toys_vary_the_constraints_too(tmp_path):
    uncertain = modifier("a", "normsys", {"hi": 1.2, "lo": 1 / 1.2})
    results = infer_file(
        ModelFile(saved(tmp_path, counting([60], [200], [240], uncertain))), tmp_path, toys=300
    )
    assert results["toys"]["p_value"] == pytest.approx(results["inference"]["p_value"], abs=0.06)
    assert results["toys"]["limit"]["observed"] == pytest.approx(
        results["inference"]["limit"]["observed"], rel=0.2
    )


@pytest.mark.parametrize("signal", [1e-4, 1e5])
def test_the_range_of_the_strength_widens_by_itself(tmp_path, signal):
    found = _infer(ModelFile(saved(tmp_path, counting([signal], [1e4], [1e4])))).summary
    assert found["limit"]["observed"] * signal == pytest.approx(197.3, rel=0.003)


def test_a_parameter_at_its_limit_and_a_poor_fit_are_flagged(tmp_path):
    model = counting(
        [5, 0], [100, 100], [100, 900], modifier("a", "normsys", {"hi": 1.1, "lo": 0.9})
    )
    assert {"at_limit", "poor_fit"} <= _infer(ModelFile(saved(tmp_path, model))).summary[
        "flags"
    ].keys()


def test_patches_and_patch_sets(tmp_path):
    model = counting([5], [20], [22])
    expected = _infer(ModelFile(saved(tmp_path, model))).summary["limit"]
    patch = [
        {
            "op": "add",
            "path": "/channels/0/samples/0",
            "value": model["channels"][0]["samples"].pop(0),
        }
    ]
    path = saved(tmp_path, model)
    patches = {
        "patches": [
            {"metadata": {"name": n}, "patch": p} for n, p in (("none", []), ("one", patch))
        ]
    }
    for content, name in (patch, None), (patches, "one"):
        assert (
            _infer(ModelFile(path, (saved(tmp_path, content, "p.json"),), name)).summary["limit"]
            == expected
        )
    for arguments, message in ((), "--patch"), (((tmp_path / "p.json",),), "--patch-name"):
        with pytest.raises(HepsiftError, match=message):
            _infer(ModelFile(path, *arguments))


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        (counting([5], [20], [22], modifier("k", "normfactor")), "degenerate"),
        (counting([5, 1], [20, 0], [22, 1]), "bin 1 of 'sr' has data"),
        (counting([0], [20], [22]), "does not depend on 'mu'"),
        (counting([5, 1], [20], [22]), "sample 's'"),
        (counting([5], [20], [-1]), "negative"),
        (counting([5], [20], [22], modifier("a", "normsys", {"hi": 1.1, "lo": 0})), "above 0"),
        (counting([5], [20], [22], modifier("a", "other")), "not a valid pyhf workspace"),
        ({"distributions": []}, "model.json"),
        ([1], "neither"),
    ],
)
def test_unsound_models_give_no_number(tmp_path, model, expected):
    with pytest.raises(HepsiftError, match=expected):
        _infer(ModelFile(saved(tmp_path, model)))


def test_other_results_are_not_overwritten(tmp_path):
    saved(tmp_path, {"format": 1}, "results.json")
    finished = command(
        "hepsift", "infer", saved(tmp_path, counting([5], [20], [22])), "-o", tmp_path
    )
    assert finished.returncode == 2
    assert "overwritten" in finished.stderr
