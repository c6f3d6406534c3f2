"""C++ for what is stored with each selected event, beyond the variables that the config lists."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from hepsift.config.analysis import Config
from hepsift.config.values import Located
from hepsift.config.variations import (
    projection_weight,
    region_flag,
    region_variable,
    transfer_weight,
)
from hepsift.selections.language.code import Code
from hepsift.selections.language.names import EventScope


@dataclass(frozen=True)
class RowWriter:
    config: Config
    sample: str
    code: Code
    scope: EventScope

    def evaluated(self, written: Located, convert: str) -> str:
        return self.code.expression(written, self.scope, convert) + "(e)"

    def in_any(self, regions: Iterable[str]) -> str:
        """By their `cuts` alone: scores do not exist yet."""
        return f"({' || '.join(map(self._in_region, regions))})"

    def built_features(self, listed: Collection[str]) -> dict[str, str]:
        return {
            text: self.evaluated(Located(text, ("models", model, "symmetries")), "as_number")
            for model in self.config.settings.models
            for text in self.config.features_of(model)
            if text not in listed
        }

    def regions(self) -> dict[str, str]:
        config, row = self.config, {}
        for name, region in config.regions().items():
            if config.settings.regions:
                row[region_flag(name)] = f"double({self._in_region(name)})"
            variable = config.binning_of(name).variable
            if variable and variable not in config.settings.models:
                keys = ("regions", name, "fit") if region.fit else ("fit",)
                value = self.evaluated(Located(variable, (*keys, "variable")), "as_number")
                row[region_variable(name)] = f"({self._needed_for(name)} ? {value} : NAN)"
        return row

    def transfer_weights(self) -> dict[str, str]:
        """By the background from data that this sample feeds."""
        samples = self.config.settings.samples
        return {
            name: self.evaluated(
                Located(samples[name].weight or "1", ("samples", name, "weight")), "as_weight"
            )
            for name in self._estimates()
        }

    def transfers(self) -> dict[str, str]:
        origins = self._estimates()
        return {
            transfer_weight(n): f"({origins[n]} ? {w} : 0)"
            for n, w in self.transfer_weights().items()
        }

    def projections(self) -> dict[str, str]:
        if self.config.settings.samples[self.sample].role == "data" and not self._estimates():
            return {}
        return {
            projection_weight(name, value): self.evaluated(
                Located(
                    str(projection.weight).replace("$x", f"({value!r})"),
                    ("projections", name, "weight"),
                ),
                "as_weight",
            )
            for name, projection in self.config.settings.projections.items()
            for value in projection.values or []
        }

    def systematic_weights(self) -> tuple[dict[str, str], dict[str, str]]:
        """Single weights by their label, and arrays by the label that their index completes."""
        sources = [(source, "true") for source in self.config.sources(self.sample)]
        for name, origins in self._estimates().items():
            sources += [(source, origins) for source in self.config.sources(name)]
        factors: dict[str, str] = {}
        arrays = {}
        for source, needed in sources:
            for member, written in source.single_weights().items():
                value = f"({needed} ? {self.evaluated(written, 'as_weight')} : 1)"
                factors.setdefault(source.label(member), value)
            if array := source.whole_array():
                arrays[source.label("")] = self.evaluated(array, "as_weights")
        return factors, arrays

    def _in_region(self, name: str) -> str:
        def build() -> str:
            conditions = [
                self.evaluated(Located(text, ("regions", name, "cuts", index)), "as_condition")
                for index, text in enumerate(self.config.regions()[name].cuts or [])
            ]
            return self.code.cached(" && ".join(conditions) or "true")

        return self.code.once(("region", name), name, build) + "(e)"

    def _needed_for(self, region: str) -> str:
        """Events of a source region stand for those of the region that it estimates."""
        samples = self.config.settings.samples
        origins = [samples[name].regions.get(region) for name in self._estimates()]
        return self.in_any([region, *filter(None, origins)])

    def _estimates(self) -> dict[str, str]:
        """The backgrounds from data that this sample feeds, and the condition on its events."""
        config = self.config
        replaced = config.alternatives.get(self.sample, [])
        return {
            name: self.in_any(sample.regions.values())
            for name, sample in config.settings.samples.items()
            if sample.source and config.stored_behind(name).keys() & {self.sample, *replaced}
        }
