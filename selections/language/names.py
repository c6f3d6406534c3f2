"""What each name in an event-level expression means."""

from collections.abc import Sequence

from hepsift.config.schema import Schema
from hepsift.config.values import Located
from hepsift.config.variations import Source
from hepsift.errors import suggest
from hepsift.selections.language.candidates import Candidates
from hepsift.selections.language.code import Code
from hepsift.selections.language.collections import Collections
from hepsift.selections.language.shifts import Shifts
from hepsift.selections.language.translate import CONSTANTS


class EventScope:
    """Defines hide objects and candidates, which hide the input's branches."""

    def __init__(
        self,
        settings: Schema,
        definitions: dict[str, Located],
        code: Code,
        origin: str,
        varied: Sequence[Source] = (),
    ) -> None:
        settings = settings.model_copy(
            update={"define": {name: d.text for name, d in definitions.items()}}
        )
        self._settings, self._definitions, self._code, self._origin = (
            settings,
            definitions,
            code,
            origin,
        )
        self.shifts = (
            Shifts(varied, code, EventScope(settings, definitions, code.apart(), origin).objects)
            if varied
            else None
        )
        self.objects: Collections = Collections(settings, code, self, self.shifts)
        self._candidates = Candidates(self.objects)

    def declared_names(self) -> list[str]:
        """The columns that the config adds to the input's."""
        names = list(self._settings.define)
        for name in self._settings.objects:
            names += [f"n_{name}", *(f"{name}_{field}" for field in self.objects.fields(name))]
        for name in self._settings.candidates:
            names += self._candidates.names(name)
        return names

    def value(self, name: str) -> str:
        if found := self._lookup(name) or self._four_vector(name) or CONSTANTS.get(name):
            return found
        if "::" in name:
            return name
        nearest = suggest(name, [*self.declared_names(), *self._code.schema])
        raise LookupError(f"'{name}' is neither defined nor a branch of {self._origin}.{nearest}")

    def is_plain_four_vector(self, name: str) -> bool:
        """Whether `name` is sure to be made of one pT and one φ, without compiling anything."""
        settings, schema = self._settings, self._code.schema
        parts = f"{name}_pt", f"{name}_phi"
        single = all(p in settings.define or schema.get(p, "[]")[-2:] != "[]" for p in parts)
        return single and not any(
            name in names for names in (schema, settings.define, settings.objects)
        )

    def precondition(self, name: str, least: int) -> str | None:
        counted = self._counted_object(name)
        return self.objects.at_least(counted, least) if counted and least else None

    def momentum(self, name: str) -> str | None:
        is_hidden = name in self._settings.define or self._counted_object(name)
        return None if is_hidden else self._candidates.momentum(name)

    def _counted_object(self, name: str) -> str | None:
        counts = name.startswith("n_") and name[2:] in self._settings.objects
        return name[2:] if counts and name not in self._settings.define else None

    def _lookup(self, name: str) -> str | None:
        found = self._unshifted(name)
        return self.shifts.value(name, found, self._unshifted) if found and self.shifts else found

    def _unshifted(self, name: str) -> str | None:
        code = self._code
        if name in self._settings.define:
            written = self._definitions[name]
            function = code.once(("define", name), name, lambda: code.expression(written, self))
            return code.per_event(f"{function}(e)")
        if counted := self._counted_object(name):
            return f"hepsift::size({self.objects.survivors(counted)}(e))"
        if found := self._candidates.value(name):
            return found
        for source in sorted(self._settings.objects, key=len, reverse=True):
            field = name.removeprefix(f"{source}_")
            if field != name and (accessor := self.objects.field(source, field)):
                return code.per_event(f"gather<{accessor}>(e, {self.objects.survivors(source)}(e))")
        for branch in name, name.removeprefix("raw_"):
            if branch in code.schema:
                return code.whole(branch)
        return None

    def _four_vector(self, name: str) -> str | None:
        """`MET` from `MET_pt` and `MET_phi`, and the like."""
        pt, phi = self._lookup(f"{name}_pt"), self._lookup(f"{name}_phi")
        if not (pt and phi):
            return None
        parts = pt, self._lookup(f"{name}_eta") or "0", phi, self._lookup(f"{name}_mass") or "0"
        return f"FourVector({', '.join(f'as_number({part})' for part in parts)})"
