"""`decide_per`, which makes one case of all the rows of a patient, an account or another entity."""

import re
from typing import Annotated, Literal

from pydantic import BeforeValidator

from cmx_report.config.values import ConfigSection, Name, shorthand_for

# Adding floats depends on their order, which could put a mean on either side of a threshold that it equals. So the
# engines and rule.sql add scores as whole numbers of this many units to 1, which is exact.
MEAN_UNITS = 1e12
# Where an entity's mean absolute score lies outside this range, those units do not fit, and the mean is the plain one.
MEAN_RANGE = (1e-6, 1e6)
_NOT_THE_NOUN = ("id", "uid", "uuid", "guid", "key", "no", "nr", "num", "number", "code", "ref", "name", "hash")


class DecidePerConfig(ConfigSection):
    """One decision for all the rows that share a value. A string stands for `column`."""

    column: Name
    """The column of entities, such as patients. An entity is positive if any of its rows is."""
    score: Literal["max", "mean"] = "max"
    """How an entity's scores combine, where `max` takes the most suspicious."""

    @property
    def noun(self) -> str | None:
        """What the column's name calls an entity, if anything. It is "patient" for `patient_id` and `PatientID`."""
        spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", self.column.rpartition(".")[2])
        noun = " ".join(word for word in re.split(r"[\s_-]+", spaced.lower()) if word not in ("", *_NOT_THE_NOUN))
        is_plural = re.search(r"[^siu]s$", noun)
        return noun if re.fullmatch(r"[a-z ]{3,30}", noun) and not is_plural else None


DecidePer = Annotated[
    DecidePerConfig, BeforeValidator(shorthand_for("column"), json_schema_input_type=str | DecidePerConfig)
]
