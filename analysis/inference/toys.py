"""p-values and CLs limits from pseudo-experiments.

Toys come in batches. A batch is a file, fixed by the likelihood, the tested signal strength, the
seed and its number. Every batch of the likelihood in the folder is used, so a larger run extends a
smaller one, and runs with other seeds merge when their files are copied in.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import NormalDist
from typing import Any
from zipfile import BadZipFile

import numpy as np

from hepsift.analysis.inference.asymptotics import BANDS, EXCLUDED_BELOW
from hepsift.analysis.inference.likelihood import Data, Likelihood, Values
from hepsift.analysis.inference.profile import Profile
from hepsift.errors import HepsiftError, NoResult
from hepsift.progress import showing
from hepsift.storage import digest, replacing
from hepsift.workers import Task, Workers, report_progress

BATCH = 100
_FORMAT = 1
_STEPS_PER_DOUBLING = 2
_MOST_WIDENINGS = 6
# Equal counts must give equal test statistics, which Minuit finds only this precisely.
_TIE = 1e-3
_MOST_FAILED = 0.01
_LEAST_TOYS_IN_TAIL = 5

Opener = Callable[[], tuple[Likelihood, Data | None]]


@dataclass(frozen=True)
class Toys:
    open: Opener
    identity: str
    background: Values
    """The parameters to generate with, where there is no observed data to fit."""
    folder: Path
    count: int
    seed: int

    def run(self, asymptotic_limits: list[float], workers: Workers) -> dict[str, Any]:
        """Signal strengths are powers of √2, so that separate runs test the same ones."""
        low, high = (_STEPS_PER_DOUBLING * math.log2(f(asymptotic_limits)) for f in (min, max))
        steps = list(range(math.floor(low), math.ceil(high) + 1))
        for _ in range(_MOST_WIDENINGS):
            strengths = [2 ** (step / _STEPS_PER_DOUBLING) for step in steps]
            self._generate([0.0, 1.0, *strengths], workers)
            points = [self._cls(strength) for strength in strengths]
            curves = [
                curve
                for curve in np.array([p["curves"] for p in points]).T
                if np.isfinite(curve).all()
            ]
            lower = any(curve[0] < EXCLUDED_BELOW for curve in curves)
            higher = any(curve[-1] > EXCLUDED_BELOW for curve in curves)
            if not (lower or higher):
                break
            steps = [steps[0] - 1] * lower + steps + [steps[-1] + 1] * higher
        limits = [_limit(strengths, curve) for curve in np.array([p["curves"] for p in points]).T]
        at_one = self._cls(1.0)
        cls = [None if math.isnan(value) else value for value in at_one["curves"]]
        found = self._discovery() | {
            "cls": {"expected": cls[1:]},
            "limit": {"expected": limits[1:]},
        }
        if "error" in at_one:
            found["cls"] |= {"observed": cls[0], "observed_error": at_one["error"]}
            found["limit"]["observed"] = limits[0]
        return found

    def _generate(self, strengths: list[float], workers: Workers) -> None:
        wanted = {
            self.folder / f"{self._stem(strength)}.seed{self.seed}.{number}.npz": (strength, number)
            for strength in strengths
            for number in range(-(-self.count // BATCH))
        }
        tasks = [
            Task("toys", partial(self._batch, *batch, path))
            for path, batch in wanted.items()
            if not path.exists()
        ]
        if tasks:
            with showing("toys") as progress:
                workers.run(tasks, progress)

    def _stem(self, strength: float) -> str:
        return f"{self.identity}.mu{strength:.6g}"

    def _batch(self, strength: float, number: int, path: Path) -> None:
        """The test statistic under the tested strength, and under the alternative to it."""
        likelihood, observed = self.open()
        seen = Profile(likelihood, observed) if observed else None

        def statistic(profile: Profile) -> float:
            try:
                return profile.q_tilde(strength) if strength else profile.q(0.0)
            except NoResult:
                return math.nan

        drawn: list[float] = []
        curvature = None
        for truth in strength, 0.0 if strength else 1.0:
            values = (
                seen.at(truth).values if seen else likelihood.with_interest(self.background, truth)
            )
            seed = int(digest(self._stem(strength), self.seed, number, truth), 16) % (2**32 - 1) + 1
            for toy in likelihood.toys(values, BATCH, seed):
                report_progress(len(drawn) / (2 * BATCH))
                profile = Profile(likelihood, toy, quick=True, curvature=curvature)
                drawn.append(statistic(profile))
                curvature = profile.curvature
        with replacing(path) as scratch:
            np.savez(
                scratch,
                format=_FORMAT,
                q=np.reshape(drawn, (2, BATCH)),
                observed=statistic(seen) if seen else math.nan,
            )

    def _pooled(self, strength: float) -> tuple[np.ndarray, np.ndarray, float]:
        batches = []
        for path in sorted(self.folder.glob(f"{self._stem(strength)}.seed*.npz")):
            try:
                with np.load(path) as stored:
                    version, observed = stored.get("format", 1), float(stored["observed"])
                    batches.append(stored["q"])
            except (ValueError, KeyError, EOFError, BadZipFile):
                raise HepsiftError(f"{path} is damaged. Copy it again, or delete it") from None
            if version > _FORMAT:
                raise HepsiftError(f"{path} was written by a newer hepsift")
        drawn = np.hstack(batches)
        if np.isnan(drawn).mean() > _MOST_FAILED:
            raise NoResult(
                f"the fit failed in {np.isnan(drawn).mean():.1%} of the toys at μ = {strength:.3g}"
            )
        null, alternative = (row[~np.isnan(row)] for row in drawn)
        return null, alternative, observed

    def _discovery(self) -> dict[str, Any]:
        null, signal, observed = self._pooled(0.0)
        found: dict[str, Any] = {"toys": len(null)}
        for suffix, q in ("_expected", float(np.median(signal))), ("", observed):
            if not math.isnan(q):
                beyond = int((null >= q - _TIE).sum())
                p = (beyond + 1) / (len(null) + 1)
                found |= {
                    f"p_value{suffix}": p,
                    f"z{suffix}": max(0.0, -NormalDist().inv_cdf(min(p, 0.5))),
                    f"z{suffix}_is_lower_bound": not beyond,
                }
        return found

    def _cls(self, strength: float) -> dict[str, Any]:
        """Observed, then expected. NaN where too few toys would lie in the tail at the limit."""
        signal, background, observed = self._pooled(strength)
        quantiles = [NormalDist().cdf(-band) for band in BANDS]
        found: dict[str, Any] = {"curves": []}
        for q, share in zip(
            (observed, *np.quantile(background, quantiles, method="nearest")),
            (None, *quantiles),
            strict=True,
        ):
            with_signal, without = ((toys >= q - _TIE).mean() for toys in (signal, background))
            enough = (
                len(signal) * EXCLUDED_BELOW * (1 - share) >= _LEAST_TOYS_IN_TAIL
                if share
                else without > 0
            )
            # Half a toy stands in for none, so that a logarithm can be taken.
            cls = max(with_signal, 0.5 / len(signal)) / without if enough else math.nan
            found["curves"].append(min(cls, 1.0) if enough else math.nan)
            if share is None and enough:
                variance = sum(
                    (1 - p) / max(p * len(t), 1)
                    for p, t in ((with_signal, signal), (without, background))
                )
                found["error"] = cls * math.sqrt(variance)
        return found


def _limit(strengths: list[float], cls: np.ndarray) -> float | None:
    """Above the last strength that is not excluded, interpolating the logarithm of CLs."""
    allowed = np.flatnonzero(cls > EXCLUDED_BELOW)
    if np.isnan(cls).any() or not len(allowed) or allowed[-1] == len(cls) - 1:
        return None
    pair = [allowed[-1] + 1, allowed[-1]]
    return float(np.interp(math.log(EXCLUDED_BELOW), np.log(cls[pair]), np.array(strengths)[pair]))
