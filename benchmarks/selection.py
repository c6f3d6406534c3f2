"""The sneutrino selection in each format, and under object variations."""

import sys
from collections.abc import Iterator

import numpy as np
import uproot
from harness import HERE, OUTPUT, SCRATCH, Cost, row, side_by_side
from inputs import LARGE, SMALL, checked_config, ntuple, selection_settings
from peers.cuts import SCALES

PEERS = {"uproot": "select_awkward.py", "RDataFrame": "select_rdataframe.py"}


def compare(events: int, kind: str, cores: int, *, varied: bool = False) -> tuple[Cost, dict]:
    path = ntuple(events, kind)
    settings = selection_settings(path)
    if varied:
        settings["systematics"] = {
            f"scale{number}": {
                "vary": {f"{name.lower()}.pt": {"up": f"pt * {up}", "down": f"pt * {down}"}}
            }
            for number, (name, up, down) in enumerate(SCALES)
        }
    commands = {"hepsift": ["hepsift", "select", checked_config(settings), "-o", OUTPUT]} | {
        name: [sys.executable, HERE / "peers" / script, path, SCRATCH / name, cores, int(varied)]
        for name, script in PEERS.items()
    }
    costs = side_by_side(commands, cores)
    for name in PEERS:
        require_same_events(dict(np.load(SCRATCH / f"{name}.npz")))
    return costs.pop("hepsift"), costs


def require_same_events(theirs: dict[str, np.ndarray]) -> None:
    variation = theirs.pop("variation")
    for suffix, chosen in ("", variation == 0), (".varied", variation > 0):
        if not chosen.any():
            continue
        ours = uproot.open(OUTPUT / "events" / f"events{suffix}.root")["Events"].arrays(
            library="np"
        )
        order = np.lexsort([variation[chosen], theirs["event"][chosen]])
        for name, values in theirs.items():
            own = ours[name.replace("genWeight", "weight")]
            np.testing.assert_allclose(own, values[chosen][order], rtol=1e-6, err_msg=name)


def rows() -> Iterator[str]:
    yield row("Selection, 8M events, ZSTD, one core", *compare(LARGE, "ZSTD", 1), 2, 3)
    yield row("… on two cores", *compare(LARGE, "ZSTD", 2), 2, 3)
    for kind in "ZLIB", "LZMA", "RNTuple":
        yield row(f"… {kind}, two cores", *compare(LARGE, kind, 2), 1.2, 2)
    yield row("… 20 object variations, two cores", *compare(LARGE, "ZSTD", 2, varied=True), 2, 4)
    yield row("… 20,000 events, two cores", *compare(SMALL, "ZSTD", 2))
