"""Records what `init` proposes once it has a label: the classes, the models and why other columns are unused."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from cmx_report.starter.classes import ProposedClasses
from cmx_report.starter.columns import Column
from cmx_report.starter.groups import Group

Keys = dict[str, str | dict[str, str]]


@dataclass
class ProposedModel:
    """This is one entry of `models`."""

    name: str
    keys: Keys
    # The columns that the entry reads.
    columns: list[Column]
    remark: str | None = None


@dataclass
class Reading:
    """A proposal collects the role of each column while the models are being found."""

    classes: ProposedClasses
    # Every column but the label's and those that lay the table out.
    columns: list[Column]
    # In a binary task, the class to detect and why it was chosen. There is no reason where the config need not name it.
    positive: str | None = None
    positive_because: str | None = None
    models: list[ProposedModel] = field(default_factory=list)
    # The models' single scores, and their sets of a score for each class.
    scores: list[Column] = field(default_factory=list)
    groups: list[Group] = field(default_factory=list)
    passed_over: dict[Column, str] = field(default_factory=dict)
    # Sentences about guesses that may be wrong, and would then give wrong figures.
    doubts: list[str] = field(default_factory=list)

    @property
    def left(self) -> list[Column]:
        """These columns are in no model, and have not been passed over."""
        used = {column for model in self.models for column in model.columns}
        return [column for column in self.columns if column not in used and column not in self.passed_over]

    def add(self, name: str, keys: Keys, columns: Iterable[Column], remark: str | None = None) -> None:
        taken = {model.name for model in self.models}
        numbered = (f"{name} {number}" for number in range(2, len(taken) + 2))
        unique = next(candidate for candidate in (name, *numbered) if candidate not in taken)
        self.models.append(ProposedModel(unique, keys, list(columns), remark))

    def pass_over(self, columns: Iterable[Column], because: str) -> None:
        self.passed_over |= dict.fromkeys(columns, because)

    def remove(self, models: Iterable[ProposedModel], because: str) -> None:
        for model in models:
            self.models.remove(model)
            self.pass_over(model.columns, because)
