import awkward as ak
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hepsift.config.analysis import column_name
from hepsift.errors import HepsiftError
from hepsift.selections.language.syntax import parse
from support import one_sample, particle_events, refusal, run, selected, write_tree


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    jets = ak.values_astype(
        ak.Array([[{"pt": 30.0}, {"pt": 50.0}], [{"pt": 20.0}], []]), np.float32
    )
    branches = {
        "event": [0, 1, 2],
        "Jet": jets,
        "n": np.uint32([2, 1, 0]),
        "x": [0.5, 1.5, np.nan],
        "flags": np.uint8([3, 2, 1]),
    }
    return one_sample(write_tree(tmp_path_factory.mktemp("expressions") / "three.root", branches))


VALUES = {
    "n - 2 > 0": [0, 0, 0],
    "n > -1": [1, 1, 1],
    "Jet_pt.size() - 2": [0, -1, -2],
    "(flags & 2) == 2": [1, 1, 0],
    "n / 2.0": [1, 0.5, 0],
    "(double)n / 4": [0.5, 0.25, 0],
    "n % 2": [0, 1, 0],
    "n > 0 and not (x > 1) or n == 0": [1, 0, 1],
    "at(jet_pt, 1, -1)": [30, -1, -1],
    "n_jet > 0 ? jet_pt[0] : 0": [50, 20, 0],
    "n_jet > 1 && jet_pt[1] > 25": [1, 0, 0],
    "n_jet == 1": [0, 1, 0],
    "n_jet == 0": [0, 0, 1],
    "Sum(Jet_pt[Jet_pt > 25])": [80, 0, 0],
    "ROOT::VecOps::Sum(Jet_pt > 25)": [2, 0, 0],
    "Sum(RVecF{16777216, 1, 1}) - 16777216": [2, 2, 2],
    "Sum(Map(jet_pt, [](float p) { return p * n; }))": [160, 20, 0],
    "All(Jet_pt > 25)": [1, 0, 1],
    "std::max(x, 1)": [1, 1.5, np.nan],
    "abs(-x) + TMath::Pi() - M_PI": [0.5, 1.5, np.nan],
    "flags": [30, 20, 10],
    "raw_flags": [3, 2, 1],
}


def test_values(tmp_path, samples):
    values = {text.replace("(flags", "(raw_flags"): expected for text, expected in VALUES.items()}
    defines = {"flags": "10 * raw_flags", "never_needed": "Jet_pt[99]"}
    results = run(
        tmp_path,
        {
            "samples": samples,
            "objects": {"jet": {"from": "Jet"}},
            "define": defines,
            "features": list(values),
        },
    )
    stored = selected(tmp_path)
    for text, expected in values.items():
        np.testing.assert_allclose(stored[column_name(text)], expected, err_msg=text)
    assert any("'x'" in note and "NaN" in note for note in results["notes"])


@pytest.mark.parametrize(
    ("cut", "expected"),
    [
        ("0 < x < 1", "cannot be chained"),
        ("x > 20,5", "comma"),
        ("Jet_pt[0] = 2", "write =="),
        ("n ^ 2 > 1", "pow"),
        ("n ** 2 > 1", "pow"),
        ("flags & 2 == 2", "applies after"),
        ("not x > 1", "applies before"),
        ("n == 010", "octal"),
        ("max(x", "quotes"),
        ("jet.pt > 1", "jet_pt"),
        ("time != 0", "'time' is neither defined nor a branch"),
        ("index != 0", "'index' is neither"),
        ("Jet_ptt[0] > 0", "Did you mean"),
        ("sum(Jet_pt) > 0", "'Sum'"),
        ("x", "not a condition"),
        ("x && n > 0", "not a condition"),
        ("Jet_pt > 20", "one value per object"),
        ("1 / 2 * x > 0", "drops the remainder"),
        ("x[0] > 0", "single number"),
        ("x == 'a'", "text"),
        ("Jet_pt[1] > 0", "entry 1 of .*three.root: index 1 is out of range"),
        ("Jet_pt[-1] > 0", "entry 0 of .*index -1"),
        ("Jet_pt[n - 2] > 0", "entry 1 of .*index -1"),
        ("Jet_pt.back() > 0", "entry 2 of"),
        ("Max(Jet_pt) > 0", "entry 2 of .*Max of an empty list"),
        ("Mean(Jet_pt) > 0", "Mean of an empty list"),
        ("ArgMax(Jet_pt) >= 0", "ArgMax of an empty list"),
        ("5 % n == 0", "entry 2 of .*division by zero"),
        ("b_pt > 0", "entry 1 of .*no candidate 'pair'"),
    ],
)
def test_mistakes_name_the_expression(tmp_path, samples, cut, expected):
    config = {
        "samples": samples,
        "objects": {"jet": {"from": "Jet"}},
        "candidates": {"pair": {"pick": {"a": "jet", "b": "jet"}}},
        "cuts": {"mine": cut},
    }
    with pytest.raises(HepsiftError, match=expected) as caught:
        run(tmp_path, config)
    assert f"(cuts.mine): `{cut}`" in str(caught.value)
    assert len(str(caught.value)) < 700
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"define": {"a": "Jet_pt[1]"}, "cuts": {"c": "a > 0"}}, "(define.a): `Jet_pt[1]` fails"),
        ({"define": {"a": "b", "b": "a"}}, "in terms of itself"),
        ({"define": {"x": "x / 1000"}}, "raw_x"),
        ({"define": {"unused": "nothing"}}, "'nothing' is neither"),
        ({"objects": {"jet": {"from": "Jets"}}}, "'Jet_pt'"),
        ({"objects": {"jet": {"from": "Jet", "select": "ptt > 1"}}}, "Did you mean 'pt'"),
        ({"features": ["Jet_pt"]}, "a single number is needed"),
        ({"features": ["x + " * 6000 + "x"]}, "longer than 20,000 characters"),
        ({"features": ["(" * 2000 + "x" + ")" * 2000]}, "nested too deeply"),
        ({"define": {f"d{n}": f"d{n + 1}" for n in range(900)}}, "nested too deeply"),
        ({"input": {"weight": "x"}}, "entry 2 of"),
        ({"input": {"event": "x"}}, "whole number"),
    ],
)
def test_mistakes_outside_the_cuts(tmp_path, samples, settings, expected):
    assert expected in refusal(tmp_path, {"samples": samples, **settings})


