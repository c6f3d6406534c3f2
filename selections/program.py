"""Decides which columns a sample's compiled program offers."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import combinations

from hepsift.config.analysis import Config, column_name
from hepsift.config.values import Located
from hepsift.errors import HepsiftError
from hepsift.selections.inputs import SampleFiles
from hepsift.selections.language.code import Code, UnknownName
from hepsift.selections.language.names import EventScope
from hepsift.selections.loop import SampleProgram
from hepsift.selections.rows import RowWriter

_HASHED_BRANCHES = 64


def kinematic_variables(config: Config, *, with_met: bool = True) -> dict[str, Located]:
    """ΔR, Δφ and transverse masses within each candidate, for the cut scan."""
    variables = {}
    if not (config.settings.scan.kinematics and config.variables()):
        return {}
    for name, candidate in config.settings.candidates.items():
        texts = [
            f"{f}({a}, {b})"
            for f in ("delta_r", "delta_phi")
            for a, b in combinations(candidate.pick, 2)
        ]
        if with_met:
            texts += [f"{f}({pick}, MET)" for f in ("delta_phi", "mt") for pick in candidate.pick]
        for text in texts:
            variables[text] = Located(f"has_{name} ? {text} : NAN", ("candidates", name))
    return variables


def build_program(
    config: Config, files: SampleFiles, *, every_column: bool = False, held_back: bool = False
) -> SampleProgram:
    """`every_column` also offers each declared name and branch, for a user's data frame.

    `held_back` selects just the data that blinding otherwise removes, to let its scores decide.
    """
    settings, sample = config.settings, files.sample
    code = Code(config.document, files.schema, files.files[0].kind == "table")
    varied = [s for s in config.sources(sample) if s.settings.vary and not every_column]
    scope = EventScope(settings, code, str(files.files[0].path), varied)
    writer = RowWriter(config, sample, code, scope)
    evaluated = writer.evaluated

    def from_input(setting: str, text: str, convert: str) -> str:
        return evaluated(Located(text, config.input_keys(sample, setting)), convert)

    columns = {
        "hepsift_weight": code.cached(from_input("weight", files.weight or "1", "as_weight"))
    }
    conditions = {
        name: evaluated(Located(text, ("cuts", name)), "as_condition")
        for name, text in settings.cuts.items()
    }
    first = []
    if part := settings.samples[sample].select:
        first.append(evaluated(Located(part, ("samples", sample, "select")), "as_condition"))
    if config.is_partly_blind(sample):
        hidden = " && ".join([*conditions.values(), writer.in_any(config.regions("signal"))])
        first.append(f"{'' if held_back else '!'}({hidden})")
    conditions = ({"all": " && ".join(first)} if first else {}) | conditions
    cuts = [(f"hepsift_cut{index}", name) for index, name in enumerate(conditions)]
    columns |= {column: code.cached(conditions[name]) for column, name in cuts}

    row = {written.text: evaluated(written, "as_number") for written in config.variables()}
    key_text = config.input_of(sample).event or ("event" if "event" in files.schema else None)
    key = from_input("event", key_text, "as_key") if key_text else _row_hash(code, scope)
    columns["hepsift_key"] = code.cached(f"std::uint64_t({key})")
    row |= writer.built_features(row)
    for name, written in kinematic_variables(
        config, with_met=scope.is_plain_four_vector("MET")
    ).items():
        with suppress(UnknownName):
            row.setdefault(name, evaluated(written, "as_number"))
    row |= writer.regions() | writer.transfers() | writer.projections()
    factors, arrays = writer.systematic_weights()
    whole = f"RVec<double>{{{', '.join((row | factors).values())}}}"
    for array in arrays.values():
        whole = f"with_weights({whole}, {array})"
    columns["hepsift_row"] = code.cached(whole)
    if scope.shifts:
        columns["hepsift_varied_row"] = code.cached(f"RVec<double>{{{', '.join(row.values())}}}")

    unresolved = {}
    for label, resolve in _declarations(config, scope):
        try:
            resolve()
        except UnknownName as error:
            unresolved[label] = str(error)

    raw_columns: dict[str, int] = {}
    if every_column:
        for name in scope.declared_names():
            with suppress(UnknownName):
                # `weight` will be the yield.
                columns["raw_weight" if name == "weight" else name] = code.cached(
                    evaluated(Located(f"`{name}`", ()), "")
                )
        for text, value in row.items():
            if column_name(text) != text:
                columns[column_name(text)] = code.cached(value)
        for name in files.shared_branches():
            taken = name in columns or name == "weight"
            raw_columns[f"raw_{name}" if taken else name] = code.branch(name)[0]

    files.require_same_types(code.branches)
    program = code.program(columns, raw_columns, scope.shifts.labels if scope.shifts else [])
    return SampleProgram(program, cuts, list(row), list(factors), list(arrays), unresolved)


def require_resolved_somewhere(unresolved: list[dict[str, str]]) -> None:
    """A definition may suit only some samples, but one that suits none is a mistake."""
    for label, problem in unresolved[0].items():
        if all(label in others for others in unresolved):
            raise HepsiftError(problem)


def _declarations(config: Config, scope: EventScope) -> Iterator[tuple[str, Callable[[], object]]]:
    for name, declared in config.settings.objects.items():
        yield f"n_{name}", partial(scope.objects.survivors, name)
        for field in declared.define:
            yield f"{name}_{field}", partial(scope.objects.field, name, field)
    for name in (*(f"has_{name}" for name in config.settings.candidates), *config.settings.define):
        yield name, partial(scope.value, name)


def _row_hash(code: Code, scope: EventScope) -> str:
    """Single-valued branches too, so that events with equal features can differ."""
    scalars = [
        name
        for name, stored in sorted(code.schema.items())
        if stored[0] != "?" and stored[-1] != "]"
    ]
    names = sorted({*scalars[:_HASHED_BRANCHES], *code.branches})
    return f"hash_of({', '.join(scope.branch(name) for name in names)})"
