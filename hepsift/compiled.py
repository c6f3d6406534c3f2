"""Compiles generated C++ into shared libraries, kept in a per-user cache."""

import os
import platform
import shlex
import shutil
import subprocess
import sys
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from hepsift.errors import HepsiftError
from hepsift.storage import cache_folder, digest, replacing, source_digest

SHARED_HEADERS = Path(__file__).parent / "kernels"
# Hidden, or a function of the same name in a library loaded earlier would be called instead.
_OPTIONS = ["-O3", "-fvisibility=hidden", "-fvisibility-inlines-hidden", "-fno-plt", "-fPIC", "-w"]
EXPORTED = '[[gnu::visibility("default")]]'


class CompileError(HepsiftError):
    """Carries the compiler's output, for the caller to put into the user's terms."""


def build_library(
    source: str,
    headers: Path,
    libraries: Sequence[str] = (),
    precompile: str | None = None,
    packages: Sequence[Path] = (),
) -> Path:
    """`headers` is the folder that `source` includes from; `precompile` is its slowest header.

    `packages` are further folders with an `include` and a `lib`.
    """
    own = [source_digest(folder, "*.h") for folder in (headers, SHARED_HEADERS)]
    versions = _toolchain_identity(), _OPTIONS, own
    library = cache_folder("libraries") / f"{digest(source, libraries, versions, packages)}.so"
    if library.exists():
        return library
    command = [*_compiler(), *_OPTIONS, f"-I{SHARED_HEADERS}", f"-I{headers}"]
    if precompile:
        compiled = cache_folder("headers") / digest(versions) / f"{precompile}.gch"
        if not compiled.exists():
            _compile([*command, "-x", "c++-header", str(headers / precompile)], compiled)
        command.insert(-1, f"-I{compiled.parent}")
    command += [f"-I{package / 'include'}" for package in packages]
    folders = [_root_config("--libdir"), *(package / "lib" for package in packages)]
    linking = [option for folder in folders for option in (f"-L{folder}", f"-Wl,-rpath,{folder}")]
    linking += [f"-l{name}" for name in libraries]
    _compile([*command, "-shared", "-x", "c++", "-", *linking], library, source)
    return library


def _compile(command: list[str], output: Path, source: str = "") -> None:
    with replacing(output) as scratch:
        finished = subprocess.run(
            [*command, "-o", str(scratch)],
            input=source,
            capture_output=True,
            encoding="utf-8",
            env={**os.environ, "LC_ALL": "C", "PATH": _search_path()},
            check=False,
        )
        if finished.returncode:
            raise CompileError(finished.stderr)


def _search_path() -> str:
    """An environment's Python may be run without activating the environment."""
    return os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])


@cache
def _root_config_path() -> Path:
    found = shutil.which("root-config", path=_search_path())
    if found is None:
        raise HepsiftError(
            "root-config is not on PATH. Install ROOT from conda-forge, or use ./run"
        )
    return Path(found)


def root_version() -> str:
    return _root_config("--version")


def _toolchain_identity() -> str:
    # That script holds ROOT's version, compiler and flags, and is quicker to read than to run.
    return digest(_root_config_path(), _root_config_path().read_text(), platform.machine())


@cache
def _root_config(option: str) -> str:
    return subprocess.check_output([_root_config_path(), option], text=True).strip()


def _compiler() -> list[str]:
    # Fused multiply-adds would make a cut's outcome depend on the processor.
    flags = [*shlex.split(_root_config("--cflags")), "-ffp-contract=off", "-fno-math-errno"]
    return [Path(_root_config("--cxx")).name, *flags]
