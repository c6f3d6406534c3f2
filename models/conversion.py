"""Derives a model's inline form from its library's files, and checks it against that library.

The inline form is a folder that plain ROOT can load. Python uses only the copy that it made itself
in the user's cache, so loading someone's model compiles none of their files.
"""

import shutil
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from hepsift.compiled import EXPORTED, SHARED_HEADERS, build_library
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


class _Engine(NamedTuple):
    name: str
    """In `hepsift._models`."""
    type: str
    headers: tuple[str, ...]


# By the model's engine, and whether it consists of trees.
_ENGINES = {
    ("hepsift", True): _Engine("forest", "hepsift::Forest", ("forest.h",)),
    ("rbdt", True): _Engine("rbdt", "hepsift::Rbdt", ("rbdt.h",)),
    ("hepsift", False): _Engine("dense", "hepsift::Dense", ("processor.h", "dense.h")),
    ("sofie", False): _Engine("", "hepsift::AnySofieNetwork", ("sofie_engine.h",)),
}


class _Converted(NamedTuple):
    features: list[str]
    missing: list[str]
    references: list[tuple[np.ndarray, np.ndarray]]
    """For each fold: features, and the training library's scores for them."""
    template_arguments: str = ""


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

    engine = _engine_of(model).name
    if model.engine == "sofie":
        engine_type = (folder / "classifier.txt").read_text(encoding="utf-8").splitlines()[0]
        maker = f"hepsift::make_engine<{engine_type}>"
        export = f'extern "C" {{ {EXPORTED} auto *hepsift_make_engine = {maker}; }}'
        source = "\n".join(['#include "sofie_engine.h"', (folder / "sofie.h").read_text(), export])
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


def _engine_of(model: Description) -> _Engine:
    has_trees = model.kind == "xgboost"
    if (model.engine, has_trees) not in _ENGINES:
        choices = " or ".join(f"'{name}'" for name, trees in _ENGINES if trees == has_trees)
        raise HepsiftError(f"the engine for {model.files[0]} is {choices}, not {model.engine!r}")
    return _ENGINES[model.engine, has_trees]


def _convert(model: Description, folder: Path) -> None:
    engine = _engine_of(model)
    converted = (_convert_trees if model.kind == "xgboost" else _convert_network)(model, folder)
    features = [
        f"{policy} {' '.join(name.split())}"
        for policy, name in zip(converted.missing, converted.features, strict=True)
    ]
    manifest = [engine.type + converted.template_arguments, str(len(model.files)), *features]
    (folder / "classifier.txt").write_text("\n".join(manifest) + "\n", encoding="utf-8")
    shutil.copy(SHARED_HEADERS / "folds.h", folder)
    for header in "classifier.h", *engine.headers:
        shutil.copy(KERNELS / header, folder)
    headers = [*engine.headers, *["sofie.h"] * (model.engine == "sofie")]
    includes = "".join(f'#include "{header}"\n' for header in headers)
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
    return _Converted(names, ["native" if native else "refused"] * len(names), references)


def _convert_network(model: Description, folder: Path) -> _Converted:
    read = (
        partial(read_onnx, model.files)
        if model.kind == "onnx"
        else partial(read_networks, model.files, model.flagged)
    )
    networks = run_isolated(Task(f"reading {model.files[0]}", read))
    if len({network.graph.inputs for network in networks}) > 1:
        raise HepsiftError(f"the folds in {model.files[0].parent} take different features")
    names = _named(model, networks[0].graph.inputs - len(model.flagged), networks[0].features)
    graphs = {folder / f"fold{fold}.txt": network.graph for fold, network in enumerate(networks)}
    return _Converted(
        names,
        ["flagged" if index in model.flagged else "refused" for index in range(len(names))],
        [(network.probes, network.library_scores) for network in networks],
        (_write_sofie if model.engine == "sofie" else _write_dense)(graphs),
    )


def _write_dense(graphs: dict[Path, Graph]) -> str:
    """See dense.h."""
    for path, graph in graphs.items():
        numbers, widths, lines, constants = {"x": 0}, [graph.inputs], [], []
        graph = graph.with_sparse_second_layer()
        for operator, (first, *others), result, slope in graph.operations:
            own = [graph.constants[name] for name in others if name in graph.constants]
            constants += [values.T.tobytes() for values in own]
            widths.append(len(own[0]) if operator == "Gemm" else widths[numbers[first]])
            second = numbers.get(others[0], -1) if others else -1
            lines.append(f"{operator} {widths[-1]} {numbers[first]} {second} {slope:.9g}\n")
            numbers[result] = len(numbers)
        path.write_text("".join(lines))
        Path(f"{path}.weights").write_bytes(b"".join(constants))
    return ""


def _write_sofie(graphs: dict[Path, Graph]) -> str:
    import hepsift._models as kernels

    layouts: dict[str, str] = {}
    for path, graph in graphs.items():
        constants = {name: (c.shape, c.ravel().tolist()) for name, c in graph.constants.items()}
        name = f"network{digest(graph.operations, [shape for shape, _ in constants.values()])}"
        code = kernels.generate_network(name, graph.inputs, graph.operations, constants, str(path))
        layouts[name] = code.replace(
            "TMVA::Experimental::SOFIE::Gemm_Call(", "hepsift::multiply_vector("
        )
        Path(f"{path}.layout").write_text(f"{list(layouts).index(name)}\n")
    path.with_name("sofie.h").write_text("".join(layouts.values()))
    return f"<{', '.join(f'TMVA_SOFIE_{name}::Session' for name in layouts)}>"
