"""Channels as a HistFactory model, in the layout of pyhf's JSON.

Some keys go beyond that layout. `clip` keeps yields and factors at or above zero, and otherwise
unlimited. A staterror has a `constraint`. `groups` and `nominal` on a per-bin modifier
let the cells of one bin share its parameter.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from hepsift.analysis.statistics.channels import Channel, Process

Specification = dict[str, Any]
SIGNAL_STRENGTH = "mu"
# Far beyond any fit's reach, so that only the physical limit of zero can be met.
_LARGEST_FACTOR, _LARGEST_PULL = 1e9, 1e3
_LEAST_FACTOR = 1e-3
# A pruned effect must also be this small beside the data's own statistical uncertainty.
_NEGLIGIBLE_SIGMAS = 0.02


@dataclass(frozen=True)
class Assumptions:
    signal: str
    free: list[str]
    prune: float
    constraint: str
    background_uncertainty: float
    shape_only: bool = False
    """Frees the total background of the signal regions."""


def specify(channels: list[Channel], assumed: Assumptions, *, cells: bool = True) -> Specification:
    """Without `cells`, a density becomes the histogram of its bins."""
    described, observations, ranges = [], [], dict[str, str]()
    for channel in channels:
        fine = channel.cells if cells else None
        samples = []
        for name, process in {assumed.signal: channel.signal, **channel.backgrounds}.items():
            is_signal = process is channel.signal
            if not process.yields.any():
                continue
            modifiers = _factors(name, channel, is_signal, assumed)
            modifiers += _systematics(process, channel, assumed)
            modifiers.append(_statistics(process, channel, is_signal, assumed))
            sample = {"name": name, "data": process.yields.tolist(), "modifiers": modifiers}
            if fine:
                _spread(sample, fine.bins, fine.signal if is_signal else fine.background)
            samples.append(sample)
            ranges |= {modifier["name"]: modifier["type"] for modifier in modifiers}
        if not samples:
            continue
        described.append({"name": channel.name, "samples": samples})
        counts = fine.data if fine else channel.data
        if counts is not None:
            observations.append({"name": channel.name, "data": counts.tolist()})
    limits = {"normfactor": [0, _LARGEST_FACTOR], "normsys": [-_LARGEST_PULL, _LARGEST_PULL]}
    limits["histosys"] = limits["normsys"]
    parameters = [
        {"name": n, "bounds": [limits[kind]]} for n, kind in ranges.items() if kind in limits
    ]
    return {
        "version": "1.0.0",
        "clip": True,
        "channels": described,
        "observations": observations,
        "measurements": [
            {"name": "search", "config": {"poi": SIGNAL_STRENGTH, "parameters": parameters}}
        ],
    }


def split_effect(
    process: Process, sides: np.ndarray, channel: Channel, prune: float
) -> tuple[np.ndarray | None, np.ndarray | None]:
    """The factors on the total, and the varied shapes at the nominal total. None where pruned."""
    nominal, varied = process.yields, process.yields + sides
    totals = varied.sum(axis=1, keepdims=True) / nominal.sum()
    shapes = np.where(totals > 0, varied / np.where(totals > 0, totals, 1), nominal)
    expected = np.maximum(channel.background + channel.signal.yields, 1e-12)

    def matters(changes: np.ndarray) -> bool:
        if (np.abs(changes) <= 1e-9 * nominal).all():
            return False
        sigmas = np.sqrt((changes**2 / expected).sum(axis=1)).max()
        return bool((np.abs(changes) > prune * nominal).any() or sigmas > _NEGLIGIBLE_SIGMAS)

    return (
        totals[:, 0].clip(min=_LEAST_FACTOR) if matters((totals - 1) * nominal) else None,
        shapes if matters(shapes - nominal) else None,
    )


def _modifier(name: str, kind: str, data: Any = None, **more: Any) -> dict[str, Any]:
    return {"name": name, "type": kind, "data": data, **more}


def _factors(name: str, channel: Channel, is_signal: bool, assumed: Assumptions) -> list[Any]:
    if is_signal:
        return [_modifier(SIGNAL_STRENGTH, "normfactor")]
    modifiers = [_modifier(f"norm_{name}", "normfactor")] * (name in assumed.free)
    if channel.role == "control":
        return modifiers
    if assumed.shape_only:
        modifiers.append(_modifier("background_scale", "normfactor"))
    elif factor := assumed.background_uncertainty:
        sides = {"hi": 1 + factor, "lo": 1 / (1 + factor)}
        modifiers.append(_modifier("background_uncertainty", "normsys", sides))
    return modifiers


def _systematics(process: Process, channel: Channel, assumed: Assumptions) -> list[Any]:
    modifiers = []
    for name, sides in process.shifts.items():
        totals, shapes = split_effect(process, sides, channel, assumed.prune)
        if totals is not None:
            modifiers.append(
                _modifier(name, "normsys", dict(zip(("hi", "lo"), totals.tolist(), strict=True)))
            )
        if shapes is not None:
            data = dict(zip(("hi_data", "lo_data"), shapes.tolist(), strict=True))
            modifiers.append(_modifier(name, "histosys", data))
    return modifiers


def _statistics(process: Process, channel: Channel, is_signal: bool, assumed: Assumptions) -> Any:
    """One factor per bin for all the backgrounds together, and another for the signal."""
    if is_signal:
        errors = np.sqrt(process.variances).tolist()
        return _modifier(f"signal_stat_{channel.name}", "shapesys", errors)
    # A background whose weights cancel has no sample, but its uncertainty remains.
    present = [p for p in channel.backgrounds.values() if p.yields.any()]
    orphaned = channel.background_variance - sum(p.variances for p in present)
    variances = process.variances + orphaned.clip(min=0) * (process is present[0])
    name = f"background_stat_{channel.name}"
    return _modifier(name, "staterror", np.sqrt(variances).tolist(), constraint=assumed.constraint)


def _spread(sample: dict[str, Any], bins: np.ndarray, shares: np.ndarray) -> None:
    def over_cells(values: list[float]) -> list[float]:
        return (np.array(values)[bins] * shares).tolist()

    for modifier in sample["modifiers"]:
        if modifier["type"] == "histosys":
            modifier["data"] = {side: over_cells(data) for side, data in modifier["data"].items()}
        elif modifier["type"] in ("staterror", "shapesys"):
            modifier |= {"groups": bins.tolist(), "nominal": sample["data"]}
    sample["data"] = over_cells(sample["data"])
