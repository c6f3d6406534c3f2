from itertools import combinations, permutations

import dcor
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hepsift


def by_definition(features, target):
    """The mean gain over every order of the features."""
    width = features.shape[1]
    worth = {(): 0.0} | {
        chosen: dcor.distance_correlation(features[:, chosen], target, method="naive")
        for size in range(width)
        for chosen in combinations(range(width), size + 1)
    }
    gains = [
        [
            worth[tuple(sorted(order[: order.index(j) + 1]))]
            - worth[tuple(sorted(order[: order.index(j)]))]
            for j in range(width)
        ]
        for order in permutations(range(width))
    ]
    return np.mean(gains, axis=0)


def events(size, width, seed=0):
    random = np.random.default_rng(seed)
    features = random.normal(size=(size, width)) * random.uniform(0.1, 50, width)
    features[:, -1] = random.poisson(1, size)
    scaled = (features - features.mean(axis=0)) / features.std(axis=0).clip(min=1e-9)
    return features, scaled, scaled[:, 0] + scaled[:, -1] ** 2 + random.normal(size=size)


def test_a_vector_worked_out_by_hand():
    features = [(0, 1), (1, 0), (2, 2), (3, 1), (4, 5), (5, 3)]
    values = hepsift.shapley_dcor(features, [0, 0, 1, 0, 1, 1], standardise=False)
    np.testing.assert_allclose(values, [0.308996, 0.483232], atol=1e-6)


@given(st.integers(8, 140), st.integers(1, 4), st.integers(0, 99), st.booleans())
def test_values_equal_the_definition(size, width, seed, standardise):
    features, scaled, target = events(size, width, seed)
    np.testing.assert_allclose(
        hepsift.shapley_dcor(features, target, standardise=standardise),
        by_definition(scaled if standardise else features, target),
        atol=1e-7,
    )


def test_several_targets_and_named_columns():
    features, scaled, target = events(300, 6)
    targets = np.column_stack([target, target > 1, scaled[:, 1], -target, scaled[:, 2] ** 2])
    values = hepsift.shapley_dcor(dict(zip("abcdef", features.T, strict=True)), targets)
    for row in 1, 4:
        np.testing.assert_allclose(values[row], by_definition(scaled, targets[:, row]), atol=1e-7)


@pytest.mark.all_cores
def test_large_problems_in_single_precision_and_by_sampling():
    features, scaled, target = events(800, 13)
    exact, errors = hepsift.shapley_dcor(features, target, with_error=True)
    assert not errors.any()
    assert exact.sum() == pytest.approx(dcor.distance_correlation(scaled, target), abs=1e-6)
    in_double = hepsift.shapley_dcor(scaled, target, standardise=False, cores=1)
    np.testing.assert_allclose(exact, in_double, atol=1e-6)

    runs = [
        hepsift.shapley_dcor(features, target, seconds=0.1, seed=s, with_error=True)
        for s in range(8)
    ]
    pulls = np.array([(values - exact) / errors for values, errors in runs])
    assert 0.6 < np.median(abs(pulls)) / 0.6745 < 1.7
    assert max(errors.max() for _, errors in runs) < 0.05 * exact.max()
    assert runs[0][0].sum() == pytest.approx(exact.sum(), abs=1e-6)


def test_more_than_sixteen_features_are_sampled_and_say_so(capsys):
    features, scaled, target = events(150, 20)
    values = hepsift.shapley_dcor(features, target)
    assert "sampled" in capsys.readouterr().err
    assert set(np.argsort(values)[-2:]) == {0, 19}
    assert values.sum() == pytest.approx(dcor.distance_correlation(scaled, target), abs=1e-7)


def test_constants_get_zero():
    features, scaled, target = events(50, 3)
    features[:, 1], scaled[:, 1] = 0.1, 0
    values = hepsift.shapley_dcor(features, target)
    assert values[1] == 0
    np.testing.assert_allclose(values, by_definition(scaled, target), atol=1e-7)
    assert not hepsift.shapley_dcor(features, np.full(50, 0.1)).any()


@pytest.mark.parametrize(
    ("features", "target", "expected"),
    [
        ({"a": [1, 2, 3], "met": [1, np.nan, 3]}, [0, 1, 0], "'met'"),
        ([[1, np.inf], [2, 3]], [0, 1], "column 1"),
        ([[1], [2]], [0, np.nan], "target"),
        ([[1], [2]], [0, 1, 1], "shape"),
        ([["a"], ["b"]], [0, 1], "numbers"),
        (np.zeros((60_000, 1)), np.zeros(60_000), "50,000"),
    ],
)
def test_bad_input(features, target, expected):
    with pytest.raises(hepsift.HepsiftError, match=expected):
        hepsift.shapley_dcor(features, target)
