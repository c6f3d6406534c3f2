"""Compiles a program's C++, and puts the compiler's errors into the user's terms."""

import re
from dataclasses import dataclass
from pathlib import Path

from hepsift.compiled import CompileError, build_library
from hepsift.errors import HepsiftError
from hepsift.selections.language.extensions import correction_library

_KERNELS = Path(__file__).parents[1] / "kernels"


@dataclass(frozen=True)
class Program:
    """What a worker needs to evaluate a config on files with one set of branch types."""

    source: str
    branches: list[tuple[str, str]]
    expressions: list[str]
    raw_columns: dict[str, int]
    variations: list[str]
    corrects: bool

    def compile(self) -> Path:
        try:
            libraries = [
                "ROOTVecOps",
                "MathCore",
                "GenVector",
                "Physics",
                *["correctionlib"] * self.corrects,
            ]
            packages = [correction_library()] if self.corrects else []
            return build_library(self.source, _KERNELS, libraries, "objects.h", packages)
        except CompileError as error:
            raise HepsiftError(self._explain(str(error))) from None

    def _explain(self, output: str) -> str:
        fault = re.search(r"error: (?:static assertion failed: )?(.*)", output)
        if not fault or "No space left" in output:
            return f"the compiler failed: {output.strip()[-300:]}"
        cause = re.sub(
            r" \{aka [^}]*\}|const |ROOT::VecOps::|hepsift::|\{anonymous\}::", "", fault[1]
        )
        cause = re.sub(r"(std::)?(basic_)?string_view(<char>)?", "text", cause)
        if re.match(r"no match for 'operator.*text", cause):
            cause = (
                "this mixes text with a number. A table's column counts as numbers if it is empty"
            )
        blamed = re.findall(r"^expression-(\d+)", output[: fault.end()], re.MULTILINE)
        header = re.search(
            r"^header (.*?):(\d+):\d+: (?:fatal )?error", output[: fault.end()], re.MULTILINE
        )
        if header:
            return f"{header[1]}, line {header[2]}: {cause[:300]}"
        if not blamed:
            return f"the config does not compile: {cause[:300]}"
        return f"{self.expressions[int(blamed[-1])]}: {cause[:300]}"
