"""The types of the config's fields.

Every scalar arrives as the text that was typed, and its field decides what it means.
"""

import codecs
import re
from collections.abc import Callable
from decimal import Decimal
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    PlainValidator,
    TypeAdapter,
    model_validator,
)
from pydantic_core import PydanticCustomError

from cmx_report.config.checks import Check, parse_check
from cmx_report.support import limits
from cmx_report.support.errors import quoted

_DECIMAL = re.compile(r"[-+]?(\d{1,400}(\.\d{0,400})?|\.\d{1,400})([eE][-+]?\d{1,3})?( ?%)?", re.ASCII)
UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\ud800-\udfff]")


class ConfigSection(BaseModel):
    """The base class of a mapping in the config. It is frozen, and refuses keys that it does not know."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _only_known_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for key in given:
            if key not in known:
                raise PydanticCustomError("unknown_key", "unknown key {key}", {"key": key, "known": known})
        return {key: value for key, value in given.items() if value is not None}


def _to_number(typed: Any) -> Any:
    if not isinstance(typed, str):
        return typed
    typed = typed.strip()
    if not _DECIMAL.fullmatch(typed):
        raise ValueError(f"{quoted(typed)} is not a number. Write one plain number, such as 5, 0.25 or 1e-3.")
    return float(typed.rstrip("% ") if not typed.endswith("%") else Decimal(typed.rstrip("% ")).scaleb(-2))


def _known_encoding(name: str) -> str:
    try:
        b"\0\0\0\0".decode(name, errors="replace")
    except (LookupError, ValueError):
        raise ValueError(f"{quoted(name)} is not a text encoding. Common ones are cp1252 and utf-16.") from None
    return codecs.lookup(name).name


def _separator(typed: str) -> str:
    separator = {"tab": "\t", "\\t": "\t", "space": " "}.get(typed, typed)
    if len(separator) != 1 or not separator.isascii() or separator in '"\r\n\0':
        raise ValueError(f"{quoted(typed)} is not a separator. Give one character in quotes, 'tab' or 'space'.")
    return separator


def _printable(typed: str) -> str:
    if not typed.strip() or UNPRINTABLE.search(typed):
        raise ValueError(f"{quoted(typed)} is blank or holds a control character. Write a visible name.")
    return typed


def one_or_many(given: Any) -> Any:
    """Lets a list of one item be written as that item."""
    return [given] if isinstance(given, str) else given


def shorthand_for(key: str) -> Callable[[Any], Any]:
    """Lets a mapping with only this key be written as its value."""
    return lambda given: {key: given} if isinstance(given, str) else given


Text = Annotated[str, AfterValidator(_printable)]
Scalar = str | float | bool
Name = Annotated[Text, BeforeValidator(lambda given: given, json_schema_input_type=Scalar)]
Number = Annotated[float, BeforeValidator(_to_number, json_schema_input_type=float | str)]
Amount = Annotated[Number, Field(ge=0, le=limits.LARGEST_NUMBER)]
Fraction = Annotated[Number, Field(gt=0, lt=1)]
Encoding = Annotated[str, AfterValidator(_known_encoding)]
Separator = Annotated[str, AfterValidator(_separator)]


def _to_columns(given: Any) -> Any:
    """Validates the form that was given, so that an error does not also speak of the other."""
    return TypeAdapter(dict[Name, Name] if isinstance(given, dict) else Name).validate_python(given)


# One column, or a column for each class.
Columns = Annotated[
    str | dict[str, str], BeforeValidator(_to_columns, json_schema_input_type=Scalar | dict[str, Scalar])
]


def _to_labels(given: Any) -> Any:
    several = Annotated[list[Name], Field(min_length=1)]
    return TypeAdapter(several).validate_python(given) if isinstance(given, list) else _to_columns(given)


# The same, or a column for each of several labels.
LabelColumns = Annotated[
    str | dict[str, str] | list[str],
    BeforeValidator(_to_labels, json_schema_input_type=Scalar | dict[str, Scalar] | list[Scalar]),
]


def _to_names(given: Any) -> Any:
    return _to_labels(given) if isinstance(given, list) else TypeAdapter(Name).validate_python(given)


# One column, or a list of them.
ColumnNames = Annotated[str | list[str], BeforeValidator(_to_names, json_schema_input_type=Scalar | list[Scalar])]


def _to_numbers(given: Any) -> Any:
    adapter: TypeAdapter[Any] = TypeAdapter(dict[Name, Number] if isinstance(given, dict) else Number)
    return adapter.validate_python(given)


# One number, or a number for each label.
Numbers = Annotated[
    float | dict[str, float],
    BeforeValidator(_to_numbers, json_schema_input_type=float | str | dict[str, float | str]),
]
CheckText = Annotated[
    Check, PlainValidator(parse_check, json_schema_input_type=str), PlainSerializer(lambda check: check.text)
]
