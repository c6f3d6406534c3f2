"""The sneutrino selection in uproot and awkward: select_awkward.py FILE OUT CORES VARIED."""

import sys
from functools import partial

import awkward as ak
import numpy as np
from chunks import over_chunks
from cuts import LIMITS, OVERLAPS, SCALES

FIELDS = {name: ["pt", "eta", "phi"] + ["charge"] * (name in ("Muon", "Tau")) for name in LIMITS}
SCALARS = ["event", "genWeight", "MET_pt", "MET_phi"]


def accepted(events: ak.Array, name: str, factor: float = 1) -> ak.Array:
    fields = {field: events[f"{name}_{field}"] for field in FIELDS[name]}
    if factor != 1:
        fields["pt"] = ak.values_astype(fields["pt"] * np.float64(factor), np.float32)
    found, (pt, eta) = ak.zip(fields), LIMITS[name]
    return found[(found.pt >= pt) & (abs(found.eta) < np.float64(eta))]


def select_all(scales: list, events: ak.Array) -> list[dict[str, np.ndarray]]:
    events = events[(ak.num(events.Tau_pt) >= 2) & (ak.num(events.Muon_pt) >= 1)]
    events = ak.to_packed(events) if scales else events
    nominal = {name: accepted(events, name) for name in LIMITS}
    changes = ({name: accepted(events, name, f)} for name, *factors in scales for f in factors)
    found = [select(events, nominal), *(select(events, nominal | change) for change in changes)]
    return [own | {"variation": np.full(len(own["event"]), i)} for i, own in enumerate(found)]


def select(events: ak.Array, objects: dict[str, ak.Array]) -> dict[str, np.ndarray]:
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
    source, target, cores, varied = sys.argv[1:]
    branches = [f"{name}_{field}" for name, fields in FIELDS.items() for field in fields]
    each = partial(select_all, SCALES * int(varied))
    parts = [
        p for chunk in over_chunks(each, source, branches + SCALARS, int(cores)) for p in chunk
    ]
    np.savez(target, **{name: np.concatenate([part[name] for part in parts]) for name in parts[0]})
