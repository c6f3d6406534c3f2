"""The wait on a small file, beside a bare ROOT that opens it; and what a second core gains."""

import sys
from collections.abc import Iterator

from harness import CONFIGS, OUTPUT, SCRATCH, Cost, row, run_once, side_by_side
from inputs import LARGE, SMALL, checked_config, ntuple, selection_settings


def within(work: str, cost: Cost, limit: float, peer: str = "") -> str:
    verdict = "met" if cost.seconds <= limit else "**missed**"
    return f"| {work} | {cost} | {peer} | | {limit:.2g} s {verdict} | |"


def rows() -> Iterator[str]:
    path = ntuple(SMALL)
    config = checked_config(selection_settings(path))
    run = (
        f"import hepsift; hepsift.Analysis.from_file('{config}').run(*sys.argv[1:], stage='select')"
    )
    costs = side_by_side(
        {
            "`--help`": ["hepsift", "--help"],
            "`check`, 20,000 events": ["hepsift", "check", config],
            "`select`, 20,000 events": ["hepsift", "select", config, "-o", OUTPUT],
            "… from Python": [sys.executable, "-c", f"import sys; {run}", OUTPUT],
            "ROOT": [sys.executable, "-c", f"import ROOT; ROOT.TFile('{path}')"],
        },
        2,
    )
    bare = costs.pop("ROOT")
    yield within("`--help`", costs.pop("`--help`"), 0.3)
    for work, cost in costs.items():
        yield within(work, cost, bare.seconds + 1, f"`import ROOT` {bare}")

    example = ["hepsift", "run", CONFIGS / "sneutrino.yaml", "-o", SCRATCH / "example"]
    run_once(example, 2)
    yield within("The example again, unchanged", side_by_side({"": example}, 2)[""], 1)

    for kind in "ZSTD", "ZLIB":
        config = checked_config(selection_settings(ntuple(LARGE, kind)))
        command = {"": ["hepsift", "select", config, "-o", OUTPUT]}
        one, two = (side_by_side(command, cores)[""] for cores in (1, 2))
        yield row(f"Two cores, 8M events, {kind}", two, {"one core": one}, 1.7)
