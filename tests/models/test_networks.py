import sys
from pathlib import Path

import numpy as np
import pytest

import hepsift
from support import command


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("networks")
    made = command(sys.executable, Path(__file__).with_name("make_networks.py"), folder)
    assert made.returncode == 0, made.stderr
    return folder


@pytest.mark.parametrize("name", ["activations", "layers", "wide", "softmax"])
def test_scores_equal_keras(folder, name):
    import ROOT

    expected, model = np.load(folder / "expected.npz"), hepsift.load_model(folder / f"{name}.keras")
    assert np.ptp(expected[name]) > 1e-3
    np.testing.assert_allclose(model.predict(expected["rows"]), expected[name], rtol=0, atol=2e-6)
    frame = ROOT.RDF.FromNumpy(
        {column: expected["rows"][:, i].copy() for i, column in enumerate("abc")}
    )
    inline = model.define(frame, "score", list("abc")).AsNumpy(["score"])["score"]
    np.testing.assert_allclose(inline, expected[name], rtol=0, atol=2e-6)
    assert "tensorflow" not in sys.modules


def test_a_missing_feature_is_refused(folder):
    with pytest.raises(hepsift.HepsiftError, match="feature '#1' is missing"):
        hepsift.load_model(folder / "softmax.keras").predict([[1, np.nan, 1]])


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("logits", "sigmoid"),
        ("layer_norm", "LayerNormalization"),
        ("branches", "Add"),
        ("lambda", "Lambda"),
    ],
)
def test_other_networks_are_refused_by_name(folder, name, expected):
    with pytest.raises(hepsift.HepsiftError, match=expected):
        hepsift.load_model(folder / f"{name}.keras")


@pytest.mark.parametrize("bits", ["128", "256"])
@pytest.mark.parametrize("name", ["activations", "wide"])
def test_narrower_vectors_give_the_same_scores(folder, monkeypatch, name, bits):
    monkeypatch.setenv("HEPSIFT_VECTOR_BITS", bits)
    expected, model = np.load(folder / "expected.npz"), hepsift.load_model(folder / f"{name}.keras")
    scores = model.predict(expected["rows"])
    np.testing.assert_allclose(scores, expected[name], rtol=0, atol=2e-6)
    for size in 1, 2, 97:
        assert (model.predict(expected["rows"][:size]) == scores[:size]).all()


def test_sofie_gives_the_same_scores(folder):
    path, expected = folder / "activations.keras", np.load(folder / "expected.npz")
    scores = hepsift.load_model(path, engine="sofie").predict(expected["rows"])
    np.testing.assert_allclose(scores, expected["activations"], rtol=0, atol=2e-6)
    with pytest.raises(hepsift.HepsiftError, match="'hepsift' or 'sofie'"):
        hepsift.load_model(path, engine="rbdt")


def test_root_is_not_started_after_tensorflow():
    script = "import tensorflow, hepsift; hepsift.Mixture([0.1], [0.2])"
    assert "Put `import ROOT` first" in command(sys.executable, "-P", "-c", script).stderr
