"""The card that describes one generated sample."""

import re
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from hepsift.config.document import Document, Section
from hepsift.config.values import Count, CrossSection, OneOrMore, Seed

Lepton = Literal["e-", "e+", "mu-", "mu+", "tau-", "tau+"]


def _own_seed_only(setting: str) -> str:
    if re.match(r"\s*(Random:|Beams:(LHEF|frameType\s*=?\s*[45]))", setting, re.IGNORECASE):
        raise ValueError(
            f"'{setting}' cannot be used: every core would repeat the same events. "
            "Seeds come from `seed`, and events from Pythia's own processes."
        )
    return setting


class Signature(Section):
    """Leptons that an event must have, as listed or with all charges reversed."""

    leptons: list[Lepton] = []
    pt: float = Field(0, ge=0)
    eta: float = Field(100, gt=0)


class RouletteRule(Signature):
    keep: float = Field(ge=0, le=1)


class Filter(Signature):
    tau_decays: Count = 1
    heavy_flavour_decays: Count = 1
    least_weight: float = Field(0, ge=0, le=1)


class Channel(Section):
    products: tuple[int, int]
    cross_section: CrossSection


class Objects(Section):
    lepton_pt: float = Field(10, gt=0)
    jet_pt: float = Field(15, gt=0)
    jet_radius: float = Field(0.4, gt=0, le=3)
    tau_momentum: Literal["visible", "full"] = "visible"


class Card(Section):
    events: Count = Field(le=10**8)
    seed: Seed = 1
    slha: Path | None = None
    pythia: OneOrMore[Annotated[str, AfterValidator(_own_seed_only)]]
    channels: list[Channel] = []
    hard_process: list[RouletteRule] = []
    filter: Filter | None = None
    objects: Objects = Objects()


def read_card(path: Path) -> Card:
    document = Document.read(path)
    card = document.validate(Card)
    if card.slha is None:
        return card
    slha = path.parent / card.slha
    if not slha.is_file():
        raise document.error(("slha",), f"there is no file {slha}")
    return card.model_copy(update={"slha": slha.resolve()})
