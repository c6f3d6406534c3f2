import json

import numpy as np
import pytest
import xgboost
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

import hepsift
from hepsift.models.roc import area_under_curve
from hepsift.models.training import balanced_weights
from hepsift.models.xgboost_file import TreeFile

NAMES = ["a", "b", "c"]


def events(seed, size=1500, missing=0.2):
    random = np.random.default_rng(seed)
    rows = np.round(random.normal(size=(size, 3)), 1).astype(np.float32)
    labels = random.logistic(size=size) < rows[:, 0] + rows[:, 1] * rows[:, 2] - 1
    rows[(random.random(rows.shape) < missing) & (labels[:, None] == [True, False, True])] = np.nan
    return rows, labels


def trained(folder, missing=0.2, **parameters):
    classifier = xgboost.XGBClassifier(**{"n_estimators": 40, "n_jobs": 1, **parameters})
    classifier.fit(
        *events(1, missing=missing), eval_set=[events(2, missing=missing)], verbose=False
    )
    classifier.save_model(folder / "model.json")
    return classifier, folder / "model.json"


@pytest.mark.parametrize(
    "parameters",
    [
        {"max_depth": 10, "early_stopping_rounds": 10, "n_estimators": 300},
        {"tree_method": "exact", "gamma": 3},
        {"grow_policy": "lossguide", "max_depth": 0, "max_leaves": 60},
        {"num_parallel_tree": 3, "subsample": 0.5, "early_stopping_rounds": 3},
        {"min_child_weight": 1e9},
    ],
    ids=str,
)
@pytest.mark.parametrize("engine", ["hepsift", "rbdt"])
def test_scores_equal_xgboosts(tmp_path, parameters, engine):
    classifier, path = trained(tmp_path, **parameters)
    rows, _ = events(3, missing=0.3 * (engine == "hepsift"))
    scores = hepsift.load_model(path, engine=engine).predict(rows)
    np.testing.assert_allclose(scores, classifier.predict_proba(rows)[:, 1], rtol=0, atol=1e-6)


@settings(max_examples=10)
@given(st.integers(1, 40), st.integers(1, 8), st.integers(0, 1100))
def test_any_number_of_trees_and_events(tmp_path_factory, trees, depth, size):
    classifier, path = trained(
        tmp_path_factory.mktemp("trees"), n_estimators=trees, max_depth=depth
    )
    rows, _ = events(4, 1100)
    expected = classifier.predict_proba(rows)[:size, 1]
    np.testing.assert_allclose(
        hepsift.load_model(path).predict(rows[:size]), expected, rtol=0, atol=1e-6
    )


@pytest.mark.all_cores
def test_inline_on_threads_and_with_mixed_column_types(tmp_path):
    import ROOT

    classifier, path = trained(tmp_path, early_stopping_rounds=5)
    rows, _ = events(3)
    rows[:, 2] = np.nan_to_num(rows[:, 2]).round()
    columns = {
        "a": rows[:, 0].astype(float),
        "b": rows[:, 1].copy(),
        "c": rows[:, 2].astype(np.int32),
        "i": np.arange(len(rows)),
    }
    ROOT.EnableImplicitMT(2)
    try:
        found = (
            hepsift.load_model(path)
            .define(ROOT.RDF.FromNumpy(columns), "score", NAMES)
            .AsNumpy(["i", "score"])
        )
    finally:
        ROOT.DisableImplicitMT()
    np.testing.assert_allclose(
        found["score"], classifier.predict_proba(rows)[found["i"], 1], rtol=0, atol=1e-6
    )


def test_features_are_checked_by_number_and_name(tmp_path):
    import ROOT

    rows, labels = events(1)
    booster = xgboost.train(
        {"objective": "binary:logistic"}, xgboost.DMatrix(rows, labels, feature_names=NAMES), 5
    )
    booster.save_model(tmp_path / "named.json")
    model, frame = (
        hepsift.load_model(tmp_path / "named.json"),
        ROOT.RDataFrame(1).Define("a", "1.").Define("b", "1."),
    )
    by_name = model.predict({"c": rows[:, 2], "a": rows[:, 0], "b": rows[:, 1]})
    assert (by_name == model.predict(rows)).all()
    for mistake, expected in [
        (lambda: model.predict(rows[:, :2]), "rows of 3"),
        (lambda: model.define(frame, "s", ["a", "b"]), "takes 3"),
        (lambda: model.define(frame, "s", ["b", "a", "c"]), "out of place"),
        (lambda: model.define(frame, "s"), "no column 'c'"),
    ]:
        with pytest.raises(hepsift.HepsiftError, match=expected):
            mistake()


