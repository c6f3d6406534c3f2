"""Peak memory and time of `hepsift select` as the input grows. It needs 12 GB of disk.

./run python benchmarks/scale.py [events] [files]
"""

import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
import uproot
import yaml
from selection import SCRATCH, make_input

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


def measure(label: str, config: dict, folder: Path) -> None:
    path = folder / "config.yaml"
    path.write_text(yaml.safe_dump(config, sort_keys=False))
    subprocess.run(["hepsift", "check", path], check=True, capture_output=True)
    shutil.rmtree(folder / "out", ignore_errors=True)
    started, peak = time.perf_counter(), 0
    command = ["hepsift", "select", path, "-o", folder / "out"]
    process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, sum(p.memory_info().rss for p in (process, *process.children(True))))
        time.sleep(0.05)
    if process.returncode:
        sys.exit(f"{label} failed")
    print(f"| {label} | {time.perf_counter() - started:.1f} s | {peak / 1e6:,.0f} MB |", flush=True)


def events(folder: Path) -> None:
    original, path = make_input(8_000_000)
    config, files = yaml.safe_load(path.read_text()), copies(original, folder, 10)
    for count in 1, 10:
        config["samples"]["events"]["files"] = files[:count]
        measure(f"{8 * count} million events", config, folder)


def files(folder: Path) -> None:
    original, path = make_input(2000)
    config = yaml.safe_load(path.read_text())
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
        measure(label, config, folder)


if __name__ == "__main__":
    SCRATCH.mkdir(parents=True, exist_ok=True)
    print("| Input | Time | Peak memory |\n|---|---|---|")
    for part in sys.argv[1:] or ["events", "files"]:
        with tempfile.TemporaryDirectory(dir=SCRATCH) as name:
            {"events": events, "files": files}[part](Path(name))
