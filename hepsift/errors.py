"""The errors that hepsift shows to its users as one message."""

import difflib
from collections.abc import Iterable


class HepsiftError(ValueError):
    """A mistake in the user's config, files or arguments."""


class NoResult(HepsiftError):
    """The input is valid, but a statistical method cannot give a sound number for it."""


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the known name nearest to `name`, or nothing."""
    by_lower_case = {candidate.lower(): candidate for candidate in known}
    nearest = difflib.get_close_matches(name.lower(), by_lower_case, n=1)
    return f" Did you mean '{by_lower_case[nearest[0]]}'?" if nearest else ""
