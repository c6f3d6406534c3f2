"""The checks of a config that span its sections."""

from collections import Counter
from collections.abc import Iterable
from typing import TYPE_CHECKING

from hepsift.config.document import Keys
from hepsift.config.presets import presets
from hepsift.config.variations import Source

if TYPE_CHECKING:
    from hepsift.config.analysis import Config


def check_config(config: "Config") -> None:
    for check in (
        _samples,
        _data_taking,
        _objects,
        _histograms,
        _models,
        _regions,
        _estimates,
        _systematics,
        _studies,
    ):
        check(config)


def _known(config: "Config", names: Iterable[str] | None, kind: str, keys: Keys) -> None:
    def with_processes(samples: list[str]) -> list[str]:
        return list(dict.fromkeys([*map(config.process_of, samples), *samples]))

    settings = config.settings
    known: dict[str, Iterable[str]] = {
        "object": settings.objects,
        "model": settings.models,
        "region": settings.regions,
        "sample": settings.samples,
        "era": settings.eras,
        "candidate": settings.candidates,
        "cut": config.cut_names,
        "signal process": config.processes("signal"),
        "background process": config.processes("background"),
        "signal process or sample": with_processes(config.samples("signal")),
        "data process or sample": with_processes(config.samples("data")),
        "simulated process or sample": with_processes(config.simulated_samples()),
    }
    for name in names or []:
        config.require_known(name, list(known[kind]), kind, keys)


def _samples(config: "Config") -> None:
    error, roles, points = config.document.error, dict[str, str](), dict[str, object]()
    for name, sample in config.settings.samples.items():
        keys, process = ("samples", name), config.process_of(name)
        for level, own in (
            (("input",), config.settings.input),
            ((*keys, "input"), sample.input),
            (keys, sample),
        ):
            if own.preset:
                config.require_known(own.preset, presets(), "preset", (*level, "preset"))
        if not sample.source and not config.input_of(name).files:
            raise error(keys, "'files' is required")
        if sample.cross_section and not (config.settings.luminosity or config.settings.eras):
            raise error(
                (*keys, "cross_section"), "a cross section needs `luminosity`, such as 139 /fb"
            )
        if roles.setdefault(process, sample.role) != sample.role:
            raise error(keys, f"process '{process}' has two roles")
        if sample.parameters and points.setdefault(process, sample.parameters) != sample.parameters:
            raise error(keys, f"the samples of '{process}' have different `parameters`")
    if "all" in config.settings.cuts:
        raise error(("cuts", "all"), "'all' names the cut flow's first row")


def _data_taking(config: "Config") -> None:
    settings, error = config.settings, config.document.error
    if settings.eras and settings.luminosity:
        raise error(("luminosity",), "with `eras`, the luminosity is the sum of theirs")
    for name in config.samples_with_files():
        sample, keys = settings.samples[name], ("samples", name)
        if settings.eras and not sample.era:
            raise error(keys, f"'era' is required: one of {', '.join(settings.eras)}")
        _known(config, filter(None, [sample.era]), "era", (*keys, "era"))
        if sample.stream:
            config.require_known(
                sample.stream, config.streams_of(name), "stream under `triggers`", (*keys, "stream")
            )
        if sample.stream and sample.role != "data":
            raise error((*keys, "stream"), "only data comes in streams")
    for name, times in Counter(config.cut_names).items():
        if times > 1:
            raise error(
                ("cuts", name),
                f"'{name}' already names the cut that `golden_json` or `triggers` adds",
            )
    for name, weight in settings.weights.items():
        _known(config, filter(None, [weight.after]), "cut", ("weights", name, "after"))
        _known(config, weight.samples, "simulated process or sample", ("weights", name, "samples"))
        if name in settings.define or any(name in era.define for era in settings.eras.values()):
            raise error(("weights", name), f"'{name}' is also under `define`")


def _histograms(config: "Config") -> None:
    settings = config.settings
    for name, histogram in settings.histograms.items():
        keys = ("histograms", name)
        _known(config, filter(None, [histogram.without]), "cut", (*keys, "without"))
        _known(config, filter(None, [histogram.region]), "region", (*keys, "region"))
        if histogram.region and settings.regions[histogram.region].scores:
            raise config.document.error(
                keys, "histograms are filled before there are scores. Use the region's `fit`"
            )
        if not histogram.region and any(sample.source for sample in settings.samples.values()):
            raise config.document.error(
                keys, "a background from data exists only in regions: give a `region`"
            )


def _objects(config: "Config") -> None:
    settings, error = config.settings, config.document.error
    for index, step in enumerate(settings.overlap_removal):
        for key, name in ("discard", step.discard), ("keep", step.keep):
            keys: Keys = ("overlap_removal", index, key)
            _known(config, [name], "object", keys)
            if settings.parents_of(name):
                raise error(keys, f"'{name}' is derived, so it exists only after overlap removal")
        if step.discard == step.keep:
            raise error(keys, "`discard` and `keep` must be different objects")
    for name in settings.objects:
        _known(config, settings.parents_of(name), "object", ("objects", name, "from"))
    taken = set(settings.objects)
    for name, candidate in settings.candidates.items():
        _known(config, candidate.without, "candidate", ("candidates", name, "without"))
        for pick, source in candidate.pick.items():
            _known(config, [source], "object", ("candidates", name, "pick", pick))
        for new in name, *candidate.pick:
            if new in taken:
                raise error(
                    ("candidates", name), f"'{new}' already names an object, candidate or pick"
                )
            taken.add(new)


