"""Stored events under the members of a systematic."""

from collections.abc import Callable, Iterator

from hepsift.analysis.stages.events import Events, Store
from hepsift.config.variations import Source

MOST_SHOWN = 10
Varied = list[tuple[Source, dict[str, Events]]]


def varied_events(
    store: Store,
    source: Source,
    sample: str,
    nominal: Events,
    variations: Callable[[str], dict[str, Events]],
) -> dict[str, Events]:
    """A stored sample's events under each member of a systematic."""
    entry = source.settings
    if change := entry.normalisation:
        return {side: nominal.scaled(factor) for side, factor in change.factors().items()}
    if entry.replace:
        varied = {side: store.stored(other) for side, other in entry.replace[sample].items()}
    elif entry.vary:
        varied = {side: variations(sample)[source.label(side)] for side in entry.varied_sides}
    else:
        length = store.selections[sample]["array_lengths"].get(source.label(""), 0)
        members = source.single_weights() or map(str, range(length))
        varied = {member: nominal.scaled(nominal[source.label(member)]) for member in members}
    if not entry.keep_norm:
        return varied
    total = nominal.weights.sum()
    return {m: events.scaled(total / (events.weights.sum() or 1)) for m, events in varied.items()}


def signal_variations(store: Store, signal: str) -> Varied:
    """The signal's searched events, under each systematic that can change their shape."""
    samples = {name: store.stored(name) for name in store.config.samples_of(signal)}
    sources: dict[str, Source] = {}
    varied: dict[str, dict[str, dict[str, Events]]] = {}
    for name, nominal in samples.items():
        for source in (s for s in store.config.sources(name) if not s.settings.normalisation):
            sources.setdefault(source.name, source)
            for member, events in varied_events(
                store, source, name, nominal, store.variations
            ).items():
                varied.setdefault(source.name, {}).setdefault(member, {})[name] = events

    def searched(changed: dict[str, Events]) -> Events:
        events = Events.joined(list((samples | changed).values()))
        return events.where(store.in_signal_region(events))

    return [
        (sources[name], {m: searched(e) for m, e in members.items()})
        for name, members in varied.items()
    ]


def each_member(varied: Varied) -> Iterator[tuple[str, Events]]:
    return (
        (f"{source.name}: {m}", events)
        for source, members in varied
        for m, events in members.items()
    )
