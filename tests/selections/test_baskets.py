"""hepsift unpacks and packs baskets itself. ROOT and uproot are the independent answers."""

import awkward as ak
import numpy as np
import pytest
import uproot
from hypothesis import given, settings
from hypothesis import strategies as st

import hepsift
from hepsift.selections import loop
from hepsift.selections.files import Request, inspect_file
from hepsift.trees import Column, writing
from support import one_sample, run, selected, write_config, write_tree

ENTRIES = 150_000
WRITER = """
void write_baskets(const char *path, int compression, bool without_offsets, int entries) {
  TFile file(path, "RECREATE", "", compression);
  TTree tree("Events", "");
  ROOT::TIOFeatures features;
  if (without_offsets) features.Set(ROOT::Experimental::EIOFeatures::kGenerateOffsetMap);
  tree.SetIOFeatures(features);
  tree.SetAutoFlush(60000);
  int event, n, m;
  float pt[9], eta[9], other[9], pairs[9][2];
  short tag[9];
  std::vector<float> listed;
  tree.Branch("event", &event), tree.Branch("n", &n), tree.Branch("m", &m);
  tree.Branch("pt", pt, "pt[n]/F", 1 << 21), tree.Branch("eta", eta, "eta[n]/F", 1 << 21);
  tree.Branch("tag", tag, "tag[n]/S", 1 << 16), tree.Branch("other", other, "other[m]/F", 1 << 21);
  tree.Branch("pairs", pairs, "pairs[n][2]/F", 1 << 21), tree.Branch("listed", &listed, 1 << 21);
  for (event = 0; event < entries; ++event) {
    n = event % 7 % 4, m = 3 - n;
    for (int i = 0; i < 4; ++i)
      pt[i] = event + i, eta[i] = -event, tag[i] = i + 1, other[i] = 2,
      pairs[i][0] = pairs[i][1] = 1;
    listed.assign(m, event);
    tree.Fill();
  }
  file.Write();
}"""


@pytest.fixture(scope="module")
def write():
    import ROOT

    assert ROOT.gInterpreter.Declare(WRITER)
    return ROOT.write_baskets


@pytest.mark.parametrize(
    ("compression", "without_offsets"),
    [(505, False), (505, True), (101, False), (201, False), (404, False), (0, False)],
)
def test_every_compression_and_layout(write, tmp_path, monkeypatch, compression, without_offsets):
    write(str(tmp_path / "a.root"), compression, without_offsets, ENTRIES)
    monkeypatch.setattr(loop, "_ENTRIES_PER_UNIT", 55_000)
    names = "pt", "eta", "tag", "other", "pairs", "listed"
    sums = {f"sum_{name}": f"Sum({name})" for name in names}
    run(tmp_path, {"samples": one_sample("a.root"), "define": sums, "features": list(sums)})
    event = np.arange(ENTRIES)
    n = event % 7 % 4
    expected = n * event + n * (n - 1) / 2, -n * event, n * (n + 1) / 2, 6 - 2 * n, 2 * n
    for name, values in zip(sums, (*expected, (3 - n) * event), strict=True):
        np.testing.assert_array_equal(selected(tmp_path)[name], values, err_msg=name)


@pytest.mark.filterwarnings("ignore:basket")
@pytest.mark.parametrize("compression", [101, 201, 404])
def test_any_damage_under_a_checksum_is_noticed(write, tmp_path, compression):
    path = tmp_path / "a.root"
    write(str(path), compression, False, 2000)
    branch, whole = uproot.open(path)["Events/pt"], path.read_bytes()
    start, size = (int(branch.member(name)[0]) for name in ("fBasketSeek", "fBasketBytes"))
    file = inspect_file(Request(path))
    expected, noticed = file.read(["pt"])["pt"], 0
    for position in [*range(start, start + 100), *range(start + 100, start + size, 97)]:
        path.write_bytes(whole[:position] + bytes([whole[position] ^ 0x55]) + whole[position + 1 :])
        try:
            np.testing.assert_equal(file.read(["pt"])["pt"], expected)
        except RuntimeError as error:
            noticed += "'pt' is damaged" in str(error)
    assert noticed > 30


@settings(max_examples=12)
@given(
    st.lists(st.integers(0, 70_000), min_size=1, max_size=3),
    st.sampled_from(["bool", "int8", "uint16", "int64", "float32", "float64"]),
    st.integers(1, 3),
)
def test_what_hepsift_writes_reads_back_everywhere(tmp_path_factory, sizes, kind, threads):
    import ROOT

    path, random = tmp_path_factory.mktemp("written") / "a.root", np.random.default_rng(0)
    counts = [random.poisson(1, size).astype(np.int32) for size in sizes]
    items = [random.integers(0, 100, own.sum()).astype(kind) for own in counts]
    with writing(path, threads=threads) as append:
        for own, values in zip(counts, items, strict=True):
            append("Events", [Column("n", own), Column("x", values, "n")])
    counts, items = np.concatenate(counts), np.concatenate(items)
    assert ak.array_equal(uproot.open(path)["Events/x"].array(), ak.unflatten(items, counts))
    np.testing.assert_equal(inspect_file(Request(path)).read(["x"])["x"], (items, counts))
    with ROOT.TFile(str(path)) as file:
        tree = file["Events"]
        assert tree.GetEntries("n > 1") == (counts > 1).sum()
        assert tree.Draw("x", "x > 0", "goff") == (items > 0).sum()


def test_an_rntuple_of_several_clusters(tmp_path):
    counts = np.random.default_rng(0).poisson(1.5, 20_000)
    lists = ak.unflatten(np.arange(counts.sum(), dtype=np.float32), counts)
    with uproot.recreate(tmp_path / "a.root") as file:
        for part in np.split(np.arange(20_000), [5000, 5001, 14_000]):
            fields = {"event": part, "x": lists[part]}
            file["Events"].extend(fields) if part[0] else file.mkrntuple("Events", fields)
    config = {"define": {"total": "Sum(x)"}, "cuts": {"c": "event % 3 == 0"}, "features": "total"}
    run(tmp_path, {"samples": one_sample("a.root"), **config})
    np.testing.assert_array_equal(selected(tmp_path)["total"], ak.sum(lists, axis=1)[::3])


def test_a_second_loop_over_a_data_frame_sees_the_same_arrays(tmp_path):
    jets = ak.unflatten(ak.zip({"pt": np.arange(3000, dtype=np.float32)}), 3)
    branches = {"event": np.arange(1000), "Jet": ak.from_regular(jets)}
    config = {
        "samples": one_sample(write_tree(tmp_path / "a.root", branches, baskets=5)),
        "objects": {"jet": {"from": "Jet"}},
        "cuts": {"early": "n_jet > 0 && event == 7"},
    }
    frame = hepsift.Analysis.from_file(write_config(tmp_path, config)).dataframe("sample")
    for _ in range(2):
        assert [frame.Sum(name).GetValue() for name in ("jet_pt", "Jet_pt")] == [66, 66]
