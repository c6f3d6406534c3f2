"""Writes a parsed expression as C++ whose indexing, division and reductions are checked."""

import re
from collections.abc import Callable, Mapping
from typing import Protocol

from hepsift.errors import HepsiftError, suggest
from hepsift.selections.language.syntax import NUMBER_TYPES, Node, operands

_CHECKED = """Sum Mean Max Min ArgMax ArgMin Take at min max delta_r delta_phi mt mass pt eta phi
    four_vector"""
_MATHS = """abs fabs sqrt cbrt pow hypot exp expm1 log log2 log10 log1p sin cos tan asin acos atan
    atan2 sinh cosh tanh asinh acosh atanh floor ceil round trunc fmod erf erfc copysign isnan isinf
    isfinite"""
_LISTS = """All Any Argsort Concatenate Combinations Construct DeltaPhi DeltaR DeltaR2 Dot Drop
    Enumerate Filter Intersect InvariantMass InvariantMasses Map Nonzero Product Reverse Sort
    StableArgsort StableSort StdDev Var Where RVec RVecB RVecI RVecL RVecF RVecD static_cast"""
_FUNCTIONS = {name: name for name in (*_MATHS.split(), *_LISTS.split(), *NUMBER_TYPES)} | {
    name: f"hepsift::{name}" for name in _CHECKED.split()
}
_CHECKED_METHODS = {"at", "size", "front", "back"}
_LIBRARY_PREFIX = re.compile(r"^(std::|ROOT::VecOps::|VecOps::|ROOT::(?=RVec))")
CONSTANTS = {
    "true": "true", "false": "false", "True": "true", "False": "false", "NAN": "NAN",
    "INFINITY": "INFINITY", "M_PI": "M_PI", "pi": "M_PI",
}  # fmt: skip


Functions = Mapping[str, Callable[[], str]]


class Scope(Protocol):
    def value(self, name: str) -> str:
        """C++ for a name. Raises if there is none."""

    def precondition(self, name: str, least: int) -> str | None:
        """A cheap test that must hold for the count `name` to reach `least`."""

    def momentum(self, name: str) -> str | None:
        """If `name` is a pick: C++ for its `Momentum`."""


def translate(
    node: Node, scope: Scope, functions: Functions, parameters: frozenset[str] = frozenset()
) -> str:
    if node.kind == "lambda":
        body, *own = node.children
        inner = translate(
            body, scope, functions, parameters | {parameter.text for parameter in own}
        )
        signature = ", ".join(f"const auto &arg_{parameter.text}" for parameter in own)
        return f"[&]({signature}) {{ return {inner}; }}"

    if node.kind == "call" and node.text in {"mass", "pt"} - set(functions):
        [terms, *others] = (operands(child, "+") for child in node.children or (node,))
        are_names = all(term.kind == "name" and term.text not in parameters for term in terms)
        if are_names and len(terms) > 1 and not others:
            momenta = [scope.momentum(term.text) for term in terms]
            if all(momenta):
                return f"hepsift::{node.text}({' + '.join(map(str, momenta))})"

    parts = [translate(child, scope, functions, parameters) for child in node.children]
    if node.kind in ("unary", "binary") and node.text in ("&&", "||", "!"):
        parts = [f"as_truth({part})" for part in parts]
    listed = ", ".join(parts)
    writers: dict[str, Callable[[], str]] = {
        "number": lambda: node.text,
        "text": lambda: f"std::string_view({string_literal(node.text)})",
        "name": lambda: f"arg_{node.text}" if node.text in parameters else scope.value(node.text),
        "unary": lambda: f"({node.text}{parts[0]})",
        "binary": lambda: _binary(node, parts, scope, parameters),
        "choice": lambda: f"(as_condition({parts[0]}) ? {parts[1]} : {parts[2]})",
        "call": lambda: f"{_function(node.text, functions)}({listed})",
        "braces": lambda: f"{_function(node.text, functions)}{{{listed}}}",
        "method": lambda: _method(node.text, parts),
        "index": lambda: f"hepsift::at({listed})",
        "cast": lambda: f"static_cast<{node.text}>({listed})",
    }
    return writers[node.kind]()


def string_literal(text: str) -> str:
    safe = (
        chr(byte) if chr(byte).isalnum() and byte < 128 else f"\\{byte:03o}"
        for byte in text.encode()
    )
    return f'"{"".join(safe)}"'


def _binary(node: Node, parts: list[str], scope: Scope, parameters: frozenset[str]) -> str:
    if node.text in ("/", "%"):
        return f"hepsift::{'divide' if node.text == '/' else 'modulo'}({', '.join(parts)})"
    code = f"({parts[0]} {node.text} {parts[1]})"
    count, bound = node.children
    is_count_cut = count.kind == "name" and bound.kind == "number" and bound.text.isdigit()
    if is_count_cut and node.text in (">=", ">", "==") and count.text not in parameters:
        precondition = scope.precondition(count.text, int(bound.text) + (node.text == ">"))
        if precondition:
            return f"({precondition} && {code})"
    return code


def _function(written: str, own: Functions) -> str:
    if written in own:
        return own[written]()
    name, bracket, template = _LIBRARY_PREFIX.sub("", written).partition("<")
    if name.strip() in _FUNCTIONS:
        return _FUNCTIONS[name.strip()] + bracket + template
    if "::" in written:
        return written
    raise HepsiftError(f"there is no function '{written}'.{suggest(written, [*_FUNCTIONS, *own])}")


def _method(name: str, parts: list[str]) -> str:
    if name in _CHECKED_METHODS:
        return f"hepsift::{name}({', '.join(parts)})"
    return f"{parts[0]}.{name}({', '.join(parts[1:])})"
