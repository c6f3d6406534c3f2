"""A sample's selection as a data frame in the caller's process."""

from dataclasses import replace
from typing import Any

from hepsift.config.analysis import Config
from hepsift.errors import HepsiftError
from hepsift.libraries import require_safe_root
from hepsift.selections.cutflow import Normalisation
from hepsift.selections.inputs import SampleFiles
from hepsift.selections.loop import selection_frame
from hepsift.selections.program import build_program


def sample_frame(config: Config, sample: str) -> Any:
    require_safe_root()
    if config.is_blind(sample):
        raise HepsiftError(
            f"the selected events of '{sample}' are blind until the config says `unblind: true`"
        )
    wanted = config.settings.samples[sample]
    if wanted.source:
        raise HepsiftError(f"'{sample}' is estimated from '{wanted.source}', and has no files")
    files = SampleFiles.open(config, sample)
    built = build_program(config, files, every_column=True)
    unfiltered = selection_frame(replace(built, cuts=[]), files.files, config.fraction)
    selected = selection_frame(built, files.files, config.fraction)

    def summed(frame: Any, column: str, needed: object) -> float:
        """Reads the events only if the normalisation depends on them."""
        return frame.Sum["double"](column).GetValue() if needed else 0.0

    before = summed(
        unfiltered,
        "hepsift_generator_weight",
        wanted.cross_section and files.sum_of_weights is None,
    )
    scale = Normalisation.of(
        config, files, before, summed(selected, "hepsift_weight", wanted.normalise_to)
    ).total
    return selected.Define("weight", f"hepsift_weight * {scale!r}")
