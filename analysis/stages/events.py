"""Selected events as arrays, for the stages after `select`. Columns are read when first used."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import numpy as np

from hepsift.analysis.stages.records import PRIVATE
from hepsift.config.analysis import Config, column_name
from hepsift.config.variations import region_flag, transfer_weight
from hepsift.folds import fold_of
from hepsift.storage import file_name
from hepsift.trees import read_column

VARIATION = "hepsift_variation"
VARIED, RELEASED = ".varied", ".released"
"""The further files of a sample: its object variations, and data that its scores unblinded."""
_SCORE, _SAMPLE, _SIGNAL = "score:", ":sample", ":signal"


class Events:
    def __init__(self, read: Callable[[str], np.ndarray]) -> None:
        self.column = cache(read)

    @classmethod
    def joined(cls, parts: Sequence["Events"]) -> "Events":
        return cls(lambda name: np.concatenate([part.column(name) for part in parts]))

    def __getitem__(self, expression: str) -> np.ndarray:
        return self.column(column_name(expression))

    def __len__(self) -> int:
        return len(self.weights)

    def score(self, name: str) -> np.ndarray:
        return self.column(_SCORE + column_name(name))

    @property
    def weights(self) -> np.ndarray:
        return self.column("weight")

    @property
    def keys(self) -> np.ndarray:
        return self.column("event")

    @property
    def is_signal(self) -> np.ndarray:
        return self.column(_SIGNAL)

    def tally(self) -> dict[str, float]:
        weights = self.weights
        error = float(np.sqrt(weights @ weights))
        return {"events": len(weights), "yield": float(weights.sum()), "error": error}

    def where(self, mask: np.ndarray) -> "Events":
        return self if mask.all() else Events(lambda name: self.column(name)[mask])

    def replacing(self, columns: dict[str, np.ndarray]) -> "Events":
        return Events(lambda name: columns[name] if name in columns else self.column(name))

    def scaled(self, factors: np.ndarray | float) -> "Events":
        return self.replacing({"weight": self.weights * factors})

    def with_scores(self, scores: dict[str, np.ndarray]) -> "Events":
        return self.replacing({_SCORE + column_name(name): s for name, s in scores.items()})


@dataclass(frozen=True)
class Part:
    """Stored events that count towards a sample: all of its own, or those of a source region."""

    stored: str
    sign: int
    origin: str | None
    place: Callable[[Events], Events]


@dataclass(frozen=True)
class Store:
    """An output folder's events. Small enough to send to a worker."""

    config: Config
    folder: Path
    selections: dict[str, dict] = field(default_factory=dict)
    """Each sample's record of `select`."""
    factor: float | str = 1.0
    """For a projection: a number, or a stored weight, that scales the whole prediction."""

    def events_path(self, sample: str, suffix: str = "") -> Path:
        return self.folder / "events" / f"{file_name(sample)}{suffix}.root"

    def scores_path(self, sample: str, suffix: str = "") -> Path:
        return self.folder / "scores" / f"{file_name(sample)}{suffix}.root"

    def model_folder(self, model: str) -> Path:
        return self.folder / "models" / file_name(model)

    def histograms_path(self, sample: str) -> Path:
        return self.folder / PRIVATE / f"{file_name(sample)}.histograms.npy"

    def library_scores_path(self, model: str) -> Path:
        return self.folder / PRIVATE / f"{file_name(model)}.npz"

    def stored(self, sample: str, suffix: str = "") -> Events:
        def read(name: str) -> np.ndarray:
            path_of = self.scores_path if name.startswith(_SCORE) else self.events_path
            return read_column(path_of(sample, suffix), name.removeprefix(_SCORE))

        events = Events(read)
        if self.factor == 1:
            return events
        return events.scaled(events[self.factor] if isinstance(self.factor, str) else self.factor)

    def variations(self, sample: str) -> dict[str, Events]:
        """By label."""
        labels, every = self.selections[sample]["variations"], self.stored(sample, VARIED)
        return {label: every.where(every.column(VARIATION) == i) for i, label in enumerate(labels)}

    def parts(self, sample: str) -> Iterator[Part]:
        wanted = self.config.settings.samples[sample]
        if not wanted.source:
            yield Part(sample, 1, None, lambda events: events)
        for target, origin in wanted.regions.items():

            def place(events: Events, target: str = target, origin: str = origin) -> Events:
                events = events.where(events[region_flag(origin)] > 0)
                flags = {
                    column_name(region_flag(name)): np.full(len(events), float(name == target))
                    for name in self.config.regions()
                }
                return events.replacing(flags).scaled(events[transfer_weight(sample)])

            for stored, sign in self.config.stored_behind(sample).items():
                yield Part(stored, sign, origin, place)

    def sample(self, name: str) -> Events:
        events = Events.joined(
            [p.place(self.stored(p.stored)).scaled(p.sign) for p in self.parts(name)]
        )
        index = sorted(self.config.settings.samples).index(name)
        is_signal = self.config.settings.samples[name].role == "signal"
        return events.replacing(
            {_SAMPLE: np.full(len(events), index), _SIGNAL: np.full(len(events), is_signal)}
        )

    def searched(self, samples: list[str], *, by_scores: bool = True) -> Events:
        """In the signal regions, in the order of the samples' names and not of the config."""
        events = Events.joined([self.sample(name) for name in sorted(samples)])
        return events.where(self.in_signal_region(events, by_scores=by_scores))

    def against_background(self, signal: str) -> Events:
        return self.searched(self.config.samples_of(signal) + self.config.samples("background"))

    def data(self) -> Events | None:
        """The events that may be seen."""
        config = self.config
        visible = [name for name in config.samples("data") if not config.is_blind(name)]
        parts = [self.stored(name) for name in visible]
        parts += [self.stored(name, RELEASED) for name in visible if self.releases(name)]
        return Events.joined(parts) if parts else None

    def searched_data(self) -> Events | None:
        data = None if self.config.hides_signal_regions else self.data()
        return None if data is None else data.where(self.in_signal_region(data))

    def releases(self, sample: str) -> bool:
        """Whether only its scores can tell which of its events are blind."""
        windows = any(region.scores for region in self.config.regions("signal").values())
        return windows and self.config.is_partly_blind(sample)

    def among(self, events: Events, samples: Sequence[str]) -> np.ndarray:
        names = sorted(self.config.settings.samples)
        return np.isin(events.column(_SAMPLE), [names.index(name) for name in samples])

    def folds(self, events: Events) -> np.ndarray:
        return fold_of(events.keys, self.config.settings.statistics.folds)

    def in_signal_region(self, events: Events, *, by_scores: bool = True) -> np.ndarray:
        """Where no region is one, everywhere."""
        names = self.config.regions("signal")
        if not names:
            return np.ones(len(events), bool)
        return np.any([self.in_region(events, name, by_scores=by_scores) for name in names], axis=0)

    def in_region(self, events: Events, name: str, *, by_scores: bool = True) -> np.ndarray:
        if not self.config.settings.regions:
            return np.ones(len(events), bool)
        region, inside = self.config.regions()[name], events[region_flag(name)] > 0
        for model, (low, high) in region.scores.items() if by_scores else ():
            inside &= (events.score(model) >= low) & ((events.score(model) < high) | (high == 1))
        if region.role == "validation" and self.config.hides_signal_regions:
            # The prediction must lack what the data lacks.
            inside &= ~self.in_signal_region(events, by_scores=by_scores)
        return inside
