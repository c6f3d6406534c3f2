"""LHE and HepMC files, against a plain reading of their text."""

import math

import numpy as np
import pytest
import uproot

from support import SHARED, command, needs_shared

HEPMC = (
    "HepMC::Version 3.02.05\nHepMC::Asciiv3-START_EVENT_LISTING\n"
    + "".join(
        f"E {n} 1 4\nU MEV MM\nW {n + 1}\nA 0 GenCrossSection 2.5 0.1 -1 -1\nP 1 0 23 0 0 0 "
        "90000 90000 2\n"
        f"P 2 1 13 {40000 + n} 0 0 {40000.2 + n} 105.66 1\nP 3 1 14 -30000 0 0 30000 0 1\nP 4 "
        "1 22 0 0 10 10 0 1\n"
        for n in range(3)
    )
    + "HepMC::Asciiv3-END_EVENT_LISTING\n"
)
LHE = (
    '<LesHouchesEvents version="1.0">\n<init>\n2212 2212 6500 6500 0 0 0 0 -4 1\n7.0 '
    "0.1 1 1\n</init>\n"
    + "".join(
        f"<event>\n4 1 {weight} 100 0.0078 0.118\n2 -1 0 0 501 0 0 0 50 50 0 0 9\n-2 -1 0 0 0 "
        "501 0 0 -50 50 0 0 9\n"
        "13 1 1 2 0 0 50 0 0 50 0 0 9\n-13 1 1 2 0 0 -50 0 0 50 0 0 9\n</event>\n"
        for weight in (14, -14, 14, 14)
    )
    + "</LesHouchesEvents>\n"
)


def converted(folder, path):
    done = command("hepsift", "generate", path, "-o", folder / "out")
    assert done.returncode == 0, done.stderr
    [made] = (folder / "out").glob("*.root")
    return uproot.open(made)["Events"].arrays(), uproot.open(made)["Runs"].arrays()[0]


def test_hepmc_in_mev(tmp_path):
    (tmp_path / "a.hepmc3").write_text(HEPMC)
    events, runs = converted(tmp_path, tmp_path / "a.hepmc3")
    np.testing.assert_allclose(events.Muon_pt[:, 0], 40, rtol=1e-3)
    assert (events.genWeight / runs.genEventSumw).tolist() == pytest.approx([1 / 6, 2 / 6, 3 / 6])
    assert runs.crossSection == 2.5


def test_lhe_with_a_negative_weight(tmp_path):
    (tmp_path / "a.lhe").write_text(LHE)
    events, runs = converted(tmp_path, tmp_path / "a.lhe")
    assert (events.genWeight / runs.genEventSumw).tolist() == pytest.approx([0.5, -0.5, 0.5, 0.5])
    assert runs.crossSection == pytest.approx(7)
    assert min(events.nMuon) >= 1


@pytest.mark.parametrize(
    ("name", "text"), [("a.lhe", LHE), ("a.hepmc", HEPMC)], ids=["lhe", "hepmc"]
)
def test_a_file_cut_short_is_refused(tmp_path, name, text):
    (tmp_path / name).write_text(text[:-70])
    done = command("hepsift", "generate", tmp_path / name, "-o", tmp_path / "out")
    assert done.returncode == 2
    assert name in done.stderr
    assert not list(tmp_path.glob("out/*.root"))


@needs_shared
@pytest.mark.parametrize("name", ["example.hepmc3", "inputIO6.hepmc", "pythia6.hepmc3"])
def test_public_hepmc_files(tmp_path, name):
    events, _ = converted(tmp_path, SHARED / "hepmc" / name)
    assert len(events) == (SHARED / "hepmc" / name).read_text().count("\nE ")


@needs_shared
@pytest.mark.parametrize(
    "name", ["madgraph-2.0.0-wbj.lhe", "powheg-box-v2-Zj.lhe", "pythia-6.413-ttbar.lhe"]
)
def test_public_lhe_files(tmp_path, name):
    text = (SHARED / "lhe" / name).read_text()
    events, runs = converted(tmp_path, SHARED / "lhe" / name)
    weights = [float(part.split("\n")[1].split()[2]) for part in text.split("<event")[1:]]
    assert (events.genWeight / runs.genEventSumw).tolist() == pytest.approx(
        np.array(weights) / math.fsum(weights), rel=1e-3
    )
