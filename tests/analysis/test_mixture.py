from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, special, stats

import hepsift
from hepsift.analysis.statistics.fit import ProfileFit
from hepsift.analysis.statistics.templates import build_templates
from hepsift.analysis.statistics.workspace import build_workspace

SEPARATION = 1.66  # AUC 0.88


def draw(random, signal, background, separation=SEPARATION):
    """Scores whose logit is the true log likelihood ratio."""
    centres = np.repeat([separation / 2, -separation / 2], [signal, background])
    return special.expit(separation * random.normal(centres))


def mixture_of(random, size, separation=SEPARATION):
    return hepsift.Mixture(draw(random, size, 0, separation), draw(random, 0, size, separation))


def exact_z(scores):
    ratio = scores / (1 - scores)
    best = optimize.minimize_scalar(
        lambda a: -np.log1p(a * (ratio - 1)).sum(), bounds=(0, 1), method="bounded"
    )
    return np.sqrt(max(0, -2 * best.fun))


def test_calibration_on_toys_from_the_true_densities():
    random, truth, rows = np.random.default_rng(0), 522 / 7485, []
    for _ in range(20):
        mixture = mixture_of(random, 200_000)
        for _ in range(20):
            scores = draw(random, *random.poisson([522, 6963]))
            fit, null = mixture.fit(scores), mixture.fit(draw(random, 0, 6963))
            rows.append([fit.alpha, fit.z, exact_z(scores), *fit.interval(0.95), null.p_value])
    alpha, z, exact, low, high, null_p = np.transpose(rows)
    assert abs(alpha.mean() - truth) < 0.2 * alpha.std()
    assert 0.93 < z.mean() / exact.mean() < 1
    assert 0.92 < np.mean((low < truth) & (truth < high)) < 0.98
    assert 0.02 < np.mean(null_p < 0.05) < 0.08


def test_small_templates_keep_the_test_at_its_size():
    random = np.random.default_rng(1)
    fired = [mixture_of(random, 5000).fit(draw(random, 0, 7000)).p_value < 0.05 for _ in range(200)]
    assert 0.01 <= np.mean(fired) <= 0.08


@pytest.mark.parametrize(
    ("templates", "signal", "background", "separation"),
    [
        (5000, 100, 5000, 12),
        (200_000, 2000, 400_000, 2),
        (20_000, 50_000, 50_000, 2),
        (20_000, 2000, 0, 2),
        (150, 300, 1000, 2),
    ],
    ids=["separated", "much data", "beyond 38 sigma", "all signal", "tiny templates"],
)
def test_extreme_cases_still_find_the_truth(templates, signal, background, separation):
    random = np.random.default_rng(2)
    fit = mixture_of(random, templates, separation).fit(
        draw(random, signal, background, separation)
    )
    low, high = fit.interval(0.999)
    assert low <= signal / (signal + background) <= high
    assert fit.z > 2


@settings(max_examples=12)
@given(st.integers(0, 10**6), st.sampled_from([0, 15, 300]), st.sampled_from(["shape", "combined"]))
def test_roofit_agrees_with_the_likelihood_written_out(seed, signal_events, model):
    random = np.random.default_rng(seed)
    weights = random.exponential([[0.02], [0.7]], (2, 3000))
    templates = build_templates(draw(random, 3000, 0), draw(random, 0, 3000), *weights)
    counts = templates.count(draw(random, signal_events, 2100))
    parts, blocks = (templates.signal, templates.background), templates.blocks[-1] + 1

    def nll(x, strength):
        gammas = [
            np.exp(x[i * blocks : (i + 1) * blocks] / np.sqrt(np.maximum(t.block_events, 1)))
            for i, t in enumerate(parts)
        ]
        s, b = (t.shares * g[templates.blocks] for t, g in zip(parts, gammas, strict=True))
        if model == "shape":
            mean = counts.sum() * (strength * s / s.sum() + (1 - strength) * b / b.sum())
        else:
            mean = strength * parts[0].total * s + parts[1].total * b
        return special.kl_div(counts, mean).sum() + sum(
            t.block_events @ (g - 1 - np.log(g)) for t, g in zip(parts, gammas, strict=True)
        )

    def profile(strength):
        return optimize.minimize(nll, np.zeros(2 * blocks), (strength,), tol=1e-4).fun

    fit = ProfileFit(build_workspace(templates, "w"), model, counts)
    best = optimize.minimize_scalar(
        profile, bounds=(0, 0.5 if model == "shape" else 15), options={"xatol": 1e-4}
    )
    least = min(best.fun, profile(0))
    assert fit.z**2 == pytest.approx(2 * (profile(0) - least), abs=2e-3)
    assert 2 * (profile(fit.interval(0.95)[1]) - least) == pytest.approx(3.841, abs=0.02)


def test_the_combined_fit_of_two_values_is_two_counting_experiments():
    signal, background = np.repeat([0.1, 0.9], [300, 700]), np.repeat([0.1, 0.9], [900, 100])
    templates = build_templates(signal, background, np.full(1000, 0.1), np.full(1000, 2.0))
    built = build_workspace(templates, "w")
    for exact, errors in (False, [60, 20]), (True, 0):
        z = ProfileFit(built, "combined", templates.asimov(), exact_templates=exact).z
        assert z == pytest.approx(
            np.hypot(*hepsift.significance([30, 70], [1800, 200], errors)), rel=1e-4
        )


