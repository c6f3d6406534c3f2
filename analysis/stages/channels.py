"""Fills the regions' histograms from stored events, under every systematic."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np

from hepsift.analysis.stages.events import Events, Part, Store
from hepsift.analysis.stages.variations import varied_events
from hepsift.analysis.statistics.channels import Cells, Channel, Process, even_edges, repaired
from hepsift.analysis.statistics.shifts import shifts_of
from hepsift.analysis.statistics.templates import Templates, bin_of, build_templates
from hepsift.config.likelihood import Binning
from hepsift.config.variations import Source, region_variable
from hepsift.errors import NoResult

Values = Callable[[Events], np.ndarray]
_ONE_BIN = np.array([0.0, 1.0])


@dataclass(frozen=True)
class _Axis:
    region: str
    edges: np.ndarray
    values: Values
    passing: Values | None


@dataclass
class ChannelMaker:
    store: Store
    signal: str
    notes: dict[str, None] = field(default_factory=dict)
    applied: dict[tuple[str, str, str], Source] = field(default_factory=dict)
    """The entry behind each nuisance parameter, by region, process and parameter."""

    def __post_init__(self) -> None:
        self._stored, self._variations = cache(self.store.stored), cache(self.store.variations)

    def declared(self, *roles: str) -> list[Channel]:
        config = self.store.config
        return [self.binned(name, config.binning_of(name)) for name in config.regions(*roles)]

    def counted(self, region: str, passing: Values | None) -> Channel:
        axis = _Axis(region, _ONE_BIN, lambda events: np.zeros(len(events)), passing)
        return self._channel(axis, None, None)

    def binned(self, region: str, binning: Binning) -> Channel:
        config, variable = self.store.config, binning.variable
        if not variable:
            return self.counted(region, None)

        def values(events: Events) -> np.ndarray:
            if variable in config.settings.models:
                return events.score(config.score_name(variable, self.signal))
            found = events[region_variable(region)]
            if not np.isfinite(found).all():
                raise NoResult(
                    f"'{variable}' is missing or infinite in some events of region '{region}'. "
                    "Cut those away, or give them a value"
                )
            return found

        templates = None
        if isinstance(binning.bins, list):
            edges = np.array(binning.bins)
        else:
            edges, templates = self._automatic(region, values, binning.bins == "kde")
        return self._channel(_Axis(region, edges, values, None), variable, templates)

    def _automatic(
        self, region: str, values: Values, density: bool
    ) -> tuple[np.ndarray, Templates | None]:
        store, config = self.store, self.store.config
        samples = config.samples_of(self.signal) + config.samples("background")
        events = Events.joined([store.sample(name) for name in sorted(samples)])
        events = events.where(store.in_region(events, region))
        found, weights, signal = values(events), events.weights, events.is_signal
        statistics = config.settings.statistics
        floor, estimator = (
            statistics.least_background_events,
            statistics.templates if density else "rank",
        )
        if (
            config.regions()[region].role == "signal"
            and weights[signal].sum() > 0
            and not signal.all()
        ):
            try:
                templates = build_templates(
                    found[signal],
                    found[~signal],
                    weights[signal],
                    weights[~signal],
                    floor,
                    estimator,
                )
                return templates.block_edges, templates if density else None
            except NoResult as error:
                self.notes[f"Region '{region}' has coarse bins: {error}."] = None
        return even_edges(found[~signal], weights[~signal], floor), None

    def _channel(self, axis: _Axis, variable: str | None, templates: Templates | None) -> Channel:
        config = self.store.config
        role = config.regions()[axis.region].role
        hidden = role == "signal" and config.hides_signal_regions
        data = None if hidden or self.store.factor != 1 else self.store.data()
        if data is not None:
            data = data.where(self._inside(axis, data))
        observed = None if data is None else axis.values(data)
        channel = Channel(
            axis.region,
            role,
            variable,
            axis.edges,
            self._process(self.signal, axis),
            {name: self._process(name, axis) for name in config.processes("background")},
            None
            if observed is None
            else np.bincount(bin_of(axis.edges, observed), minlength=len(axis.edges) - 1).astype(
                float
            ),
        )
        channel, notes = repaired(_with_cells(channel, templates, observed), self.signal)
        self.notes |= dict.fromkeys(notes)
        return channel

    def _inside(self, axis: _Axis, events: Events) -> np.ndarray:
        inside = self.store.in_region(events, axis.region)
        return inside & axis.passing(events) if axis.passing else inside

    def _filler(self, axis: _Axis, events: Events) -> Callable[[np.ndarray], np.ndarray]:
        inside = self._inside(axis, events)
        bins = bin_of(axis.edges, axis.values(events.where(inside)))
        return lambda weights: np.bincount(bins, weights[inside], len(axis.edges) - 1).astype(float)

    def _process(self, process: str, axis: _Axis) -> Process:
        config, (yields, variances) = self.store.config, np.zeros((2, len(axis.edges) - 1))
        shifts: dict[str, np.ndarray] = {}
        for sample in sorted(config.samples_of(process)):
            for part in self.store.parts(sample):
                placed = part.place(self._stored(part.stored))
                fill = self._filler(axis, placed)
                nominal, squares = fill(placed.weights), fill(placed.weights**2)
                yields, variances = yields + part.sign * nominal, variances + squares
                # A subtracted sample brings its own systematics, those of the source region.
                acting = [(s, part.origin or axis.region) for s in config.sources(part.stored)]
                acting += [(s, axis.region) for s in config.sources(sample) if part.origin]
                for source, region in acting:
                    if region not in (source.settings.regions or [region]):
                        continue
                    members = self._members(source, part, axis, fill)
                    for name, sides in shifts_of(
                        source.name, source.settings, nominal, squares, members
                    ).items():
                        shifts[name] = shifts.get(name, 0) + part.sign * sides
                        self.applied[axis.region, process, name] = source
        return Process(yields, variances, shifts)

    def _members(
        self, source: Source, part: Part, axis: _Axis, fill: Callable[[np.ndarray], np.ndarray]
    ) -> dict[str, np.ndarray]:
        histograms, whole = {}, self._stored(part.stored)
        for member, varied in varied_events(
            self.store, source, part.stored, whole, self._variations
        ).items():
            moved = part.place(varied)
            same_events = source.settings.normalisation or source.settings.weights
            histograms[member] = (fill if same_events else self._filler(axis, moved))(moved.weights)
        return histograms


def _with_cells(
    channel: Channel, templates: Templates | None, observed: np.ndarray | None
) -> Channel:
    """Cells with one signal-to-background ratio merge, which leaves the likelihood as it is."""
    if templates is None:
        return channel
    blocks, signal, background = templates.blocks, templates.signal, templates.background
    ratio = signal.shares / background.shares
    starts = (np.diff(blocks, prepend=-1) > 0) | ~np.isclose(
        ratio, np.roll(ratio, 1), rtol=1e-9, atol=0
    )
    merged, bins = starts.cumsum() - 1, blocks[starts]

    def shares(cells: np.ndarray, yields: np.ndarray) -> np.ndarray:
        return np.bincount(merged, cells) / np.where(yields > 0, yields, np.inf)[bins]

    cells = Cells(
        bins,
        shares(signal.shares * signal.total, channel.signal.yields),
        shares(background.shares * background.total, channel.background),
        None if observed is None else np.bincount(merged, templates.count(observed)),
    )
    return replace(channel, cells=cells)
