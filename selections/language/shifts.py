"""C++ for object variations: values that switch with the event's current variation."""

from collections.abc import Callable, Iterator, Sequence

from hepsift.config.values import Located
from hepsift.config.variations import Source
from hepsift.errors import HepsiftError
from hepsift.selections.language.code import Code
from hepsift.selections.language.collections import ITEM, Collections


class Shifts:
    """A variation's own expressions see only nominal values, so their order cannot matter."""

    def __init__(self, sources: Sequence[Source], code: Code, nominal: Collections) -> None:
        self._code, self._nominal = code, nominal
        self._variations = [(s, side) for s in sources for side in s.settings.varied_sides]
        self.labels = [source.label(side) for source, side in self._variations]
        self._stale_branches: dict[str, str] = {}
        for source in sources:
            self._check(source)

    def field(self, name: str, field: str, function: str) -> str:
        """Every object from the varied collection follows, not only the one that is named."""
        prefix = self._nominal.prefix(name)

        def is_meant(target: str) -> bool:
            other, _, own_field = target.partition(".")
            return own_field == field and self._nominal.prefix(other) == prefix

        def build() -> str:
            scope = self._nominal.scope(name)
            cases = {
                number: self._nominal.code.expression(written, scope, "as_number", ITEM) + "(e, i)"
                for number, written in self._expressions(is_meant)
            }
            return (
                self._code.function(_switch(cases, f"{function}(e, i)"), ITEM)
                if cases
                else function
            )

        return self._code.once(("shifted", name, field), f"{name}_{field}", build)

    def value(self, name: str, found: str, unshifted: Callable[[str], str | None]) -> str:
        """For a name of the event, whose unvaried C++ is `found`."""
        if name in self._stale_branches and found == unshifted(f"raw_{name}"):
            raise HepsiftError(
                f"the branch '{name}' does not follow the systematic that varies it. Use "
                f"{self._stale_branches[name]}, or raw_{name} for the unvaried values"
            )
        vector, _, part = name.rpartition("_")

        def build() -> str:
            cases = {}
            for number, (source, _) in enumerate(self._variations, 1):
                if part in ("pt", "phi") and source.settings.propagate == vector:
                    pt, phi = (self._own(f"{vector}_{p}", unshifted) for p in ("pt", "phi"))
                    moved = self._rebalanced(source, f"four_vector({pt}, 0, {phi}, 0)")
                    cases[number] = f"hepsift::{part}({moved})"
            return _switch(cases, self._own(name, unshifted))

        targets = {t for source, _ in self._variations for t in source.settings.vary}
        follows = any(source.settings.propagate == vector for source, _ in self._variations)
        if name not in targets and not (follows and part in ("pt", "phi")):
            return found
        return self._code.once(("shifted", name), name, lambda: self._code.cached(build())) + "(e)"

    def _own(self, name: str, unshifted: Callable[[str], str | None]) -> str:
        nominal = self._nominal
        cases = {
            number: nominal.code.expression(written, nominal.event, "as_number") + "(e)"
            for number, written in self._expressions(name.__eq__)
        }
        return _switch(cases, str(unshifted(name)))

    def _rebalanced(self, source: Source, missing: str) -> str:
        nominal = self._nominal
        names = [target.partition(".")[0] for target in source.settings.vary if "." in target]
        for name in {nominal.prefix(name): name for name in names}.values():
            before = [nominal.required_field(name, f, "`propagate`") for f in ("pt", "phi")]
            after = [self.field(name, f, b) for f, b in zip(("pt", "phi"), before, strict=True)]
            missing = (
                f"rebalanced<{', '.join(after + before)}>(e, {missing}, {nominal.length(name)})"
            )
        return missing

    def _expressions(self, is_meant: Callable[[str], bool]) -> Iterator[tuple[int, Located]]:
        for number, (source, side) in enumerate(self._variations, 1):
            for target, sides in source.settings.vary.items():
                if is_meant(target):
                    yield (
                        number,
                        Located(getattr(sides, side), (*source.keys, "vary", target, side)),
                    )

    def _check(self, source: Source) -> None:
        nominal, propagate = self._nominal, source.settings.propagate

        def require_single(name: str, *keys: str) -> None:
            nominal.code.expression(
                Located(name, (*source.keys, *keys)), nominal.event, "as_number"
            )

        for target in source.settings.vary:
            name, dot, field = target.partition(".")
            if dot:
                nominal.required_field(name, field, f"the systematic '{source.name}'")
                self._stale_branches[nominal.prefix(name) + field] = f"{name}_{field}"
            elif name in nominal.settings.define or name in nominal.code.schema:
                require_single(name, "vary", target)
            else:
                raise nominal.code.document.error(
                    (*source.keys, "vary", target),
                    f"'{name}' is neither a branch, a `define` nor written as object.field",
                )
        for part in ("pt", "phi") if propagate else ():
            require_single(f"{propagate}_{part}", "propagate")


def _switch(cases: dict[int, str], nominal: str) -> str:
    kind = f"std::decay_t<decltype({nominal})>"
    choices = (f"e.varying() == {n} ? static_cast<{kind}>({code}) : " for n, code in cases.items())
    return f"({''.join(choices)}{nominal})"
