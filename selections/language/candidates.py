"""C++ for a config's candidates, and for the fields and four-vectors of their picks."""

from collections import Counter
from dataclasses import dataclass

from hepsift.config.values import Located
from hepsift.selections.language.collections import Collections, NestedScope

_COMPONENTS = ("pt", "eta", "phi", "mass")


@dataclass(frozen=True)
class Candidates:
    objects: Collections

    def names(self, candidate: str) -> list[str]:
        """The numbers that a candidate offers."""
        picks = self.objects.settings.candidates[candidate].pick
        fields = [f"{pick}_{f}" for pick, name in picks.items() for f in self.objects.fields(name)]
        return [f"has_{candidate}", *fields, *(f"{candidate}_{f}" for f in _COMPONENTS)]

    def value(self, name: str) -> str | None:
        for candidate in self.objects.settings.candidates:
            if name == f"has_{candidate}":
                return (
                    f"({self._has_enough_objects(candidate)} && {self._search(candidate)}(e).found)"
                )
            if self._pick_value(candidate, name, "") is not None:
                picks = f'{self._search(candidate)}(e).require("{candidate}")'
                return self._pick_value(candidate, name, picks)
        return None

    def _pick_value(self, candidate: str, name: str, picks: str) -> str | None:
        """`picks` is C++ for the array of the picked indices."""
        sources = self.objects.settings.candidates[candidate].pick
        for position, (pick, source) in enumerate(sources.items()):
            index = f"{picks}[{position}]"
            if name == pick:
                return f"{self._four_vector(source)}(e, {index})"
            if name.startswith(f"{pick}_"):
                function = self.objects.field(source, name.removeprefix(f"{pick}_"))
                if function:
                    return f"{function}(e, {index})"
        component = name.removeprefix(f"{candidate}_")
        if name == candidate or (component != name and component in _COMPONENTS):
            total = " + ".join(str(self._pick_value(candidate, pick, picks)) for pick in sources)
            return f"({total})" if name == candidate else f"hepsift::{component}({total})"
        return None

    def _four_vector(self, source: str) -> str:
        def build() -> str:
            functions = [
                self.objects.required_field(source, f, "a four-vector") for f in _COMPONENTS[:3]
            ]
            mass = self.objects.field(source, "mass")
            if not mass and any(
                self.objects.field(root, "mass") for root in self.objects.roots(source)
            ):
                self.objects.required_field(source, "mass", "a merged four-vector")
            parts = [f"{function}(e, i)" for function in functions] + [
                f"{mass}(e, i)" if mass else "0"
            ]
            return self.objects.code.function(f"FourVector({', '.join(parts)})", ", int i")

        return self.objects.code.once(("four-vector", source), source, build)

    def _has_enough_objects(self, candidate: str) -> str:
        needed = Counter(self.objects.settings.candidates[candidate].pick.values())
        return " && ".join(self.objects.at_least(name, count) for name, count in needed.items())

    def _search(self, candidate: str) -> str:
        objects, code = self.objects, self.objects.code
        wanted = objects.settings.candidates[candidate]

        def expression(key: str, text: str, convert: str) -> str:
            scope = NestedScope(
                lambda name: self._pick_value(candidate, name, "picks"),
                objects.event,
                lambda: self.names(candidate),
            )
            written = Located(text, ("candidates", candidate, key))
            return code.expression(
                written, scope, convert, f", const Picks<{len(wanted.pick)}> &picks"
            )

        def build() -> str:
            pools = ", ".join(
                f"Pool{{{objects.survivors(source)}(e), {objects.identity(source)}}}"
                for source in wanted.pick.values()
            )
            others = {name: self._search(name) for name in wanted.without or []}
            taken = ", ".join(
                f"{objects.identity(source)}(e, {search}(e).picks[{position}])"
                for name, search in others.items()
                for position, source in enumerate(objects.settings.candidates[name].pick.values())
            )
            where = expression("where", wanted.where or "true", "as_condition")
            cost = expression("best", wanted.best, "as_number") if wanted.best else "nullptr"
            size = len(wanted.pick)
            found = " && ".join(f"{search}(e).found" for search in others.values()) or "true"
            search = f"find_candidate<{size}, {where}, {cost}>(e, {{{pools}}}, {{{taken}}})"
            return code.cached(f"{found} ? {search} : Candidate<{size}>{{}}")

        return code.once(("candidate", candidate), candidate, build)
