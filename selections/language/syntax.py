"""Parses a C++ expression, and refuses the forms that compile but do not mean what they say."""

import re
from dataclasses import dataclass, replace
from typing import Literal

from hepsift.errors import HepsiftError

Kind = Literal[
    "number", "text", "name", "unary", "binary", "choice", "call", "braces", "method", "index",
    "cast", "lambda",
]  # fmt: skip

NUMBER_TYPES = {
    "bool", "int", "long", "float", "double", "size_t", "Bool_t", "Int_t", "Long64_t",
    "ULong64_t", "Float_t", "Double_t", "unsigned",
}  # fmt: skip
MOST_CHARACTERS = 20_000
COMPARISONS = {"<", "<=", ">", ">=", "==", "!="}

_BY_RISING_PRECEDENCE = ["||", "&&", "|", "&", "== !=", "< <= > >=", "<< >>", "+ -", "* / %"]
_PRECEDENCE = {
    operator: level
    for level, operators in enumerate(_BY_RISING_PRECEDENCE)
    for operator in operators.split()
}
_WORDS = {"and": "&&", "or": "||", "not": "!"}
_ASSIGNMENT = "this would assign a value. To compare, write =="
_POWER = "C++ has no power operator. Write pow(x, y)"
_MISTAKES = {
    "=": _ASSIGNMENT,
    "^": _POWER,
    "**": _POWER,
    "=>": "write >= for 'at least'",
    "=<": "write <= for 'at most'",
    ",": "a comma has no meaning here. Write decimals with a point, and join conditions with &&",
}
_TOKEN = re.compile(
    r"""\s*(?:
      (?P<number>0[xX][\da-fA-F]+|0[bB][01]+|(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?[fFlL]{0,2})
    | (?P<text>"[^"\\]*"|'[^'\\]*')
    | (?P<name>`[^`]+`
      | (?:\w+::)*(?:static_cast|RVec|Construct|numeric_limits)\s*<[\w:\s]+>(?:::\w+)?
      | \w+(?:::\w+)*)
    | (?P<symbol>\|\||&&|[=!<>]=|<<|>>|\*\*|=[<>]|\S)
    )""",
    re.VERBOSE,
)


@dataclass(frozen=True)
class Node:
    kind: Kind
    text: str
    children: tuple["Node", ...] = ()
    bracketed: bool = False

    def is_bare(self, operators: set[str]) -> bool:
        return self.kind in ("unary", "binary") and self.text in operators and not self.bracketed


def parse(expression: str) -> Node:
    if len(expression) > MOST_CHARACTERS:
        raise HepsiftError(f"this is longer than {MOST_CHARACTERS:,} characters")
    parser = _Parser(expression)
    node = parser.expression()
    parser.expect("")
    return node


def operands(node: Node, operator: str) -> list[Node]:
    """Of a chain such as a + b + c, or else just the node."""
    if (node.kind, node.text) != ("binary", operator):
        return [node]
    return [operand for child in node.children for operand in operands(child, operator)]


