import re
import shutil

import numpy as np
import pytest

import hepsift
from support import SMALL_NETWORK, SMALL_TREES, read_tree, root_macro, run, search_config


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """With features in MeV, missing values and tiny weights, none of which may hurt training."""
    folder = tmp_path_factory.mktemp("macros")
    models = {"bdt": SMALL_TREES, "net": SMALL_NETWORK | {"batch_normalisation": True}}
    config = search_config(
        folder, models, statistics={"folds": 2}, define={"a": "y > 2 ? NAN : 1e5 + 1e4 * x"}
    )
    config["samples"]["s"]["weight"] = "1e-1 * w"
    return folder / "out", run(folder, config | {"features": ["a", "y"]}, "fit")


def refitted(*arguments):
    printed = root_macro("refit.C", *arguments)
    assert printed.returncode == 0, printed.stderr
    return map(float, re.search(r"= (\S+) \+- \S+, z = (\S+)", printed.stdout).groups())


@pytest.mark.parametrize("model", ["bdt", "net"])
def test_a_moved_model_gives_the_same_scores(finished, tmp_path, model):
    out, results = finished
    assert results["models"][model]["auc"] > 0.9
    arguments = (
        shutil.copytree(out / "models" / model, tmp_path / "my model"),
        out / "events" / "s.root",
        tmp_path / "o.root",
    )
    printed = root_macro("apply_classifier.C", *arguments)
    assert printed.returncode == 0, printed.stderr
    found = read_tree(tmp_path / "o.root")
    assert np.isnan(found["a"]).any()
    np.testing.assert_allclose(
        found["score"], read_tree(out / "scores" / "s.root")[model], rtol=0, atol=1e-6
    )
    assert "already exists" in root_macro("apply_classifier.C", *arguments).stderr


@pytest.mark.parametrize(
    ("method", "config", "parameter"),
    [("fit", "ModelConfig", "alpha"), ("combined", "CombinedConfig", "mu")],
)
def test_plain_root_refits_the_workspace(finished, tmp_path, method, config, parameter):
    out, results = finished
    value, z = refitted(out / "workspace.root", "s_net", tmp_path / "fit.png", config)
    assert value == pytest.approx(results["details"]["s"][f"net_{method}"][parameter], rel=0.02)
    assert z == pytest.approx(results["significance"]["s"][f"net_{method}"], abs=0.003)
    assert (tmp_path / "fit.png").stat().st_size > 5000


def test_a_fit_to_the_unbinned_events_equals_the_mixtures(tmp_path):
    random = np.random.default_rng(0)
    mixture = hepsift.Mixture(random.beta(3, 1, 20_000), random.beta(1, 2, 20_000))
    for signal in 0, 150:
        fit = mixture.fit(np.concatenate([random.beta(3, 1, signal), random.beta(1, 2, 2000)]))
        assert mixture.workspace.data("observed").numEntries() == 2000 + signal
    mixture.workspace.writeToFile(str(tmp_path / "w.root"))
    assert tuple(refitted(tmp_path / "w.root")) == pytest.approx((fit.alpha, fit.z), rel=2e-3)
