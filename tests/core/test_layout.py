import ast
import re

import pytest

import hepsift
from support import CHECKOUT

BELOW = {"simulation", "selections", "models", "analysis"}
MAY_IMPORT = {"hepsift": set(), "analysis": BELOW} | {own: {own} for own in BELOW - {"analysis"}}
KERNELS = {"_pythia": "simulation", "_selections": "selections", "_models": "models"}


def imported(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("folder", sorted(MAY_IMPORT))
def test_imports_follow_the_map_of_the_code(folder):
    paths = list((CHECKOUT / folder).rglob("*.py"))
    assert paths
    for path in paths:
        parts = {name.split(".")[1] for name in imported(path) if name.startswith("hepsift.")}
        assert {KERNELS.get(part, part) for part in parts} & BELOW <= MAY_IMPORT[folder], path
        assert not parts & set(hepsift.__all__), f"{path} imports a public name"


def test_nothing_uses_what_root_is_removing():
    folders = [*MAY_IMPORT, "macros"]
    for path in (p for f in folders for p in (CHECKOUT / f).rglob("*.*") if p.suffix != ".pyc"):
        assert not re.search(r"SaveXGBoost|RTensor|PyKeras|RModelParser_Keras", path.read_text())


def test_the_public_names():
    assert dir(hepsift) == [
        "Analysis", "HepsiftError", "Mixture", "classifier_test", "load_model", "shapley_dcor",
        "significance",
    ]  # fmt: skip
    assert all(callable(getattr(hepsift, name)) for name in dir(hepsift))
