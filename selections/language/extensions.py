"""C++ for what a config brings from other files: headers, corrections and luminosity masks.

Their content goes into the program's source, so it reaches any worker, and a change is noticed.
"""

import gzip
import json
import re
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from hepsift.errors import HepsiftError, suggest
from hepsift.selections.language.translate import string_literal
from hepsift.storage import checksum

_CORRECTION_TYPES = {"real": "double", "int": "std::int64_t", "string": "std::string"}
_LOCAL_INCLUDE = re.compile(
    r'^[ \t]*#[ \t]*(?:include[ \t]*"([^"]+)"|pragma[ \t]+once).*', re.MULTILINE
)


def header_source(path: Path, seen: set[Path]) -> str:
    """With the headers beside it that it includes, each once."""
    if path.resolve() in seen:
        return ""
    seen.add(path.resolve())
    text = path.read_text(encoding="utf-8-sig", errors="replace")

    def inlined(match: re.Match[str]) -> str:
        if match[1] and not (path.parent / match[1]).is_file():
            return match[0]
        inner = header_source(path.parent / match[1], seen) if match[1] else ""
        return f"{inner}\n{_line(text.count(chr(10), 0, match.end()) + 2, path)}"

    return f"{_line(1, path)}\n{_LOCAL_INCLUDE.sub(inlined, text)}\n"


def function_names(source: str) -> set[str]:
    """Of what the source seems to define. A wrong guess only leads to the compiler's message."""
    return set(
        re.findall(
            r"[\w>&*]\s+[&*]?(\w+)\s*\([^;{}]*\)\s*(?:const|noexcept|->[^{;]+|\s)*\{", source
        )
    ) - {"if", "for", "while", "switch"}


def _line(number: int, path: Path) -> str:
    return f"#line {number} {json.dumps(f'header {path.name}')}"


def correction_source(function: str, path: Path, name: str) -> str:
    """A function with one typed argument for each of the correction's inputs."""
    content = _read_json(path, checksum(path))
    try:
        plain, compound = (
            {entry["name"]: entry for entry in content.get(key) or []}
            for key in ("corrections", "compound_corrections")
        )
        every = plain | compound
        if name not in every:
            raise HepsiftError(
                f"{path} has no correction "
                f"'{name}'.{suggest(name, every) or ' It has: ' + ', '.join(list(every)[:8])}"
            )
        inputs = [
            (entry["name"], _CORRECTION_TYPES[entry["type"]]) for entry in every[name]["inputs"]
        ]
        needed = {
            "schema_version": content["schema_version"],
            "corrections": [plain[part] for part in every[name].get("stack", [name])],
            "compound_corrections": [compound[name]] if name in compound else [],
        }
    except (AttributeError, LookupError, TypeError):
        raise HepsiftError(f"{path} is not a correctionlib file") from None
    usage = string_literal(f"{function}({', '.join(label for label, _ in inputs)})")
    labels = ", ".join(string_literal(label) for label, _ in inputs)
    types = "".join(f", {kind}" for _, kind in inputs)
    text = json.dumps(needed, separators=(",", ":")).replace(")hepsift", ") hepsift")
    return (
        f"template <class... Given> double correction_{function}(const Given &...given) {{\n"
        f'static_assert(sizeof...(Given) == {len(inputs)}, "write " {usage});\n'
        f"return correct<correction_{function}_set{types}>({usage}, {{{labels}}}, given...); }}\n"
    ).join(
        [
            f"const auto &correction_{function}_set() {{\n"
            "static const auto set = "
            f'correction::CorrectionSet::from_string(R"hepsift({text})hepsift");\n'
            "static const auto found = "
            f"set->{'compound().' if name in compound else ''}at({string_literal(name)});\n"
            "return *found; }\n",
            "",
        ]
    )


def correction_library() -> Path:
    """The folder with correctionlib's `include` and `lib`."""
    found = find_spec("correctionlib")
    if not (found and found.origin):
        raise HepsiftError("`corrections` need the correctionlib package")
    return Path(found.origin).parent


class _Pairs(list[tuple[str, Any]]):
    """A JSON object with all its entries: masks that were joined by hand can repeat a run."""


def certified_bounds(path: Path) -> list[int]:
    """See `is_certified` in functions.h."""
    from pydantic import TypeAdapter

    content, ranges = _read_json(path, checksum(path), _Pairs), []
    example = 'A luminosity mask is like {"315267": [[1, 244]]}'
    if not (isinstance(content, _Pairs) and content):
        raise HepsiftError(f"{path} lists no runs. {example}")
    blocks_of = TypeAdapter(list[tuple[int, int]]).validate_python
    for run, blocks in content:
        try:
            for first, last in blocks_of(blocks):
                if not 0 <= first <= last < 2**32 or not 0 <= int(run) < 2**31:
                    raise ValueError
                ranges.append((int(run) << 32 | first, (int(run) << 32 | last) + 1))
        except ValueError:
            found = json.dumps(blocks)[:80]
            raise HepsiftError(f"{path}: run '{run}' has the blocks {found}. {example}") from None
    if not ranges:
        raise HepsiftError(f"{path} certifies no block. {example}")
    ranges.sort()
    bounds: list[int] = []
    for start, stop in ranges:
        if bounds and start <= bounds[-1]:
            bounds[-1] = max(bounds[-1], stop)
        else:
            bounds += [start, stop]
    return bounds


@cache
def _read_json(path: Path, _version: str, objects: type | None = None) -> Any:
    try:
        text = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        return json.loads(text, object_pairs_hook=objects)
    except (ValueError, OSError, EOFError) as error:
        raise HepsiftError(f"{path} is not valid JSON: {error}") from None
