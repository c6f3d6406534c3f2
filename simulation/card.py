"""The card that describes one generated sample."""

import re
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from hepsift.config.document import Document, Section
from hepsift.config.values import Count, CrossSection, Identifier, OneOrMore, Seed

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


class Variations(Section):
    pdfs: dict[Identifier, str] = {}
    scales: bool = False


Masses = dict[int, float]


class Card(Section):
    events: Count = Field(le=10**8)
    seed: Seed = 1
    slha: Path | None = None
    pythia: OneOrMore[Annotated[str, AfterValidator(_own_seed_only)]]
    channels: list[Channel] = []
    hard_process: list[RouletteRule] = []
    filter: Filter | None = None
    objects: Objects = Objects()
    variations: Variations = Variations()
    grid: dict[Identifier, Masses] = {}


def read_card(path: Path) -> Card:
    document = Document.read(path)
    card = document.validate(Card)
    if card.grid and card.channels:
        raise document.error(
            ("grid",), "the cross sections in `channels` cannot hold for every point of a grid"
        )
    if card.slha is None:
        if card.grid:
            raise document.error(("grid",), "a grid changes the masses of an `slha` spectrum")
        return card
    slha = document.folder_of("slha") / card.slha
    if not slha.is_file():
        raise document.error(("slha",), f"there is no file {slha}")
    for point, masses in card.grid.items():
        try:
            spectrum_with(slha, masses)
        except KeyError as missing:
            raise document.error(
                ("grid", point), f"{slha.name} gives no mass for particle {missing}"
            ) from None
    return card.model_copy(update={"slha": slha.resolve()})


def spectrum_with(slha: Path, masses: Masses) -> bytes:
    """The SLHA file with these entries of its MASS block replaced."""
    lines, in_block, left = slha.read_bytes().splitlines(keepends=True), False, dict(masses)
    for index, line in enumerate(lines):
        words = line.partition(b"#")[0].upper().split()
        if words and words[0].isalpha():
            in_block = words[:2] == [b"BLOCK", b"MASS"]
        elif in_block and words and words[0].isdigit() and int(words[0]) in left:
            lines[index] = b"  %s  %r\n" % (words[0], left.pop(int(words[0])))
    if left:
        raise KeyError(min(left))
    return b"".join(lines)
