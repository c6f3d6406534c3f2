"""Types for the values that users write: quantities with units, counts, names and lists."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple, TypeVar

from pydantic import AfterValidator, BeforeValidator, Field

from hepsift.config.document import Keys

Item = TypeVar("Item")


class Located(NamedTuple):
    """An expression, and the keys that lead to it in the config."""

    text: str
    keys: Keys


@dataclass(frozen=True)
class Written:
    """For the JSON Schema: the forms in which users write a value that a validator converts."""

    words: str = ""
    """For the reference page."""
    forms: Callable[[dict[str, Any]], list[dict[str, Any]]] = lambda own: [own]
    """From the schema of the converted value."""

    def __get_pydantic_json_schema__(self, core: Any, handler: Any) -> dict[str, Any]:
        forms = self.forms(handler(core))
        return ({"anyOf": forms} if forms[1:] else forms[0]) | (
            {"written": self.words} if self.words else {}
        )


TEXT, TEXTS = {"type": "string"}, {"type": "array", "items": {"type": "string"}}
_FEMTOBARNS = {"ab": 1e-3, "fb": 1.0, "pb": 1e3, "nb": 1e6, "ub": 1e9, "μb": 1e9, "mb": 1e12}
_NUMBER = r"(?P<number>[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)"
_UNIT = rf"(?P<unit>{'|'.join(_FEMTOBARNS)})"


def _quantity(value: Any, patterns: list[str], example: str) -> tuple[float, float]:
    text = unicodedata.normalize("NFKC", str(value)).replace("−", "-").strip()
    for pattern in patterns:
        if match := re.fullmatch(rf"{_NUMBER}\s*{pattern}", text):
            return float(match["number"]), _FEMTOBARNS[match["unit"]]
    raise ValueError(f"expected a number with its unit, such as '{example}', found '{value}'")


def _femtobarns(value: Any) -> float:
    number, unit = _quantity(value, [_UNIT], "832 pb")
    return number * unit


def _inverse_femtobarns(value: Any) -> float:
    number, unit = _quantity(
        value, [rf"(?:/\s*|i){_UNIT}", rf"{_UNIT}\^?[{{(]?-1[}})]?"], "139 /fb"
    )
    return number / unit


def _whole_number(value: Any) -> Any:
    """Lets a count be written as 1e5."""
    return float(value) if re.fullmatch(r"[\d.]+[eE]\+?\d+", str(value)) else value


def _identifier(name: str) -> str:
    if not (name.isascii() and name.isidentifier()):
        raise ValueError(
            f"'{name}' is used in expressions, so it may hold only letters, digits and '_', "
            "and cannot start with a digit"
        )
    return name


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


Expression = Annotated[str, Written("expression")]
Fraction = Annotated[float, Field(gt=0, le=1)]
Positive = Annotated[float, Field(gt=0)]
CrossSection = Annotated[
    float, Field(gt=0), BeforeValidator(_femtobarns), Written("such as `832 pb`", lambda _: [TEXT])
]
Luminosity = Annotated[
    float,
    Field(gt=0),
    BeforeValidator(_inverse_femtobarns),
    Written("such as `139 /fb`", lambda _: [TEXT]),
]
Count = Annotated[int, Field(ge=1), BeforeValidator(_whole_number)]
Seed = Annotated[int, Field(ge=0, lt=2**31)]
Identifier = Annotated[str, AfterValidator(_identifier)]
OneOrMore = Annotated[
    list[Item],
    Field(min_length=1),
    BeforeValidator(_as_list),
    Written(forms=lambda own: [own["items"], own]),
]
