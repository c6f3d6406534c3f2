"""The ADL queries with combinatorics and jet cleaning."""

import json
import sys
from collections.abc import Iterator

import numpy as np
from harness import CONFIGS, HERE, OUTPUT, SCRATCH, row, run_once, side_by_side
from inputs import LARGE, ntuple

QUERIES = {5: "muon pairs", 6: "jet triplets", 7: "jet cleaning", 8: "lepton pairs and a third"}
PEERS = {"uproot": "queries_awkward.py", "RDataFrame": "queries_rdataframe.py"}
CORES = 2


def rows() -> Iterator[str]:
    path = ntuple(LARGE)
    for query, subject in QUERIES.items():
        arguments = [CONFIGS / "adl" / f"q{query}.yaml", "--files", path]
        run_once(["hepsift", "check", *arguments], CORES)
        commands = {"hepsift": ["hepsift", "select", *arguments, "-o", OUTPUT]} | {
            name: [sys.executable, HERE / "peers" / script, path, SCRATCH / name, CORES, query]
            for name, script in PEERS.items()
        }
        costs = side_by_side(commands, CORES)
        histograms = json.loads((OUTPUT / "results.json").read_text())["histograms"].values()
        ours = np.array([found["processes"]["events"]["yields"] for found in histograms])
        for name in PEERS:
            # The peers' single precision moves a few events across a cut or a bin's edge.
            moved = abs(ours - np.load(SCRATCH / f"{name}.npy")).sum() / ours.sum()
            assert moved < 1e-4, f"{name} differs in {moved:.1e} of the entries of query {query}"
        yield row(f"ADL query {query}, {subject}, two cores", costs.pop("hepsift"), costs, 2, 4)
