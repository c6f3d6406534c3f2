import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import hepsift
from hepsift.analysis.detection.two_sample import largest_z, saddlepoint_z


def background(size, seed, width=5):
    return np.random.default_rng(seed).normal(size=(size, width))


@pytest.mark.parametrize(
    ("sizes", "top", "found"), [((900, 100), 50, 16), ((200, 800), 60, 59), ((500, 500), 100, 80)]
)
def test_the_tail_of_a_count_is_hypergeometric(sizes, top, found):
    reference, data = np.arange(sizes[0]) < top - found, np.arange(sizes[1]) < found
    law = stats.hypergeom(sum(sizes), top, sizes[1])
    exact = stats.norm.isf(law.sf(found) + law.pmf(found) / 2)
    assert saddlepoint_z(1.0 * reference, np.ones(sizes[0]), 1.0 * data) == pytest.approx(
        exact, rel=0.04
    )


@given(st.floats(0, 12), st.integers(1, 6))
def test_the_largest_of_independent_and_of_identical_z(z, count):
    values = np.full(count, z)
    sidak = stats.norm.isf(-np.expm1(count * stats.norm.logcdf(z)))
    assert largest_z(values, np.eye(count)) == pytest.approx(sidak, abs=0.15 if z < 1 else 0.02)
    assert largest_z(values, np.ones((count, count))) == pytest.approx(z, abs=1e-6)


@pytest.mark.parametrize("weighted", [False, True])
def test_p_values_are_uniform_without_a_signal(weighted):
    def p_value(seed):
        reference = background(700, seed, 2) + 0.4 * weighted
        weights = np.exp(-0.4 * reference.sum(axis=1)) if weighted else None
        data = background(100, seed + 1000, 2)
        return hepsift.classifier_test(
            reference, data, seed, background_weights=weights, cores=1
        ).p_value

    assert stats.kstest([p_value(seed) for seed in range(100)], "uniform").pvalue > 0.005


@pytest.mark.parametrize(
    ("statistic", "events", "change"),
    [
        ("shift", 3000, lambda rows: rows + 0.09),
        ("spread", 3000, lambda rows: rows + 0.25 * rows[:, ::-1] * [1, 0, 0, 0, 1]),
        ("peaks", 250, lambda rows: rows * [1, 1, 0.01, 1, 1]),
        ("bumps", 80, lambda rows: 0.2 * rows + 0.8),
    ],
)
def test_each_kind_of_signal_is_found_by_its_learner(statistic, events, change):
    data = background(3000, 1)
    data[:events] = change(data[:events])
    result = hepsift.classifier_test(background(3000, 2), data)
    assert result.statistics[statistic] > 4
    assert 3.5 < result.z < max(result.statistics.values())


@pytest.mark.all_cores
def test_a_distinct_signal_gives_its_fraction_on_any_cores_and_in_any_units():
    reference, data = background(12_000, 3), background(8000, 4)
    data[:1600, :2] += 3
    result = hepsift.classifier_test(reference, data, seed=1)
    assert result.signal_fraction == pytest.approx(0.2, abs=0.05)
    assert result.signal_fraction_interval[0] < 0.2 < result.signal_fraction_interval[1]
    assert 0 < result.p_value < 1e-100
    tables = [dict(zip("abcde", np.exp(rows.T), strict=True)) for rows in (reference, data)]
    again = hepsift.classifier_test(tables[0], dict(reversed(tables[1].items())), seed=1, cores=1)
    assert (again.z, again.signal_fraction) == (result.z, result.signal_fraction)


def test_coarse_and_constant_features_are_no_error():
    random = np.random.default_rng(0)
    reference, data = (np.column_stack([random.poisson(m, 2000), np.ones(2000)]) for m in (2, 2.5))
    assert hepsift.classifier_test(reference, data).z > 5


@pytest.mark.parametrize(
    ("data", "options", "expected"),
    [
        (np.vstack([background(300, 1), background(300, 0)[:1]]), {}, "1 events appear in both"),
        (np.tile(background(150, 1), (2, 1)), {}, "repeats events"),
        (background(20, 1), {}, "too small to split"),
        (background(300, 1, 4), {}, "5 columns"),
        (np.where(np.arange(5) == 3, np.nan, background(300, 1)), {}, "'column 3' is missing"),
        (background(300, 1), {"background_weights": np.ones(7)}, "each of the 300"),
        (
            background(300, 1),
            {"background_weights": 1 + 1e3 * (np.arange(300) == 0)},
            "effective events",
        ),
    ],
)
def test_bad_samples(data, options, expected):
    with pytest.raises(hepsift.HepsiftError, match=expected):
        hepsift.classifier_test(background(300, 0), data, **options)


def test_a_negative_event_in_a_thin_tail_is_no_discovery():
    random, found = np.random.default_rng(0), []
    for _ in range(1000):
        weights = random.lognormal(0, 0.8, 250) * random.choice([1, -1], 250, p=[0.9, 0.1])
        scores = random.lognormal(0, 2, 375)
        found.append(saddlepoint_z(scores[:250], weights, scores[250:]))
    assert max(found) < 3.7
    assert np.mean(np.array(found) > 2.326) <= 0.01
