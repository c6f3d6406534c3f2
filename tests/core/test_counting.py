from decimal import Decimal, getcontext

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hepsift
from hepsift.folds import fold_of

getcontext().prec = 80
magnitudes = st.floats(-6, 8).map(lambda exponent: 10**exponent)


def test_the_papers_numbers():
    assert hepsift.significance(148, 143) == pytest.approx(10.8, abs=0.05)
    assert hepsift.significance(198, 108) == pytest.approx(15.5, abs=0.05)


@given(magnitudes, magnitudes, st.just(0.0) | magnitudes)
def test_against_the_closed_form_in_80_digits(signal, background, error):
    s, b, v = Decimal(signal), Decimal(background), Decimal(error) ** 2
    if v:
        half = (s + b) * ((s + b) * (b + v) / (b * b + (s + b) * v)).ln() - b * b / v * (
            1 + v * s / (b * (b + v))
        ).ln()
    else:
        half = (s + b) * (1 + s / b).ln() - s
    assert hepsift.significance(signal, background, error) == pytest.approx(
        float((2 * half).sqrt()), rel=1e-6
    )


def test_arrays_and_a_deficit():
    assert hepsift.significance([0, -1, 148], 143).round(1).tolist() == [0, 0, 10.8]


@pytest.mark.parametrize("arguments", [(1, 0), (1, -1), (np.nan, 1), (1, 1, -1)])
def test_impossible_yields_are_refused(arguments):
    with pytest.raises(hepsift.HepsiftError):
        hepsift.significance(*arguments)


def test_regular_event_numbers_fill_the_folds_evenly():
    counts = np.bincount(fold_of(np.arange(0, 10**6, 10, dtype=np.uint64), 5))
    assert np.abs(counts - 20_000).max() < 5 * np.sqrt(20_000)


def test_folds_follow_the_documented_hash():
    def mix(value):
        value = (value + 0x9E3779B97F4A7C15) % 2**64
        value = (value ^ value >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        value = (value ^ value >> 27) * 0x94D049BB133111EB % 2**64
        return value ^ value >> 31

    keys = [*range(50), 2**64 - 1]
    assert fold_of(np.array(keys, np.uint64), 7).tolist() == [mix(mix(key)) % 7 for key in keys]
