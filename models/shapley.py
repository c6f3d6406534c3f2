"""Shapley values of features, with the distance correlation to a target as their worth."""

import math
import os
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hepsift.errors import HepsiftError
from hepsift.progress import showing

MOST_EXACT_FEATURES = 16
MOST_FEATURES, MOST_EVENTS = 100, 50_000
_SAMPLED_COALITIONS = 2**14
_LEAST_ROUNDS = 6
# Distances per CPU second. A budget is turned into work with these, and never with a clock, so that
# the result does not depend on the machine.
_EXACT_RATE, _SAMPLED_RATE = 8e9, 4e9
_DOUBLE_PRECISION_UP_TO = 2e9
_PROGRESS_FROM = 1e10


@dataclass(frozen=True)
class Shapley:
    values: np.ndarray
    """One row per target, one column per feature."""
    errors: np.ndarray
    """The standard error from sampling orders of the features; 0 if the values are exact."""
    exact: bool


def shapley_dcor(
    features: Any,
    target: ArrayLike,
    *,
    standardise: bool = True,
    seconds: float | None = None,
    seed: int = 0,
    cores: int | None = None,
    with_error: bool = False,
) -> Any:
    """Each column's share of the distance correlation between `features` and `target`.

    `features` is an array with one row per event, or a table of named columns. A `target` with
    several columns gives one row of values for each, at little more cost. The values are exact for
    up to 16 features. Above that, or if they would take more than about `seconds` of CPU time, they
    are sampled. `with_error` returns the values and their standard errors.
    """
    names = list(map(str, features.keys())) if hasattr(features, "keys") else None
    try:
        table = np.column_stack([features[key] for key in features]) if names else features
        columns, targets = np.asarray(table, float), np.asarray(target, float)
    except (TypeError, ValueError) as error:
        raise HepsiftError(f"the features and the target must be numbers: {error}") from None
    if columns.ndim != 2 or targets.ndim not in (1, 2) or len(columns) != len(targets):
        raise HepsiftError(
            "expected features of shape (events, features) and a target for each event, "
            f"found {columns.shape} and {targets.shape}"
        )
    work = min(
        2.0 ** min(columns.shape[1], 16) * len(columns) ** 2 / 2, (seconds or 1e9) * _EXACT_RATE
    )
    with showing("Shapley values") if work > _PROGRESS_FROM else nullcontext() as progress:
        found = shapley_values(
            columns,
            targets.reshape(len(targets), -1),
            names or [f"column {index}" for index in range(columns.shape[1])],
            standardise=standardise,
            seconds=seconds,
            seed=seed,
            threads=len(os.sched_getaffinity(0)) if cores is None else cores,
            progress=progress,
        )
    row = 0 if targets.ndim == 1 else slice(None)
    if with_error:
        return found.values[row], found.errors[row]
    if not found.exact:
        print(f"Shapley values are sampled, to ±{found.errors.max():.2g}", file=sys.stderr)
    return found.values[row]


def shapley_values(
    features: np.ndarray,
    targets: np.ndarray,
    names: Sequence[str],
    *,
    standardise: bool,
    seconds: float | None,
    seed: int,
    threads: int = 1,
    progress: Callable[[float], None] | None = None,
) -> Shapley:
    _check(features, targets, names)
    if threads < 1 or (seconds is not None and not seconds > 0):
        raise HepsiftError("the cores and the seconds must be above zero")
    # A constant changes no distance, so its value is exactly 0 and the others' are unchanged.
    varying = np.ptp(features, axis=0) > 0
    shape = targets.shape[1], features.shape[1]
    values, errors, width = np.zeros(shape), np.zeros(shape), int(varying.sum())
    if not width:
        return Shapley(values, errors, True)
    points = _centred(features[:, varying], each_alike=standardise)
    pairs, budget = len(points) ** 2 / 2, seconds or math.inf

    def worth(members: np.ndarray) -> np.ndarray:
        single = standardise and len(members) * pairs > _DOUBLE_PRECISION_UP_TO
        return _correlations(
            points, targets, members, np.float32 if single else np.float64, threads, progress
        )

    affordable = min(budget * _SAMPLED_RATE / pairs, _SAMPLED_COALITIONS)
    rounds = max(int(affordable / width**2), _LEAST_ROUNDS)
    fits_budget = 2**width * pairs <= budget * _EXACT_RATE or 2**width <= 2 * rounds * width**2
    exact = width <= MOST_EXACT_FEATURES and fits_budget
    if exact:
        values[:, varying] = _enumerated(worth, width)
    else:
        values[:, varying], errors[:, varying] = _sampled(worth, width, rounds, seed)
    return Shapley(values, errors, exact)


def _check(features: np.ndarray, targets: np.ndarray, names: Sequence[str]) -> None:
    events, width = features.shape
    if not (2 <= events <= MOST_EVENTS and 1 <= width <= MOST_FEATURES and targets.size):
        raise HepsiftError(
            f"Shapley values take 2 to {MOST_EVENTS:,} events and 1 to {MOST_FEATURES} features, "
            f"not {events:,} and {width}. The work grows with the square of the events"
        )
    labelled = zip((f"feature '{name}'" for name in names), features.T, strict=True)
    for name, values in *labelled, ("the target", targets):
        if bad := np.count_nonzero(~np.isfinite(values)):
            raise HepsiftError(
                f"{name} is missing or infinite in {bad} events, and a distance needs every value"
            )


