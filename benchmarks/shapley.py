"""Exact Shapley values of 16 features and 2,000 events, beside `dcor` for each coalition."""

from collections.abc import Iterator

import numpy as np
from harness import Cost, on_one_core, row, timed

import hepsift

FEATURES, SAMPLED_COALITIONS = 16, 30


def compare(count: int) -> tuple[Cost, dict[str, Cost]]:
    import dcor

    random = np.random.default_rng(0)
    features = random.normal(size=(2000, FEATURES))
    targets = features[:, :count] ** 2 + random.normal(size=(2000, count))
    ours, values = timed(lambda: hepsift.shapley_dcor(features, targets, cores=1))
    scaled = features / features.std(axis=0)
    whole = [dcor.distance_correlation(scaled, target) for target in targets.T]
    np.testing.assert_allclose(values.sum(axis=1), whole, atol=1e-6)
    coalitions = random.random((SAMPLED_COALITIONS, FEATURES)) < 0.5
    theirs, _ = timed(
        lambda: [dcor.distance_correlation(scaled[:, c], t) for c in coalitions for t in targets.T]
    )
    return ours, {"`dcor`, scaled up,": theirs.per(SAMPLED_COALITIONS / (2**FEATURES - 1))}


def rows() -> Iterator[str]:
    yield row("Shapley values, 16 features, 2,000 events", *on_one_core(compare, 1), 300)
    yield row("… for three targets", *on_one_core(compare, 3), 0, 1000)
