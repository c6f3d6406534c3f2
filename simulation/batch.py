"""One seeded batch of Pythia events, the unit that a worker generates and a rerun reuses."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from hepsift.errors import HepsiftError
from hepsift.simulation.card import Card, Signature
from hepsift.simulation.event_files import stated_cross_section
from hepsift.storage import replacing
from hepsift.workers import report_progress

_PDG_CODES = {"e-": 11, "e+": -11, "mu-": 13, "mu+": -13, "tau-": 15, "tau+": -15}
# By default Pythia also decays particles that would reach the detector first.
_DEFAULT_SETTINGS = ["Print:quiet = on", "SLHA:verbose = 0", "ParticleDecays:limitTau0 = on"]
_SHOWERS_BEFORE_GIVING_UP = 20_000
_EVENTS_PER_REPORT = 20


@dataclass(frozen=True)
class Batch:
    branches: dict[str, np.ndarray]
    channel_weights: dict[tuple[int, int], float]
    hard_events: int
    cross_section_pb: float

    @classmethod
    def load(cls, path: Path) -> "Batch":
        with np.load(path) as stored:
            arrays = dict(stored)
        channels = {(int(a), int(b)): float(total) for a, b, total in arrays.pop("channels")}
        hard_events, cross_section = arrays.pop("totals")
        return cls(arrays, channels, int(hard_events), float(cross_section))


def generate_batch(card: Card, seed: int, events: int, path: Path) -> None:
    """The card names a part of its LHE or HepMC file, if it has one."""
    try:
        if card.hepmc:
            branches, cross_section = _kernels().read_hepmc(str(card.hepmc), _object_settings(card))
            weights = branches.get("genWeight", [])
            sums, seen = {(0, 0): sum(weights)}, len(weights)
        else:
            generator = _run_generator(card, seed, events)
            branches, cross_section = generator.branches(), generator.cross_section_pb()
            sums, seen = generator.sum_of_weights(), generator.hard_events()
    except RuntimeError as error:
        raise HepsiftError(str(error)) from None
    if (card.hepmc or card.lhe) and seen != events:
        raise HepsiftError(f"only {seen} of {events} events in a part of the file could be read")
    if card.lhe:
        cross_section = stated_cross_section(card.lhe.read_bytes()) or cross_section
    with replacing(path) as scratch:
        channels = [(*channel, total) for channel, total in sums.items()]
        np.savez_compressed(scratch, channels=channels, totals=[seen, cross_section], **branches)


def _run_generator(card: Card, seed: int, events: int) -> Any:
    generator = _start_generator(card, seed)
    if card.lhe:
        generator.shower_file()
    for done in range(0, 0 if card.lhe else events, _EVENTS_PER_REPORT):
        report_progress(done / events)
        generator.generate(min(_EVENTS_PER_REPORT, events - done), _SHOWERS_BEFORE_GIVING_UP)
    return generator


def _kernels() -> Any:
    try:
        import hepsift._pythia as kernels
    except ImportError:
        raise HepsiftError(
            "hepsift was built without Pythia. Install pythia8, fastjet-cxx-devel and hepmc3 from "
            "conda-forge, then install hepsift again."
        ) from None
    return kernels


def _object_settings(card: Card) -> Any:
    own = card.objects
    return _kernels().ObjectSettings(
        own.lepton_pt, own.jet_pt, own.jet_radius, own.tau_momentum == "visible"
    )


def _start_generator(card: Card, seed: int) -> Any:
    kernels = _kernels()

    def signature(wanted: Signature) -> Any:
        codes = [_PDG_CODES[lepton] for lepton in wanted.leptons]
        return kernels.Signature(codes, wanted.pt, wanted.eta)

    settings = [
        *_DEFAULT_SETTINGS,
        *(card.pythia or []),
        "Random:setSeed = on",
        f"Random:seed = {seed}",
    ]
    wanted = card.filter
    return kernels.Generator(
        settings,
        str(card.slha or ""),
        str(card.lhe or ""),
        _object_settings(card),
        [kernels.RouletteRule(signature(rule), rule.keep) for rule in card.hard_process],
        wanted
        and kernels.DecayFilter(
            signature(wanted), wanted.tau_decays, wanted.heavy_flavour_decays, wanted.least_weight
        ),
        kernels.VariationSettings(card.variations.pdfs, card.variations.scales),
    )
