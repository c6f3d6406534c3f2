"""Decides which columns a sample's compiled program offers."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, partial
from itertools import combinations
from pathlib import Path

from hepsift.config.analysis import Config, column_name
from hepsift.config.document import Keys
from hepsift.config.values import Located
from hepsift.errors import HepsiftError
from hepsift.selections.fills import fills_of
from hepsift.selections.inputs import SampleFiles
from hepsift.selections.language.code import Code, UnknownName
from hepsift.selections.language.extensions import correction_source, function_names, header_source
from hepsift.selections.language.names import EventScope
from hepsift.selections.loop import ENTRY, RUN, SampleProgram
from hepsift.selections.presented import presented_branches
from hepsift.selections.rows import RowWriter
from hepsift.selections.steps import Steps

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
    config: Config,
    files: SampleFiles,
    *,
    every_column: bool = False,
    held_back: bool = False,
    for_skim: bool = False,
) -> SampleProgram:
    """`every_column` also offers each declared name and branch, for a user's data frame.

    `held_back` selects just the data that blinding otherwise removes, to let its scores decide.
    """
    sample, code = files.sample, _start_code(config, files)
    varied = [s for s in config.sources(sample) if s.settings.vary and not every_column]
    scope = EventScope(
        config.settings, config.definitions(sample), code, str(files.files[0].path), varied
    )
    writer = RowWriter(config, sample, code, scope)
    evaluated = writer.evaluated

    weight = Located(files.weight or "1", config.input_keys(sample, "weight"))
    steps = Steps.of(writer, weight, held_back=held_back)
    columns = {
        "hepsift_generator_weight": steps.generator_weight,
        "hepsift_weight": steps.final_weight,
    }
    cuts = []
    for index, (name, condition) in enumerate(steps.conditions.items()):
        cuts.append(
            (f"hepsift_cut{index}", name, f"hepsift_weight{index}" * (name in steps.weights))
        )
        columns |= {cuts[-1][0]: condition} | (
            {cuts[-1][2]: steps.weights[name]} if cuts[-1][2] else {}
        )

    row = {written.text: evaluated(written, "as_number") for written in config.variables()}
    key_text = config.input_of(sample).event or ("event" if "event" in files.schema else None)
    if key_text and key_text not in code.schema and not config.names_event_key(sample):
        key_text = None  # a reduced file can lack the preset's
    key = (
        evaluated(Located(key_text, config.input_keys(sample, "event")), "as_key")
        if key_text
        else _row_hash(code)
    )
    columns["hepsift_key"] = code.cached(f"std::uint64_t({key})")
    row |= writer.built_features(row)
    for name, written in kinematic_variables(
        config, with_met=scope.is_plain_four_vector("MET")
    ).items():
        with suppress(UnknownName):
            row.setdefault(name, evaluated(written, "as_number"))
    row |= writer.regions() | writer.transfers() | writer.projections()
    if for_skim:
        row[ENTRY] = "double(e.entry)"
    if key_text and "run" in code.schema and sample in config.samples("data"):
        row[RUN] = evaluated(Located("raw_run", ("samples", sample)), "as_number")
    factors, arrays = writer.systematic_weights()

    def with_arrays(values: dict[str, str]) -> str:
        whole = f"RVec<double>{{{', '.join(values.values())}}}"
        for array in arrays.values():
            whole = f"with_weights({whole}, {array})"
        return code.cached(whole)

    columns["hepsift_row"] = with_arrays(row | factors)
    fills, triples = fills_of(writer, steps)
    if fills:
        columns |= {"hepsift_fills": code.cached(triples), "hepsift_factors": with_arrays(factors)}
    if scope.shifts:
        columns["hepsift_varied_row"] = code.cached(f"RVec<double>{{{', '.join(row.values())}}}")

    unresolved = files.unknown_triggers(config)
    for label, resolve in _declarations(config, sample, scope):
        try:
            resolve()
        except UnknownName as error:
            unresolved[label] = str(error)

    raw_columns: dict[str, int] = {}
    if every_column:
        for name in dict.fromkeys([*scope.declared_names(), *code.presented]):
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
    return SampleProgram(program, cuts, list(row), list(factors), list(arrays), fills, unresolved)


def _start_code(config: Config, files: SampleFiles) -> Code:
    schema = files.schema
    presented = presented_branches(config.preset_of(files.sample), schema)
    seen: set[Path] = set()
    headers = "".join(
        header_source(config.path_of(name, ("headers", index)), seen)
        for index, name in enumerate(config.settings.headers or [])
    )
    code = Code(
        config.document,
        {name: "presented" + "[]" * is_array for name, (_, is_array) in presented.items()} | schema,
        files.files[0].kind == "table",
        {name: text for name, (text, _) in presented.items()},
        {name: partial(str, f"::{name}") for name in function_names(headers)},
        headers,
    )

    @cache
    def correction(name: str, file: str, own_name: str, keys: Keys) -> str:
        code.declare(correction_source(name, config.path_of(file, (*keys, "file")), own_name))
        return f"correction_{name}"

    for name, (wanted, keys) in config.in_era(files.sample, "corrections").items():
        code.functions[name] = partial(correction, name, wanted.file, wanted.name, keys)
    return code


def require_resolved_somewhere(unresolved: list[dict[str, str]]) -> None:
    """A definition may suit only some samples, but one that suits none is a mistake."""
    for label, problem in unresolved[0].items():
        if all(label in others for others in unresolved):
            raise HepsiftError(problem)


def _declarations(
    config: Config, sample: str, scope: EventScope
) -> Iterator[tuple[str, Callable[[], object]]]:
    for name, declared in config.settings.objects.items():
        yield f"n_{name}", partial(scope.objects.survivors, name)
        for field in declared.define:
            yield f"{name}_{field}", partial(scope.objects.field, name, field)
    for name in (
        *(f"has_{name}" for name in config.settings.candidates),
        *config.definitions(sample),
    ):
        yield name, partial(scope.value, name)


def _row_hash(code: Code) -> str:
    """Single-valued branches too, so that events with equal features can differ."""
    scalars = [
        name
        for name, stored in sorted(code.schema.items())
        if stored[0] != "?" and stored[-1] != "]"
    ]
    names = sorted({*scalars[:_HASHED_BRANCHES], *code.branches})
    return f"hash_of({', '.join(code.whole(name) for name in names)})"