def _centred(columns: np.ndarray, *, each_alike: bool) -> np.ndarray:
    """A shift or a common factor changes no correlation, and keeps the sums in range."""
    columns = columns - columns[0]
    largest = np.abs(columns).max(axis=0 if each_alike else None)
    columns = columns / np.where(largest > 0, largest, 1)
    columns -= columns.mean(axis=0)
    spread = columns.std(axis=0) if each_alike else np.ones(1)
    return columns / np.where(spread > 0, spread, 1)


def _enumerated(worth: Callable[[np.ndarray], np.ndarray], width: int) -> np.ndarray:
    members = (np.arange(2**width)[:, None] >> np.arange(width) & 1).astype(bool)
    sizes, worths = members.sum(axis=1), worth(members)
    shares = np.array([1 / (width * math.comb(width - 1, size)) for size in range(width)])
    return np.column_stack(
        [(worths[:, has] - worths[:, ~has]) @ shares[sizes[~has]] for has in members.T]
    )


def _sampled(
    worth: Callable[[np.ndarray], np.ndarray], width: int, rounds: int, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each order comes with its reverse, and the orders of a round are rotations of one another.

    So every feature joins once at every position in a round, which removes most of the noise: a
    feature adds far more to an empty coalition than to any other.
    """
    first = np.random.default_rng(seed).permuted(np.tile(np.arange(width), (rounds, 1)), axis=1)
    positions = (first[:, None] + np.arange(width)[:, None]) % width
    positions = np.concatenate([positions, width - 1 - positions], axis=1)
    members = positions[:, :, None, :] < np.arange(width + 1)[:, None]
    distinct, inverse = np.unique(members.reshape(-1, width), axis=0, return_inverse=True)
    gains = np.diff(worth(distinct)[:, inverse.reshape(members.shape[:3])], axis=-1)
    estimates = np.take_along_axis(gains, positions[None], axis=-1).mean(axis=2)
    return estimates.mean(axis=1), estimates.std(axis=1, ddof=1) / math.sqrt(rounds)


def _correlations(
    points: np.ndarray,
    targets: np.ndarray,
    members: np.ndarray,
    precision: type,
    threads: int,
    progress: Callable[[float], None] | None,
) -> np.ndarray:
    """dCor for each target and coalition.

    With a the distances and A their doubly centred form, <AB> = <aB>, and
    <A²> = <a²> − 2 <(row mean)²> + (grand mean)². So no matrix of distances is ever stored.
    """
    import hepsift._models as kernels

    events, lanes = len(points), kernels.COALITIONS
    features: np.ndarray = np.ascontiguousarray(points.T, precision)
    mean_squares = 2 * features.var(axis=1, dtype=float)
    count, groups = targets.shape[1], -(-targets.shape[1] // kernels.TARGETS)
    padded = np.zeros((groups * kernels.TARGETS, events), precision)
    padded[:count] = _centred(targets, each_alike=True).T
    means = np.array([_mean_distances(row.astype(float)) for row in padded])
    target_variances = _variance(2 * padded.var(axis=1, dtype=float), means.T)
    offsets = (means - means.mean(axis=1, keepdims=True) / 2).astype(precision)

    def block(start: int) -> np.ndarray:
        chosen = members[np.minimum(np.arange(start, start + lanes), len(members) - 1)]
        sums = [
            kernels.distance_sums(features, np.ascontiguousarray(chosen.T), some, their_offsets)
            for some, their_offsets in zip(
                np.split(padded, groups), np.split(offsets, groups), strict=True
            )
        ]
        covariances = 2 * np.vstack([products for _, products in sums]) / events**2
        scale = np.sqrt(
            np.outer(target_variances, _variance(chosen @ mean_squares, sums[0][0] / events))
        )
        return np.sqrt(np.maximum(covariances, 0) / np.where(scale > 0, scale, np.inf))

    starts, blocks = range(0, len(members), lanes), []
    pool = ThreadPoolExecutor(threads)
    try:
        for result in pool.map(block, starts):
            blocks.append(result)
            if progress:
                progress(len(blocks) / len(starts))
    finally:
        pool.shutdown(cancel_futures=True)
    return np.hstack(blocks)[:count, : len(members)]


def _variance(mean_square: np.ndarray, row_means: np.ndarray) -> np.ndarray:
    return np.maximum(
        mean_square - 2 * (row_means**2).mean(axis=0) + row_means.mean(axis=0) ** 2, 0
    )


def _mean_distances(values: np.ndarray) -> np.ndarray:
    order, events = np.argsort(values), len(values)
    ranked, means = values[order], np.empty(events)
    means[order] = (
        (2 * np.arange(1, events + 1) - events) * ranked + ranked.sum() - 2 * ranked.cumsum()
    )
    return means / events
