"""Derives a model's inline form from its library's files, and checks it against that library.

The inline form is a folder that plain ROOT can load. Python uses only the copy that it made itself
in the user's cache, so loading someone's model compiles none of their files.
"""

import os
import shutil
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from hepsift.compiled import SHARED_HEADERS, build_library
from hepsift.errors import HepsiftError
from hepsift.folds import fold_of
from hepsift.models.description import Description
from hepsift.models.graph import Graph
from hepsift.models.keras_file import read_networks
from hepsift.models.onnx_file import read_onnx
from hepsift.models.xgboost_file import TreeFile
from hepsift.storage import cache_folder, checksum, digest, replacing, source_digest
from hepsift.workers import Task, run_isolated

TOLERANCE = 1e-5
KERNELS = Path(__file__).parent / "kernels"
UNNAMED = "#"
"""Starts the stand-in name of a feature that its model file does not name."""
_BATCH = 256
_TREE_ENGINES = {"hepsift": ("hepsift::Forest", "forest.h"), "rbdt": ("hepsift::Rbdt", "rbdt.h")}


class _Converted(NamedTuple):
    engine_type: str
    headers: list[str]
    features: list[str]
    missing: list[str]
    references: list[tuple[np.ndarray, np.ndarray]]
    """For each fold: features, and the training library's scores for them."""


def inline_folder(model: Description) -> Path:
    code = source_digest(KERNELS.parent, "*.py", "*.h", "*.cxx")
    content = [checksum(path) for path in model.files]
    key = digest(code, content, model.engine, model.features, model.flagged)
    folder = cache_folder("models") / key
    if not folder.exists():
        try:
            with replacing(folder) as scratch:
                scratch.mkdir()
                _convert(model, scratch)
        except OSError:
            if not folder.exists():  # else another process got there first
                raise
    return folder


def open_classifier(model: Description, folder: Path) -> Any:
    import hepsift._models as kernels

    engine: str = model.engine
    if model.kind != "xgboost":
        engine_type = (folder / "classifier.txt").read_text(encoding="utf-8").splitlines()[0]
        export = (
            f'extern "C" {{ auto *hepsift_make_engine = hepsift::make_engine<{engine_type}>; }}'
        )
        source = "\n".join(['#include "network.h"', (folder / "sofie.h").read_text(), export])
        engine = str(build_library(source, KERNELS, ["ROOTTMVASofie", "blas"]))
    return kernels.Classifier(str(folder), engine)


def require_agreement(inline: np.ndarray, library: np.ndarray, subject: str) -> float:
    difference = float(np.abs(inline - library).max(initial=0))
    if not difference <= TOLERANCE:
        raise HepsiftError(
            f"{subject}: inline scores differ from the training library's by {difference:.2g}, "
            f"more than {TOLERANCE}, so they are not used"
        )
    return difference


def _convert(model: Description, folder: Path) -> None:
    converted = (_convert_trees if model.kind == "xgboost" else _convert_network)(model, folder)
    features = [
        f"{policy} {' '.join(name.split())}"
        for policy, name in zip(converted.missing, converted.features, strict=True)
    ]
    manifest = [converted.engine_type, str(len(model.files)), *features]
    (folder / "classifier.txt").write_text("\n".join(manifest) + "\n", encoding="utf-8")
    for header in (
        SHARED_HEADERS / "folds.h",
        KERNELS / "classifier.h",
        KERNELS / converted.headers[0],
    ):
        shutil.copy(header, folder)
    includes = "".join(f'#include "{header}"\n' for header in converted.headers)
    (folder / "model.h").write_text(f"#pragma cling optimize(3)\n{includes}")

    classifier = open_classifier(model, folder)
    keys = np.arange(100 * len(model.files), dtype=np.uint64)
    for fold, (rows, expected) in enumerate(converted.references):
        key = keys[fold_of(keys, len(model.files)) == fold][0]
        inline = np.array([classifier.score(key, row) for row in rows])
        for scores in inline, classifier.scores(np.full(len(rows), key), rows):
            require_agreement(scores, expected, str(model.files[fold]))


def _named(model: Description, count: int, own_names: list[str] | None = None) -> list[str]:
    names = model.features or own_names or [f"{UNNAMED}{index}" for index in range(count)]
    if len(names) != count:
        raise HepsiftError(f"{model.files[0]} takes {count} features, but {len(names)} are listed")
    return names


def _convert_trees(model: Description, folder: Path) -> _Converted:
    native = model.engine == "hepsift"
    references = []
    for fold, path in enumerate(model.files):
        trees = TreeFile.read(path)
        names = _named(model, trees.inputs, trees.feature_names)
        (folder / f"fold{fold}.txt").write_text(trees.text())
        probes = trees.probes(with_missing=native)
        references.append((probes, trees.library_scores(probes)))
    engine_type, header = _TREE_ENGINES[model.engine]
    return _Converted(
        engine_type, [header], names, ["native" if native else "refused"] * len(names), references
    )


def _convert_network(model: Description, folder: Path) -> _Converted:
    if model.engine != "hepsift":
        raise HepsiftError(f"the engine '{model.engine}' runs only trees")
    read = (
        partial(read_onnx, model.files)
        if model.kind == "onnx"
        else partial(read_networks, model.files, model.flagged)
    )
    networks = run_isolated(Task(f"reading {model.files[0]}", read))
    layouts: dict[str, str] = {}
    for fold, network in enumerate(networks):
        name = _layout_name(network.graph)
        single = _generate(name, 1, network.graph, folder / f"fold{fold}.txt")
        if name not in layouts:
            single = single.replace(
                "TMVA::Experimental::SOFIE::Gemm_Call(", "hepsift::multiply_one("
            )
            # Both sessions read the same weights.
            layouts[name] = single + _generate(
                f"{name}batch", _BATCH, network.graph, Path(os.devnull)
            )
        (folder / f"fold{fold}.txt.layout").write_text(f"{list(layouts).index(name)}\n")
    (folder / "sofie.h").write_text("".join(layouts.values()))
    types = [
        f"hepsift::Network<TMVA_SOFIE_{name}::Session, TMVA_SOFIE_{name}batch::Session, {_BATCH}>"
        for name in layouts
    ]
    if len({network.graph.inputs for network in networks}) > 1:
        raise HepsiftError(f"the folds in {model.files[0].parent} take different features")
    names = _named(model, networks[0].graph.inputs - len(model.flagged), networks[0].features)
    return _Converted(
        types[0] if len(types) == 1 else f"hepsift::AnyNetwork<{', '.join(types)}>",
        ["network.h", "sofie.h"],
        names,
        ["flagged" if index in model.flagged else "refused" for index in range(len(names))],
        [(network.probes, network.library_scores) for network in networks],
    )


def _layout_name(graph: Graph) -> str:
    shapes = [values.shape for values in graph.constants.values()]
    return f"network{digest(graph.operations, shapes)}"


def _generate(name: str, batch: int, graph: Graph, weights: Path) -> str:
    import hepsift._models as kernels

    constants = {
        key: (values.shape, values.ravel().tolist()) for key, values in graph.constants.items()
    }
    return kernels.generate_network(
        name, batch, graph.inputs, graph.operations, constants, str(weights)
    )
