import json

import numpy as np
import pytest

from support import command, flat_events, refusal, run, search_config, write_config, write_tree

FEW = {"subspace": {"bootstraps": 5, "points": 100}}


def with_data(folder, **settings):
    """A fifth of the data with y > 0 is shifted in x. The background needs its weights."""
    data = flat_events(3000, 0, seed=3)
    data["x"][:600] += 2.5 * (data["y"][:600] > 0)
    samples = {
        "b": {
            "role": "background",
            "files": str(write_tree(folder / "b.root", flat_events(9000, 0.3, 4))),
            "weight": "exp(-0.3 * x) / 3",
        },
        "d": {"role": "data", "files": str(write_tree(folder / "d.root", data))},
    }
    return {"samples": samples, "features": ["x", "y"], **settings}


def test_detect_needs_no_signal_and_no_settings(tmp_path):
    finished = command(
        "hepsift", "detect", write_config(tmp_path, with_data(tmp_path)), "-o", tmp_path / "out"
    )
    assert "Mismodelling" in finished.stdout, finished.stderr
    assert "higher x" in (tmp_path / "out" / "report.html").read_text()
    found = json.loads((tmp_path / "out" / "results.json").read_text())["detection"]["regions"][
        "all events"
    ]
    assert found["z"] > 8
    assert found["signal_fraction_interval"][0] < 0.1 < found["signal_fraction_interval"][1]


def test_a_signal_region_is_blind_and_a_control_region_shows_the_model(tmp_path):
    regions = {
        "search": {"role": "signal", "cuts": "y > 0"},
        "side": {"role": "control", "cuts": "y < 0"},
    }
    config = with_data(tmp_path, regions=regions, detect=FEW)
    blind = run(tmp_path, config, "detect")["detection"]
    assert (blind["blind"], list(blind["regions"])) == (["search"], ["side"])
    assert blind["regions"]["side"]["p_value"] > 0.01

    config |= {
        "unblind": True,
        "detect": FEW
        | {"paper": {"trees": 30, "resamples": 99, "refits": 19, "strength_bootstraps": 8}},
    }
    seen = run(tmp_path, config, "detect")["detection"]["regions"]["search"]
    tests = seen["paper"]["semi_supervised"]["LRT"]
    assert (tests["permutation"], tests["in_sample"]) == (0.01, 0.05)
    low, high = seen["paper"]["strength"][0]["bootstrap"]["normal"]
    assert low < 0.2 < high
    assert np.argmax(seen["paper"]["subspace"]["mean_gradient"]["value"]) == 0


@pytest.mark.all_cores
def test_a_study_finds_a_misspecified_signal_only_without_supervision(tmp_path):
    study = {
        "fractions": [0.3, 0],
        "example": 0.3,
        "replicates": 4,
        "events": 600,
        "misspecified": {"x": 0.99},
        "also_draw": "w",
    }
    config = search_config(
        tmp_path, {}, detect=FEW | {"paper": {"trees": 20, "resamples": 39}, "study": study}
    )
    found = run(tmp_path, config, "detect", cores=2)["detection"]["study"]
    right, wrong = (found[key]["power"] for key in ("as_simulated", "misspecified"))
    assert {shares[0] for shares in right.values()} == {1}
    assert np.mean([shares[1] for shares in right.values()]) < 0.25
    assert (
        wrong["default"][0],
        wrong["LRT, permutation"][0],
        wrong["supervised score, permutation"][0],
    ) == (1, 1, 0)
    assert len(list((tmp_path / "out" / "plots").glob("study.*"))) == 12
    other = tmp_path / "other"
    other.mkdir()
    config["samples"] = {
        name: s | {"files": f"../{s['files']}"} for name, s in config["samples"].items()
    }
    assert run(other, config, "detect", cores=1)["detection"]["study"] == found


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (lambda c: c["samples"]["d"].update(files="b.root"), "appear in both"),
        (lambda c: c["samples"].update(s={"role": "signal", "files": "d.root"}), "blind"),
        (lambda c: c["samples"].pop("d"), "role: data"),
        (lambda c: c.update(features=["x", "sqrt(y)"]), "'sqrt(y)' is missing"),
        (lambda c: c.update(cuts={"few": "y > 2.5"}), "too small to split"),
    ],
)
def test_what_cannot_be_tested(tmp_path, change, expected):
    change(config := with_data(tmp_path))
    assert expected in refusal(tmp_path, config, "detect")