class _Parser:
    def __init__(self, expression: str) -> None:
        self.tokens: list[tuple[str, str]] = []
        for match in _TOKEN.finditer(expression):
            kind = str(match.lastgroup)
            text = match[kind]
            self.tokens.append(("symbol", _WORDS[text]) if text in _WORDS else (kind, text))
        self.tokens.append(("end", ""))
        self.tokens.reverse()

    @property
    def next(self) -> str:
        return self.tokens[-1][1]

    def accept(self, text: str) -> bool:
        found = self.next == text
        if found and text:
            self.tokens.pop()
        return found

    def expect(self, text: str) -> None:
        if not self.accept(text):
            raise self.unexpected(f"'{text}'" if text else "an operator")

    def unexpected(self, wanted: str) -> HepsiftError:
        if self.next in _MISTAKES:
            return HepsiftError(_MISTAKES[self.next])
        if self.next:
            return HepsiftError(f"expected {wanted}, found '{self.next}'")
        hint = " (inside YAML's [ ], put quotes around an expression that holds a comma)"
        return HepsiftError(f"expected {wanted}, but it ends here" + hint * (wanted == "')'"))

    def expression(self) -> Node:
        condition = self.binary(0)
        if not self.accept("?"):
            return condition
        if_true = self.expression()
        self.expect(":")
        return Node("choice", "?", (condition, if_true, self.expression()))

    def binary(self, least: int) -> Node:
        left = self.unary()
        while _PRECEDENCE.get(self.next, -1) >= least:
            operator = self.tokens.pop()[1]
            left = Node("binary", operator, (left, self.binary(_PRECEDENCE[operator] + 1)))
            _refuse_misleading(left)
        return left

    def unary(self) -> Node:
        if self.next in ("!", "-", "+", "~"):
            return Node("unary", self.tokens.pop()[1], (self.unary(),))
        ahead = [text for _, text in reversed(self.tokens[-5:])]
        if self.next == "(" and ")" in ahead[2:]:
            words = ahead[1 : ahead.index(")", 2)]
            if NUMBER_TYPES.issuperset(words):
                del self.tokens[-len(words) - 2 :]
                return Node("cast", " ".join(words), (self.unary(),))
        return self.postfix()

    def postfix(self) -> Node:
        node = self.primary()
        while True:
            if self.accept("["):
                node = Node("index", "", (node, self.expression()))
                self.expect("]")
            elif self.accept("."):
                if self.tokens[-1][0] != "name":
                    raise self.unexpected("a method's name")
                method = self.tokens.pop()[1]
                if not self.accept("("):
                    raise HepsiftError(
                        f"'.{method}' is not a call. A field is written {node.text}_{method}"
                    )
                node = Node("method", method, (node, *self.arguments(")")))
            else:
                return node

    def primary(self) -> Node:
        if self.accept("("):
            inner = self.expression()
            self.expect(")")
            return replace(inner, bracketed=True)
        if self.accept("["):
            return self.function()
        kind, text = self.tokens[-1]
        if kind in ("symbol", "end"):
            raise self.unexpected("a value")
        self.tokens.pop()
        if kind == "number":
            if re.fullmatch(r"0\d+", text):
                raise HepsiftError(f"C++ reads {text} as an octal number. Drop the leading zero")
            return Node("number", text)
        if kind == "text":
            return Node("text", text[1:-1])
        if self.accept("("):
            return Node("call", text, self.arguments(")"))
        if self.accept("{"):
            return Node("braces", text, self.arguments("}"))
        return Node("name", text.strip("`"))

    def arguments(self, closing: str) -> tuple[Node, ...]:
        if self.accept(closing):
            return ()
        nodes = [self.expression()]
        while self.accept(","):
            nodes.append(self.expression())
        self.expect(closing)
        return tuple(nodes)

    def function(self) -> Node:
        """`[](auto x, auto y) { return ...; }`, whose children are its body and parameters."""
        _ = self.accept("&") or self.accept("=")
        self.expect("]")
        self.expect("(")
        parameters = []
        while self.next not in (")", ""):
            name = self.tokens.pop()[1]
            if self.next in (",", ")"):
                parameters.append(Node("name", name))
        for text in ")", "{", "return":
            self.expect(text)
        body = self.expression()
        self.expect(";")
        self.expect("}")
        return Node("lambda", "", (body, *parameters))


def _refuse_misleading(node: Node) -> None:
    compares = any(child.is_bare(COMPARISONS) for child in node.children)
    if node.text in COMPARISONS and compares:
        raise HepsiftError("comparisons cannot be chained. Write a < x && x < b")
    if node.text in COMPARISONS and node.children[0].is_bare({"!"}):
        raise HepsiftError(f"'!' applies before '{node.text}'. Write !(a {node.text} b)")
    if node.text in ("&", "|") and compares:
        raise HepsiftError(
            f"'{node.text}' applies after a comparison. Write (a {node.text} b) == c for bits, "
            f"or {node.text * 2} to join conditions"
        )
