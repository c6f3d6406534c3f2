"""`hepsift init --example`: copies a bundled config, with the files that come with it."""

from pathlib import Path

from hepsift.bundle import BUNDLE
from hepsift.errors import HepsiftError, suggest
from hepsift.storage import replacing

_COMPANIONS = {"sneutrino": ["data/*.root", "macros/*.C"], "four_leptons": ["config/*.csv"]}


def copy_example(name: str, target: Path | None) -> Path:
    """`target` is the config to write, or its folder. Returns the config."""
    known = sorted(path.stem for path in (BUNDLE / "config").glob("*.yaml"))
    if name not in known:
        choices = suggest(name, known) or f" There are: {', '.join(known)}."
        raise HepsiftError(f"there is no example '{name}'.{choices}")
    target = target or Path()
    config = target if target.suffix in (".yaml", ".yml") else target / f"{name}.yaml"
    text = (BUNDLE / "config" / f"{name}.yaml").read_bytes()
    copies = {
        config.parent / str(path.relative_to(BUNDLE)).removeprefix("config/"): path.read_bytes()
        for pattern in _COMPANIONS.get(name, [])
        for path in sorted(BUNDLE.glob(pattern))
    } | {config: text.replace(b"../data/", b"data/").replace(b"config/", b"")}
    for path, content in copies.items():
        if path.exists() and path.read_bytes() != content:
            raise HepsiftError(f"{path} already exists. Choose another -o")
    for path in [path for path in copies if not path.exists()]:
        with replacing(path) as scratch:
            scratch.write_bytes(copies[path])
    return config
