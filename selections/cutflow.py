"""Turns a sample's tallies into yields."""

import math
from dataclasses import dataclass
from typing import Any

from hepsift.config.analysis import Config
from hepsift.selections.inputs import SampleFiles
from hepsift.selections.loop import Tally


@dataclass(frozen=True)
class Normalisation:
    raw: float
    """Yield per unit of weight, from the luminosity and the cross section."""
    to_stated_yield: float
    """The further factor that `normalise_to` asks for."""
    sum_of_weights: float | None

    @property
    def total(self) -> float:
        return self.raw * self.to_stated_yield

    @classmethod
    def of(cls, config: Config, files: SampleFiles, before: float, after: float) -> "Normalisation":
        """`before` and `after` sum the weights of all events, and of the selected ones."""
        sample = config.settings.samples[files.sample]
        raw, total = 1.0, None
        if sample.cross_section and (luminosity := config.luminosity_of(files.sample)):
            total = (
                before / config.fraction if files.sum_of_weights is None else files.sum_of_weights
            )
            if total > 0:
                raw = luminosity * sample.cross_section / total
            elif any(file.entries for file in files.files):
                raise config.document.error(
                    ("samples", files.sample), f"the sum of weights is {total:g}, not above zero"
                )
        raw *= sample.k_factor or 1
        selected = raw * after
        stated = (
            config.fraction * sample.normalise_to / selected
            if sample.normalise_to and selected > 0
            else 1.0
        )
        return cls(raw, stated, total)


def cut_flow(
    config: Config, sample: str, tallies: list[Tally], normalisation: Normalisation
) -> list[dict[str, Any]]:
    names = ["all", *config.cut_names]
    tallies = tallies[-len(names) :]
    if config.is_blind(sample):
        # Events in the signal region leave every row, or the rows' difference would show them.
        counts = [tally.events - tallies[-1].events for tally in tallies]
        tallies = [Tally(count, count, count) for count in counts]
    rows = []
    for name, tally in zip(names, tallies, strict=True):
        row = {
            "cut": name,
            "events": tally.events,
            "yield": normalisation.total * tally.weights,
            "error": normalisation.total * math.sqrt(tally.squares),
        }
        if config.settings.samples[sample].normalise_to:
            row["raw_yield"] = normalisation.raw * tally.weights
        rows.append(row)
    return rows
