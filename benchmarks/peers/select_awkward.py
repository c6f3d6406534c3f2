"""The sneutrino selection in uproot and awkward: select_awkward.py FILE OUT.npz CORES."""

import sys
from concurrent.futures import ProcessPoolExecutor

import awkward as ak
import numpy as np
import uproot

STEP = 500_000
LIMITS = {"Electron": (15, 2.5), "Muon": (15, 2.5), "Tau": (15, 2.5), "Jet": (20, 2.8)}
OVERLAPS = [
    ("Jet", "Electron", 0.2), ("Jet", "Muon", 0.2), ("Jet", "Tau", 0.2), ("Electron", "Jet", 0.4),
    ("Muon", "Jet", 0.4), ("Tau", "Jet", 0.4), ("Electron", "Tau", 0.4), ("Muon", "Tau", 0.4),
]  # fmt: skip
FIELDS = {name: ["pt", "eta", "phi"] + ["charge"] * (name in ("Muon", "Tau")) for name in LIMITS}
SCALARS = ["event", "genWeight", "MET_pt", "MET_phi"]


def select(path: str, start: int) -> dict[str, np.ndarray]:
    branches = [f"{name}_{field}" for name, fields in FIELDS.items() for field in fields]
    with uproot.open(path, array_cache=None) as file:
        events = file["Events"].arrays(
            branches + SCALARS, entry_start=start, entry_stop=start + STEP
        )
    events = events[(ak.num(events.Tau_pt) >= 2) & (ak.num(events.Muon_pt) >= 1)]
    objects = {}
    for name, (pt, eta) in LIMITS.items():
        found = ak.zip({field: events[f"{name}_{field}"] for field in FIELDS[name]})
        objects[name] = found[(found.pt >= pt) & (abs(found.eta) < np.float64(eta))]
    enough = (ak.num(objects["Tau"]) >= 2) & (ak.num(objects["Muon"]) >= 1)
    events, objects = events[SCALARS][enough], {name: o[enough] for name, o in objects.items()}

    for discard, keep, radius in OVERLAPS:
        a, b = ak.unzip(ak.cartesian([objects[discard], objects[keep]], nested=True))
        d_phi = abs(a.phi - np.float64(1) * b.phi)
        squared = (a.eta - np.float64(1) * b.eta) ** 2 + np.minimum(d_phi, 2 * np.pi - d_phi) ** 2
        objects[discard] = objects[discard][~ak.any(squared < radius**2, axis=2)]

    pairs = ak.combinations(objects["Tau"], 2, fields=["tau1", "tau2"])
    pairs = pairs[pairs.tau1.charge == pairs.tau2.charge]
    triplets = ak.cartesian({"taus": pairs, "mu": objects["Muon"]})
    triplets = triplets[triplets.mu.charge == -triplets.taus.tau1.charge]
    found = ak.num(triplets) > 0
    first = triplets[found][:, 0]
    columns = {name: events[name][found] for name in SCALARS}
    for name, pick in ("tau1", first.taus.tau1), ("tau2", first.taus.tau2), ("mu", first.mu):
        columns |= {f"{name}_{field}": pick[field] for field in ("pt", "eta", "phi")}
    columns |= {f"n_{name.lower()}": ak.num(o)[found] for name, o in objects.items()}
    columns["ht"] = sum(ak.sum(o.pt[found], axis=1) for o in objects.values())
    return {name: ak.to_numpy(values) for name, values in columns.items()}


if __name__ == "__main__":
    source, target, cores = sys.argv[1:]
    starts = range(0, uproot.open(source)["Events"].num_entries, STEP)
    with ProcessPoolExecutor(int(cores)) as pool:
        parts = list((pool.map if int(cores) > 1 else map)(select, [source] * len(starts), starts))
    np.savez(target, **{name: np.concatenate([part[name] for part in parts]) for name in parts[0]})
