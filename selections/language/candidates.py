"""C++ for a config's candidates, and for the fields and four-vectors of their picks."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import Any

from hepsift.config.values import Located
from hepsift.selections.language.collections import ITEM, Collections, NestedScope
from hepsift.selections.language.syntax import Node, operands
from hepsift.selections.language.translate import translate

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
                return self._pick_value(candidate, name, self._found_picks(candidate))
        return None

    def momentum(self, name: str) -> str | None:
        for candidate, wanted in self.objects.settings.candidates.items():
            if name in wanted.pick:
                return self._pick_momentum(candidate, name, self._found_picks(candidate))
        return None

    def _found_picks(self, candidate: str) -> str:
        return f'{self._search(candidate)}(e).require("{candidate}")'

    def _pick_momentum(self, candidate: str, name: str, picks: str) -> str | None:
        sources, code = self.objects.settings.candidates[candidate].pick, self.objects.code
        if name not in sources:
            return None
        function = code.once(
            ("momentum", sources[name]),
            name,
            lambda: code.cached_item(f"Momentum::of({self._components(sources[name])})"),
        )
        return f"{function}(e, {picks}[{list(sources).index(name)}])"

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
            is_quick = name != candidate and component in ("pt", "mass") and len(sources) > 1
            term = self._pick_momentum if is_quick else self._pick_value
            total = " + ".join(str(term(candidate, pick, picks)) for pick in sources)
            return f"({total})" if name == candidate else f"hepsift::{component}({total})"
        return None

    def _four_vector(self, source: str) -> str:
        code = self.objects.code
        return code.once(
            ("four-vector", source),
            source,
            lambda: code.function(f"FourVector({self._components(source)})", ITEM),
        )

    def _components(self, source: str) -> str:
        objects = self.objects
        functions = [objects.required_field(source, f, "a four-vector") for f in _COMPONENTS[:3]]
        mass = objects.field(source, "mass")
        if not mass and any(objects.field(root, "mass") for root in objects.roots(source)):
            objects.required_field(source, "mass", "a merged four-vector")
        return ", ".join([*(f"{f}(e, i)" for f in functions), f"{mass}(e, i)" if mass else "0"])

    def _has_enough_objects(self, candidate: str) -> str:
        candidates = self.objects.settings.candidates
        taken: Counter[str] = Counter()
        for other in candidates[candidate].without or []:
            taken |= Counter(candidates[other].pick.values())  # two of these may share objects
        needed = Counter(candidates[candidate].pick.values()) + taken
        return " && ".join(self.objects.at_least(name, count) for name, count in needed.items())

    def _search(self, candidate: str) -> str:
        objects, code = self.objects, self.objects.code
        wanted = objects.settings.candidates[candidate]

        scope = NestedScope(
            lambda name: self._pick_value(candidate, name, "picks"),
            objects.event,
            lambda: self.names(candidate),
            lambda name: self._pick_momentum(candidate, name, "picks"),
        )
        size = len(wanted.pick)

        def expression(key: str, text: str, convert: str, *more: Any) -> str:
            written = Located(text, ("candidates", candidate, key))
            parameters = f", const Picks<{size}> &picks" + ", int depth" * bool(more)
            return code.expression(written, scope, convert, parameters, *more)

        def in_stages(node: Node) -> str:
            """Leading conditions on the picks alone are tested as soon as their picks are made."""
            stages, depth = [], 0
            for part in operands(node, "&&"):
                test = translate(part, scope, code.functions)
                used = map(int, re.findall(r"picks\[(\d+)\]", test))
                depth = max(depth, 0, *used) if _cannot_fail(part, scope) else size - 1
                stages.append(f"(depth != {depth} || as_condition({test}))")
            return " && ".join(stages)

        def build() -> str:
            pools = ", ".join(
                f"Pool<{objects.identity(source)}>{{{objects.survivors(source)}(e)}}"
                for source in wanted.pick.values()
            )
            others = {name: self._search(name) for name in wanted.without or []}
            taken = ", ".join(
                f"{objects.identity(source)}(e, {search}(e).picks[{position}])"
                for name, search in others.items()
                for position, source in enumerate(objects.settings.candidates[name].pick.values())
            )
            where = expression("where", wanted.where or "true", "", in_stages)
            cost = expression("best", wanted.best, "as_number") if wanted.best else "nullptr"
            found = " && ".join(f"{search}(e).found" for search in others.values()) or "true"
            search = f"find_candidate<{where}, {cost}>(e, {{{taken}}}, {pools})"
            return code.cached(f"{found} ? {search} : Candidate<{size}>{{}}")

        return code.once(("candidate", candidate), candidate, build)


def _cannot_fail(node: Node, scope: NestedScope) -> bool:
    if node.kind == "name":
        return scope.own(node.text) is not None
    is_plain = node.kind in ("number", "unary", "binary") and node.text != "%"
    return is_plain and all(_cannot_fail(child, scope) for child in node.children)
