import copy
from functools import reduce
from operator import getitem

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from hepsift.config.analysis import Config
from hepsift.errors import HepsiftError
from support import CHECKOUT, write_config

SAMPLES = "samples:\n  a: {role: background, files: [a.root]}\n"


def read(folder, text):
    return Config.read(write_config(folder, text))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (SAMPLES + "cutz: {a: x > 1}", r"line 3.*unknown key 'cutz'.*'cuts'"),
        ("samples:\n  a: {role: signal, file: a.root}", r"line 2.*unknown key 'file'.*'files'"),
        (
            SAMPLES + "features: x\nmodels:\n  m:\n    kind: xgboost\n    max_dept: 3",
            r"line 7.*'max_depth'",
        ),
        (SAMPLES + "features: x\nmodels: {m: {kind: forest}}", "'xgboost', 'dnn'"),
        (SAMPLES + "models: {m: {kind: dnn}}", "needs `features`"),
        (
            SAMPLES + "features: x\nmodels: {m: {kind: dnn, signal: z}}",
            "no signal process or sample 'z'",
        ),
        (SAMPLES + "cuts:\n  a: x > 1\n  a: x > 2", "line 4.*again on line 5"),
        (SAMPLES + "cuts:\n  a: ! trigger", "line 4.*quotes"),
        (SAMPLES + "cuts:\n  a: !trigger", "line 4.*quotes"),
        (SAMPLES + "cuts:\n  a:\n", "line 4.*no value"),
        (SAMPLES + "cuts: {pt:20}", "line 3"),
        (SAMPLES + "cuts:\n  a: x ? y : z", "line 4.*quotes"),
        (SAMPLES + "cuts: {all: x > 1}", "first row"),
        (SAMPLES + "luminosity: 139", "with its unit"),
        (SAMPLES + "luminosity: 139 fb", "139 /fb"),
        (SAMPLES + "features: [x, x]", "listed twice"),
        (SAMPLES + "input: {preset: nanoaud}", "'nanoaod'"),
        (SAMPLES + "input: {sum_of_weights: evts}", "positive number or 'events'"),
        (SAMPLES + "define: {my var: x}", "only letters"),
        (
            SAMPLES + "objects: {jet: {from: J}}\n"
            "overlap_removal: [{discard: jet, keep: jets, delta_r: 1}]",
            "no object 'jets'",
        ),
        (SAMPLES + "objects: {mu: {from: M}}\ncandidates: {c: {pick: {mu: mu}}}", "already names"),
        ("samples: {a: {role: signal, files: a, cross_section: 1 pb}}", "needs `luminosity`"),
        ("samples: {a: {role: data, files: a, weight: w}}", "data has weight 1"),
        ("samples: {a: {role: signal}}", "'files' is required"),
        (
            "samples: {a: {role: signal, files: a}, b: {role: background, files: b, process: a}}",
            "two roles",
        ),
        (SAMPLES + "histograms: {h: {of: x, bins: [5, 1, 0]}}", "rising edges"),
        (SAMPLES + "histograms: {h: {of: x, bins: {edges: [0, 2, 1]}}}", "rising edges"),
        (SAMPLES + "histograms: {h: {of: x, bins: [1000000000, 0, 1]}}", "100,000 bins"),
        (SAMPLES + "fit: {variable: x, bins: [1001, 0, 1]}", "1,000 bins"),
        ("luminosity: 1 /fb", "'samples' is required"),
        ("", "no `key: value`"),
        ("a: " + "[" * 100 + "]" * 100, "nested"),
        ("a: &a [*a]", "expands"),
    ],
)
def test_mistakes_are_named(tmp_path, text, expected):
    with pytest.raises(HepsiftError, match=expected):
        read(tmp_path, text)


@pytest.mark.parametrize(
    "written",
    [
        "139 /fb",
        "139/fb",
        "139 fb^-1",
        "139 fb-1",
        "139 fb⁻¹",
        "139 ifb",
        "1.39e5 /pb",
        "0.139 /ab",
    ],
)
def test_luminosity_units(tmp_path, written):
    assert read(tmp_path, f"{SAMPLES}luminosity: {written}").settings.luminosity == pytest.approx(
        139
    )


def test_scalars_take_their_type_from_the_schema(tmp_path):
    text = (
        "samples:\n  2018_01: {role: signal, files: 010, normalise_to: 1e-3}\n"
        "  no: {role: background, files: 1.10}"
    )
    samples = read(tmp_path, text).settings.samples
    assert (samples["2018_01"].files, samples["2018_01"].normalise_to) == (["010"], 0.001)
    assert samples["no"].files == ["1.10"]


def test_a_file_saved_on_windows(tmp_path):
    (tmp_path / "c.yaml").write_bytes(
        (SAMPLES + "title: µ\n").replace("\n", "\r\n").encode("utf-8-sig")
    )
    assert Config.read(tmp_path / "c.yaml").settings.title == "µ"


