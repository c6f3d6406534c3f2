"""Peak memory and time of `hepsift select` as the input grows. It needs 12 GB of disk.

./run python benchmarks/scale.py [events] [files]
"""

import shutil
import sys
import tempfile
from pathlib import Path

import uproot
from harness import OUTPUT, SCRATCH, run_once
from inputs import LARGE, checked_config, ntuple, selection_settings

SAMPLES, FILES_PER_SAMPLE, SYSTEMATICS, VARIED_OBJECTS = 200, 25, 100, 20


def copies(original: Path, folder: Path, count: int) -> list[str]:
    """Each gets its own identifier, because hepsift refuses a file's copy."""
    with uproot.open(original) as file, original.open("rb") as stream:
        position = stream.read(200).index(file.file.uuid.bytes)
    paths = [str(folder / f"{number}.root") for number in range(count)]
    for number, path in enumerate(paths):
        with Path(shutil.copy(original, path)).open("r+b") as stream:
            stream.seek(position)
            stream.write(number.to_bytes(16))
    return paths


def measure(label: str, settings: dict) -> None:
    shutil.rmtree(OUTPUT, ignore_errors=True)
    cost = run_once(["hepsift", "select", checked_config(settings), "-o", OUTPUT], 2)
    print(f"| {label} | {cost} |", flush=True)


def events(folder: Path) -> None:
    original = ntuple(LARGE)
    config, files = selection_settings(original), copies(original, folder, 10)
    for count in 1, 10:
        config["samples"]["events"]["files"] = files[:count]
        measure(f"{8 * count} million events", config)


def files(folder: Path) -> None:
    original = ntuple(2000)
    config = selection_settings(original)
    paths = copies(original, folder, SAMPLES * FILES_PER_SAMPLE)
    config["systematics"] = {
        f"source{n}": {"vary": {"tau.pt": {"up": f"pt * (1 + {n + 1} * 0.001)"}}}
        if n < VARIED_OBJECTS
        else {"weights": {"up": f"1 + {n} * 1e-5 * MET_pt"}}
        for n in range(SYSTEMATICS)
    }
    for count in SAMPLES // 10, SAMPLES:
        config["samples"] = {
            f"sample{n}": {"role": "background", "files": paths[n::SAMPLES]} for n in range(count)
        }
        label = f"{count} samples, {count * FILES_PER_SAMPLE:,} files, {SYSTEMATICS} systematics"
        measure(label, config)


if __name__ == "__main__":
    SCRATCH.mkdir(parents=True, exist_ok=True)
    print("| Input | Time and peak memory |\n|---|---|")
    for part in sys.argv[1:] or ["events", "files"]:
        with tempfile.TemporaryDirectory(dir=SCRATCH) as name:
            {"events": events, "files": files}[part](Path(name))
