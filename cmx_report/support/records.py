"""The base of every record that results.json stores."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field


def absent() -> Any:
    """A field that is left out of the JSON when it does not apply."""
    return Field(None, exclude_if=lambda value: value is None)


class Record(BaseModel):
    """The base of every part of a result: frozen, and with no NaN."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)

    def with_fields(self, **changes: Any) -> Self:
        """A copy with these fields changed."""
        return self.model_copy(update=changes)
