"""ADL queries 5 to 8 in uproot and awkward: queries_awkward.py FILE OUT CORES QUERY."""

import sys

import awkward as ak
import numpy as np
from chunks import over_chunks

KINEMATICS = ["pt", "eta", "phi", "mass"]


def histogram(values: ak.Array, high: float = 200) -> np.ndarray:
    return np.histogram(ak.to_numpy(values), 100, (0, high))[0]


def vectors(events: ak.Array, name: str, *others: str) -> ak.Array:
    pt, eta, phi, mass = (events[f"{name}_{field}"] for field in KINEMATICS)
    pt = pt * np.float64(1)
    z = pt * np.sinh(eta)
    parts = {"x": pt * np.cos(phi), "y": pt * np.sin(phi), "z": z}
    parts["t"] = np.sqrt(pt**2 + z**2 + mass**2)
    return ak.zip(parts | {field: events[f"{name}_{field}"] for field in others})


def summed(parts: tuple[ak.Array, ...], axis: str) -> ak.Array:
    return sum((part[axis] for part in parts[1:]), parts[0][axis])


def mass_of(*parts: ak.Array) -> ak.Array:
    x, y, z, t = (summed(parts, axis) for axis in "xyzt")
    return np.sqrt(abs(t * t - x * x - y * y - z * z))


def query5(events: ak.Array) -> list[np.ndarray]:
    events = events[ak.num(events.Muon_pt) >= 2]
    a, b = ak.unzip(ak.combinations(vectors(events, "Muon", "charge"), 2))
    mass = mass_of(a, b)
    found = ak.any((a.charge != b.charge) & (mass > 60) & (mass < 120), axis=1)
    return [histogram(events.MET_pt[found])]


def query6(events: ak.Array) -> list[np.ndarray]:
    events = events[ak.num(events.Jet_pt) >= 3]
    triplets = ak.combinations(vectors(events, "Jet", "btagCSVV2"), 3)
    nearest = ak.argmin(abs(mass_of(*ak.unzip(triplets)) - 172.5), axis=1, keepdims=True)
    jets = ak.unzip(ak.flatten(triplets[nearest]))
    tag = np.max([ak.to_numpy(jet.btagCSVV2) for jet in jets], axis=0)
    return [histogram(np.hypot(summed(jets, "x"), summed(jets, "y"))), histogram(tag, 1)]


def query7(events: ak.Array) -> list[np.ndarray]:
    def above(name: str, least: float) -> ak.Array:
        found = ak.zip({field: events[f"{name}_{field}"] for field in KINEMATICS[:3]})
        return found[found.pt > least]

    jets = above("Jet", 30)
    for name in "Electron", "Muon":
        a, b = ak.unzip(ak.cartesian([jets, above(name, 10)], nested=True))
        d_phi = abs(a.phi - b.phi)
        squared = (a.eta - b.eta) ** 2 + np.minimum(d_phi, 2 * np.pi - d_phi) ** 2
        jets = jets[~ak.any(squared < 0.16, axis=2)]
    return [histogram(ak.sum(jets.pt, axis=1))]


def query8(events: ak.Array) -> list[np.ndarray]:
    events = events[ak.num(events.Electron_pt) + ak.num(events.Muon_pt) >= 3]
    parts = [vectors(events, name, "pt", "phi", "charge") for name in ("Electron", "Muon")]
    leptons = ak.concatenate([ak.with_field(p, i, "kind") for i, p in enumerate(parts)], axis=1)
    leptons["index"] = ak.local_index(leptons)
    pairs = ak.combinations(leptons, 2, fields=["a", "b"])
    pairs = pairs[(pairs.a.kind == pairs.b.kind) & (pairs.a.charge != pairs.b.charge)]
    found = ak.num(pairs) > 0
    events, leptons, pairs = events[found], leptons[found], pairs[found]
    z = ak.flatten(pairs[ak.argmin(abs(mass_of(pairs.a, pairs.b) - 91.2), axis=1, keepdims=True)])
    others = leptons[(leptons.index != z.a.index) & (leptons.index != z.b.index)]
    third = ak.flatten(others[ak.argmax(others.pt, axis=1, keepdims=True)])
    return [
        histogram(np.sqrt(2 * third.pt * events.MET_pt * (1 - np.cos(third.phi - events.MET_phi))))
    ]


def fields(names: str, *own: str) -> list[str]:
    return [f"{name}_{field}" for name in names.split() for field in own]


QUERIES = {
    "5": (query5, [*fields("Muon", *KINEMATICS, "charge"), "MET_pt"]),
    "6": (query6, fields("Jet", *KINEMATICS, "btagCSVV2")),
    "7": (query7, fields("Jet Electron Muon", *KINEMATICS[:3])),
    "8": (query8, [*fields("Electron Muon", *KINEMATICS, "charge"), "MET_pt", "MET_phi"]),
}

if __name__ == "__main__":
    source, target, cores, number = sys.argv[1:]
    query, branches = QUERIES[number]
    np.save(target, np.sum(over_chunks(query, source, branches, int(cores)), axis=0))
