"""`hepsift generate`: shares a card's events among workers and merges them into one ntuple."""

import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from hepsift.errors import HepsiftError
from hepsift.progress import showing
from hepsift.simulation.batch import generate_batch
from hepsift.simulation.card import Card, read_card
from hepsift.simulation.ntuple import Summary, write_ntuple
from hepsift.storage import checksum, digest, exclusive
from hepsift.workers import Task, Workers

_LARGEST_PYTHIA_SEED = 900_000_000


def generate_all(
    card_paths: list[Path], folder: Path, cores: int | None = None, events: int | None = None
) -> Iterator[Summary]:
    """Writes `<card name>.root` for each card. An interrupted run resumes at its last batches."""
    cards = {path: read_card(path) for path in card_paths}
    if len({path.stem for path in card_paths}) < len(card_paths):
        raise HepsiftError("two cards have the same name, and would write the same file")
    for path, card in cards.items():
        yield _generate(
            path, card.model_copy(update={"events": events or card.events}), folder, cores
        )


def _generate(card_path: Path, card: Card, folder: Path, cores: int | None) -> Summary:
    physics = card.model_dump(exclude={"slha", "channels"}), card.slha and checksum(card.slha)
    unfinished = folder / f".unfinished-{digest(*physics)}"
    sizes = _batch_sizes(card)
    # Seeds depend on the physics too: two cards left at one seed must not share random numbers.
    seeds = np.random.default_rng(int(digest(*physics), 16)).choice(
        _LARGEST_PYTHIA_SEED, len(sizes), replace=False
    )
    batches = [unfinished / f"{index}.npz" for index in range(len(sizes))]
    tasks = [
        Task(
            f"Pythia on {card_path}", partial(generate_batch, card, int(seed) + 1, size, path), size
        )
        for seed, size, path in zip(seeds, sizes, batches, strict=True)
        if not path.exists()
    ]
    with exclusive(unfinished), Workers(cores) as workers:
        with showing(f"generate {card_path.stem}") as progress:
            workers.run(tasks, progress)
        merge = partial(write_ntuple, card, batches, folder / f"{card_path.stem}.root")
        [summary] = workers.run([Task("writing the ntuple", merge)])
        shutil.rmtree(unfinished)
    return summary


def _batch_sizes(card: Card) -> list[int]:
    """Fixed by the card alone, so that the events do not depend on the number of cores."""
    size = int(np.clip(card.events // 64, 100, 5000))
    return [min(size, card.events - start) for start in range(0, card.events, size)]
