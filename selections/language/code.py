"""Collects a program's C++ functions in dependency order."""

import re
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace

from hepsift.compiled import EXPORTED
from hepsift.config.document import Document
from hepsift.config.values import Located
from hepsift.errors import HepsiftError
from hepsift.selections.language.library import Program
from hepsift.selections.language.syntax import Node, parse
from hepsift.selections.language.translate import Scope, string_literal, translate

_MOST_SHOWN = 200
_PROLOGUE = """namespace hepsift { namespace {
using namespace std;
using namespace ROOT;
using namespace ROOT::VecOps;
"""
_FOR_TABLES = """using hepsift::as_condition, untyped::as_condition;
using hepsift::as_truth, untyped::as_truth;
"""
_CPP_TYPES = {
    "bool": "bool", "float32": "float", "float64": "double", "int64": "long long",
    "uint64": "unsigned long long", "text": "std::string_view",
}  # fmt: skip


class ExpressionError(HepsiftError):
    """Already says which expression is at fault."""


class UnknownName(ExpressionError):
    """The expression is well formed, but this sample lacks something that it reads."""


@dataclass
class Code:
    document: Document
    schema: dict[str, str]
    reads_table: bool
    presented: dict[str, str] = field(default_factory=dict)
    """The branches in `schema` that a preset makes from the file's own, and their expressions."""
    functions: dict[str, Callable[[], str]] = field(default_factory=dict)
    """By the name that expressions call: what adds the function, and returns its C++ name."""
    headers: str = ""
    branches: dict[str, int] = field(default_factory=dict)
    _functions: list[str] = field(default_factory=list)
    _expressions: list[str] = field(default_factory=list)
    _built: dict[Hashable, str] = field(default_factory=dict)
    _building: set[Hashable] = field(default_factory=set)
    _slots: list[str] = field(default_factory=list)
    _varied_by: dict[str, set[int]] = field(default_factory=dict)
    """For each function: the numbers of the variations that can change it."""

    def apart(self) -> "Code":
        """Writes into the same program, but builds its own version of every name."""
        return replace(self, _built={}, _building=set())

    def once(self, key: Hashable, label: str, build: Callable[[], str]) -> str:
        if key in self._building:
            hint = f" The input's branch is raw_{label}." if label in self.schema else ""
            raise HepsiftError(f"'{label}' is defined in terms of itself.{hint}")
        if key not in self._built:
            self._building.add(key)
            try:
                self._built[key] = build()
            finally:
                self._building.remove(key)
        return self._built[key]

    def function(self, result: str, parameters: str = "") -> str:
        """Adds `auto name(Event &e, parameters)`, and returns its name."""
        return self._add(f"auto {{name}}(Event &e{parameters}) {{{{ return {{0}}; }}}}", result)

    def cached(self, result: str) -> str:
        """Adds a function of the event that computes `result` once per entry."""
        self._slots.append(result)
        return self._add(
            "const auto &{name}(Event &e) "
            "{{ return e.cached({1}, [](Event &e) {{ return {0}; }}, {2}); }}",
            result,
            len(self._slots) - 1,
            self._version(result),
        )

    def cached_item(self, result: str) -> str:
        """Adds a function of the event and an index `i` that computes `result` once for each."""
        self._slots.append(result)
        return self._add(
            "[[gnu::always_inline]] inline auto {name}(Event &e, int i) "
            "{{ return e.cached_item({1}, i, [](Event &e, int i) {{ return {0}; }}, {2}); }}",
            result,
            len(self._slots) - 1,
            self._version(result),
        )

    def expression(
        self,
        written: Located,
        scope: Scope,
        convert: str = "",
        parameters: str = "",
        write: Callable[[Node], str] | None = None,
    ) -> str:
        """Adds a user's expression as a function that takes the blame for its own errors."""
        shown = " ".join(written.text.split())
        shown = shown if len(shown) <= _MOST_SHOWN else f"{shown[:_MOST_SHOWN]}…"
        described = f"{self.document.place(*written.keys)}: `{shown}`"
        try:
            node = parse(written.text)
            code = write(node) if write else translate(node, scope, self.functions)
        except ExpressionError:
            raise
        except LookupError as error:
            raise UnknownName(f"{described}: {error.args[0]}") from None
        except HepsiftError as error:
            raise ExpressionError(f"{described}: {error}") from None
        except RecursionError:
            raise ExpressionError(f"{described}: this is nested too deeply") from None
        self._expressions.append(described)
        return self._add(
            '#line 1 "expression-{1}"\n'
            "auto {name}(Event &e{2}) try {{ return {3}({0}); }} catch (...) {{ blame({1}); }}\n"
            '#line 1 "generated"',
            code,
            len(self._expressions) - 1,
            parameters,
            convert,
        )

    def constant(self, declaration: str) -> str:
        """Adds a declaration, with {} for its name."""
        return self._add("const {0};", declaration.format(f"part{len(self._functions)}"))

    def declare(self, source: str) -> None:
        self._functions.append(source)

    def whole(self, name: str) -> str:
        """C++ for a branch's value, or its array."""
        if name in self.presented:
            written = Located(self.presented[name], ("input", "preset"))
            result = (
                self.once(
                    ("presented", name), name, lambda: self.expression(written, _Branches(self))
                )
                + "(e)"
            )
        else:
            number, item = self.branch(name)
            if not self.schema[name].endswith("[]"):
                return f"e.scalar<{item}>({number})"
            result = f"e.array<{item}>({number})"
        return self.per_event(result)

    def item(self, name: str) -> str:
        """C++ for item `i` of an array."""
        if name in self.presented:
            return f"hepsift::at({self.whole(name)}, i)"
        number, item = self.branch(name)
        return f"e.item<{item}>({number}, i)"

    def length(self, name: str) -> str:
        return (
            f"hepsift::size({self.whole(name)})"
            if name in self.presented
            else f"e.length({self.branch(name)[0]})"
        )

    def per_event(self, result: str) -> str:
        return self.once(result, result, lambda: self.cached(result)) + "(e)"

    def branch(self, name: str) -> tuple[int, str]:
        """A branch's number in the program, and the C++ type of its items."""
        stored = self.schema[name].removesuffix("[]")
        if stored.startswith("?"):
            raise LookupError(f"cannot use '{name}': {stored[1:]}")
        number = self.branches.setdefault(name, len(self.branches))
        return number, _CPP_TYPES.get(stored, f"std::{stored}_t")

    def program(
        self, columns: dict[str, str], raw_columns: dict[str, int], variations: list[str]
    ) -> Program:
        listed = "".join(f"column<{f}>({string_literal(name)}),\n" for name, f in columns.items())
        export = (
            f'extern "C" {EXPORTED} const Program *hepsift_program() {{\n'
            f"static const Program program{{{len(self._slots)}, {{\n{listed}}}}};\n"
            "return &program; }"
        )
        corrects = any("correction::" in function for function in self._functions)
        includes = '#include "objects.h"\n' + '#include "corrections.h"\n' * corrects + self.headers
        source = "\n".join(
            [
                includes,
                '#line 1 "generated"',
                _PROLOGUE,
                _FOR_TABLES * self.reads_table,
                *self._functions,
                "}",
                export,
                "}",
            ]
        )
        branches = [(name, self.schema[name]) for name in self.branches]
        return Program(source, branches, self._expressions, raw_columns, variations, corrects)

    def _variations(self, source: str) -> set[int]:
        own = set(map(int, re.findall(r"e\.varying\(\) == (\d+)", source)))
        return own.union(*(self._varied_by.get(name, ()) for name in re.findall(r"\w+", source)))

    def _version(self, source: str) -> str:
        """Under a variation that cannot change a value, the nominal one is reused."""
        numbers = self._variations(source)
        firsts = sorted(number for number in numbers if number - 1 not in numbers)
        lasts = sorted(number for number in numbers if number + 1 not in numbers)
        ranges = (
            f"(e.variation >= {first} && e.variation <= {last})"
            for first, last in zip(firsts, lasts, strict=True)
        )
        return f"{' || '.join(ranges)} ? e.variation : 0" if numbers else "0"

    def _add(self, template: str, result: str, *values: object) -> str:
        name = f"part{len(self._functions)}"
        self._functions.append(template.format(result, *values, name=name))
        self._varied_by[name] = self._variations(result)
        return name


@dataclass(frozen=True)
class _Branches:
    """The scope of a preset's expressions, which no name of the config can hide."""

    code: Code

    def value(self, name: str) -> str:
        return self.code.whole(name)

    def precondition(self, name: str, least: int) -> None:
        return None

    def momentum(self, name: str) -> None:
        return None
