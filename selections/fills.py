"""C++ for the config's histograms, which are filled inside the event loop."""

from hepsift.config.values import Located
from hepsift.selections.loop import Fill
from hepsift.selections.rows import RowWriter
from hepsift.selections.steps import Steps


def fills_of(writer: RowWriter, steps: Steps) -> tuple[list[Fill], str]:
    """The fills, and C++ for an event's triples of fill, value and weight."""
    config, sample = writer.config, writer.sample
    fills, statements = list[Fill](), []
    for name, histogram in config.settings.histograms.items():
        keys, region = ("histograms", name), histogram.region
        targets = {}
        if config.settings.samples[sample].role != "data" or config.shows_data(region):
            targets[sample] = region, "1"
        for estimate, transfer in writer.transfer_weights().items():
            if origin := config.settings.samples[estimate].regions.get(region or ""):
                targets[estimate] = origin, transfer
        for target, (inside, factor) in targets.items():
            conditions = [
                f"{function}(e)"
                for cut, function in steps.conditions.items()
                if cut != histogram.without
            ]
            if inside:
                conditions.append(writer.in_any([inside]))
            if (
                inside in config.regions("validation")
                and config.hides_signal_regions
                and config.regions("signal")
            ):
                # The prediction must lack what the data lacks.
                passes = [f"{function}(e)" for function in steps.conditions.values()]
                conditions.append(
                    f"!({' && '.join([*passes, writer.in_any(config.regions('signal'))])})"
                )
            if histogram.where:
                conditions.append(
                    writer.evaluated(Located(histogram.where, (*keys, "where")), "as_condition")
                )
            value = writer.evaluated(Located(histogram.of, (*keys, "of")), "")
            statements.append(
                f"if ({' && '.join(conditions) or 'true'}) "
                f"add_fills(fills, {len(fills)}, {value}, {steps.final_weight}(e) * {factor});"
            )
            fills.append(Fill(name, target, histogram.bins))
    return fills, f"[&] {{ RVec<double> fills; {' '.join(statements)} return fills; }}()"
