"""`hepsift init`: a first config for a file, from what the file holds."""

import json
import os
import re
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np

from hepsift.config.presets import Preset, presets
from hepsift.errors import HepsiftError
from hepsift.selections.files import InputFile, Request, inspect_file, trees_of
from hepsift.selections.locations import Location, matches
from hepsift.selections.presented import presented_branches
from hepsift.selections.tables import is_table
from hepsift.storage import write_text
from hepsift.workers import Task, run_isolated

_OBJECTS = {"Electron": (20, 2.5), "Muon": (20, 2.4), "Tau": (20, 2.3), "Jet": (30, 2.5)}
_MOST_FEATURES = 8


def write_starter(pattern: str, target: Path | None) -> tuple[Path, str]:
    paths = matches(pattern, Path.cwd())
    target = target or Path(f"{paths[0].name.partition('.')[0]}.yaml")
    if target.exists():
        raise HepsiftError(f"{target} already exists. Choose another -o")
    files = [
        os.path.relpath(p, target.resolve().parent) if isinstance(p, Path) else str(p)
        for p in paths
    ]
    text = run_isolated(Task(f"opening {paths[0]}", partial(_describe, paths[0], files)))
    write_text(target, text)
    return target, text


def _quoted(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _describe(path: Location, files: list[str]) -> str:
    for name, preset in presets().items() if not is_table(path) else ():
        with suppress(HepsiftError):
            file = inspect_file(
                Request(
                    path,
                    tuple(preset.tree),
                    None,
                    preset.bookkeeping.model_dump() if preset.bookkeeping else None,
                )
            )
            if preset.recognised_by in file.schema:
                return _with_preset(name, preset, file, files)
    try:
        trees = [""] if is_table(path) else list(trees_of(path))
    except RuntimeError as error:
        raise HepsiftError(f"cannot read {path}: {error}") from None
    found = [inspect_file(Request(path, (tree,))) for tree in trees]
    if not found:
        raise HepsiftError(f"{path} holds no tree")
    return _flat(max(found, key=lambda file: file.entries), files)


def _first(file: InputFile, branch: str) -> np.ndarray:
    return file.read([branch], np.arange(min(file.entries, 100)))[branch][0]


def _with_preset(name: str, preset: Preset, file: InputFile, files: list[str]) -> str:
    known = file.schema.keys() | presented_branches(preset, file.schema).keys()
    # ATLAS Open Data gives real events a weight of 0.
    is_data = preset.weight not in known or (
        preset.weight in file.schema and file.entries and not _first(file, preset.weight).any()
    )
    books, cross_section = preset.bookkeeping, 0.0
    if books and books.cross_section and not is_data:
        with suppress(HepsiftError):
            holder = inspect_file(Request(file.path, (books.tree,)))
            cross_section = (
                float(_first(holder, books.cross_section)[0])
                if books.cross_section in holder.schema and holder.entries
                else 0
            )
    off = "" if cross_section > 0 else "# "
    lines = [
        f"# Written by `hepsift init`, for the preset {name}. Run it with `hepsift run`.",
        f"{off}luminosity: 10 /fb  # replace this with your data's",
        f"input: {{preset: {name}}}",
        "",
        "samples:  # add one entry for each further data set",
        f"  {'data' if is_data else 'simulation'}:",
        f"    role: {'data' if is_data else 'background'}  # signal, background or data",
        f"    files: {_quoted(files)}",
    ]
    if not is_data:
        origin = (
            "from the file"
            if cross_section > 0
            else "without one, the yield is the sum of the weights"
        )
        lines.append(f"    {off}cross_section: {cross_section or 1:.7g} pb  # {origin}")
        if file.sums.recorded is None and file.sums.whole is None:
            lines.append(
                "    # sum_of_weights: events  # the file records none. Right only if "
                "it is not skimmed"
            )
        if factors := [branch for branch in preset.usual_weights if branch in known]:
            lines += ["", "weights:  # for simulation only"]
            lines += [
                f"  factor{n}: {_quoted(b if b.isidentifier() else f'`{b}`')}"
                for n, b in enumerate(factors, 1)
            ]

    objects = {
        o.lower(): (o, *cuts)
        for o, cuts in _OBJECTS.items()
        if {f"{o}_pt", f"{o}_eta", f"{o}_phi"} <= known
    }
    if objects:
        lines += ["", "objects:  # in GeV. Add the identification and isolation that you need"]
        lines += [
            f"  {o}: {{from: {source}, select: pt > {pt} && abs(eta) < {eta}}}"
            for o, (source, pt, eta) in objects.items()
        ]
    leptons: list[str] = [o for o in ("electron", "muon") if o in objects]
    if leptons and "jet" in objects:
        lines += [
            "",
            "overlap_removal:",
            *(f"  - {{discard: jet, keep: {o}, delta_r: 0.4}}" for o in leptons),
        ]
    if objects:
        counted = leptons or list(objects)
        lines += [
            "",
            "cuts:  # in order",
            f"  one {'lepton' if leptons else 'object'}: "
            f"{' + '.join(f'n_{o}' for o in counted)} >= 1",
        ]
        features = [*(f"n_{o}" for o in objects), *(["MET_pt"] if "MET_pt" in known else [])]
        lines += [
            "",
            f"features: [{', '.join(features)}]  # stored, plotted, and given to classifiers",
            "",
            "histograms:",
        ]
        lines += [f"  {o} pT: {{of: {o}_pt, bins: [30, 0, 300]}}" for o in objects]
    return "\n".join(lines) + "\n"


def _flat(file: InputFile, files: list[str]) -> str:
    numbers = [
        n
        for n, stored in file.schema.items()
        if re.fullmatch(r"(float|u?int)\d+", stored) and "`" not in n
    ]
    features = [
        n if n.isascii() and n.isidentifier() else f"`{n}`" for n in numbers[:_MOST_FEATURES]
    ]
    lines = [
        "# Written by `hepsift init`, for a file of no known format. Run it with `hepsift run`.",
        "input:" if file.tree else "# input:",
        *([f"  tree: {_quoted(file.tree)}"] if file.tree else []),
        "  # weight: an expression; without one, each event counts 1",
        "",
        "samples:",
        "  events:",
        "    role: background  # signal, background or data",
        f"    files: {_quoted(files)}",
        "    # select: a condition that takes part of the files",
        "",
        "# cuts:",
        "#   a name: a condition",
        *(
            ["", f"features: {_quoted(features)}  # the first few of the columns"]
            if features
            else []
        ),
    ]
    return "\n".join(lines) + "\n"
