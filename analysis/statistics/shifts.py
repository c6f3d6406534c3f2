"""Turns a systematic's varied histograms into changes at +1σ and −1σ."""

import numpy as np

from hepsift.config.likelihood import Systematic
from hepsift.counting import effective_count


def shifts_of(
    name: str,
    settings: Systematic,
    nominal: np.ndarray,
    variances: np.ndarray,
    members: dict[str, np.ndarray],
) -> dict[str, np.ndarray]:
    """For each nuisance parameter that the systematic gives: its two rows of changes."""
    if not members:
        return {}
    changes = np.array(list(members.values())) - nominal
    if settings.smooth:
        changes = np.array([_smoothed(change, nominal, variances) for change in changes])
    if settings.combine == "each":
        return {f"{name} {m}": np.array([c, -c]) for m, c in zip(members, changes, strict=True)}
    if settings.combine == "envelope":
        changes = np.array([changes.max(axis=0).clip(min=0), changes.min(axis=0).clip(max=0)])
    elif settings.combine:
        divisor = len(changes) if settings.combine == "rms" else 1
        changes = np.sqrt((changes**2).sum(axis=0, keepdims=True) / divisor)
    if len(changes) == 1:
        changes = np.array([changes[0], -changes[0]])
    if settings.symmetrise:
        # Half the difference would vanish where both sides go the same way.
        size = np.abs(changes).mean(axis=0) * np.where(
            changes[0] == changes[1], np.sign(changes[0]), np.sign(changes[0] - changes[1])
        )
        changes = np.array([size, -size])
    return {name: changes}


def band_of(variances: np.ndarray, shifts: list[np.ndarray]) -> np.ndarray:
    """How far the yields reach below and above their nominal, with all sources in quadrature."""
    sides = [[own.min(axis=0).clip(max=0), own.max(axis=0).clip(min=0)] for own in shifts]
    return np.sqrt(variances + np.square(sides).reshape(len(shifts), 2, len(variances)).sum(axis=0))


def treatment_of(settings: Systematic) -> list[str]:
    """In the report's words."""
    sides = [*settings.vary.values(), *settings.replace.values(), settings.weights]
    one_sided = any(getattr(side, "down", True) is None for side in sides)
    steps = {
        "total kept": settings.keep_norm,
        "smoothed": settings.smooth,
        str(settings.combine): bool(settings.combine),
        "mirrored": one_sided,
        "symmetrised": settings.symmetrise and not one_sided,
    }
    return [step for step, done in steps.items() if done]


def _smoothed(change: np.ndarray, nominal: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """A local straight line through the relative change. It keeps the change of the total."""
    filled = np.flatnonzero(nominal > 0)
    if len(filled) < 3:
        return change
    ratio, precision = change[filled] / nominal[filled], effective_count(nominal, variances)[filled]
    width, smooth = max(1.0, len(filled) / 6), np.zeros(len(change))
    for position, index in enumerate(filled):
        distance = np.arange(len(filled)) - position
        weights = np.sqrt(precision * np.exp(-0.5 * (distance / width) ** 2))
        smooth[index] = (
            np.polynomial.polynomial.polyfit(distance, ratio, 1, w=weights)[0] * nominal[index]
        )
    return smooth + (change.sum() - smooth.sum()) * nominal.clip(min=0) / nominal[filled].sum()
