import os
import re
import shutil
import sys

import numpy as np
import pytest
import uproot

from hepsift.selections import loop
from support import command, flat_events, one_sample, refusal, run, selected, write_tree

CUT = {"cuts": {"positive": "x > 0"}}


def between_good_files(folder, bad):
    first, last = (write_tree(folder / f"{seed}.root", flat_events(10, 0, seed)) for seed in (1, 2))
    return {"samples": one_sample(first, bad, last), **CUT}


def truncated(path):
    os.truncate(write_tree(path, flat_events(5000, 0, 3)), 50_000)


def damaged(path):
    with uproot.open(write_tree(path, flat_events(5000, 0, 3))) as file:
        position = int(file["Events/x"].member("fBasketSeek")[0]) + 2000
    with path.open("r+b") as stream:
        stream.seek(position)
        stream.write(b"damage")


def never_closed(path):
    script = f"""import os, numpy, ROOT
file, tree, x = ROOT.TFile({str(path)!r}, "RECREATE"), ROOT.TTree("Events", ""), numpy.ones(1)
tree.Branch("x", x, "x/D"); tree.Fill(); tree.AutoSave(); file.Flush(); os._exit(0)"""
    assert command(sys.executable, "-c", script).returncode == 0


def rntuple(path):
    with uproot.recreate(path) as file:
        file.mkrntuple("Events", flat_events(5, 0, 3))


@pytest.mark.parametrize(
    ("write", "expected"),
    [
        (lambda path: None, "there is no file"),
        (lambda path: path.mkdir(), "directory"),
        (lambda path: path.touch(), "empty"),
        (lambda path: path.write_text("text " * 200), "not a ROOT file"),
        (truncated, "cut short"),
        (damaged, "branch 'x' is damaged"),
        (never_closed, "never closed"),
        (rntuple, "cannot mix"),
        (
            lambda path: write_tree(path, {"x": [1.0]}, tree="a", runs={"y": [1.0]}),
            "no tree 'Events'",
        ),
        (lambda path: write_tree(path, {"event": [1], "z": [1.0]}), "branch 'x' is in"),
        (lambda path: write_tree(path, {"event": [1], "x": np.int32([1])}), "but int32 in"),
        (lambda path: shutil.copy(path.with_name("1.root"), path), "is a copy of"),
        (lambda path: path.symlink_to("1.root"), "listed twice"),
    ],
)
def test_a_bad_file_in_mid_list_stops_the_run(tmp_path, write, expected):
    config = between_good_files(tmp_path, "bad.root")
    write(tmp_path / "bad.root")
    message = refusal(tmp_path, config)
    assert expected in message
    assert "bad.root" in message


def test_tables_that_begin_alike_are_copies_only_if_they_end_alike(tmp_path):
    for name, last in ("a", 1), ("b", 2), ("c", 2):
        (tmp_path / f"{name}.csv").write_text("x\n" + "1\n" * 5000 + f"{last}\n")
    assert "is a copy of" in refusal(tmp_path, {"samples": one_sample("*.csv")})
    flow = run(tmp_path, {"samples": one_sample("a.csv", "b.csv")})["cutflow"]["sample"]
    assert flow[0]["events"] == 10_002


def test_a_pattern_must_match(tmp_path):
    assert "no file matches" in refusal(tmp_path, between_good_files(tmp_path, "other*.root"))


def test_stated_entries_are_checked(tmp_path):
    path = write_tree(tmp_path / "a.root", flat_events(10, 0, 1))
    assert "hold 10 entries" in refusal(tmp_path, {"samples": one_sample(path, entries=11)})


def test_an_input_is_never_overwritten(tmp_path):
    (tmp_path / "out" / "events").mkdir(parents=True)
    path = write_tree(tmp_path / "out" / "events" / "sample.root", flat_events(10, 0, 1))
    assert "is an input" in refusal(tmp_path, {"samples": one_sample(path)})


def test_odd_names_and_an_empty_file(tmp_path):
    folder = tmp_path / "my [ré]sults 100%"
    folder.mkdir()
    events = flat_events(10, 0, 1)
    write_tree(tmp_path / "a.root", events).rename(folder / "a b.root")
    write_tree(tmp_path / "b.root", flat_events(0, 0, 2)).rename(folder / "empty.root")
    flow = run(folder, {"samples": one_sample("*.root"), **CUT})["cutflow"]["sample"]
    assert [row["events"] for row in flow] == [10, (events["x"] > 0).sum()]


def test_a_path_that_root_would_misread_is_refused(tmp_path):
    write_tree(tmp_path / "a.root", flat_events(10, 0, 1)).rename(tmp_path / "a#1.root")
    assert "'#'" in refusal(tmp_path, {"samples": one_sample("a#1.root")})


def test_ranges_that_cut_through_baskets(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "_ENTRIES_PER_UNIT", 77)
    events = flat_events(1000, 0, 1)
    run(
        tmp_path, {"samples": one_sample(write_tree(tmp_path / "a.root", events, baskets=9)), **CUT}
    )
    assert (selected(tmp_path)["event"] == events["event"][events["x"] > 0]).all()


