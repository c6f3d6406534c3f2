"""C++ for a config's objects: their fields, selection and overlap removal."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from hepsift.config.schema import Schema
from hepsift.config.values import Located
from hepsift.errors import suggest
from hepsift.selections.language.code import Code, ExpressionError, UnknownName
from hepsift.selections.language.translate import Scope

if TYPE_CHECKING:
    from hepsift.selections.language.shifts import Shifts

ITEM = ", int i"


@dataclass(frozen=True)
class NestedScope:
    """Names of its own, such as an object's fields, over those of the event."""

    own: Callable[[str], str | None]
    outer: Scope
    own_names: Callable[[], list[str]]
    own_momentum: Callable[[str], str | None] = lambda _: None

    def value(self, name: str) -> str:
        try:
            return self.own(name) or self.outer.value(name)
        except LookupError as error:
            if nearest := suggest(name, self.own_names()):
                raise LookupError(f"there is no field or branch '{name}'.{nearest}") from error
            raise

    def precondition(self, name: str, least: int) -> str | None:
        return None if self.own(name) else self.outer.precondition(name, least)

    def momentum(self, name: str) -> str | None:
        return self.own_momentum(name) if self.own(name) else self.outer.momentum(name)


@dataclass(frozen=True)
class Collections:
    settings: Schema
    code: Code
    event: Scope
    shifts: "Shifts | None" = None

    def roots(self, name: str, below: tuple[str, ...] = ()) -> list[str]:
        """The objects, taken straight from the input, that this one comes from."""
        if name in below:
            place = self.code.document.place("objects", name, "from")
            raise ExpressionError(f"{place}: '{name}' is derived from itself")
        parents = self.settings.parents_of(name)
        return [root for parent in parents for root in self.roots(parent, (*below, name))] or [name]

    def prefix(self, name: str) -> str:
        return self.settings.objects[self.roots(name)[0]].sources[0] + "_"

    def fields(self, name: str) -> list[str]:
        """A merged object has those that all its parts have, and `source`: its own part."""
        self.roots(name)
        first, *others = [self.fields(p) for p in self.settings.parents_of(name)] or [
            self._stored_fields(name)
        ]
        shared = [field for field in first if all(field in other for other in others)]
        return list(
            dict.fromkeys(
                [*shared, *self.settings.objects[name].define, "index", *["source"] * bool(others)]
            )
        )

    def identity(self, name: str) -> str:
        """A function of the event and an index, which is equal for the same particle."""

        def build() -> str:
            if parents := self.settings.parents_of(name):
                return self._of_parts(list(map(self.identity, parents)))
            prefixes = [own.sources[0] + "_" for own in self.settings.objects.values()]
            return self.code.function(f"({prefixes.index(self.prefix(name))}ll << 32) + i", ITEM)

        return self.code.once(("identity", name), name, build)

    def _of_parts(self, functions: list[str]) -> str:
        """See `merge` in objects.h."""
        count = len(functions)
        if count == 1:
            return functions[0]
        choices = "".join(
            f"i % {count} == {n} ? {f}(e, i / {count}) : " for n, f in enumerate(functions[:-1])
        )
        result = f"{choices}{functions[-1]}(e, i / {count})"
        return self.code.once(("item", result), result, lambda: self.code.function(result, ITEM))

    def field(self, name: str, field: str, *, inherited: bool = False) -> str | None:
        """A function of the event and an index. `inherited` skips the object's own `define`."""
        function = self._unshifted_field(name, field, inherited)
        if function and self.shifts and not inherited and not self.settings.parents_of(name):
            return self.shifts.field(name, field, function)
        return function

    def _unshifted_field(self, name: str, field: str, inherited: bool) -> str | None:
        defined = self.settings.objects[name].define
        if field in defined and not inherited:
            written = Located(defined[field], ("objects", name, "define", field))
            return self.code.once(
                ("field", name, field),
                f"{name}_{field}",
                lambda: self.code.cached_item(
                    self.code.expression(written, self.scope(name, field), "", ITEM) + "(e, i)"
                ),
            )
        prefix, parents = self.prefix(name), self.settings.parents_of(name)
        if len(parents) > 1 and field == "source":
            result = f"i % {len(parents)}"
        elif parents:
            if field not in self.fields(name):
                return None
            return self._of_parts([str(self.field(parent, field)) for parent in parents])
        elif self.code.schema.get(prefix + field, "").endswith("[]"):
            result = self.code.item(prefix + field)
        elif field == "index":
            result = "i"
        else:
            return None
        return self.code.once(("item", result), field, lambda: self.code.function(result, ITEM))

    def required_field(self, name: str, field: str, purpose: str) -> str:
        if function := self.field(name, field):
            return function
        for parent in self.settings.parents_of(name):
            self.required_field(parent, field, purpose)
        branch = self.prefix(name) + field
        raise UnknownName(
            f"{self.code.document.place('objects', name, 'from')}: {purpose} needs the array "
            f"branch '{branch}', or '{field}' under `define`.{suggest(branch, self.code.schema)}"
        )

    def survivors(self, name: str, before_step: int | None = None) -> str:
        """A function that gives the indices left after the overlap steps before `before_step`."""
        steps = self.settings.overlap_removal[:before_step]
        own_steps = [index for index, step in enumerate(steps) if step.discard == name]
        if not own_steps:
            return self._selected(name)
        index = own_steps[-1]

        def build() -> str:
            functions = []
            for side in name, steps[index].keep:
                functions.append(self.survivors(side, index))
                functions += [
                    self.required_field(side, f, "overlap removal") for f in ("eta", "phi")
                ]
            return self.code.cached(
                f"remove_overlap<{', '.join(functions)}>(e, {steps[index].delta_r!r})"
            )

        return self.code.once(("overlap", index), name, build)

    def at_least(self, name: str, count: int) -> str:
        """A necessary condition that reads one branch, then one collection, and no others."""
        roots = list(dict.fromkeys(self.roots(name)))
        stored = " + ".join(map(self.length, roots))
        selected = " + ".join(f"hepsift::size({self._selected(root)}(e))" for root in roots)
        return f"({stored} >= {count} && {selected} >= {count})"

    def _stored_fields(self, name: str) -> list[str]:
        prefix = self.prefix(name)
        return [
            branch.removeprefix(prefix)
            for branch, stored in self.code.schema.items()
            if branch.startswith(prefix) and stored.endswith("[]")
        ]

    def length(self, name: str) -> str:
        fields = self._stored_fields(name)
        if not fields:
            self.required_field(name, "pt", "an object")
            place = self.code.document.place("objects", name, "from")
            raise UnknownName(f"{place}: no array branch starts with '{self.prefix(name)}'")
        return self.code.length(self.prefix(name) + ("pt" if "pt" in fields else fields[0]))

    def _selected(self, name: str) -> str:
        def build() -> str:
            self.roots(name)  # names a cycle before the recursion below meets it
            parents, select = self.settings.parents_of(name), self.settings.objects[name].select
            among = ", ".join(f"{self.survivors(parent)}(e)" for parent in parents) or self.length(
                name
            )
            if len(parents) > 1:
                among = f"merge<{self.identity(name)}>(e, {among})"
            pt = self.required_field(name, "pt", "ordering by pT")
            written = Located(select or "true", ("objects", name, "select"))
            passes = self.code.expression(written, self.scope(name), "as_condition", ITEM)
            return self.code.cached(f"select_objects<{passes}, {pt}>(e, {among})")

        return self.code.once(("selected", name), name, build)

    def scope(self, name: str, defining: str | None = None) -> Scope:
        def own(field: str) -> str | None:
            function = self.field(name, field, inherited=field == defining)
            return function and f"{function}(e, i)"

        return NestedScope(own, self.event, lambda: self.fields(name))
