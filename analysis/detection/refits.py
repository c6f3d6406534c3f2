"""Everything that needs many fits, shared among workers. Each fit has a seed of its own."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any, TypeVar

import numpy as np
from scipy.special import logit
from scipy.stats import rankdata

from hepsift.analysis.detection import forests, learners, paper_tests
from hepsift.analysis.detection.forests import Forest, Scores, Split, resampled
from hepsift.analysis.detection.samples import Samples
from hepsift.analysis.detection.strength import bootstrap_intervals
from hepsift.analysis.detection.subspace import MOST_FEATURES, Directions, subspace_summary
from hepsift.analysis.detection.two_sample import saddlepoint_z
from hepsift.analysis.statistics.minimisation import sigmas_of
from hepsift.config.detection import Paper, Subspace
from hepsift.progress import showing
from hepsift.storage import digest
from hepsift.workers import Task, Workers, report_progress

Result = TypeVar("Result")
STRENGTH_BINNINGS = [(0.01, 0.5), (0.01, 0.8), (0.005, 0.5), (0.005, 0.8)]
_TASKS_PER_CORE = 4


def generator(*parts: Any) -> np.random.Generator:
    return np.random.default_rng(int(digest(*parts), 16))


@dataclass(frozen=True)
class Refitter:
    workers: Workers
    seed: int

    def repeat(
        self, activity: str, call: Callable[[int, np.random.Generator], Result], count: int
    ) -> list[Result]:
        """`call` gets the number of the repeat, and random numbers that depend only on that."""
        groups = np.array_split(
            np.arange(count), min(count, _TASKS_PER_CORE * self.workers.cores) or 1
        )
        tasks = [
            Task(activity, partial(_each, call, (self.seed, activity), g.tolist()), len(g))
            for g in groups
            if len(g)
        ]
        if not tasks:
            return []
        with showing(activity) as progress:
            return [result for group in self.workers.run(tasks, progress) for result in group]

    def subspace_by_trees(self, samples: Samples, wanted: Subspace) -> dict[str, Any] | None:
        halves = (
            generator(self.seed, "halves").permutation(
                len(samples.background) + len(samples.experimental)
            )
            % 2
            == 0
        )
        return self._subspace(
            partial(_tree_directions, samples, halves, wanted), len(samples.names), wanted
        )

    def paper_methods(
        self, split: Split, signal: np.ndarray | None, paper: Paper, wanted: Subspace
    ) -> tuple[dict[str, Any], Scores]:
        """`signal` is simulated, for the supervised tests."""
        [(found, scores)] = self.repeat(
            "the paper's tests", partial(_tests, split, signal, paper), 1
        )
        refits = self.repeat(
            "permutations",
            partial(in_sample_values, split, paper.trees),
            paper.refits and paper.refits + 1,
        )
        for name, p in in_sample_p_values(refits).items():
            found["semi_supervised"][name]["in_sample"] = p
        if strengths := self.repeat(
            "bootstrap the strength",
            partial(_strength, split, paper.trees),
            paper.strength_bootstraps * (paper.strength_bootstraps > 1),
        ):
            found["strength"][0]["bootstrap"] = bootstrap_intervals(
                found["strength"][0]["fraction"], strengths
            )
        directions = partial(_forest_directions, split, scores, paper.trees, wanted)
        found["subspace"] = self._subspace(directions, split.tested.shape[1], wanted)
        return found, scores

    def _subspace(
        self,
        directions: Callable[[int, np.random.Generator], tuple[Directions, bool]],
        features: int,
        wanted: Subspace,
    ) -> dict[str, Any] | None:
        if features > MOST_FEATURES:
            return None
        (original, _), *replicates = self.repeat(
            "the active subspace", directions, wanted.bootstraps + 1
        )
        return subspace_summary(original, replicates)


def in_sample_p_values(values: list[dict[str, float]]) -> dict[str, float]:
    """The first fit has the true labels."""
    names = values[0] if values else {}
    return {
        n: paper_tests.resampled_p(values[0][n], np.array([v[n] for v in values[1:]]))
        for n in names
    }


def in_sample_values(
    split: Split, trees: int, number: int, random: np.random.Generator
) -> dict[str, float]:
    return paper_tests.semi_supervised_values(
        forests.out_of_bag_scores(split, trees, number > 0, random)
    )


def logit_output(scores: Scores) -> np.ndarray:
    return logit(scores.pooled.clip(1e-10, 1 - 1e-10))


def _each(
    call: Callable[[int, np.random.Generator], Result], key: Any, numbers: list[int]
) -> list[Result]:
    results = []
    for number in numbers:
        results.append(call(number, generator(key, number)))
        report_progress(len(results) / len(numbers))
    return results


def _tests(
    split: Split, signal: np.ndarray | None, paper: Paper, _: int, random: np.random.Generator
) -> tuple[dict[str, Any], Scores]:
    scores = forests.split_scores(split, paper.trees, random)
    found: dict[str, Any] = {
        "events": {"background": len(split.background), "data": len(split.experimental)},
        "semi_supervised": paper_tests.semi_supervised(scores, paper.resamples, random),
        "strength": [
            {"bin_width": width, "start": start, **asdict(scores.strength(random, width, start))}
            for width, start in STRENGTH_BINNINGS
        ],
    }
    if signal is not None:
        forest = Forest.fit(split.train_background, signal, paper.trees, random)
        held_out = forest.scores(split.test_background, split.experimental)
        found["supervised"] = paper_tests.supervised(held_out, paper.resamples, random)
    return found, scores


def _strength(split: Split, trees: int, _: int, random: np.random.Generator) -> float:
    return forests.bootstrapped_strength(split, trees, random)


def _detects(output: np.ndarray, is_data: np.ndarray, weights: np.ndarray) -> bool:
    ranks = rankdata(output)
    return saddlepoint_z(ranks[~is_data], weights[~is_data], ranks[is_data]) > sigmas_of(0.9)


def _forest_directions(
    split: Split,
    scores: Scores,
    trees: int,
    wanted: Subspace,
    number: int,
    random: np.random.Generator,
) -> tuple[Directions, bool]:
    """After the first, each is of a forest on resampled training events."""
    if number:
        drawn = (
            resampled(part, random) for part in (split.train_background, split.train_experimental)
        )
        scores = Forest.fit(next(drawn), next(drawn), trees, random).scores(
            split.test_background, split.test_experimental
        )
    output = logit_output(scores)
    detected = _detects(
        output, np.arange(len(output)) >= len(scores.background), np.ones(len(output))
    )
    return Directions.of(split.tested, output, wanted.kappa, wanted.points), detected


def _tree_directions(
    samples: Samples, trains: np.ndarray, wanted: Subspace, number: int, random: np.random.Generator
) -> tuple[Directions, bool]:
    rows, is_data, weights = samples.pooled()
    parts = [np.flatnonzero(trains & own) for own in (is_data, ~is_data)]
    chosen = np.concatenate([resampled(part, random) if number else part for part in parts])
    training = learners.Training.on(
        learners.Space.of(rows), chosen, is_data, weights, int(random.integers(2**31))
    )
    output = np.log(learners.trees(training)(np.flatnonzero(~trains)).astype(float))
    detected = _detects(output, is_data[~trains], weights[~trains])
    return Directions.of(rows[~trains], output, wanted.kappa, wanted.points), detected
