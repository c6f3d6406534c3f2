"""hepsift: from ROOT ntuples to a significance."""

from importlib import import_module
from typing import Any

from hepsift.version import __version__ as __version__

# Loaded on first use, so that `import hepsift` costs nothing.
_HOMES = {
    "Analysis": "hepsift.analysis.stages.analysis",
    "HepsiftError": "hepsift.errors",
    "Mixture": "hepsift.analysis.statistics.mixture",
    "classifier_test": "hepsift.analysis.detection.forward",
    "load_model": "hepsift.models.model",
    "shapley_dcor": "hepsift.models.shapley",
    "significance": "hepsift.counting",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'hepsift' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