def test_rbdt_refuses_missing_values(tmp_path):
    with pytest.raises(hepsift.HepsiftError, match="missing"):
        hepsift.load_model(trained(tmp_path)[1], engine="rbdt").predict([[1, np.nan, 1]])


def test_a_conversion_that_disagrees_is_refused(tmp_path, monkeypatch):
    text = TreeFile.text
    monkeypatch.setattr(TreeFile, "text", lambda self: text(self).replace("missing=1", "missing=2"))
    with pytest.raises(hepsift.HepsiftError, match="differ from the training library"):
        hepsift.load_model(trained(tmp_path, max_depth=7)[1])


def test_unsupported_and_broken_files(tmp_path):
    rows, labels = events(1)
    for name, parameters in {
        "regression": {},
        "dart": {"objective": "binary:logistic", "booster": "dart", "rate_drop": 0.5},
    }.items():
        xgboost.train(parameters, xgboost.DMatrix(rows, labels), 3).save_model(
            tmp_path / f"{name}.json"
        )
    (tmp_path / "other.json").write_text(json.dumps({"a": 1}))
    (tmp_path / "model.pkl").touch()
    expected = {
        "regression.json": "binary:logistic",
        "dart.json": "dart",
        "other.json": "not a whole",
        "model.pkl": "not a model",
        "none.json": "no model",
    }
    for name, message in expected.items():
        with pytest.raises(hepsift.HepsiftError, match=message):
            hepsift.load_model(tmp_path / name)


@given(st.integers(0, 10**6))
def test_auc_against_all_pairs_and_scikit_learn(seed):
    random = np.random.default_rng(seed)
    is_signal, weights = np.arange(60) < 25, random.normal(1, 0.8, 60)
    scores = np.round(random.normal(is_signal), 1)
    wins = (np.sign(scores[is_signal, None] - scores[~is_signal]) + 1) / 2
    pairs = np.outer(weights[is_signal], weights[~is_signal])
    assert area_under_curve(scores, is_signal, weights) == pytest.approx(
        (wins * pairs).sum() / pairs.sum()
    )
    assert area_under_curve(scores, is_signal, abs(weights)) == pytest.approx(
        roc_auc_score(is_signal, scores, sample_weight=abs(weights))
    )


@pytest.mark.parametrize(
    ("policy", "expected"),
    [("drop", [2, 0, 0.25, 0.75, 1]), ("absolute", [1.875, 0.625, 0.3125, 0.9375, 1.25])],
)
def test_training_weights_are_balanced_with_mean_one(policy, expected):
    weights = np.array([3e-5, -1e-5, 1e-9, 3e-9, 7.0])
    np.testing.assert_allclose(
        balanced_weights(weights, np.array([0, 0, 1, 1, 2]), [1, 1], policy), expected
    )


@pytest.mark.parametrize(
    ("width", "parameters"),
    [
        (3, {"max_depth": 12}),
        (3, {"max_depth": 7, "tree_method": "exact"}),
        (50, {"max_depth": 9}),
        (200, {"max_depth": 6}),
        (3, {"max_depth": 15}),
    ],
    ids=str,
)
def test_every_kernel_gives_the_same_bits(tmp_path, monkeypatch, width, parameters):
    random = np.random.default_rng(0)
    rows = random.normal(size=(6000, width)).astype(np.float32)
    rows[random.random(rows.shape) < 0.05] = np.nan
    settings = {"objective": "binary:logistic", "min_child_weight": 0, "nthread": 1} | parameters
    booster = xgboost.train(settings, xgboost.DMatrix(rows, random.random(6000) < 0.5), 70)
    booster.save_model(tmp_path / "model.json")
    rows[:2] = [[np.inf], [-np.inf]]
    found = []
    for bits in "512", "128":
        monkeypatch.setenv("HEPSIFT_VECTOR_BITS", bits)
        model = hepsift.load_model(tmp_path / "model.json")
        found += [model.predict(rows), [model._classifier.score(0, row) for row in rows]]
    np.testing.assert_allclose(found[0], booster.inplace_predict(rows), rtol=0, atol=1e-6)
    assert (np.array(found) == found[0]).all()