def test_a_sample_overrides_the_input_which_overrides_the_preset(tmp_path):
    config = read(
        tmp_path,
        "input: {preset: nanoaod, event: id}\nsamples:\n"
        "  a: &a {role: signal, files: a, input: {tree: T}}\n  b: {<<: *a, weight: w}",
    )
    a, b = config.input_of("a"), config.input_of("b")
    assert (a.tree, a.weight, a.event, b.tree, b.weight) == ("T", "genWeight", "id", "T", "w")


def test_included_files_merge_and_keep_their_own_paths_and_lines(tmp_path):
    (tmp_path / "parts").mkdir()
    shared = {
        "samples": {"a": {"role": "signal", "files": "a.root"}},
        "cuts": {"one": "x > 1", "two": "x > 2"},
    }
    write_config(tmp_path / "parts", shared, "shared.yaml")
    own = {"include": "parts/shared.yaml", "cuts": {"three": "x > 3", "one": "x > 0"}}
    config = Config.read(write_config(tmp_path, own))
    assert list(config.settings.cuts.items()) == [
        ("one", "x > 0"),
        ("two", "x > 2"),
        ("three", "x > 3"),
    ]
    assert config.document.folder_of("samples", "a", "files") == tmp_path / "parts"
    assert "shared.yaml, line 7" in config.document.place("cuts", "two")
    assert "analysis.yaml, line 4" in config.document.place("cuts", "one")
    write_config(tmp_path / "parts", {"include": "../analysis.yaml"}, "shared.yaml")
    with pytest.raises(HepsiftError, match="includes itself"):
        Config.read(tmp_path / "analysis.yaml")


FROM_TABLE = (
    "luminosity: 1 /fb\nsamples:\n"
    "  $name: {for: t.csv, role: $role, files: $name.root, cross_section: $pb pb}"
)


def test_a_table_of_samples_from_a_spreadsheet(tmp_path):
    (tmp_path / "t.csv").write_text("sep=;\nname;role;pb\nété 1;signal;1,5\nd;data;\n", "utf-8-sig")
    samples = read(tmp_path, FROM_TABLE).settings.samples
    assert {name: own.cross_section for name, own in samples.items()} == {"été 1": 1500, "d": None}


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ("name,role,pb\na,signal,\n", "line 3.*cross_section.*leaves it blank for 'a'"),
        ("Name,role,pb\na,signal,1\n", "no column 'name'. Did you mean 'Name'"),
        ("Title\nname,role,pb\na,signal,1\n", "no title above"),
        ("name,role,pb\n,signal,1\n", "leaves the name blank"),
        ("name,role,pb\n" + "a,signal,1\n" * 20_001, "20,000 rows"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_tables_of_samples(tmp_path, table, expected):
    (tmp_path / "t.csv").write_text(table)
    with pytest.raises(HepsiftError, match=expected):
        read(tmp_path, FROM_TABLE)


def test_sizes_beyond_the_limits(tmp_path):
    laughs = "".join(f"a{n}: &a{n} [{f'*a{n - 1}, ' * 9}x]\n" for n in range(1, 9))
    for text, expected in (
        ("#" * 20_000_001, "larger than 20 MB"),
        ("a: [" + "1," * 700_000 + "]", "more than 200,000 values"),
        ("a0: &a0 x\n" + laughs, "more than 200,000 values"),
        ("root\0\0", "is a ROOT file"),
    ):
        with pytest.raises(HepsiftError, match=expected):
            read(tmp_path, text)


def places(value, keys=()):
    inner = (
        value.items()
        if isinstance(value, dict)
        else enumerate(value)
        if isinstance(value, list)
        else ()
    )
    return [keys, *(found for key, own in inner for found in places(own, (*keys, key)))]


EXAMPLE = yaml.safe_load((CHECKOUT / "config" / "sneutrino.yaml").read_text()) | yaml.safe_load("""
regions:
  search: {role: signal, scores: {dnn: [0.5, 1]}, fit: {variable: ht, bins: [3, 0, 9]}}
  top: {role: control, cuts: n_jet > 3, fit: {variable: ht, bins: {edges: [0, 1]}}}
systematics:
  a: {normalisation: 5%}
  b: [{vary: {jet.pt: {up: 2 * pt}}, propagate: MET, samples: [WZ]}]
  c: {weights: [x, y], combine: rms}
histograms: {h: {of: ht, bins: [1, 0, 1], without: two taus}}
weights: {w: {value: x, after: one muon}}
triggers: {a: [b]}
projections: {p: {luminosity: [1 /fb]}}
detect: {study: {misspecified: {ht: 0.5}}}
""")
JUNK = ["x", "-1", "0", "1e999", "nan", "é $x", [], {}, ["x"], [["x"]], {"x": "x"}, [{"x": []}]]


@settings(max_examples=300)
@given(st.sampled_from(places(EXAMPLE)[1:]), st.sampled_from(JUNK))
def test_any_wrong_value_gives_a_message_with_its_place(tmp_path_factory, keys, junk):
    config = copy.deepcopy(EXAMPLE)
    reduce(getitem, keys[:-1], config)[keys[-1]] = junk
    try:
        assert read(tmp_path_factory.getbasetemp(), config).settings.samples
    except HepsiftError as error:
        assert "analysis.yaml" in str(error)
        assert "\n" not in str(error)
