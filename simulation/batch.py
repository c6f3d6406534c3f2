"""One seeded batch of Pythia events, the unit that a worker generates and a rerun reuses."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from hepsift.errors import HepsiftError
from hepsift.simulation.card import Card, Signature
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
    try:
        generator = _start_generator(card, seed)
        for done in range(0, events, _EVENTS_PER_REPORT):
            report_progress(done / events)
            generator.generate(min(_EVENTS_PER_REPORT, events - done), _SHOWERS_BEFORE_GIVING_UP)
    except RuntimeError as error:
        raise HepsiftError(str(error)) from None
    with replacing(path) as scratch:
        np.savez_compressed(
            scratch,
            channels=[(*channel, total) for channel, total in generator.sum_of_weights().items()],
            totals=[generator.hard_events(), generator.cross_section_pb()],
            **generator.branches(),
        )


def _start_generator(card: Card, seed: int) -> Any:
    try:
        import hepsift._pythia as kernels
    except ImportError:
        raise HepsiftError(
            "hepsift was built without Pythia. Install pythia8 and fastjet-cxx-devel from "
            "conda-forge, then install hepsift again."
        ) from None

    def signature(wanted: Signature) -> Any:
        codes = [_PDG_CODES[lepton] for lepton in wanted.leptons]
        return kernels.Signature(codes, wanted.pt, wanted.eta)

    settings = [*_DEFAULT_SETTINGS, *card.pythia, "Random:setSeed = on", f"Random:seed = {seed}"]
    objects, wanted = card.objects, card.filter
    return kernels.Generator(
        settings,
        str(card.slha or ""),
        kernels.ObjectSettings(
            objects.lepton_pt, objects.jet_pt, objects.jet_radius, objects.tau_momentum == "visible"
        ),
        [kernels.RouletteRule(signature(rule), rule.keep) for rule in card.hard_process],
        wanted
        and kernels.DecayFilter(
            signature(wanted), wanted.tau_decays, wanted.heavy_flavour_decays, wanted.least_weight
        ),
        kernels.VariationSettings(card.variations.pdfs, card.variations.scales),
    )
