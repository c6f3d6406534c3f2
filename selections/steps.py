"""C++ for a sample's cuts, and for its weight after each."""

from dataclasses import dataclass

from hepsift.config.analysis import CERTIFIED, TRIGGER
from hepsift.config.values import Located
from hepsift.selections.language.extensions import certified_bounds
from hepsift.selections.rows import RowWriter


@dataclass(frozen=True)
class Steps:
    conditions: dict[str, str]
    """By name. `all`, if there is one, comes first."""
    weights: dict[str, str]
    """The functions that give the weight from some of those on."""
    generator_weight: str
    final_weight: str

    @classmethod
    def of(cls, writer: RowWriter, weight: Located, *, held_back: bool) -> "Steps":
        config, sample, code, evaluated = (
            writer.config,
            writer.sample,
            writer.code,
            writer.evaluated,
        )
        generator = code.cached(evaluated(weight, "as_weight"))
        own = {CERTIFIED: _certified, TRIGGER: _triggered}
        conditions = {
            name: evaluated(Located(config.settings.cuts[name], ("cuts", name)), "as_condition")
            if name in config.settings.cuts
            else own[name](writer)
            for name in config.cut_names
        }
        first = []
        if part := config.settings.samples[sample].select:
            first.append(evaluated(Located(part, ("samples", sample, "select")), "as_condition"))
        if config.is_partly_blind(sample) and config.regions("signal"):
            hidden = " && ".join([*conditions.values(), writer.in_any(config.regions("signal"))])
            first.append(f"{'' if held_back else '!'}({hidden})")

        current, weights = generator, {}
        for step in "all", *conditions:
            factors = [
                evaluated(Located(name, ("weights", name)), "as_weight")
                for name, factor in config.weights_of(sample).items()
                if (factor.after or "all") == step
            ]
            if factors:
                current = weights[step] = code.cached(" * ".join([f"{current}(e)", *factors]))
        start = {"all": " && ".join(first) or "true"} if first or "all" in weights else {}
        return cls(
            {name: code.cached(c) for name, c in (start | conditions).items()},
            weights,
            generator,
            current,
        )


def _certified(writer: RowWriter) -> str:
    mask = writer.config.luminosity_mask(writer.sample)
    if not mask:
        return "true"
    path, keys = mask
    run, block = (
        writer.evaluated(Located(name, keys), "as_key") for name in ("run", "luminosityBlock")
    )
    table = writer.code.constant(
        f"long long {{}}[] = {{{{{', '.join(map(str, certified_bounds(path)))}}}}}"
    )
    return f"is_certified({table}, {run}, {block})"


def _triggered(writer: RowWriter) -> str:
    """An event of several streams counts only in the first one whose trigger it fired."""
    wanted, vetoed = (
        " || ".join(
            writer.evaluated(Located(f"`{name}`", ("triggers",)), "as_condition") for name in names
        )
        for names in writer.config.triggers_of(writer.sample)
    )
    return f"(({wanted or 'true'}) && !({vetoed or 'false'}))"
