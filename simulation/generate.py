"""`hepsift generate`: shares a card's events among workers and merges them into one ntuple."""

import hashlib
import json
import shutil
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

import numpy as np

from hepsift.errors import HepsiftError
from hepsift.progress import showing
from hepsift.simulation.batch import generate_batch
from hepsift.simulation.card import Card, Masses, Variations, read_card, spectrum_with
from hepsift.simulation.event_files import parts_of
from hepsift.simulation.ntuple import Summary, write_ntuple
from hepsift.storage import checksum, digest, exclusive, write_json
from hepsift.trees import read_column
from hepsift.version import __version__
from hepsift.workers import Task, Workers

_LARGEST_PYTHIA_SEED = 900_000_000


def generate_all(
    card_paths: list[Path], folder: Path, cores: int | None = None, events: int | None = None
) -> Iterator[Summary]:
    """Writes `<card name>.root` for each card, or `<card name>_<point>.root` for each point of
    its grid. An interrupted run resumes at its last batches, and finished files are kept."""
    samples: dict[str, tuple[Path, Card, Masses]] = {}
    for path in card_paths:
        card = read_card(path)
        card = card.model_copy(update={"events": events or card.events})
        for point, masses in (card.grid or {"": {}}).items():
            name = Path(path.name.removesuffix(".gz")).stem + f"_{point}" * bool(point)
            if name in samples:
                raise HepsiftError(f"two cards would write the same file, {name}.root")
            samples[name] = path, card, masses
    with Workers(cores) as workers:
        for name, sample in samples.items():
            yield _generate(*sample, folder / f"{name}.root", workers)


def _generate(
    card_path: Path, card: Card, masses: Masses, target: Path, workers: Workers
) -> Summary:
    spectrum = card.slha and spectrum_with(card.slha, masses)
    physics = [
        card.model_dump(exclude={"slha", "channels", "grid", "variations", "lhe", "hepmc"}),
        spectrum and hashlib.sha256(spectrum).hexdigest(),
    ]
    if card.variations != Variations():
        physics.append(card.variations.model_dump())
    if source := card.lhe or card.hepmc:
        physics.append(checksum(source))
    receipt = Receipt(target, digest(physics, card.model_dump(include={"channels"})))
    if finished := receipt.summary():
        return finished

    if target.exists():
        workers.run([Task(f"opening {target}", partial(_require_generated, target))])
    unfinished = target.parent / f".unfinished-{digest(*physics)}"
    if spectrum:
        card = card.model_copy(update={"slha": unfinished.absolute() / "spectrum.slha"})
    with exclusive(unfinished):
        if card.slha and spectrum:
            card.slha.write_bytes(spectrum)
        parts = _parts(card, unfinished.absolute())
        # Seeds depend on the physics too: two cards left at one seed must not share random numbers.
        seeds = np.random.default_rng(int(digest(*physics), 16)).choice(
            _LARGEST_PYTHIA_SEED, len(parts), replace=False
        )
        batches = [unfinished / f"{index}.npz" for index in range(len(parts))]
        tasks = [
            Task(
                f"Pythia on {card_path}",
                partial(generate_batch, part, int(seed) + 1, size, path),
                size,
            )
            for seed, (part, size), path in zip(seeds, parts, batches, strict=True)
            if not path.exists()
        ]
        with showing(f"generate {target.stem}") as progress:
            workers.run(tasks, progress)
        merge = partial(write_ntuple, card, batches, target)
        [summary] = workers.run([Task("writing the ntuple", merge)])
        receipt.write(summary)
        shutil.rmtree(unfinished)
    return summary


def _require_generated(path: Path) -> None:
    try:
        read_column(path, "Generator_product1")
    except (HepsiftError, KeyError):
        raise HepsiftError(
            f"{path} is not a whole ntuple of `generate`, and would be overwritten. Move it, or "
            "choose another -o"
        ) from None


@dataclass(frozen=True)
class Receipt:
    """Says which card made a file, so that a rerun of many cards skips the finished ones."""

    ntuple: Path
    card_digest: str

    def write(self, summary: Summary) -> None:
        figures = asdict(summary)
        del figures["path"]
        write_json(self._path, {"identity": self._identity(), "summary": figures})

    def summary(self) -> Summary | None:
        with suppress(FileNotFoundError):
            stored = json.loads(self._path.read_bytes())
            if stored["identity"] == self._identity():
                return Summary(self.ntuple, **stored["summary"])
        return None

    @property
    def _path(self) -> Path:
        return self.ntuple.parent / ".generated" / f"{self.ntuple.stem}.json"

    def _identity(self) -> list[str]:
        return [__version__, self.card_digest, checksum(self.ntuple)]


def _parts(card: Card, folder: Path) -> list[tuple[Card, int]]:
    """Each batch's card and size. They are fixed by the card, and not by the number of cores."""
    kind, parts = "lhe" if card.lhe else "hepmc", []
    if source := card.lhe or card.hepmc:
        for index, part in enumerate(parts_of(source, kind, card.events)):
            (folder / f"{index}.{kind}").write_bytes(part.text)
            parts.append((card.model_copy(update={kind: folder / f"{index}.{kind}"}), part.events))
        return parts
    events = card.events or 0
    size = int(np.clip(events // 64, 100, 5000))
    return [(card, min(size, events - start)) for start in range(0, events, size)]
