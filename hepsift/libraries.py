"""What can be known of the libraries without loading them."""

import platform
import sys
from contextlib import suppress
from functools import cache
from importlib import metadata

from hepsift.compiled import root_version
from hepsift.errors import HepsiftError

_PACKAGES = ("numpy", "scipy", "xgboost", "tensorflow", "keras", "scikit-learn", "correctionlib")


@cache
def library_versions() -> dict[str, str]:
    found = {"python": platform.python_version(), "ROOT": root_version()}
    for name in _PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            found[name] = metadata.version(name)
    return found


def require_safe_root() -> None:
    """Before ROOT starts in the caller's process. TensorFlow's own LLVM would crash it."""
    if "tensorflow" in sys.modules and "cppyy" not in sys.modules:
        raise HepsiftError(
            "ROOT crashes if it starts after TensorFlow. Put `import ROOT` first in your script"
        )
