"""The paper's random forests, and what is computed by fitting one again."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import logit

from hepsift.analysis.detection.strength import Strength, background_quantiles, signal_strength

# ranger splits a node of more than 100 events.
_LEAST_EVENTS_TO_SPLIT = 101
_SAFE = 1e-6


@dataclass(frozen=True)
class Split:
    """Unweighted events."""

    train_background: np.ndarray
    train_experimental: np.ndarray
    test_background: np.ndarray
    test_experimental: np.ndarray

    @classmethod
    def halves(
        cls, background: np.ndarray, experimental: np.ndarray, random: np.random.Generator
    ) -> "Split":
        (b1, b2), (e1, e2) = (
            np.array_split(random.permutation(s), 2) for s in (background, experimental)
        )
        return cls(b1, e1, b2, e2)

    @property
    def background(self) -> np.ndarray:
        return np.concatenate([self.train_background, self.test_background])

    @property
    def experimental(self) -> np.ndarray:
        return np.concatenate([self.train_experimental, self.test_experimental])

    @property
    def tested(self) -> np.ndarray:
        return np.concatenate([self.test_background, self.test_experimental])


@dataclass(frozen=True)
class Scores:
    """A forest's probabilities for the second class, and that class's share of its training."""

    background: np.ndarray
    experimental: np.ndarray
    prior: float

    @property
    def pooled(self) -> np.ndarray:
        return np.concatenate([self.background, self.experimental])

    @property
    def log_ratios(self) -> np.ndarray:
        return logit(self.pooled.clip(_SAFE, 1 - _SAFE)) - logit(self.prior)

    def strength(self, random: np.random.Generator, *binning: float) -> Strength:
        reference = self.background, np.ones(len(self.background))
        return signal_strength(
            background_quantiles(self.experimental, *reference, random),
            len(self.background),
            *binning,
        )


@dataclass(frozen=True)
class Forest:
    fitted: Any
    prior: float

    @classmethod
    def fit(
        cls,
        first: np.ndarray,
        second: np.ndarray,
        trees: int,
        random: np.random.Generator,
        **more: bool,
    ) -> "Forest":
        from sklearn.ensemble import RandomForestClassifier

        forest = RandomForestClassifier(
            trees,
            min_samples_split=_LEAST_EVENTS_TO_SPLIT,
            random_state=random.integers(2**31),
            **more,
        )
        labels = np.repeat([0, 1], [len(first), len(second)])
        return cls(forest.fit(np.concatenate([first, second]), labels), labels.mean())

    def scores(self, background: np.ndarray, experimental: np.ndarray) -> Scores:
        both = self.fitted.predict_proba(np.concatenate([background, experimental]))[:, 1]
        return Scores(both[: len(background)], both[len(background) :], self.prior)


def split_scores(split: Split, trees: int, random: np.random.Generator) -> Scores:
    forest = Forest.fit(split.train_background, split.train_experimental, trees, random)
    return forest.scores(split.test_background, split.test_experimental)


def out_of_bag_scores(
    split: Split, trees: int, shuffled: bool, random: np.random.Generator
) -> Scores:
    """Of one forest on all events, after shuffling their labels if asked."""
    rows, size = np.concatenate([split.background, split.experimental]), len(split.background)
    rows = random.permutation(rows) if shuffled else rows
    forest = Forest.fit(rows[:size], rows[size:], trees, random, oob_score=True)
    scores = forest.fitted.oob_decision_function_[:, 1]
    return Scores(scores[:size], scores[size:], forest.prior)


def resampled(rows: np.ndarray, random: np.random.Generator) -> np.ndarray:
    return rows[random.integers(len(rows), size=len(rows))]


def bootstrapped_strength(split: Split, trees: int, random: np.random.Generator) -> float:
    """Events are drawn within each part of a fresh split, so that none is trained on and tested."""
    fresh = Split.halves(split.background, split.experimental, random)
    drawn = Split(*(resampled(part, random) for part in vars(fresh).values()))
    return split_scores(drawn, trees, random).strength(random).fraction
