"""One method's answer for one signal, in the form that results.json is built from."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from hepsift.analysis.statistics.channels import FEW_EVENTS
from hepsift.analysis.statistics.counting import Count
from hepsift.errors import NoResult

Outcome = dict[str, Any]
"""`z`, `z_ideal` and `details`, or `failed` with the reason."""


def attempt(method: Callable[[], Outcome]) -> Outcome:
    try:
        return method()
    except NoResult as error:
        return {"failed": str(error)}


def counted(count: Count, background_uncertainty: float) -> Outcome:
    z, ideal = count.significances(background_uncertainty)
    details = asdict(count) | {"low_counts": count.background < FEW_EVENTS}
    return {"z": z, "z_ideal": ideal, "details": details}
