"""Reads a dense ONNX network as a graph of operators, with onnxruntime's scores beside it."""

from pathlib import Path
from typing import Any

import numpy as np

from hepsift.errors import HepsiftError
from hepsift.models.graph import Graph, NetworkFile

_ACTIVATIONS = {
    "Relu": "relu",
    "Sigmoid": "sigmoid",
    "Tanh": "tanh",
    "Softmax": "softmax",
    "Selu": "selu",
}
# On one flat row of numbers these change nothing. The check on scores catches any other use.
_INACTIVE = {"Identity", "Dropout", "Flatten", "Reshape", "Squeeze", "Cast"}
_OTHERS = {
    "Gemm",
    "MatMul",
    "Add",
    "Sub",
    "Mul",
    "Div",
    "LeakyRelu",
    "Elu",
    "BatchNormalization",
    "Constant",
}


def read_onnx(paths: list[Path]) -> list[NetworkFile]:
    return list(map(_read, paths))


def _read(path: Path) -> NetworkFile:
    try:
        import onnx
        import onnxruntime
    except ImportError:
        raise HepsiftError("ONNX files need the onnx and onnxruntime packages") from None
    try:
        model = onnx.load(path)
        onnx.checker.check_model(model)
    except Exception as error:  # protobuf and onnx each raise kinds of their own
        raise HepsiftError(
            f"{path} is not an ONNX model: {str(error).splitlines()[0][:200]}"
        ) from None
    try:
        graph = _graph_of(model.graph)
    except HepsiftError as error:
        raise HepsiftError(f"cannot use {path}: {error}") from None
    try:
        session = onnxruntime.InferenceSession(
            model.SerializeToString(), providers=["CPUExecutionProvider"]
        )
        [wanted], probes = session.get_inputs(), graph.probes()
        rows = probes.astype(float if "double" in wanted.type else np.float32)
        # Row by row, since a file may fix the size of its batch at 1.
        scores = np.array(
            [session.run(None, {wanted.name: row[None]})[0].ravel()[-1] for row in rows]
        )
    except Exception as error:
        raise HepsiftError(
            f"onnxruntime cannot run {path}: {str(error).splitlines()[0][:200]}"
        ) from None
    names = {entry.key: entry.value for entry in model.metadata_props}.get("features")
    return NetworkFile(graph, probes, scores, names and [name.strip() for name in names.split(",")])


def _graph_of(source: Any) -> Graph:
    from onnx import helper, numpy_helper

    if odd := sorted(
        {node.op_type for node in source.node} - {*_ACTIVATIONS, *_INACTIVE, *_OTHERS}
    ):
        raise HepsiftError(f"the operator {', '.join(odd)} is not supported")
    constants = {entry.name: numpy_helper.to_array(entry) for entry in source.initializer}
    inputs = [entry for entry in source.input if entry.name not in constants]
    shape = inputs[0].type.tensor_type.shape.dim if len(inputs) == 1 else []
    if len(shape) != 2 or not shape[1].dim_value or len(source.output) != 1:
        raise HepsiftError("the network must take one flat vector of features, and have one output")
    graph, tensors = Graph(shape[1].dim_value, shape[1].dim_value), {inputs[0].name: "x"}
    for node in source.node:
        options = {entry.name: helper.get_attribute_value(entry) for entry in node.attribute}
        if node.op_type == "Constant":
            value = next(iter(options.values()))
            constants[node.output[0]] = (
                numpy_helper.to_array(value) if "value" in options else np.array(value)
            )
        elif node.op_type == "Identity" and node.input[0] in constants:
            constants[node.output[0]] = constants[node.input[0]]
        else:
            arguments = [tensors.get(name) or constants.get(name) for name in node.input]
            _add(graph, node.op_type, arguments, options)
            tensors[node.output[0]] = graph.last
    if tensors.get(source.output[0].name) != graph.last:
        raise HepsiftError("its output is not the result of its last operator")
    return graph.ending_in_log_odds()


def _add(graph: Graph, operator: str, arguments: list[Any], options: dict[str, Any]) -> None:
    def is_last(argument: Any) -> bool:
        return isinstance(argument, str) and argument == graph.last

    if operator in ("Add", "Mul") and is_last(arguments[1]):
        arguments.reverse()
    first, *others = arguments
    computed = any(isinstance(other, str) for other in others)
    if not is_last(first) or options.get("transA") or (computed and operator not in ("Add", "Mul")):
        raise HepsiftError(f"its {operator} does not continue one chain of layers")
    if operator in _ACTIVATIONS:
        graph.activate(_ACTIVATIONS[operator])
    elif operator == "LeakyRelu":
        graph.activate("leaky_relu", options.get("alpha", 0.01))
    elif operator == "Elu":
        graph.elu(options.get("alpha", 1.0))
    elif operator in ("Gemm", "MatMul"):
        kernel = others[0].reshape(len(others[0]), -1)
        kernel = (kernel.T if options.get("transB") else kernel) * options.get("alpha", 1)
        bias = (
            others[1] * options.get("beta", 1) if len(others) > 1 and others[1] is not None else 0.0
        )
        graph.dense(kernel, np.asarray(bias))
    elif operator == "BatchNormalization":
        scale, shift, mean, variance = others
        graph.apply("Add", -mean)
        graph.apply("Mul", scale / np.sqrt(variance + options.get("epsilon", 1e-5)))
        graph.apply("Add", shift)
    elif operator == "Sub":
        graph.apply("Add", -others[0])
    elif operator == "Div":
        graph.apply("Mul", 1 / others[0])
    elif operator not in _INACTIVE:
        graph.apply(operator, others[0])