def _models(config: "Config") -> None:
    error = config.document.error
    config.variables()
    for name, model in config.settings.models.items():
        keys, listed = ("models", name), model.features or config.settings.features
        if not listed:
            raise error(keys, "a model needs `features`")
        _known(config, model.signal, "signal process or sample", (*keys, "signal"))
        _known(config, model.apply_to, "signal process", (*keys, "apply_to"))
        chosen = Counter(s for group in config.training_mixture(name) for s in group)
        if twice := [sample for sample, times in chosen.items() if times > 1]:
            raise error((*keys, "signal"), f"'{twice[0]}' is listed, and so is its process")
        for parameter in model.parameters or []:
            if parameter in listed:
                raise error((*keys, "parameters"), f"'{parameter}' is already a feature")
            for process in *config.trained_on(name), *(model.apply_to or []):
                if parameter not in config.parameters_of(process):
                    raise error(
                        (*keys, "parameters"), f"'{process}' has no '{parameter}' in `parameters`"
                    )


def _regions(config: "Config") -> None:
    settings, error = config.settings, config.document.error
    if settings.fit and not config.searches:
        raise error(("fit",), "this needs a signal sample and a background sample")
    if config.samples("signal") and not config.regions("signal"):
        raise error(("regions",), "one region needs `role: signal`")
    _known(config, config.fit.free, "background process", ("fit", "free"))
    for name, region in settings.regions.items():
        keys = ("regions", name)
        _known(config, region.scores, "model", (*keys, "scores"))
        for model, (low, high) in region.scores.items():
            if not 0 <= low < high <= 1:
                raise error((*keys, "scores", model), "expected [low, high] within 0 to 1")
            if settings.models[model].parameters:
                raise error((*keys, "scores", model), "its score differs from signal to signal")
        if region.role == "source" and (region.scores or region.fit):
            raise error(keys, "a source region takes only `cuts`")
        if region.role != "signal" and config.binning_of(name).bins == "kde":
            raise error((*keys, "fit", "bins"), "only a signal region can use `kde`")


def _estimates(config: "Config") -> None:
    """The backgrounds that come from data."""
    error = config.document.error
    for name, sample in config.settings.samples.items():
        if not sample.source:
            continue
        keys = ("samples", name)
        _known(config, [sample.source], "data process or sample", (*keys, "from"))
        _known(config, sample.subtract, "simulated process or sample", (*keys, "subtract"))
        _known(config, [*sample.regions, *sample.regions.values()], "region", (*keys, "regions"))
        if any(config.settings.samples[s].source for s in config.named(sample.subtract or [])):
            raise error((*keys, "subtract"), "only simulation can be subtracted")
        for target, origin in sample.regions.items():
            roles = [config.settings.regions[region].role for region in (target, origin)]
            if roles[0] == "source" or roles[1] != "source":
                raise error(
                    (*keys, "regions", target),
                    "write `region: its source`, where only the second has `role: source`",
                )


def _systematics(config: "Config") -> None:
    for source in config.sources():
        entry, keys = source.settings, source.keys
        _known(config, entry.samples, "simulated process or sample", (*keys, "samples"))
        _known(config, entry.regions, "region", (*keys, "regions"))
        for nominal, sides in entry.replace.items():
            others = [other for _, other in sides.items()]
            _known(config, [nominal, *others], "sample", (*keys, "replace", nominal))
            for name in nominal, *others:
                own = config.settings.samples[name]
                if own.role == "data" or own.source or nominal in config.alternatives:
                    raise config.document.error(
                        (*keys, "replace", nominal),
                        "a nominal simulated sample is replaced by another simulated one",
                    )
        estimates = [
            s for s in config.named(entry.samples or []) if config.settings.samples[s].source
        ]
        if estimates and (entry.vary or entry.keep_norm):
            raise config.document.error(
                keys,
                f"'{estimates[0]}' comes from data, so it takes neither `vary` nor `keep_norm`",
            )
        for target in entry.vary:
            _varied_target(config, source, target)
    for sample in config.simulated_samples():
        covered: dict[str, set[str]] = {}
        for source in config.sources(sample):
            regions = set(source.settings.regions or config.regions())
            if regions & covered.setdefault(source.name, set()):
                raise config.document.error(source.keys, f"two entries act on '{sample}'")
            covered[source.name] |= regions


def _varied_target(config: "Config", source: Source, target: str) -> None:
    keys, (name, dot, _) = (*source.keys, "vary", target), target.partition(".")
    if dot:
        _known(config, [name], "object", keys)
        if parents := config.settings.parents_of(name):
            raise config.document.error(keys, f"'{name}' is derived: vary '{parents[0]}' instead")


def _studies(config: "Config") -> None:
    settings = config.settings
    if settings.reference:
        _known(config, [settings.reference], "signal process", ("reference",))
    _known(config, settings.report.signals, "signal process", ("report", "signals"))
    if explain := settings.explain:
        _known(config, explain.models, "model", ("explain", "models"))
        chosen = [explain.signal] if explain.signal else []
        _known(config, chosen, "signal process", ("explain", "signal"))
    if detect := settings.detect:
        _known(config, detect.regions, "region", ("detect", "regions"))
        keys: Keys = ("detect", "study")
        if detect.study and not config.searches:
            raise config.document.error(keys, "this needs a signal sample and a background sample")
        for name in detect.study.misspecified if detect.study else ():
            config.require_known(
                name,
                detect.features or settings.features or [],
                "feature",
                (*keys, "misspecified", name),
            )
        chosen = [detect.signal] if detect.signal else []
        _known(config, chosen, "signal process", ("detect", "signal"))
    for name, projection in settings.projections.items():
        keys = ("projections", name)
        _known(config, projection.models, "model", (*keys, "models"))
        _known(config, projection.signals, "signal process", (*keys, "signals"))
        if projection.luminosity and not config.luminosity:
            raise config.document.error(keys, "this needs the config's own `luminosity`")
