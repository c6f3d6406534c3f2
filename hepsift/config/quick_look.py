"""A config cut down for a quick look."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from hepsift.config.analysis import Config
from hepsift.config.schema import Report
from hepsift.errors import HepsiftError


def limited(config: Config, samples: Sequence[str], fraction: float, systematics: bool) -> Config:
    if not 0 < fraction <= 1:
        raise HepsiftError(
            f"the fraction of events lies above 0 and at most at 1, not at {fraction}"
        )
    settings, changes, limits = config.settings, dict[str, Any](), []
    kept = [name for name in settings.samples if name not in config.alternatives]
    if samples:
        known = [*dict.fromkeys(map(config.process_of, kept)), *kept]
        for name in samples:
            config.require_known(name, list(dict.fromkeys(known)), "process or sample", ())
        behind = {s for name in config.named(samples) for s in (name, *config.stored_behind(name))}
        kept = [name for name in kept if name in behind]
        # Whatever needs the whole prediction goes. Without its scores, a region only grows.
        regions = {
            n: r.model_copy(update={"fit": None})
            for n, r in settings.regions.items()
            if not r.scores or r.role == "signal"
        }
        changes |= {
            "regions": {name: r.model_copy(update={"scores": {}}) for name, r in regions.items()},
            "histograms": {
                n: h for n, h in settings.histograms.items() if h.region in (None, *regions)
            },
            "models": {},
            "projections": {},
            "fit": None,
            "explain": None,
            "detect": None,
            "reference": None,
            "report": Report(**settings.report.model_dump(exclude={"signals"})),
        }
        limits.append(f"only {', '.join(samples)}, and no models or fits")
    if samples or not systematics:
        changes |= {"systematics": {}, "samples": {name: settings.samples[name] for name in kept}}
        limits.append("no systematics")
    if fraction < 1:
        limits.append(
            f"the first {100 * fraction:g}% of each file, so yields are for that share "
            "of the luminosity"
        )
    if not limits:
        return config
    return replace(
        config,
        settings=settings.model_copy(update=changes),
        fraction=fraction,
        quick_look="; ".join(limits),
        blind_anyway=config.hides_signal_regions,
    )
