"""The time of each stage without a peer, through the command line and from Python.

./run python benchmarks/features.py [EVENTS ...]
"""

import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
from harness import CONFIGS, HERE, SCRATCH, run_once
from inputs import checked_config

from hepsift.trees import write_events

FEATURES, CORES = 16, 2
STAGES = {
    "`select`": {"stage": "select"},
    "`scan`": {"stage": "scan"},
    "`train`: trees and a network, five folds": {"stage": "train"},
    "`apply`": {"stage": "apply"},
    "`fit`, with ten systematics": {"stage": "fit"},
    "`report`": {"stage": "report"},
    "`fit --toys 100`": {"stage": "fit", "toys": 100},
    "`detect`, and its report": {"stage": "detect"},
    "`skim`": {"stage": "skim"},
}


def search(folder: Path, events: int) -> Path:
    """Flat events that all pass: a signal, a background, and a tenth as much data."""
    random, names = np.random.default_rng(events), [f"x{i}" for i in range(FEATURES)]
    sizes = {"signal": events // 2, "background": events // 2, "data": events // 10}
    for number, (role, size) in enumerate(sizes.items()):
        rows = random.standard_t(5, (FEATURES, size)).astype(np.float32)
        if role == "signal":
            rows[:4] = 0.7 * rows[:4] + 0.5 + 0.3 * rows[4:8] ** 2
        keys = {"event": np.arange(size, dtype=np.uint64) + number * events}
        write_events(folder / f"{role}.root", [keys | dict(zip(names, rows, strict=True))])
    samples = {role: {"role": role, "files": str(folder / f"{role}.root")} for role in sizes}
    samples["signal"]["normalise_to"] = sizes["data"] ** 0.5
    samples["background"]["normalise_to"] = sizes["data"]
    return checked_config(
        {
            "samples": samples,
            "features": names,
            "models": {"trees": {"kind": "xgboost"}, "network": {"kind": "dnn", "epochs": 5}},
            "systematics": {
                name: {"weights": {"up": f"1 + 0.02 * tanh({name})"}, "symmetrise": True}
                for name in names[:10]
            },
            "fit": {"variable": "trees"},
            "unblind": True,
        }
    )


def commands(config: Path, folder: Path, stage: str, **options: object) -> list[list[object]]:
    flags = [part for name, value in options.items() for part in (f"--{name}", value)]
    call = f"run({str(folder / 'python')!r}, stage={stage!r}, **{options})"
    return [
        ["hepsift", stage, config, "-o", folder / "command", *flags],
        [sys.executable, "-c", f"import hepsift; hepsift.Analysis.from_file('{config}').{call}"],
    ]


def show(work: str, *ways: list[object]) -> None:
    print(f"| {work} | {' | '.join(str(run_once(way, CORES)) for way in ways)} |", flush=True)


def main(folder: Path, events: int) -> None:
    print(f"\n| {events:,} events | Command line | Python |\n|---|---|---|")
    config = search(folder, events)
    show("`select --dask local`", *commands(config, folder, "select", dask="local"))
    for name in "command", "python":
        shutil.rmtree(folder / name)
    for work, options in STAGES.items():
        show(work, *commands(config, folder, **options))
    for model in "trees", "network":
        paths = f"command/models/{model}", "command/events/signal.root", f"{model}.root"
        listed = ", ".join(f'"{folder / path}"' for path in paths)
        macro = f"{HERE.parent / 'macros' / 'apply_classifier.C'}({listed})"
        show(f"`apply_classifier.C`, {model}, half the events", ["root", "-l", "-b", "-q", macro])
    card, count = CONFIGS / "cards" / "point12_sleptons.yaml", events // 100
    show(
        f"`generate`, {count:,} events",
        ["hepsift", "generate", card, "--events", count, "-o", folder],
    )


if __name__ == "__main__":
    SCRATCH.mkdir(parents=True, exist_ok=True)
    for size in map(int, sys.argv[1:] or [20_000, 400_000]):
        with tempfile.TemporaryDirectory(dir=SCRATCH) as name:
            main(Path(name), size)
