import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm

import hepsift
from hepsift.analysis.statistics.counting import Count, tune_cuts
from hepsift.selections.scan import CutScanner


@given(st.integers(0, 10**6))
def test_the_first_cut_is_the_best_of_all_thresholds(seed):
    random = np.random.default_rng(seed)
    is_signal = random.random(150) < 0.4
    values = np.round(random.normal(random.choice([-1, 1]) * is_signal), 1)
    values[random.random(150) < 0.1] = np.nan
    weights = random.normal(1, 0.7, 150)

    def z(mask):
        background = weights[mask & ~is_signal]
        if background.sum() <= 0 or background.sum() ** 2 < 10 * (background @ background):
            return 0
        return hepsift.significance(weights[mask & is_signal].sum(), background.sum())

    sides = [
        side for value in values[~np.isnan(values)] for side in (values >= value, values <= value)
    ]
    best = max(z(side | extra) for side in sides for extra in (False, np.isnan(values)))
    scanner = CutScanner({"x": values}, weights, is_signal, 10)
    cuts = scanner.scan(np.ones(150, bool))
    assert z(cuts[0].passes(values) if cuts else np.ones(150, bool)) == pytest.approx(best)


def tuned(variables, weights, is_signal, folds, *options):
    cuts = tune_cuts(variables, weights, is_signal, folds, 5, *options)
    passing = cuts.passing(variables.get, folds)
    return cuts.overall, Count.of(weights[passing], is_signal[passing])


def test_a_window_on_a_peak_equals_two_analytic_steps():
    random = np.random.default_rng(0)
    is_signal = np.arange(200_000) < 100_000
    mass = np.where(is_signal, random.normal(0, 1, 200_000), random.uniform(-20, 20, 200_000))
    variables = {"noise": random.random(200_000), "mass": mass}
    cuts, count = tuned(
        variables, np.where(is_signal, 1e-3, 0.1), is_signal, np.arange(200_000) % 5, 25, 0.01
    )
    edges = np.linspace(0.1, 4, 400)
    first = edges[hepsift.significance(100 * norm.cdf(edges), 250 * (20 + edges)).argmax()]
    best = hepsift.significance(
        100 * (norm.cdf(edges) - norm.cdf(-first)), 250 * (first + edges)
    ).max()
    assert [cut.variable for cut in cuts] == ["mass", "mass"]
    assert count.significances(0)[1] == pytest.approx(best, rel=0.02)


def test_cuts_tuned_on_noise_gain_nothing_on_other_events():
    random = np.random.default_rng(1)
    is_signal, weights = np.arange(1000) < 500, np.ones(1000)
    variables = {str(index): random.random(1000) for index in range(60)}
    cuts, count = tuned(
        variables, np.where(is_signal, 0.01, weights), is_signal, np.arange(1000) % 5, 25
    )
    uncut = hepsift.significance(5, 500)
    assert cuts[-1].z > 1.15 * uncut
    assert count.significances(0)[1] < 1.03 * uncut