@pytest.mark.parametrize("basket_bytes", [1000, 1_000_000])
def test_vectors_and_fixed_arrays_written_by_root(tmp_path, basket_bytes):
    import ROOT

    lists = [list(range(size % 5)) for size in range(600)]
    with ROOT.TFile(str(tmp_path / "a.root"), "RECREATE"):
        tree, fixed = ROOT.TTree("mini", ""), np.zeros(3, np.int16)
        vectors = {name: ROOT.std.vector[name]() for name in ("float", "bool", "int")}
        for name, vector in vectors.items():
            tree.Branch(f"v_{name}", vector, basket_bytes)
        tree.Branch("fixed", fixed, "fixed[3]/S", basket_bytes)
        for items in lists:
            for name, vector in vectors.items():
                vector.clear()
                for item in items:
                    vector.push_back(bool(item) if name == "bool" else item)
            fixed[2] = -len(items)
            tree.Fill()
        tree.AutoSave("SaveSelf")  # leaves the last baskets inside the tree's own record
    defines = {"a": "Sum(v_float)", "b": "Sum(v_bool)", "c": "Sum(v_int)", "d": "fixed[2]"}
    run(tmp_path, {"samples": one_sample("a.root"), "define": defines, "features": list(defines)})
    stored = sorted(zip(*(selected(tmp_path)[name] for name in defines), strict=True))
    assert stored == sorted((sum(v), max(0, len(v) - 1), sum(v), -len(v)) for v in lists)


def test_without_an_event_branch_the_key_follows_the_row(tmp_path):
    events = {"x": np.arange(100.0), "y": np.ones(100)}
    keys = []
    for name, order in ("a", slice(None)), ("b", slice(None, None, -1)):
        path = write_tree(tmp_path / f"{name}.root", {k: v[order] for k, v in events.items()})
        run(tmp_path, {"samples": one_sample(path), "features": ["x"]})
        keys.append(dict(zip(selected(tmp_path)["event"], selected(tmp_path)["x"], strict=True)))
    assert keys[0] == keys[1]
    assert len(keys[0]) == 100


@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_csv_numbers_blanks_text_and_missing_values(tmp_path, separator):
    text = 'event,a,b,my c,kind\n1,1,1e-3,-999,s\n2,2.7,,5,"s"\n  \n,,,,\n3,4,4,4,b\n'
    text = text.replace(",", separator)
    (tmp_path / "t.csv").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    samples = one_sample("t.csv", select='kind == "s"', missing=-999)
    run(tmp_path, {"samples": samples, "define": {"c": "`my c`"}, "features": ["a", "b", "c"]})
    stored = selected(tmp_path)
    np.testing.assert_equal(
        [stored[name] for name in "abc"], [[1, 2.7], [0.001, np.nan], [np.nan, 5]]
    )


def test_a_tables_column_is_a_condition_only_if_it_holds_flags(tmp_path):
    (tmp_path / "t.csv").write_text("flag,x\n1,1\n0,1\n1,2.5\n")
    config = {"samples": one_sample("t.csv"), "cuts": {"c": "x"}}
    assert "entry 2 of" in refusal(tmp_path, config)
    flow = run(tmp_path, config | {"cuts": {"a": "flag", "b": "!flag || x > 2"}})["cutflow"]
    assert [row["events"] for row in flow["sample"]] == [3, 2, 1]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x,y\n1,1\n2,1\noops,1\n", "row 3 has 'oops'"),
        ("x,y\n1,1\n2\n", "Expected 2 columns"),
        ("x,x\n1,1\n", "two columns"),
    ],
)
def test_bad_tables(tmp_path, text, expected):
    (tmp_path / "t.csv").write_text(text)
    assert expected in refusal(tmp_path, {"samples": one_sample("t.csv"), **CUT})


@pytest.mark.parametrize(
    "text",
    [
        "event;x\n1;-1,5\n2;2500\n",
        "sep=;\r\nevent;x\r\n1;-1,5\r\n2;2,5e3\r\n",
        "sep=|\nevent|x\n1|-1.5\n2|2500\n",
        "\nevent,x\n1,−1.5\n2,2500\n",
        '"a; b",event,x\n0,1,-1.5\n0,2,2500\n',
    ],
)
def test_tables_as_spreadsheets_save_them(tmp_path, text):
    (tmp_path / "t.csv").write_bytes(text.encode("utf-8-sig"))
    run(tmp_path, {"samples": one_sample("t.csv"), "features": "x"})
    assert selected(tmp_path)["x"].tolist() == [-1.5, 2500]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('x,y\n"1,234",1\n5,1\n', "row 1 has '1,234'"),
        ("x;y\n1.234;1,5\n", "'x' has decimal points, but 'y' commas"),
        ("My table,,\nx,y,z\n1,1,1\n", "no title above"),
        ("My table\nx,y\n1,1\n", "no title above"),
    ],
)
def test_ambiguous_tables(tmp_path, text, expected):
    (tmp_path / "t.csv").write_text(text)
    assert expected in refusal(tmp_path, {"samples": one_sample("t.csv"), **CUT})


def test_luminosity_masks_as_people_edit_them(tmp_path):
    (tmp_path / "d.csv").write_text("run,luminosityBlock,event\n7,1,1\n7,5,2\n7,9,3\n")
    config = {"golden_json": "mask.json", "samples": one_sample("d.csv", role="data")}
    for text, expected in (
        ('{"7": [[1, 2]],}', "not valid JSON.*line 1"),
        ('{"7": [[3, 2]]}', r"run '7' has the blocks \[\[3, 2\]\]"),
        ('{"7": [1, 2]}', "run '7'"),
        ('[["7", [[1, 2]]]]', "lists no runs"),
    ):
        (tmp_path / "mask.json").write_text(text)
        assert re.search(expected, refusal(tmp_path, config))
    (tmp_path / "mask.json").write_bytes(
        '{"7": [[1, 2.0]],\r\n"7": [["9", 9]]}'.encode("utf-8-sig")
    )
    run(tmp_path, config)
    assert selected(tmp_path)["event"].tolist() == [1, 3]
