"""Is the template fit calibrated? Toys from known densities, beside a fit that knows them.

./run python benchmarks/calibration.py [--toys N] [--estimator NAME] [--cases NUMBER...]
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy import optimize, special, stats

import hepsift

SIGNAL, BACKGROUND = 522, 6963
ALPHA = SIGNAL / (SIGNAL + BACKGROUND)
FIVE_PERCENT = stats.norm.isf(0.05)
SEPARATION = np.sqrt(2) * stats.norm.ppf(0.88)


@dataclass(frozen=True)
class Case:
    name: str
    signal: Any
    background: Any
    template_events: int
    toys_per_template: int
    weighted: bool = False

    def scores(self, values: np.ndarray) -> np.ndarray:
        unbounded = self.signal.support()[1] > 1
        return special.expit(SEPARATION * values) if unbounded else values

    def template(self, density: Any, random: np.random.Generator) -> tuple[np.ndarray, Any]:
        size = self.template_events
        weights = random.lognormal(0, 0.5, size) * random.choice([1, -1], size, p=[0.9, 0.1])
        return self.scores(
            density.rvs(size, random_state=random)
        ), weights if self.weighted else None


NORMAL = stats.norm(SEPARATION / 2), stats.norm(-SEPARATION / 2)
CASES = [
    Case("Gaussian log-odds, AUC 0.88", *NORMAL, 200_000, 10),
    Case(
        "Beta(2, 1) over Beta(1, 2.5), AUC 0.87", stats.beta(2, 1), stats.beta(1, 2.5), 200_000, 10
    ),
    Case("Beta(2, 0.7) over Beta(0.6, 2.5)", stats.beta(2, 0.7), stats.beta(0.6, 2.5), 200_000, 10),
    Case("Gaussian, weighted, 10% negative", *NORMAL, 200_000, 10, weighted=True),
    Case("Gaussian, small templates", *NORMAL, 5_000, 1),
    Case("Gaussian, small and weighted", *NORMAL, 5_000, 1, weighted=True),
]


def exact_z(case: Case, values: np.ndarray) -> float:
    ratio = np.exp(case.signal.logpdf(values) - case.background.logpdf(values))
    best = optimize.minimize_scalar(
        lambda alpha: -np.log1p(alpha * (ratio - 1)).sum(), bounds=(0, 1), method="bounded"
    )
    return float(np.sqrt(max(0, -2 * best.fun)))


def ceiling(case: Case) -> float:
    """z / exact z for Asimov data in 6,000 bins, each with a profiled simulated count."""
    quantiles = np.linspace(0, 1, 3001)
    edges = np.union1d(case.signal.ppf(quantiles), case.background.ppf(quantiles))
    background = -BACKGROUND * np.diff(case.background.sf(edges))
    data = background + SIGNAL * np.diff(case.signal.cdf(edges))

    def z(simulated_per_event: float) -> float:
        simulated = simulated_per_event * background

        def deviance(norm: float) -> float:
            fitted = (data + simulated) / (norm + simulated_per_event)
            return (
                2
                * (
                    special.rel_entr(data, norm * fitted)
                    + special.rel_entr(simulated, simulated_per_event * fitted)
                ).sum()
            )

        return optimize.minimize_scalar(deviance, bounds=(0.5, 2), method="bounded").fun ** 0.5

    _, weights = case.template(case.background, np.random.default_rng(0))
    events = case.template_events if weights is None else weights.sum() ** 2 / (weights @ weights)
    return z(events / BACKGROUND) / z(1e6)


def toys_on_fresh_templates(case: Case, estimator: str, seed: int) -> list[tuple[float, ...]]:
    random = np.random.default_rng(seed)
    signal, background = case.template(case.signal, random), case.template(case.background, random)
    mixture = hepsift.Mixture(
        signal[0], background[0], signal[1], background[1], estimator=estimator
    )

    def draw(density: Any, mean: int) -> np.ndarray:
        return density.rvs(random.poisson(mean), random_state=random)

    rows = []
    for _ in range(case.toys_per_template):
        values = np.concatenate([draw(case.signal, SIGNAL), draw(case.background, BACKGROUND)])
        fit = mixture.fit(case.scores(values))
        null = draw(case.background, BACKGROUND)
        null_z = mixture.fit(case.scores(null)).z, exact_z(case, null)
        rows.append((fit.alpha, fit.z, exact_z(case, values), *fit.interval(0.95), *null_z))
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--toys", type=int, default=2000)
    parser.add_argument("--estimator", default="rank")
    parser.add_argument("--cases", type=int, nargs="+", default=range(len(CASES)))
    options = parser.parse_args()
    print(
        "| Densities | Template events | Bias in α | z / exact z (ceiling) "
        "| 95% coverage | 5% test fires (exact) |"
    )
    print("|---|---|---|---|---|---|")
    with ProcessPoolExecutor() as pool:
        for case in map(CASES.__getitem__, options.cases):
            groups = pool.map(
                partial(toys_on_fresh_templates, case, options.estimator),
                range(options.toys // case.toys_per_template),
            )
            alpha, z, exact, low, high, null, exact_null = np.concatenate(list(groups)).T
            print(
                f"| {case.name} | {case.template_events:,} "
                f"| {(alpha.mean() - ALPHA) / alpha.std():+.2f}σ "
                f"| {z.mean() / exact.mean():.3f} ({ceiling(case):.3f}) "
                f"| {((low <= ALPHA) & (high >= ALPHA)).mean():.1%} "
                f"| {(null > FIVE_PERCENT).mean():.1%} "
                f"({(exact_null > FIVE_PERCENT).mean():.1%}) |",
                flush=True,
            )


if __name__ == "__main__":
    main()
