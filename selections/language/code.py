"""Collects a program's C++ functions in dependency order."""

import re
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace

from hepsift.config.document import Document
from hepsift.config.values import Located
from hepsift.errors import HepsiftError
from hepsift.selections.language.library import Program
from hepsift.selections.language.syntax import parse
from hepsift.selections.language.translate import Scope, string_literal, translate

_PROLOGUE = """#include "objects.h"
namespace hepsift { namespace {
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
    branches: dict[str, int] = field(default_factory=dict)
    _functions: list[str] = field(default_factory=list)
    _expressions: list[str] = field(default_factory=list)
    _built: dict[Hashable, str] = field(default_factory=dict)
    _building: set[Hashable] = field(default_factory=set)
    _slots: list[str] = field(default_factory=list)
    _varying: set[str] = field(default_factory=lambda: {"varying"})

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
            "e.variation" if self._varies(result) else 0,
        )

    def expression(
        self, written: Located, scope: Scope, convert: str = "", parameters: str = ""
    ) -> str:
        """Adds a user's expression as a function that takes the blame for its own errors."""
        described = f"{self.document.place(*written.keys)}: `{' '.join(written.text.split())}`"
        try:
            code = translate(parse(written.text), scope)
        except ExpressionError:
            raise
        except LookupError as error:
            raise UnknownName(f"{described}: {error.args[0]}") from None
        except HepsiftError as error:
            raise ExpressionError(f"{described}: {error}") from None
        except RecursionError:
            raise ExpressionError(f"{described[:200]}: this is nested too deeply") from None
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
            'extern "C" const Program *hepsift_program() {\n'
            "static const "
            f"Program program{{{len(self._slots)}, {{\n{listed}}}}};\nreturn &program; }}"
        )
        source = "\n".join(
            [_PROLOGUE, _FOR_TABLES * self.reads_table, *self._functions, "}", export, "}"]
        )
        branches = [(name, self.schema[name]) for name in self.branches]
        return Program(source, branches, self._expressions, raw_columns, variations)

    def _varies(self, source: str) -> bool:
        return not self._varying.isdisjoint(re.findall(r"\w+", source))

    def _add(self, template: str, result: str, *values: object) -> str:
        name = f"part{len(self._functions)}"
        self._functions.append(template.format(result, *values, name=name))
        if self._varies(result):
            self._varying.add(name)
        return name
