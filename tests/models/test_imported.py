"""Models that were trained elsewhere, against the libraries that wrote them."""

import numpy as np
import onnx
import onnxruntime
import pytest
import xgboost
from onnx import helper, numpy_helper

import hepsift
from support import read_tree, refusal, run, search_config, selected


def write_onnx(path, activation="Relu", ending="Sigmoid"):
    random, outputs = np.random.default_rng(0), 2 if ending == "Softmax" else 1
    shapes = {"mean": [2], "w1": [6, 2], "b1": [6], "w2": [6, outputs], "b2": [outputs]}
    nodes = [
        helper.make_node("Sub", ["in", "mean"], ["a"]),
        helper.make_node("Gemm", ["a", "w1", "b1"], ["b"], transB=1),
        helper.make_node(activation, ["b"], ["c"]),
        helper.make_node("MatMul", ["c", "w2"], ["d"]),
        helper.make_node("Add", ["d", "b2"], ["e"]),
        helper.make_node(ending, ["e"], ["out"]),
    ]
    ends = (
        [helper.make_tensor_value_info(n, onnx.TensorProto.FLOAT, [None, size])]
        for n, size in (("in", 2), ("out", outputs))
    )
    tensors = [
        numpy_helper.from_array(np.float32(random.normal(size=s)), n) for n, s in shapes.items()
    ]
    graph = helper.make_graph(nodes, "network", *ends, tensors)
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9), path
    )


@pytest.mark.parametrize(("activation", "ending"), [("Relu", "Sigmoid"), ("Tanh", "Softmax")])
def test_onnx(tmp_path, activation, ending):
    write_onnx(tmp_path / "m.onnx", activation, ending)
    run(tmp_path, search_config(tmp_path, {"m": {"kind": "file", "file": "m.onnx"}}), "report")
    events = selected(tmp_path, "s")
    rows = np.float32(np.column_stack([events["x"], events["y"]]))
    expected = onnxruntime.InferenceSession(tmp_path / "m.onnx").run(None, {"in": rows})[0][:, -1]
    np.testing.assert_allclose(read_tree(tmp_path / "out/scores/s.root")["m"], expected, atol=1e-5)
    np.testing.assert_allclose(
        hepsift.load_model(tmp_path / "m.onnx").predict(rows), expected, atol=1e-5
    )


def test_other_operators_are_refused_by_name(tmp_path):
    write_onnx(tmp_path / "m.onnx", "Cos")
    assert "Cos" in refusal(
        tmp_path, search_config(tmp_path, {"m": {"kind": "file", "file": "m.onnx"}}), "apply"
    )


def test_features_are_matched_by_name(tmp_path):
    rows = np.random.default_rng(0).normal(size=(500, 2))
    booster = xgboost.train(
        {"objective": "binary:logistic"},
        xgboost.DMatrix(rows, rows[:, 1] > 1, feature_names=["y", "x"]),
        5,
    )
    booster.save_model(tmp_path / "m.json")
    config = search_config(tmp_path, {"m": {"kind": "file", "file": "m.json"}})
    assert "'y'" in refusal(tmp_path, config | {"features": ["x"]}, "apply")
    results = run(tmp_path, config, "fit")
    events = selected(tmp_path, "s")
    expected = booster.inplace_predict(np.column_stack([events["y"], events["x"]]))
    np.testing.assert_allclose(read_tree(tmp_path / "out/scores/s.root")["m"], expected, atol=1e-6)
    assert results["models"]["m"]["auc"] > 0.8
