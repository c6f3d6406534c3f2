"""A validated analysis config, with the defaults and lookups that span its sections."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from hepsift.config.checks import check_config
from hepsift.config.document import Document, Keys
from hepsift.config.features import symmetric_features
from hepsift.config.likelihood import Binning, Fit, Region
from hepsift.config.presets import Preset, presets
from hepsift.config.schema import Era, Input, Schema, Weight
from hepsift.config.tables import expand_samples
from hepsift.config.values import Located
from hepsift.config.variations import Source
from hepsift.errors import suggest
from hepsift.storage import digest

CERTIFIED, TRIGGER = "certified", "trigger"
_MOST_SHOWN_SIGNALS = 4


def column_name(expression: str) -> str:
    """The branch that holds a variable or a score in hepsift's event files."""
    reserved = expression in ("event", "weight")
    if expression.isascii() and expression.isidentifier() and not reserved:
        return expression
    words = "_".join(re.findall(r"[A-Za-z][A-Za-z0-9]*", expression))[:60]
    return f"{words}_{digest(expression)[:6]}"


@dataclass(frozen=True)
class Config:
    document: Document
    settings: Schema
    fraction: float = 1.0
    quick_look: str = ""
    """How the config was cut down, if it was."""
    blind_anyway: bool = False
    """Leaving out the signal for a quick look unblinds nothing."""

    @classmethod
    def read(cls, path: Path, files: Sequence[str | Path] = ()) -> "Config":
        """`files` replaces `input.files`, and is relative to the working directory."""
        document = Document.read(path)
        expand_samples(document)
        settings = document.validate(Schema)
        if files:
            if all(sample.files or sample.input.files for sample in settings.samples.values()):
                raise document.error((), "every sample names its own files, so --files has no use")
            given = {
                "files": [
                    str(name if "://" in str(name) else Path(name).expanduser().absolute())
                    for name in files
                ]
            }
            settings = settings.model_copy(
                update={"input": settings.input.model_copy(update=given)}
            )
        config = cls(document, settings)
        check_config(config)
        return config

    def input_of(self, sample: str) -> Input:
        """The sample's own settings over the shared ones. Each level's preset lies beneath it."""
        merged: dict[str, Any] = {}
        for _, level in self._input_levels(sample):
            if level.preset:
                preset = presets()[level.preset]
                merged |= {"tree": None, "weight": preset.weight, "event": preset.event}
            merged |= {
                name: getattr(level, name)
                for name in Input.model_fields
                if getattr(level, name) is not None
            }
        return Input.model_construct(**merged)

    def names_event_key(self, sample: str) -> bool:
        return any(level.event for _, level in self._input_levels(sample))

    def preset_of(self, sample: str) -> Preset | None:
        return presets().get(self.input_of(sample).preset or "")

    def era_of(self, sample: str) -> Era | None:
        return self.settings.eras.get(self.settings.samples[sample].era or "")

    @property
    def luminosity(self) -> float | None:
        """Of the eras that have samples, if there are any."""
        used = {sample.era for sample in self.settings.samples.values()}
        return (
            sum(e.luminosity for name, e in self.settings.eras.items() if name in used)
            or self.settings.luminosity
        )

    def luminosity_of(self, sample: str) -> float | None:
        era = self.era_of(sample)
        return era.luminosity if era else self.settings.luminosity

    def in_era(self, sample: str, section: str) -> dict[str, tuple[Any, Keys]]:
        """The entries of `define` or `corrections` for a sample, and where each is given."""
        found = {
            name: (value, (section, name))
            for name, value in getattr(self.settings, section).items()
        }
        era = self.settings.samples[sample].era or ""
        own = getattr(self.era_of(sample), section, {})
        return found | {name: (value, ("eras", era, section, name)) for name, value in own.items()}

    def definitions(self, sample: str) -> dict[str, Located]:
        """With the names of `weights`, which a systematic can then vary."""
        found = {name: Located(*entry) for name, entry in self.in_era(sample, "define").items()}
        applied = self.weights_of(sample)
        return found | {
            name: Located(weight.value if name in applied else "1.0", ("weights", name))
            for name, weight in self.settings.weights.items()
        }

    def weights_of(self, sample: str) -> dict[str, Weight]:
        if self.settings.samples[sample].role == "data":
            return {}
        own = {
            name
            for s in (sample, *self.alternatives.get(sample, []))
            for name in (s, self.process_of(s))
        }
        return {
            n: w for n, w in self.settings.weights.items() if not w.samples or own & set(w.samples)
        }

    @cached_property
    def cut_names(self) -> list[str]:
        levels = [self.settings, *self.settings.eras.values()]
        masks, triggers = (
            any(getattr(level, key) for level in levels) for key in ("golden_json", "triggers")
        )
        return [*[CERTIFIED] * masks, *[TRIGGER] * triggers, *self.settings.cuts]

    def luminosity_mask(self, sample: str) -> tuple[Path, Keys] | None:
        own, era = self.settings.samples[sample], self.era_of(sample)
        keys: Keys = (
            ("eras", own.era or "", "golden_json") if era and era.golden_json else ("golden_json",)
        )
        name = (era and era.golden_json) or self.settings.golden_json
        return (self.path_of(name, keys), keys) if name and own.role == "data" else None

    def streams_of(self, sample: str) -> dict[str, list[str]]:
        era = self.era_of(sample)
        return (era and era.triggers) or self.settings.triggers

    def triggers_of(self, sample: str) -> tuple[list[str], list[str]]:
        """An event must fire one of the first, and none of the second."""
        streams, own = self.streams_of(sample), self.settings.samples[sample].stream
        if not own:
            return [name for names in streams.values() for name in names], []
        earlier = list(streams)[: list(streams).index(own)]
        return streams[own], [name for stream in earlier for name in streams[stream]]

    def path_of(self, name: str, keys: Keys) -> Path:
        path = self.document.folder_of(*keys) / Path(name).expanduser()
        if not path.exists():
            raise self.document.error(keys, f"there is no file {path}")
        return path

    def model_file(self, model: str) -> Path:
        return self.path_of(
            getattr(self.settings.models[model], "file", ""), ("models", model, "file")
        )

    def shows_data(self, region: str | None) -> bool:
        """Whether a histogram of this region, or of all selected events, may show data."""
        return not self.hides_signal_regions or region in self.regions(
            "control", "validation", "source"
        )

    def input_keys(self, sample: str, setting: str) -> Keys:
        """Where the sample's input `setting` comes from."""
        for keys, level in reversed(self._input_levels(sample)):
            if getattr(level, setting) is not None:
                return (*keys, setting)
        return ("samples", sample, setting)

    def process_of(self, sample: str) -> str:
        return self.settings.samples[sample].process or sample

    def samples(self, role: str) -> list[str]:
        """Without those that only stand in for another under a systematic."""
        samples = self.settings.samples.items()
        return [name for name, own in samples if own.role == role and name not in self.alternatives]

    @cached_property
    def alternatives(self) -> dict[str, list[str]]:
        """For each sample that only stands in for others under a systematic: those others."""
        found: dict[str, list[str]] = {}
        for nominal, sides in (item for s in self.sources() for item in s.settings.replace.items()):
            for _, name in sides.items():
                found.setdefault(name, []).append(nominal)
        return found

    def simulated_samples(self) -> list[str]:
        """The prediction, which includes any estimate from data."""
        return self.samples("signal") + self.samples("background")

    def samples_with_files(self) -> list[str]:
        return [name for name, sample in self.settings.samples.items() if not sample.source]

    def named(self, names: Iterable[str]) -> list[str]:
        """The samples that these names of samples or processes mean."""
        wanted = set(names)
        return [
            name
            for name in self.settings.samples
            if wanted & {name, self.process_of(name)} and name not in self.alternatives
        ]

    def samples_of(self, process: str) -> list[str]:
        return [name for name in self.named([process]) if self.process_of(name) == process]

    def processes(self, role: str) -> list[str]:
        return list(dict.fromkeys(self.process_of(name) for name in self.samples(role)))

    def parameters_of(self, process: str) -> dict[str, float]:
        given = (self.settings.samples[name].parameters for name in self.samples_of(process))
        return next(filter(None, given), {})

    def shown_signals(self) -> list[str]:
        return self.settings.report.signals or self.processes("signal")[:_MOST_SHOWN_SIGNALS]

    @property
    def hides_signal_regions(self) -> bool:
        declared = any(region.role == "signal" for region in self.settings.regions.values())
        searches = declared or bool(self.samples("signal")) or self.blind_anyway
        return searches and not self.settings.unblind

    def is_blind(self, sample: str) -> bool:
        """In all its selected events. With `regions`, data is blind only in the signal regions."""
        is_data = self.settings.samples[sample].role == "data"
        return is_data and self.hides_signal_regions and not self.settings.regions

    def is_partly_blind(self, sample: str) -> bool:
        is_data = self.settings.samples[sample].role == "data"
        return is_data and self.hides_signal_regions and bool(self.settings.regions)

    def regions(self, *roles: str) -> dict[str, Region]:
        """Those with one of the `roles`, if any is given."""
        regions = self.settings.regions or {"selection": Region(role="signal")}
        return {name: r for name, r in regions.items() if r.role in (roles or [r.role])}

    @property
    def fit(self) -> Fit:
        return self.settings.fit or Fit()

    def binning_of(self, region: str) -> Binning:
        own = self.regions()[region]
        return own.fit or (self.fit if own.role == "signal" else Binning())

    @property
    def searches(self) -> bool:
        return bool(self.samples("signal") and self.samples("background"))

    @property
    def declares_likelihood(self) -> bool:
        return bool(self.settings.fit or self.settings.regions or self.settings.systematics)

    @property
    def regions_use_scores(self) -> bool:
        """To tell which events are in a region, or to bin a control region."""
        binned = (self.binning_of(name).variable for name in self.regions("control"))
        windows = any(region.scores for region in self.settings.regions.values())
        return windows or any(variable in self.settings.models for variable in binned)

    def sources(self, sample: str | None = None) -> list[Source]:
        """The entries of all systematics, or those that act on `sample`."""
        if sample is not None:
            return self._sources_by_sample.get(sample, [])
        return [
            Source(name, position, entry)
            for name, entries in self.settings.systematics.items()
            for position, entry in enumerate(entries)
        ]

    def stored_behind(self, sample: str) -> dict[str, int]:
        """The samples with files whose events make up `sample`, and the sign of each."""
        own = self.settings.samples[sample]
        if not own.source:
            return {sample: 1}
        subtracted = dict.fromkeys(self.named(own.subtract or []), -1)
        return dict.fromkeys(self.named([own.source]), 1) | subtracted

    def features_of(self, model: str) -> list[str]:
        """Without a parametrised model's parameters, which follow them."""
        own = self.settings.models[model]
        listed = own.features or self.settings.features or []
        return symmetric_features(listed, self.settings.candidates) if own.symmetries else listed

    def training_mixture(self, model: str) -> dict[tuple[str, ...], float]:
        """Groups of signal samples, and their shares of the training weight."""
        shares = self.settings.models[model].signal or dict.fromkeys(self.processes("signal"), 1)
        return {tuple(self.samples_of(name) or [name]): shares[name] for name in sorted(shares)}

    def training_samples(self, model: str) -> list[str]:
        signal = [name for group in self.training_mixture(model) for name in group]
        return signal + self.samples("background")

    def trained_on(self, model: str) -> list[str]:
        used = set(map(self.process_of, self.training_samples(model)))
        return [process for process in self.processes("signal") if process in used]

    def applies_to(self, model: str) -> list[str]:
        own = self.settings.models[model]
        return own.apply_to or [
            process
            for process in self.processes("signal")
            if set(own.parameters or []) <= set(self.parameters_of(process))
        ]

    def explained_models(self) -> list[str]:
        chosen = self.settings.explain and self.settings.explain.models
        return chosen if isinstance(chosen, list) else list(self.settings.models)

    def scanned_variables(self) -> list[str]:
        return [*(self.settings.features or []), *(self.settings.scan.variables or [])]

    def score_name(self, model: str, signal: str) -> str:
        return f"{model} for {signal}" if self.settings.models[model].parameters else model

    def variables(self) -> list[Located]:
        """The expressions that the config lists for each selected event."""
        settings = self.settings
        lists: list[tuple[Keys, list[str] | None]] = [(("features",), settings.features)]
        lists += [(("models", name, "features"), m.features) for name, m in settings.models.items()]
        lists.append((("scan", "variables"), settings.scan.variables))
        if settings.explain:
            lists.append((("explain", "features"), settings.explain.features))
        if detect := settings.detect:
            lists.append((("detect", "features"), detect.features))
            lists.append(
                (("detect", "study", "also_draw"), detect.study.also_draw if detect.study else None)
            )
        found: dict[str, Located] = {}
        for keys, expressions in lists:
            for text, times in Counter(expressions or []).items():
                if times > 1:
                    raise self.document.error(keys, f"'{text}' is listed twice")
            for index, text in enumerate(expressions or []):
                found.setdefault(text, Located(text, (*keys, index)))
        return list(found.values())

    def require_known(self, name: str, known: Collection[str], kind: str, keys: Keys) -> None:
        if name not in known:
            choices = suggest(name, known) or f" There are: {', '.join(known) or 'none'}."
            raise self.document.error(keys, f"there is no {kind} '{name}'.{choices}")

    @cached_property
    def _sources_by_sample(self) -> dict[str, list[Source]]:
        simulation = [s for s in self.simulated_samples() if not self.settings.samples[s].source]
        found: dict[str, list[Source]] = {}
        for source in self.sources():
            entry = source.settings
            for name in entry.replace or (
                self.named(entry.samples) if entry.samples else simulation
            ):
                found.setdefault(name, []).append(source)
        return found

    def _input_levels(self, sample: str) -> list[tuple[Keys, Input]]:
        own = self.settings.samples[sample]
        return [
            (("input",), self.settings.input),
            (("samples", sample, "input"), own.input),
            (("samples", sample), own),
        ]
