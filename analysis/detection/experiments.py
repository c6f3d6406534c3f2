"""Pseudo-experiments from simulated events, and how often each test finds the signal in them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from hepsift.analysis.detection import paper_tests
from hepsift.analysis.detection.forests import Forest, Split, split_scores
from hepsift.analysis.detection.forward import forward_test
from hepsift.analysis.detection.refits import generator, in_sample_p_values, in_sample_values
from hepsift.analysis.detection.samples import LEAST_EVENTS, Samples, unweighted
from hepsift.config.detection import Paper, Study
from hepsift.errors import HepsiftError

DEFAULT = "default"
_LEVEL = 0.05


@dataclass(frozen=True)
class Experiment:
    split: Split
    is_signal: np.ndarray
    """Of the experimental events, training ones first."""
    simulated_signal: np.ndarray


@dataclass(frozen=True)
class Pools:
    background: np.ndarray
    background_weights: np.ndarray
    signal: np.ndarray
    signal_weights: np.ndarray
    names: list[str]
    study: Study
    seed: int

    def deal(self, replicate: int, fraction: float, misspecified: bool = False) -> Experiment:
        """No event is in two samples. A replicate has the same reference at every fraction."""
        study, random = self.study, generator(self.seed, "deal", replicate)
        background, signal = (
            random.permutation(
                np.flatnonzero(unweighted(w, random)) if study.sampling == "weighted" else len(w)
            )
            for w in (self.background_weights, self.signal_weights)
        )
        size = min(study.events or len(background), len(background) // 2)
        tested = min(size // 2, study.test_events or size)
        sizes = size - tested, tested
        reference, pool = np.split(background[: 2 * size], 2)
        simulated, spare = np.split(signal, [min(sizes[0], len(signal) // 2)])
        if size < LEAST_EVENTS or len(spare) < 2:
            raise HepsiftError(
                f"{len(background)} background and {len(signal)} signal events, after any "
                "unweighting, are too few to split into a study's samples"
            )
        injected = self.signal.copy()
        for name, shrinkage in study.misspecified.items() if misspecified else ():
            values = injected[:, self.names.index(name)]
            values -= shrinkage * (values - values[spare].min())

        random, parts, labels = generator(self.seed, "mix", replicate, fraction), [], []

        def drawn(rows: np.ndarray, count: int, weights: np.ndarray) -> np.ndarray:
            if count > len(rows):
                raise HepsiftError(
                    f"there are too few signal events for a fraction of {fraction:g}"
                )
            if study.sampling == "paper":
                rows = rows[
                    np.argsort(random.exponential(size=len(rows)) / weights[rows].clip(min=1e-300))
                ]
            return rows[:count]

        for count, own, others in zip(
            sizes, np.split(pool, sizes[:1]), np.array_split(spare, 2), strict=True
        ):
            signals, order = random.binomial(count, fraction), random.permutation(count)
            events = (
                injected[drawn(others, signals, self.signal_weights)],
                self.background[drawn(own, count - signals, self.background_weights)],
            )
            parts.append(np.concatenate(events)[order])
            labels.append(order < signals)
        train, test = np.split(self.background[reference], sizes[:1])
        return Experiment(
            Split(train, parts[0], test, parts[1]), np.concatenate(labels), self.signal[simulated]
        )

    def replicate(
        self, paper: Paper, number: int, random: np.random.Generator
    ) -> dict[tuple[bool, float], Any]:
        """By misspecification and fraction: the p-values, the z and the estimated fractions."""
        first, found = self.deal(number, 0), dict[tuple[bool, float], Any]()
        informed = Forest.fit(
            first.split.train_background, first.simulated_signal, paper.trees, random
        )
        for misspecified in (False, True)[: 1 + bool(self.study.misspecified)]:
            for fraction in dict.fromkeys([*self.study.fractions, self.study.example]):
                # Without a signal there is nothing to misspecify.
                same = found.get((False, fraction)) if not fraction else None
                split = self.deal(number, fraction, misspecified).split
                found[misspecified, fraction] = same or self._tests(split, informed, paper, random)
        return found

    def _tests(
        self, split: Split, informed: Forest, paper: Paper, random: np.random.Generator
    ) -> dict[str, Any]:
        scores = split_scores(split, paper.trees, random)
        tests = paper_tests.semi_supervised(scores, paper.resamples, random)
        refits = range(self.study.refits and self.study.refits + 1)
        for name, p in in_sample_p_values(
            [in_sample_values(split, paper.trees, n, random) for n in refits]
        ).items():
            tests[name]["in_sample"] = p
        held_out = informed.scores(split.test_background, split.experimental)
        tests |= {
            f"supervised {n}": t
            for n, t in paper_tests.supervised(held_out, paper.resamples, random).items()
        }
        samples = Samples(
            split.background, split.experimental, np.ones(len(split.background)), self.names
        )
        default, strength = (
            forward_test(samples, int(random.integers(2**31))),
            scores.strength(random),
        )
        nulls = {
            f"{name}, {null}": p
            for name, t in tests.items()
            for null, p in t.items()
            if null not in ("z", "value")
        }
        return {
            "p": {DEFAULT: default.p_value} | nulls,
            "z": {DEFAULT: default.z} | {name: test["z"] for name, test in tests.items()},
            "strength": {
                DEFAULT: (default.signal_fraction, *default.signal_fraction_interval),
                "forest": (strength.fraction, *strength.interval),
            },
        }


def power_summary(
    replicates: list[dict[tuple[bool, float], Any]], misspecified: bool, fractions: list[float]
) -> dict[str, Any]:
    """Each list runs over the fractions."""

    def table(key: str, name: str) -> np.ndarray:
        return np.array(
            [[replicate[misspecified, f][key][name] for f in fractions] for replicate in replicates]
        )

    def strength(name: str) -> dict[str, Any]:
        estimates, low, high = np.moveaxis(table("strength", name), -1, 0)
        covered = ((low <= fractions) & (high >= fractions)).mean(axis=0)
        return {
            "mean": estimates.mean(axis=0).tolist(),
            "spread": estimates.std(axis=0).tolist(),
            "coverage": covered.tolist(),
        }

    first = replicates[0][misspecified, fractions[0]]
    return {
        "power": {name: (table("p", name) <= _LEVEL).mean(axis=0).tolist() for name in first["p"]},
        "median_z": {name: np.median(table("z", name), axis=0).tolist() for name in first["z"]},
        "strength": {name: strength(name) for name in first["strength"]},
    }