def test_an_uncertain_background_yield_leads_from_the_combined_fit_to_the_shape_fit():
    random = np.random.default_rng(3)
    templates = build_templates(
        draw(random, 9000, 0), draw(random, 0, 9000), np.full(9000, 0.01), np.full(9000, 0.2)
    )
    tight, loose = (
        ProfileFit(build_workspace(templates, "w", u), "combined", templates.asimov()).z
        for u in (0, 1)
    )
    assert tight > 1.02 * loose
    assert loose == pytest.approx(
        ProfileFit(build_workspace(templates, "w"), "shape", templates.asimov()).z, rel=1e-3
    )


def test_the_scale_of_weights_and_of_the_variable_does_not_matter():
    random = np.random.default_rng(4)
    signal, background, data = (
        draw(random, 20_000, 0),
        draw(random, 0, 20_000),
        draw(random, 200, 3000),
    )
    plain = hepsift.Mixture(signal, background).fit(data)
    scaled = hepsift.Mixture(
        *map(special.logit, (signal, background)), np.full(20_000, 1e-3), np.full(20_000, 1e3)
    )
    other = scaled.fit(special.logit(data))
    assert (other.alpha, other.z) == pytest.approx((plain.alpha, plain.z), rel=2e-3)


def test_toys_do_not_leak_memory():
    def megabytes_after(toys):
        for _ in range(toys):
            mixture_of(random, 5000).fit(draw(random, 50, 500))
        return int(Path("/proc/self/statm").read_text().split()[1]) / 256

    random = np.random.default_rng(8)
    before = megabytes_after(10)
    assert megabytes_after(60) - before < 30


def test_negative_weights_subtract():
    random = np.random.default_rng(5)
    polluted = np.concatenate([draw(random, 4000, 100_000), draw(random, 4000, 0)])
    weights = np.repeat([1, -1], [104_000, 4000])
    mixture = hepsift.Mixture(draw(random, 50_000, 0), polluted, background_weights=weights)
    assert mixture.fit(draw(random, 1000, 19_000)).alpha == pytest.approx(0.05, abs=0.01)


def test_a_deficit_is_flagged_and_earlier_fits_stay_valid():
    random = np.random.default_rng(6)
    mixture, scores = mixture_of(random, 20_000), draw(random, 300, 3000)
    first = mixture.fit(scores)
    interval = first.interval()
    deficit = mixture.fit(scores[scores < 0.6])
    assert (deficit.alpha, deficit.z, deficit.at_limit, first.at_limit) == (0, 0, True, False)
    assert first.interval() == pytest.approx(interval, rel=1e-6)


@pytest.mark.parametrize(
    ("signal", "background", "data", "expected"),
    [
        (None, None, [], "at least one"),
        (None, None, [0.5, np.nan], "1 of the scores"),
        (None, None, [0.5, 1.5], "outside"),
        ([], None, [0.5], "signal scores"),
        ([0.5] * 99, [0.5] * 99, [0.5], "same score"),
        (None, [0.1, 0.2, 0.3], [0.5], "3 effective events"),
        (np.linspace(0, 1, 999), np.linspace(0, 1, 999), [0.5], "no more than their noise"),
    ],
)
def test_bad_input(signal, background, data, expected):
    random = np.random.default_rng(7)
    signal = draw(random, 999, 0) if signal is None else signal
    background = draw(random, 0, 999) if background is None else background
    with pytest.raises(hepsift.HepsiftError, match=expected):
        hepsift.Mixture(signal, background).fit(data)


@pytest.mark.parametrize("estimator", ["gaussian", "keys"])
def test_named_estimators_equal_their_libraries(estimator):
    import ROOT

    scores, x = np.random.default_rng(0).beta(2, 0.9, 1500), np.linspace(0, 1, 2001)
    if estimator == "gaussian":
        kde = stats.gaussian_kde(scores)
        width = kde.covariance[0, 0] ** 0.5
        density = kde(x) / (stats.norm.cdf(1, x, width) - stats.norm.cdf(0, x, width))
    else:
        variable = ROOT.RooRealVar("x", "x", 0, 1)
        events = ROOT.RooDataSet.from_numpy({"x": scores}, [variable])
        keys = ROOT.RooKeysPdf("keys", "keys", variable, events, ROOT.RooKeysPdf.MirrorBoth)
        density = np.array([variable.setVal(value) or keys.getVal() for value in x])
    templates = build_templates(scores, 1 - scores, np.full(1500, 1e-3), estimator=estimator)
    expected = np.diff(
        np.interp(templates.edges, x, np.append(0, (density[1:] + density[:-1]).cumsum()))
    )
    np.testing.assert_allclose(templates.signal.shares, expected / expected.sum(), rtol=0.03)
    mixture = hepsift.Mixture(scores, 1 - scores, estimator=estimator)
    assert mixture.fit(np.append(scores[:300], 1 - scores[300:])).alpha == pytest.approx(
        0.2, abs=0.05
    )
