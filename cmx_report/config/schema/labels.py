"""The forms of labels that are not one class in a cell."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field, TypeAdapter

from cmx_report.config.values import ConfigSection, Name, Number, Scalar


class LabelCut(ConfigSection):
    """Where a numeric label, such as a share of votes, turns positive. The classes are then 0 and 1."""

    start: Number = Field(alias="from")
    """The lowest numeric label that is positive. The classes are then 0 and 1."""


def _to_positive(given: Any) -> Any:
    return LabelCut.model_validate(given) if isinstance(given, dict) else TypeAdapter(Name).validate_python(given)


Positive = Annotated[str | LabelCut, BeforeValidator(_to_positive, json_schema_input_type=Scalar | LabelCut)]


class MultilabelConfig(ConfigSection):
    """How a case's labels are written as one text."""

    separator: Annotated[str, Field(min_length=1, max_length=10)]
    """What stands between labels in a text."""


def _to_multilabel(given: Any) -> Any:
    if isinstance(given, dict):
        return MultilabelConfig.model_validate(given)
    return TypeAdapter(bool).validate_python(given)


Multilabel = Annotated[
    bool | MultilabelConfig, BeforeValidator(_to_multilabel, json_schema_input_type=bool | MultilabelConfig)
]
