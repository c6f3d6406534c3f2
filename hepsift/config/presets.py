"""A preset: how one experiment's files hold their events, as a data file."""

from functools import cache

from pydantic import Field

from hepsift.bundle import BUNDLE
from hepsift.config.document import Document, Section
from hepsift.config.values import Expression, OneOrMore


class Bookkeeping(Section):
    """Where the sum of weights before any skim is recorded."""

    tree: str
    sum: OneOrMore[str]
    """The first of these branches that the file has."""
    whole: bool = False
    """Each file repeats the sum of the whole data set, instead of holding its own part."""
    where: dict[str, list[str]] = {}
    latest: str | None = None
    """For lists of sums: the texts that the right one has in other lists, and then its rank."""
    cross_section: str | None = None
    """In pb."""


class Collection(Section):
    prefix: str = Field(alias="from")
    where: Expression | None = None
    rename: dict[str, str] = {}
    energies: list[str] = []
    plain: list[str] = []
    """Patterns. A floating-point field in neither list has no known unit, and is left out."""


class Preset(Section):
    tree: OneOrMore[str]
    recognised_by: str
    weight: Expression
    event: Expression
    bookkeeping: Bookkeeping | None = None
    channel: str | None = None
    """The branch that names the simulated process."""
    energy_unit: float = 1
    """How many of the file's units make a GeV."""
    collections: dict[str, Collection] = {}
    branches: dict[str, OneOrMore[Expression]] = {}
    """Each is the first of its expressions that the file can give."""
    usual_weights: list[str] = []


@cache
def presets() -> dict[str, Preset]:
    paths = sorted((BUNDLE / "config" / "presets").glob("*.yaml"))
    return {path.stem: Document.read(path).validate(Preset) for path in paths}
