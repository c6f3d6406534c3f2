"""Exact Shapley values of 16 features and 2,000 events, beside `dcor` for each coalition.

./run python benchmarks/shapley.py
"""

import time

import dcor
import numpy as np

import hepsift

SAMPLED_COALITIONS = 30

random = np.random.default_rng(0)
features = random.normal(size=(2000, 16))
targets = features[:, :3] ** 2 + random.normal(size=(2000, 3))

started = time.perf_counter()
values = hepsift.shapley_dcor(features, targets, cores=1)
ours = time.perf_counter() - started

whole = dcor.distance_correlation(features / features.std(axis=0), targets[:, 0])
assert abs(values[0].sum() - whole) < 1e-6
started = time.perf_counter()
for members in random.random((SAMPLED_COALITIONS, 16)) < 0.5:
    dcor.distance_correlation(features[:, members], targets[:, 0])
theirs = (time.perf_counter() - started) / SAMPLED_COALITIONS * (2**16 - 1)
print(
    f"hepsift, three targets: {ours:.1f} s. dcor, one target: {theirs:.0f} s ({theirs / ours:.0f}×)"
)
