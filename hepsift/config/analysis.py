"""A validated analysis config, with the checks and defaults that span its sections."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from importlib.resources import files as package_files
from pathlib import Path
from typing import Any, NamedTuple

from hepsift.config.document import Document, Keys
from hepsift.config.schema import Input, Schema
from hepsift.errors import suggest
from hepsift.storage import digest


class Located(NamedTuple):
    """An expression, and the keys that lead to it in the config."""

    text: str
    keys: Keys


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

    @classmethod
    def read(cls, path: Path, files: Sequence[str | Path] = ()) -> "Config":
        """`files` replaces `input.files`, and is relative to the working directory."""
        document = Document.read(path)
        settings = document.validate(Schema)
        if files:
            if all(sample.files or sample.input.files for sample in settings.samples.values()):
                raise document.error((), "every sample names its own files, so --files has no use")
            given = {"files": [str(Path(name).expanduser().absolute()) for name in files]}
            settings = settings.model_copy(
                update={"input": settings.input.model_copy(update=given)}
            )
        config = cls(document, settings)
        config._check_samples()
        config._check_objects()
        config._check_models()
        return config

    def input_of(self, sample: str) -> Input:
        """The sample's own settings over the shared ones. Each level's preset lies beneath it."""
        merged: dict[str, Any] = {}
        for keys, level in self._input_levels(sample):
            if level.preset:
                merged |= self._preset(level.preset, (*keys, "preset"))
            merged |= level.model_dump(include=set(Input.model_fields), exclude_none=True)
        return Input.model_construct(**merged)

    def input_keys(self, sample: str, setting: str) -> Keys:
        """Where the sample's input `setting` comes from."""
        for keys, level in reversed(self._input_levels(sample)):
            if getattr(level, setting) is not None:
                return (*keys, setting)
        return ("samples", sample, setting)

    def process_of(self, sample: str) -> str:
        return self.settings.samples[sample].process or sample

    def samples(self, role: str) -> list[str]:
        return [name for name, sample in self.settings.samples.items() if sample.role == role]

    def simulated_samples(self) -> list[str]:
        return self.samples("signal") + self.samples("background")

    def visible_samples(self) -> list[str]:
        return [name for name in self.settings.samples if not self.is_blind(name)]

    def processes(self, role: str) -> list[str]:
        return list(dict.fromkeys(self.process_of(name) for name in self.samples(role)))

    def is_blind(self, sample: str) -> bool:
        is_data = self.settings.samples[sample].role == "data"
        return is_data and bool(self.samples("signal")) and not self.settings.unblind

    def features_of(self, model: str) -> list[str]:
        return self.settings.models[model].features or self.settings.features or []

    def variables(self) -> list[Located]:
        """Every expression that a later stage needs for each selected event."""
        lists: list[tuple[Keys, list[str] | None]] = [(("features",), self.settings.features)]
        lists += [
            (("models", name, "features"), m.features) for name, m in self.settings.models.items()
        ]
        lists.append((("scan", "variables"), self.settings.scan.variables))
        found: dict[str, Located] = {}
        for keys, expressions in lists:
            for text, times in Counter(expressions or []).items():
                if times > 1:
                    raise self.document.error(keys, f"'{text}' is listed twice")
            for index, text in enumerate(expressions or []):
                found.setdefault(text, Located(text, (*keys, index)))
        return list(found.values())

    def _input_levels(self, sample: str) -> list[tuple[Keys, Input]]:
        own = self.settings.samples[sample]
        return [
            (("input",), self.settings.input),
            (("samples", sample, "input"), own.input),
            (("samples", sample), own),
        ]

    def _preset(self, name: str, keys: Keys) -> dict[str, str]:
        presets = {
            entry.name.removesuffix(".yaml"): entry
            for entry in package_files("hepsift.presets").iterdir()
            if entry.name.endswith(".yaml")
        }
        self._require_known(name, presets, "preset", keys)
        return Document.read(Path(str(presets[name]))).validate(Input).model_dump(exclude_none=True)

    def _require_known(self, name: str, known: Collection[str], kind: str, keys: Keys) -> None:
        if name not in known:
            choices = suggest(name, known) or f" There are: {', '.join(known) or 'none'}."
            raise self.document.error(keys, f"there is no {kind} '{name}'.{choices}")

    def _check_samples(self) -> None:
        roles: dict[str, str] = {}
        for name, sample in self.settings.samples.items():
            keys = ("samples", name)
            if not self.input_of(name).files:
                raise self.document.error(keys, "'files' is required")
            if sample.cross_section and not self.settings.luminosity:
                raise self.document.error(
                    (*keys, "cross_section"), "a cross section needs `luminosity`, such as 139 /fb"
                )
            if roles.setdefault(self.process_of(name), sample.role) != sample.role:
                raise self.document.error(keys, f"process '{self.process_of(name)}' has two roles")
        if "all" in self.settings.cuts:
            raise self.document.error(("cuts", "all"), "'all' names the cut flow's first row")

    def _check_objects(self) -> None:
        objects = self.settings.objects
        for index, step in enumerate(self.settings.overlap_removal):
            for key, name in ("discard", step.discard), ("keep", step.keep):
                keys: Keys = ("overlap_removal", index, key)
                self._require_known(name, objects, "object", keys)
                if self.settings.parent_of(name):
                    raise self.document.error(
                        keys, f"'{name}' is derived, so it exists only after overlap removal"
                    )
            if step.discard == step.keep:
                raise self.document.error(keys, "`discard` and `keep` must be different objects")
        taken = set(objects)
        for name, candidate in self.settings.candidates.items():
            for pick, source in candidate.pick.items():
                self._require_known(source, objects, "object", ("candidates", name, "pick", pick))
            for new in name, *candidate.pick:
                if new in taken:
                    raise self.document.error(
                        ("candidates", name), f"'{new}' already names an object, candidate or pick"
                    )
                taken.add(new)

    def _check_models(self) -> None:
        self.variables()
        for name, model in self.settings.models.items():
            if not self.features_of(name):
                raise self.document.error(("models", name), "a model needs `features`")
            for process in model.signal or []:
                keys = ("models", name, "signal")
                self._require_known(process, self.processes("signal"), "signal process", keys)
