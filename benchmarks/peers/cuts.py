"""The sneutrino selection's numbers."""

LIMITS = {"Electron": (15, 2.5), "Muon": (15, 2.5), "Tau": (15, 2.5), "Jet": (20, 2.8)}
OVERLAPS = [
    ("Jet", "Electron", 0.2), ("Jet", "Muon", 0.2), ("Jet", "Tau", 0.2), ("Electron", "Jet", 0.4),
    ("Muon", "Jet", 0.4), ("Tau", "Jet", 0.4), ("Electron", "Tau", 0.4), ("Muon", "Tau", 0.4),
]  # fmt: skip
# Factors on a collection's pT, up and down.
SCALES = [
    (name, (100 + percent) / 100, (100 - percent) / 100)
    for name, count in {"Jet": 4, "Tau": 2, "Muon": 2, "Electron": 2}.items()
    for percent in range(1, count + 1)
]
