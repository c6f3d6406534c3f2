"""Which systematics act on a sample, and the names under which their events are stored."""

from dataclasses import dataclass

from hepsift.config.document import Keys
from hepsift.config.likelihood import Sides, Systematic
from hepsift.config.values import Located


@dataclass(frozen=True)
class Source:
    """One entry of a systematic. Entries that share a name move together."""

    name: str
    position: int
    settings: Systematic

    @property
    def keys(self) -> Keys:
        return ("systematics", self.name, self.position)

    def label(self, member: str | int) -> str:
        """Names the column of a weight, or the events of an object variation."""
        return f"{self.name}{f' ({self.position + 1})' if self.position else ''}: {member}"

    def single_weights(self) -> dict[str, Located]:
        """By member. An array is stored whole, unless `members` picks from it."""
        weights, keys = self.settings.weights, (*self.keys, "weights")
        if isinstance(weights, Sides):
            return {side: Located(text, (*keys, side)) for side, text in weights.items()}
        if isinstance(weights, list):
            return {text: Located(text, (*keys, index)) for index, text in enumerate(weights)}
        return {str(i): Located(f"({weights})[{i}]", keys) for i in self.settings.members or []}

    def whole_array(self) -> Located | None:
        weights = self.settings.weights
        whole = isinstance(weights, str) and not self.settings.members
        return Located(str(weights), (*self.keys, "weights")) if whole else None


def region_flag(region: str) -> str:
    """Like the other stored names, this is no expression that a user could write."""
    return f"in: {region}"


def region_variable(region: str) -> str:
    return f"fitted in: {region}"


def transfer_weight(sample: str) -> str:
    return f"transfer to: {sample}"


def projection_weight(name: str, value: float) -> str:
    return f"{name}: at {value!r}"
