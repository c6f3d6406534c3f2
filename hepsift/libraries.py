"""The versions of the libraries that a result depends on, found without loading them."""

import platform
from contextlib import suppress
from functools import cache
from importlib import metadata

from hepsift.compiled import root_version

_PACKAGES = ("numpy", "scipy", "xgboost", "tensorflow", "keras", "scikit-learn", "correctionlib")


@cache
def library_versions() -> dict[str, str]:
    found = {"python": platform.python_version(), "ROOT": root_version()}
    for name in _PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            found[name] = metadata.version(name)
    return found
