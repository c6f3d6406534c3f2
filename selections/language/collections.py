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

    def value(self, name: str) -> str:
        try:
            return self.own(name) or self.outer.value(name)
        except LookupError as error:
            if nearest := suggest(name, self.own_names()):
                raise LookupError(f"there is no field or branch '{name}'.{nearest}") from error
            raise

    def precondition(self, name: str, least: int) -> str | None:
        return None if self.own(name) else self.outer.precondition(name, least)


@dataclass(frozen=True)
class Collections:
    settings: Schema
    code: Code
    event: Scope
    shifts: "Shifts | None" = None

    def lineage(self, name: str) -> list[str]:
        """The object, then those that it is derived from."""
        chain = [name]
        while parent := self.settings.parent_of(chain[-1]):
            if parent in chain:
                place = self.code.document.place("objects", name, "from")
                raise ExpressionError(f"{place}: '{name}' is derived from itself")
            chain.append(parent)
        return chain

    def prefix(self, name: str) -> str:
        return self.settings.objects[self.lineage(name)[-1]].source + "_"

    def fields(self, name: str) -> list[str]:
        defined = [f for link in self.lineage(name) for f in self.settings.objects[link].define]
        return list(dict.fromkeys([*self._stored_fields(name), *defined, "index"]))

    def field(self, name: str, field: str, *, inherited: bool = False) -> str | None:
        """A function of the event and an index. `inherited` skips the object's own `define`."""
        function = self._unshifted_field(name, field, inherited)
        if function and self.shifts and not inherited and not self.settings.parent_of(name):
            return self.shifts.field(name, field, function)
        return function

    def _unshifted_field(self, name: str, field: str, inherited: bool) -> str | None:
        defined = self.settings.objects[name].define
        if field in defined and not inherited:
            written = Located(defined[field], ("objects", name, "define", field))
            return self.code.once(
                ("field", name, field),
                f"{name}_{field}",
                lambda: self.code.expression(written, self.scope(name, field), "", ITEM),
            )
        prefix = self.prefix(name)
        if parent := self.settings.parent_of(name):
            return self.field(parent, field)
        if self.code.schema.get(prefix + field, "").endswith("[]"):
            number, item = self.code.branch(prefix + field)
            result = f"e.item<{item}>({number}, i)"
        elif field == "index":
            result = "i"
        else:
            return None
        return self.code.once(("item", result), field, lambda: self.code.function(result, ITEM))

    def required_field(self, name: str, field: str, purpose: str) -> str:
        if function := self.field(name, field):
            return function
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
        root = self.lineage(name)[-1]
        selected = self._selected(root)
        return f"({self.length(root)} >= {count} && hepsift::size({selected}(e)) >= {count})"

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
        number, _ = self.code.branch(self.prefix(name) + ("pt" if "pt" in fields else fields[0]))
        return f"e.length({number})"

    def _selected(self, name: str) -> str:
        def build() -> str:
            self.lineage(name)  # names a cycle before the recursion below meets it
            parent, select = self.settings.parent_of(name), self.settings.objects[name].select
            among = f"{self.survivors(parent)}(e)" if parent else self.length(name)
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
