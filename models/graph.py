"""A dense network as a list of operators, whichever library it came from."""

import math
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np

from hepsift.errors import HepsiftError

_SELU_ALPHA, _SELU_SCALE = 1.6732632423543772, 1.0507009873554805
_PROBES = 1000
_WEIGHTS_IN_CACHE = 100_000


@dataclass
class Graph:
    """Operators from the tensor "x" to the log-odds."""

    inputs: int
    width: int
    operations: list[tuple[str, list[str], str, float]] = field(default_factory=list)
    constants: dict[str, np.ndarray] = field(default_factory=dict)

    @property
    def last(self) -> str:
        return self.operations[-1][2] if self.operations else "x"

    def apply(
        self, operator: str, *others: str | np.ndarray | float, to: str = "", alpha: float = 0
    ) -> None:
        names = [to or self.last]
        for other in others:
            if not isinstance(other, str):
                shape = np.shape(other) if operator == "Gemm" else (1, self.width)
                values = np.broadcast_to(other, shape).astype(np.float32)
                other = f"c{len(self.constants)}"
                self.constants[other] = values
            names.append(other)
        self.operations.append((operator, names, f"t{len(self.operations)}", alpha))

    def dense(self, kernel: np.ndarray, bias: np.ndarray) -> None:
        self.width = kernel.shape[1]
        self.apply("Gemm", kernel.T)
        self.apply("Add", bias)

    def elu(self, alpha: float) -> None:
        """SOFIE computes alpha × exp(x) − 1 for alpha × (exp(x) − 1), so it gets only alpha = 1."""
        before = self.last
        self.apply("Elu", alpha=1)
        if alpha != 1:
            self.apply("Mul", alpha)
            scaled = self.last
            self.apply("Relu", to=before)
            self.apply("Mul", 1 - alpha)
            self.apply("Add", scaled)

    def activate(self, name: str, slope: float = 0.2) -> None:
        before = self.last
        if name in ("relu", "sigmoid", "tanh", "softmax"):
            self.apply(name.capitalize())
        elif name == "leaky_relu":
            self.apply("LeakyRelu", alpha=slope)
        elif name == "elu":
            self.elu(1)
        elif name == "selu":
            self.elu(_SELU_ALPHA)
            self.apply("Mul", _SELU_SCALE)
        elif name in ("swish", "silu"):
            self.apply("Sigmoid")
            self.apply("Mul", before)
        elif name == "gelu":
            self.apply("Mul", 1 / math.sqrt(2))
            self.apply("Erf")
            self.apply("Add", 1.0)
            self.apply("Mul", before)
            self.apply("Mul", 0.5)
        elif name != "linear":
            raise HepsiftError(f"the activation '{name}' is not supported")

    def ending_in_log_odds(self) -> "Graph":
        ending = self.operations.pop()[0] if self.operations else ""
        if (ending, self.width) == ("Softmax", 2):
            self.dense(np.array([[-1.0], [1.0]]), np.zeros(1))
        elif (ending, self.width) != ("Sigmoid", 1):
            raise HepsiftError("it must end in one sigmoid unit, or in a softmax over two")
        if any(operation[0] == "Softmax" for operation in self.operations):
            raise HepsiftError("a softmax is supported only at the end")
        return self

    def with_sparse_second_layer(self) -> "Graph":
        """The same function, in which about half of a large second layer's inputs are zero.

        leaky_relu(z) is (1 − α) relu(z) + α z, and the second term is linear in the few features.
        """
        kinds = [operation[0] for operation in self.operations]
        gemms = [index for index, kind in enumerate(kinds) if kind == "Gemm"]
        if len(gemms) < 2 or kinds[gemms[1] - 1] != "LeakyRelu":
            return self
        (_, (features, first), *_), *between, leaky, second = self.operations[
            gemms[0] : gemms[1] + 1
        ]
        outer, slope = self.constants[second[1][1]].astype(float), leaky[3]
        chain = pairwise(self.operations[gemms[0] : gemms[1] + 1])
        is_plain = all(later[1][0] == earlier[2] for earlier, later in chain) and all(
            kind in ("Add", "Mul") and names[1] in self.constants for kind, names, *_ in between
        )
        uses = sum(leaky[2] in operation[1] for operation in self.operations)
        if outer.size < _WEIGHTS_IN_CACHE or not is_plain or uses > 1:
            return self
        inner = self.constants[first].astype(float)
        offset = np.zeros(len(inner))
        for kind, (_, name), *_ in between:
            values = self.constants[name][0]
            offset = offset + values if kind == "Add" else offset * values
            inner = inner if kind == "Add" else inner * values[:, None]
        constants = {
            "of_relu": (1 - slope) * outer,
            "of_features": slope * outer @ inner,
            "of_offset": slope * (outer @ offset)[None],
        }
        operations = [
            *self.operations[: gemms[1] - 1],
            ("Relu", leaky[1], leaky[2], 0.0),
            ("Gemm", [leaky[2], "of_relu"], "sparse", 0.0),
            ("Gemm", [features, "of_features"], "linear", 0.0),
            ("Add", ["linear", "of_offset"], "affine", 0.0),
            ("Add", ["sparse", "affine"], second[2], 0.0),
            *self.operations[gemms[1] + 1 :],
        ]
        added = {name: values.astype(np.float32) for name, values in constants.items()}
        return replace(self, operations=operations, constants=self.constants | added)

    def probes(self) -> np.ndarray:
        """Standard normal after the network's own input scaling, so scores do not saturate."""
        scaling = []
        for operator, names, _, _ in self.operations:
            if operator not in ("Add", "Mul") or names[1] not in self.constants:
                break
            scaling.append((operator, self.constants[names[1]]))
        rows = np.random.default_rng(0).standard_normal((_PROBES, self.inputs))
        for operator, values in reversed(scaling):
            rows = rows - values if operator == "Add" else rows / np.where(values == 0, 1, values)
        return rows.astype(np.float32)


@dataclass(frozen=True)
class NetworkFile:
    graph: Graph
    probes: np.ndarray
    library_scores: np.ndarray
    features: list[str] | None = None
