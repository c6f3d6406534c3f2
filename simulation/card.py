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
            "Seeds come from `seed`, and an LHE file from `lhe`."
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
    events: Annotated[Count, Field(le=10**8)] | None = None
    seed: Seed = 1
    slha: Path | None = None
    pythia: OneOrMore[Annotated[str, AfterValidator(_own_seed_only)]] | None = None
    lhe: Path | None = None
    hepmc: Path | None = None
    channels: list[Channel] = []
    hard_process: list[RouletteRule] = []
    filter: Filter | None = None
    objects: Objects = Objects()
    variations: Variations = Variations()
    grid: dict[Identifier, Masses] = {}


def read_card(path: Path) -> Card:
    """An LHE or HepMC file stands for the card that names only it."""
    if kind := re.search(r"\.(lhe|hepmc)[f23]?(\.gz)?$", path.name.lower()):
        return Card.model_validate({kind[1]: path.absolute()})
    document = Document.read(path)
    card = document.validate(Card)
    for key in ("events", "pythia") if not (card.lhe or card.hepmc) else ():
        if not getattr(card, key):
            raise document.error(
                (key,), f"'{key}' is required, unless `lhe` or `hepmc` names a file"
            )
    if card.hepmc and (extra := card.model_fields_set - {"hepmc", "events", "objects"}):
        raise document.error(
            (min(extra),), "the events of a HepMC file are complete, so this has no use"
        )
    for key in ("lhe", "hepmc"):
        if name := getattr(card, key):
            card = card.model_copy(update={key: (document.folder_of(key) / name).absolute()})
    if card.lhe and card.grid:
        raise document.error(("grid",), "the masses of an LHE file's events cannot change")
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
