"""Merges generated batches into a NanoAOD-style file."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hepsift.counting import effective_count
from hepsift.errors import HepsiftError
from hepsift.simulation.batch import Batch
from hepsift.simulation.card import Card
from hepsift.trees import Column, write_trees

_KINEMATICS = ["pt", "eta", "phi", "mass"]
_LEPTON = [*_KINEMATICS, "charge", "relIso", "origin"]
_COLLECTIONS = {
    "Electron": _LEPTON,
    "Muon": _LEPTON,
    "Tau": _LEPTON,
    "Jet": [*_KINEMATICS, "hadronFlavour"],
}
_INTEGERS = {"charge", "origin", "hadronFlavour", "id1", "id2", "product1", "product2"}
# As in NanoAOD, digits far below any detector's resolution are dropped: they do not compress.
_MANTISSA_BITS = {"mass": 7, "relIso": 5, "x1": 8, "x2": 8, "scalePDF": 6}
_USUAL_MANTISSA_BITS = 11


@dataclass(frozen=True)
class Summary:
    path: Path
    events: int
    effective_events: float
    hard_events: int
    cross_section_pb: float


def write_ntuple(card: Card, batch_paths: list[Path], path: Path) -> Summary:
    batches = [Batch.load(batch) for batch in batch_paths]

    def joined(name: str) -> np.ndarray:
        return np.concatenate([batch.branches.get(name, []) for batch in batches])

    channel_weights: Counter[tuple[int, int]] = Counter()
    for batch in batches:
        channel_weights.update(batch.channel_weights)
    sum_of_weights = float(channel_weights.total())
    hard_events = [batch.hard_events for batch in batches]
    cross_section = np.average([batch.cross_section_pb for batch in batches], weights=hard_events)
    if card.hepmc:
        cross_section = batches[-1].cross_section_pb  # a running estimate, best at the end
    weights = joined("genWeight")
    if card.channels:
        femtobarns = sum(channel.cross_section for channel in card.channels)
        cross_section = femtobarns / 1000
        first, second = joined("Generator_product1"), joined("Generator_product2")
        factors = np.zeros_like(weights)
        for channel in card.channels:
            low, high = sorted(channel.products)
            if not channel_weights[low, high]:
                raise HepsiftError(f"Pythia made no event in the channel {list(channel.products)}")
            factors[(first == low) & (second == high)] += (
                channel.cross_section / femtobarns * sum_of_weights / channel_weights[low, high]
            )
        weights *= factors

    events = [
        Column("event", np.arange(1, len(weights) + 1, dtype=np.uint64)),
        Column("genWeight", weights.astype(np.float32)),
    ]
    for name in dict.fromkeys(name for batch in batches for name in batch.branches):
        if name.startswith(("MET_", "Generator_", "Weight_")):
            events.append(Column(name, _stored(name, joined(name))))
    for collection, fields in _COLLECTIONS.items():
        counter = f"n{collection}"
        events.append(Column(counter, joined(counter).astype(np.int32)))
        for name in (f"{collection}_{field}" for field in fields):
            events.append(Column(name, _stored(name, joined(name)), counter))
    runs = [
        Column("genEventCount", np.array([sum(hard_events)])),
        Column("genEventSumw", np.array([sum_of_weights])),
        Column("crossSection", np.array([cross_section])),
    ]
    write_trees(path, {"Events": events, "Runs": runs}, compression="lzma")
    effective = float(effective_count(weights.sum(), weights @ weights))
    return Summary(path, len(weights), effective, sum(hard_events), float(cross_section))


def _stored(name: str, values: np.ndarray) -> np.ndarray:
    field = name.partition("_")[2]
    if field in _INTEGERS:
        return values.astype(np.int32)
    bits = _MANTISSA_BITS.get(field, _USUAL_MANTISSA_BITS) + 1
    mantissa, exponent = np.frexp(values)
    return np.ldexp(np.round(np.ldexp(mantissa, bits)), exponent - bits).astype(np.float32)
