import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, special, stats
from sklearn.linear_model import PoissonRegressor
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

from hepsift.analysis.detection import paper_tests
from hepsift.analysis.detection.experiments import Pools
from hepsift.analysis.detection.forests import Scores
from hepsift.analysis.detection.strength import background_quantiles, signal_strength
from hepsift.analysis.detection.subspace import Directions, standardised_gradients
from hepsift.config.detection import Study


def scores(random, sizes, fraction=0.0, decimals=8):
    """A good classifier's, with odds that are 10% too high."""
    x = random.normal(size=sum(sizes)) + 1.5 * (
        np.arange(sum(sizes)) >= sum(sizes) - fraction * sizes[1]
    )
    probabilities = special.expit(1.5 * x - 1.125 + 0.1).round(decimals)
    return Scores(*np.split(probabilities, sizes[:1]), 0.5)


@given(st.integers(0, 99), st.integers(30, 300), st.sampled_from([1, 8]))
def test_statistics_equal_other_implementations(seed, size, decimals):
    random = np.random.default_rng(seed)
    made, labels = scores(random, (100, size), 0.3, decimals), np.repeat([0, 1], [100, size])
    tests = paper_tests.semi_supervised(made, 0, random)
    assert tests["AUC"]["value"] == pytest.approx(roc_auc_score(labels, made.pooled))
    assert tests["MCE"]["value"] == pytest.approx(
        1 - balanced_accuracy_score(labels, made.pooled >= 0.5)
    )
    ranks = stats.mannwhitneyu(
        made.experimental, made.background, False, "greater", method="asymptotic"
    )
    assert tests["AUC"]["z"] == pytest.approx(stats.norm.isf(ranks.pvalue), rel=0.005)
    ratios = np.exp(made.log_ratios[100:]) / np.exp(made.log_ratios[:100]).mean()
    best = optimize.minimize_scalar(
        lambda f: -np.log1p(f * (ratios - 1)).sum(), bounds=(0, 1), options={"xatol": 1e-9}
    )
    assert paper_tests.supervised(made, 0, random)["LRT"]["value"] == pytest.approx(
        max(-2 * best.fun, 0), abs=1e-4
    )


@pytest.mark.parametrize("sizes", [(150, 600), (600, 150)])
@pytest.mark.parametrize("method", [paper_tests.semi_supervised, paper_tests.supervised])
def test_every_null_holds_its_size_for_unequal_samples_and_is_never_zero(method, sizes):
    random = np.random.default_rng(0)
    runs = [method(scores(random, sizes), 39, random) for _ in range(400)]
    for name in runs[0]:
        for null in "bootstrap", "permutation":
            assert 0.015 < np.mean([run[name][null] <= 0.05 for run in runs]) < 0.085
        if method is paper_tests.semi_supervised:
            assert 0.02 < np.mean([run[name]["asymptotic"] <= 0.05 for run in runs]) < 0.085
    assert {
        test["permutation"] for test in method(scores(random, sizes, 0.9), 39, random).values()
    } == {1 / 40}


def test_the_strength_is_a_poisson_regression_and_its_interval_covers():
    random, found = np.random.default_rng(0), []
    for _ in range(200):
        made = scores(random, (5000, 5000), 0.2, decimals=2)
        quantiles = background_quantiles(made.experimental, made.background, np.ones(5000), random)
        found.append(signal_strength(quantiles, 5000))
    assert np.mean([f.fraction for f in found]) == pytest.approx(0.2, abs=0.015)
    assert np.mean([f.interval[0] < 0.2 < f.interval[1] for f in found]) > 0.9

    falling = 1 - random.power(1.3, 5000)
    falling[:3000] = random.random(3000)
    counts, centres = np.histogram(falling, 100, (0, 1))[0][49:], np.arange(49.5, 100) / 100 - 1
    fit = PoissonRegressor(alpha=0, tol=1e-10).fit(centres[:, None], counts)
    assert signal_strength(falling, 5000).fraction == pytest.approx(
        1 - np.exp(fit.intercept_) / 50, abs=1e-5
    )


def test_gradients_equal_one_weighted_regression_per_point():
    random = np.random.default_rng(0)
    rows = random.normal(size=(300, 3)) * [1, 100, 0.01]
    output, bandwidths = np.sin(rows[:, 0]) + rows[:, 1] ** 2 / 1e4, rows.std(axis=0) / 0.5
    for index, found in enumerate(standardised_gradients(rows, output, np.arange(5), 0.5)):
        offsets = rows - rows[index]
        kernel = np.exp(-0.5 * ((offsets / bandwidths) ** 2).sum(axis=1))
        design = np.column_stack([np.ones(300), offsets]) * kernel[:, None] ** 0.5
        slopes = np.linalg.lstsq(design, output * kernel**0.5)[0][1:]
        variance = np.cov(output, aweights=kernel, ddof=0)
        np.testing.assert_allclose(
            found, slopes * bandwidths / np.sqrt(variance / kernel.sum()), rtol=1e-3, atol=1e-3
        )


def test_the_subspace_separates_a_trend_from_a_curve_and_follows_the_sign_rule():
    rows = np.random.default_rng(0).normal(size=(3000, 4))
    found = Directions.of(
        rows, -0.5 * rows[:, 0] + (0.8 * rows[:, 1] - 0.6 * rows[:, 2]) ** 2, 0.5, 500
    )
    assert found.mean[0] < -4 * abs(found.mean[1:]).max()
    np.testing.assert_allclose(found.eigenvectors[0], [0, 0.8, -0.6, 0], atol=0.08)
    flipped = Directions(found.mean, found.eigenvalues, found.eigenvectors * [[-1], [1], [-1], [1]])
    np.testing.assert_array_equal(flipped.aligned(found).eigenvectors, found.eigenvectors)


@pytest.mark.parametrize("sampling", ["equal", "weighted", "paper"])
def test_no_event_is_in_two_samples_of_an_experiment(sampling):
    random = np.random.default_rng(0)
    background, signal = random.random((4000, 2)), 2 + random.random((3000, 2))
    study = Study(sampling=sampling, misspecified={"b": 0.7})
    pools = Pools(background, background[:, 0], signal, np.ones(3000), ["a", "b"], study, 0)
    plain, shifted = pools.deal(0, 0.3), pools.deal(0, 0.3, misspecified=True)
    every = np.vstack([plain.split.background, plain.split.experimental, plain.simulated_signal])
    assert len(np.unique(every[:, 0])) == len(every)
    np.testing.assert_array_equal(plain.is_signal, plain.split.experimental[:, 0] > 2)
    assert plain.is_signal.mean() == pytest.approx(0.3, abs=0.05)
    means = (
        plain.split.background[:, 0].mean(),
        plain.split.experimental[~plain.is_signal, 0].mean(),
    )
    assert means == pytest.approx(
        {"equal": (0.5, 0.5), "weighted": (2 / 3, 2 / 3), "paper": (0.5, 0.6)}[sampling], abs=0.03
    )
    before, after = (e.split.experimental[plain.is_signal, 1] for e in (plain, shifted))
    np.testing.assert_allclose(after, 2 + 0.3 * (before - 2), atol=0.005)
    np.testing.assert_array_equal(shifted.simulated_signal, plain.simulated_signal)
