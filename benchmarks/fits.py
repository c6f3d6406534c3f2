"""Templates beside RooKeysPdf, and a CLs limit beside pyhf."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from harness import HERE, OUTPUT, SCRATCH, Cost, on_one_core, row, side_by_side, timed
from scipy.special import expit

import hepsift

SIGNAL, BACKGROUND = 522, 6963
CHANNELS, BINS, BACKGROUNDS, NUISANCES = 3, 10, 4, 50
BACKENDS = "numpy", "jax"


def scores(size: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Two templates' events and the data, with an AUC of 0.88."""
    random = np.random.default_rng(seed)
    signal, background, *data = (
        expit(random.normal(mean, 1, count))
        for mean, count in [(0.83, size), (-0.83, size), (0.83, SIGNAL), (-0.83, BACKGROUND)]
    )
    return signal, background, np.concatenate(data)


def with_mixture(size: int) -> tuple[Cost, tuple[float, float]]:
    signal, background, data = scores(size)
    cost, fit = timed(lambda: hepsift.Mixture(signal, background).fit(data))
    return cost, fit.interval(0.6827)


def with_keys(size: int) -> tuple[Cost, float]:
    import ROOT

    score, alpha = ROOT.RooRealVar("score", "", 0, 1), ROOT.RooRealVar("alpha", "", 0.1, 0, 1)
    *templates, data = (ROOT.RooDataSet.from_numpy({"score": s}, [score]) for s in scores(size))
    mirror = ROOT.RooKeysPdf.MirrorBoth
    cost, pdfs = timed(
        lambda: [ROOT.RooKeysPdf(f"p{i}", "", score, t, mirror) for i, t in enumerate(templates)]
    )
    ROOT.RooMsgService.instance().setGlobalKillBelow(ROOT.RooFit.ERROR)
    ROOT.RooAddPdf("sum", "", pdfs, [alpha]).fitTo(data, PrintLevel=-1)
    return cost, alpha.getVal()


def workspace() -> dict:
    """Half of the nuisance parameters change shapes, and half normalisations."""
    random, channels, observations = np.random.default_rng(0), [], []
    position = np.linspace(0, 1, BINS)
    for channel in range(CHANNELS):
        signal = 4 * channel * np.exp(-8 * (position - 0.7) ** 2) + 0.5
        factor = {"name": "mu", "type": "normfactor", "data": None}
        samples = [{"name": "signal", "data": signal.tolist(), "modifiers": [factor]}]
        for background in range(BACKGROUNDS):
            nominal = random.uniform(50, 150) * np.exp(-random.uniform(1, 3) * position)
            modifiers = []
            for number in np.flatnonzero(random.random(NUISANCES) < 0.5):
                shift = random.normal(0, 0.03) + random.normal(0, 0.03) * (position - 0.5)
                sides = (nominal * (1 + shift)).tolist(), (nominal * (1 - shift)).tolist()
                modifiers.append(
                    {
                        "type": "histosys",
                        "data": dict(zip(["hi_data", "lo_data"], sides, strict=True)),
                    }
                    if number % 2
                    else {"type": "normsys", "data": {"hi": 1 + shift[0], "lo": 1 - shift[0]}}
                )
                modifiers[-1]["name"] = f"source{number}"
            samples.append(
                {"name": f"b{background}", "data": nominal.tolist(), "modifiers": modifiers}
            )
        counts = random.poisson(np.sum([sample["data"] for sample in samples[1:]], axis=0))
        channels.append({"name": f"channel{channel}", "samples": samples})
        observations.append({"name": f"channel{channel}", "data": counts.tolist()})
    measurement = {"name": "search", "config": {"poi": "mu", "parameters": []}}
    return {
        "version": "1.0.0",
        "channels": channels,
        "observations": observations,
        "measurements": [measurement],
    }


def with_roofit(path: Path) -> tuple[Cost, list[float]]:
    from hepsift.analysis.inference.asymptotics import Asymptotics
    from hepsift.analysis.inference.profile import Profile
    from hepsift.analysis.inference.reading import ModelFile

    opened = ModelFile(path).open()
    likelihood = opened.likelihood

    def limits() -> list[float]:
        seen = Profile(likelihood, opened.observed)
        asimov = likelihood.asimov(seen.at(0.0).values)
        both = Asymptotics(Profile(likelihood, asimov, curvature=seen.curvature), seen)
        expected = both.expected_limits()
        return [both.observed_limit(expected[2] + seen.estimate), *expected]

    return timed(limits)


def with_pyhf(path: Path, backend: str) -> tuple[Cost, list[float]]:
    sys.path.append(str(SCRATCH / "peers"))
    from peers.limit_pyhf import prepared

    return timed(prepared(path, backend))


def rows() -> Iterator[str]:
    ours, (low, high) = on_one_core(with_mixture, 40_000)
    keys, alpha = on_one_core(with_keys, 40_000)
    assert abs(alpha - (low + high) / 2) < high - low, "the fitted fractions differ"
    yield row("Two templates of 40,000 events, and a fit", ours, {"two RooKeysPdf": keys}, 100)
    linear = {"100 times the above": ours.per(1 / 100)}
    yield row("… of 4M events", on_one_core(with_mixture, 4_000_000)[0], linear, 0, 1)

    path = SCRATCH / "workspace.json"
    path.write_text(json.dumps(workspace()))
    (ours, limits), peers = on_one_core(with_roofit, path), {}
    for backend in BACKENDS:
        peers[f"pyhf on {backend}"], theirs = on_one_core(with_pyhf, path, backend)
        np.testing.assert_allclose(limits, theirs, rtol=0.01)
    yield row("Observed and expected limits, 50 nuisance parameters", ours, peers, 2, 5)
    script = HERE / "peers" / "limit_pyhf.py"
    costs = side_by_side(
        {"hepsift": ["hepsift", "infer", path, "-o", OUTPUT]}
        | {f"pyhf on {backend}": [sys.executable, script, path, backend] for backend in BACKENDS},
        2,
    )
    yield row(
        "… as whole processes, where `infer` adds diagnostics and plots",
        costs.pop("hepsift"),
        costs,
    )
