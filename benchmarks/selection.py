"""The sneutrino selection: `hepsift select` beside its peers, as whole processes.

./run python benchmarks/selection.py [--events N ...]
"""

import argparse
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import uproot
import yaml

HERE = Path(__file__).resolve().parent
SCRATCH = HERE.parent / "build" / "benchmarks"
PEERS = {"uproot + awkward": "select_awkward.py", "RDataFrame": "select_rdataframe.py"}
REPEATS = 3


def make_input(events: int) -> tuple[Path, Path]:
    path, config = SCRATCH / f"events_{events}.root", SCRATCH / "selection.yaml"
    if not path.exists():
        scratch = SCRATCH / "unfinished.root"
        macro = f'{HERE / "make_events.C"}("{scratch}", {events})'
        subprocess.run(["root", "-l", "-b", "-q", macro], check=True, stdout=subprocess.DEVNULL)
        scratch.replace(path)
    example = yaml.safe_load((HERE.parent / "config" / "sneutrino.yaml").read_text())
    kept = {
        key: example[key]
        for key in (
            "input",
            "objects",
            "overlap_removal",
            "candidates",
            "define",
            "cuts",
            "features",
        )
    }
    samples = {"events": {"role": "background", "files": [str(path)]}}
    config.write_text(
        yaml.safe_dump(kept | {"samples": samples, "scan": {"kinematics": False}}, sort_keys=False)
    )
    return path, config


def seconds(command: list[object], cores: int) -> float:
    allowed = sorted(os.sched_getaffinity(0))[:cores]
    started = time.perf_counter()
    subprocess.run(
        list(map(str, command)),
        check=True,
        capture_output=True,
        preexec_fn=lambda: os.sched_setaffinity(0, allowed),
    )
    return time.perf_counter() - started


def require_same_events(output: Path, peer_output: Path) -> None:
    ours, theirs = (
        uproot.open(output / "events" / "events.root")["Events"].arrays(library="np"),
        np.load(peer_output),
    )
    order = np.argsort(theirs["event"])
    for name, values in theirs.items():
        np.testing.assert_allclose(
            ours[name.replace("genWeight", "weight")], values[order], rtol=1e-6, err_msg=name
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, nargs="+", default=[8_000_000, 20_000])
    SCRATCH.mkdir(parents=True, exist_ok=True)
    output, peer_output = SCRATCH / "selected", SCRATCH / "peer.npz"
    print(f"| Events | Cores | hepsift | {' | '.join(PEERS)} |\n|---|---|---|---|---|")
    for events in parser.parse_args().events:
        path, config = make_input(events)
        seconds(["hepsift", "check", config], 1)  # so that the expressions have been seen before
        for cores in 1, 2:
            times: dict[str, list[float]] = {name: [] for name in ("hepsift", *PEERS)}
            for _ in range(REPEATS):
                shutil.rmtree(output, ignore_errors=True)
                times["hepsift"].append(seconds(["hepsift", "select", config, "-o", output], cores))
                for name, script in PEERS.items():
                    times[name].append(
                        seconds(
                            [sys.executable, HERE / "peers" / script, path, peer_output, cores],
                            cores,
                        )
                    )
                    require_same_events(output, peer_output)
            ours, *peers = (float(np.median(runs)) for runs in times.values())
            ratios = " | ".join(f"{peer:.2f} s ({peer / ours:.1f}×)" for peer in peers)
            print(f"| {events:,} | {cores} | {ours:.2f} s | {ratios} |", flush=True)


if __name__ == "__main__":
    main()