def test_a_branch_named_met_does_not_upset_the_scans_variables(tmp_path):
    events = particle_events(20, seed=2)
    events["MET"] = events["MET_pt"]
    config = {
        "samples": one_sample(write_tree(tmp_path / "a.root", events)),
        "objects": {"jet": {"from": "Jet"}},
        "candidates": {"pair": {"pick": {"a": "jet", "b": "jet"}}},
        "features": ["MET"],
    }
    run(tmp_path, config)
    names = ["event", "weight", "MET", *map(column_name, ["delta_r(a, b)", "delta_phi(a, b)"])]
    assert list(selected(tmp_path)) == names


def test_too_many_combinations(tmp_path):
    jets = ak.from_regular(ak.zip({"pt": np.ones((1, 200))}))
    config = {
        "samples": one_sample(write_tree(tmp_path / "a.root", {"Jet": jets})),
        "objects": {"jet": {"from": "Jet"}},
        "candidates": {"four": {"pick": dict.fromkeys("abcd", "jet")}},
        "cuts": {"c": "has_four"},
    }
    assert "100 million combinations" in refusal(tmp_path, config)


def test_sums_of_picks_equal_roots_four_vectors(tmp_path):
    quick = ["mass(a + b)", "pt(a + b)", "pair_mass", "pair_pt"]
    plain = ["(a + b).M()", "(a + b).Pt()"] * 2
    config = {
        "samples": one_sample(write_tree(tmp_path / "a.root", particle_events(300, seed=3))),
        "objects": {"jet": {"from": "Jet"}, "tau": {"from": "Tau"}},
        "candidates": {"pair": {"pick": {"a": "jet", "b": "tau"}, "where": "a_pt > b_pt"}},
        "cuts": {"c": "has_pair"},
        "features": quick + plain[:2],
    }
    run(tmp_path, config)
    stored = selected(tmp_path)
    assert len(stored["event"]) > 100
    for ours, roots in zip(quick, plain, strict=True):
        np.testing.assert_allclose(stored[column_name(ours)], stored[column_name(roots)], rtol=1e-9)


arithmetic = st.recursive(
    st.integers(0, 9).map(str),
    lambda inner: (
        st.tuples(inner, st.sampled_from("+-*"), inner).map(" ".join)
        | inner.map("({})".format)
        | inner.map("-{}".format)
    ),
)


@given(arithmetic)
def test_precedence_agrees_with_pythons(text):
    def value(node):
        if node.kind == "number":
            return int(node.text)
        *first, last = map(value, node.children)
        left = first[0] if first else 0
        return {"+": left + last, "-": left - last, "*": left * last}[node.text]

    assert value(parse(text)) == eval(text)


@given(st.text("x1 ()[]{}.,?:<>=&|!+-*/'\";", max_size=12))
def test_any_text_parses_or_gives_a_message(text):
    try:
        assert parse(text).kind
    except HepsiftError as error:
        assert str(error)
