"""Inputs and helpers that the tests share. Files are written and read back with uproot."""

import subprocess
from pathlib import Path
from statistics import NormalDist

import awkward as ak
import numpy as np
import pytest
import uproot
import yaml

import hepsift
from hepsift.workers import Workers

CHECKOUT = Path(__file__).parents[1]
SHARED = CHECKOUT.parent / "shared" / "data"
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="the public test files are absent")


def write_tree(path, branches, *, tree="Events", runs=None, baskets=1):
    """A record array `X` becomes NanoAOD's `nX` and `X_<field>`."""
    with uproot.recreate(path) as file:
        arrays = {name: ak.Array(values) for name, values in branches.items()}
        written = file.mktree(tree, {name: values.type.content for name, values in arrays.items()})
        size = len(next(iter(arrays.values())))
        for part in np.array_split(np.arange(size), baskets) if size else []:
            written.extend({name: values[part] for name, values in arrays.items()})
        if runs:
            file.mktree("Runs", dict.fromkeys(runs, "float64")).extend(runs)
    return path


def read_tree(path):
    with uproot.open(path) as file:
        return file["Events"].arrays(library="np")


def particle_events(size, seed):
    """Crowded and unsorted, so that every overlap step and the ordering matter."""
    random = np.random.default_rng(seed)
    branches = {
        "event": np.arange(size, dtype=np.uint64),
        "genWeight": np.float32(random.normal(1, 1, size)),
        "MET_pt": np.float32(random.exponential(50, size)),
        "MET_phi": np.float32(random.uniform(-np.pi, np.pi, size)),
    }
    for name, mean in ("Electron", 1.5), ("Muon", 2.5), ("Tau", 3.5), ("Jet", 4):
        counts = random.poisson(mean, size)
        total = counts.sum()
        fields = {
            "pt": np.float32(10 + random.exponential(25, total)),
            "eta": np.float32(random.choice([0, 2.4], total) + random.normal(0, 0.4, total)),
            "phi": np.float32((random.normal(0, 0.6, total) % (2 * np.pi)) - np.pi),
            "mass": np.float32(random.exponential(2, total)),
            "charge": np.int32(random.choice([-1, 1], total)),
        }
        branches[name] = ak.unflatten(ak.zip(fields), counts)
    return branches


def flat_events(size, shift, seed, weight=1.0):
    """Two Gaussian features, of which `x` is shifted."""
    random = np.random.default_rng(seed)
    return {
        "event": 2 * np.arange(size, dtype=np.int64) + 10**7 * seed,
        "x": random.normal(shift, 1, size),
        "y": random.normal(0, 1, size),
        "w": np.full(size, weight),
    }


def write_config(folder, config, name="analysis.yaml"):
    text = config if isinstance(config, str) else yaml.safe_dump(config, sort_keys=False)
    (folder / name).write_text(text, encoding="utf-8")
    return folder / name


def one_sample(*files, role="background", **settings):
    return {"sample": {"role": role, "files": [str(file) for file in files], **settings}}


class KeptWorkers(Workers):
    """They outlive a run, because starting ROOT and RooFit takes longer than most tests."""

    def __exit__(self, *_):
        pass


KEPT_WORKER = KeptWorkers(1)


def run(folder, config, stage="select", cores=KEPT_WORKER, **options):
    analysis = hepsift.Analysis.from_file(write_config(folder, config))
    return analysis.run(folder / "out", stage=stage, cores=cores, **options)


def selected(folder, sample="sample"):
    return read_tree(folder / "out" / "events" / f"{sample}.root")


def refusal(folder, config, stage="select"):
    with pytest.raises(hepsift.HepsiftError) as caught:
        run(folder, config, stage)
    assert not (folder / "out" / "results.json").exists()
    assert "\n" not in str(caught.value)
    return str(caught.value)


def command(*arguments, **options):
    return subprocess.run(
        list(map(str, arguments)), capture_output=True, text=True, check=False, **options
    )


def root_macro(name, *arguments):
    listed = ", ".join(f'"{argument}"' for argument in arguments)
    return command("root", "-l", "-b", "-q", f"{CHECKOUT / 'macros' / name}({listed})")


def search_config(folder, models, size=3000, **settings):
    """50 signal events over 1,000 of background, two standard deviations apart in `x`."""
    write_tree(folder / "s.root", flat_events(size, 2, seed=1, weight=50 / size))
    write_tree(folder / "b.root", flat_events(size, 0, seed=2, weight=1000 / size))
    samples = {
        "s": {"role": "signal", "files": "s.root"},
        "b": {"role": "background", "files": "b.root"},
    }
    return {
        "input": {"weight": "w"},
        "samples": samples,
        "features": ["x", "y"],
        "models": models,
        **settings,
    }


SMALL_TREES = {"kind": "xgboost", "trees": 60, "max_depth": 2, "learning_rate": 0.2}
SMALL_NETWORK = {"kind": "dnn", "layers": [8], "epochs": 15, "learning_rate": 0.02}


def pyhf_answers(workspace, limits):
    """pyhf's inference. Each limit is found from CLs on both sides of the one in `limits`."""
    import pyhf

    pyhf.set_backend("numpy", pyhf.optimize.scipy_optimizer(tolerance=1e-10))
    loaded = pyhf.Workspace(workspace)
    model = loaded.model()
    data = loaded.data(model)

    def cls(strength):
        observed, expected = pyhf.infer.hypotest(strength, data, model, return_expected_set=True)
        return [float(observed), *map(float, expected)]

    def limit(index, near):
        strengths = [1.03 * near, 0.97 * near]
        line = np.polyfit(np.log([cls(strength)[index] for strength in strengths]), strengths, 1)
        return np.polyval(line, np.log(0.05))

    return {
        "mu_hat": pyhf.infer.mle.fit(data, model)[model.config.poi_index],
        "z": -NormalDist().inv_cdf(float(pyhf.infer.hypotest(0, data, model, test_stat="q0"))),
        "cls": {"observed": cls(1)[0], "expected": cls(1)[1:]},
        "limit": {
            "observed": limit(0, limits["observed"]),
            "expected": [limit(i, near) for i, near in enumerate(limits["expected"], 1)],
        },
    }
