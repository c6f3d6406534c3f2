"""The seeded ntuples, and configs for them."""

import subprocess
from pathlib import Path

import yaml
from harness import CONFIGS, HERE, SCRATCH

# ROOT's settings: the algorithm, then its level.
COMPRESSIONS = {"ZSTD": 505, "ZLIB": 101, "LZMA": 204}
LARGE, SMALL = 8_000_000, 20_000


def ntuple(events: int, kind: str = "ZSTD") -> Path:
    path = SCRATCH / f"{kind.lower()}_{events}.root"
    if not path.exists():
        unfinished = SCRATCH / "unfinished.root"
        how = f'"{ntuple(events)}"' if kind == "RNTuple" else f"{events}, {COMPRESSIONS[kind]}"
        SCRATCH.mkdir(parents=True, exist_ok=True)
        unfinished.unlink(missing_ok=True)
        macro = f'{HERE / "make_events.C"}("{unfinished}", {how})'
        subprocess.run(["root", "-l", "-b", "-q", macro], check=True, stdout=subprocess.DEVNULL)
        unfinished.replace(path)
    with path.open("rb") as stream:  # so that the first tool does not wait for the disk
        while stream.read(1 << 24):
            pass
    return path


def selection_settings(path: Path) -> dict:
    """The example's selection and features."""
    example = yaml.safe_load((CONFIGS / "sneutrino.yaml").read_text())
    samples = {"events": {"role": "background", "files": [str(path)]}}
    kept = {key: example[key] for key in example.keys() - {"models", "fit", "explain"}}
    return kept | {"samples": samples, "scan": {"kinematics": False}}


def checked_config(settings: dict) -> Path:
    """Its expressions have been compiled."""
    path = SCRATCH / "config.yaml"
    path.write_text(yaml.safe_dump(settings, sort_keys=False))
    subprocess.run(["hepsift", "check", path], check=True, capture_output=True)
    return path
