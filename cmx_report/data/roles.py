"""Which column plays which role in a dataset."""

from dataclasses import dataclass, field

from cmx_report.config import Config
from cmx_report.config.labels import Names
from cmx_report.config.schema import CaseCost, Model
from cmx_report.data.rows import CLUSTER, COUNT, LABEL, WEIGHT, Key
from cmx_report.errors import Error, quoted, suggestion
from cmx_report.stats.pricing import CELLS


@dataclass(frozen=True)
class Roles:
    numbers: dict[Key, str] = field(default_factory=dict)
    names: dict[Key, str] = field(default_factory=dict)

    def __or__(self, other: "Roles") -> "Roles":
        return Roles(self.numbers | other.numbers, self.names | other.names)

    @property
    def columns(self) -> list[str]:
        return [*self.names.values(), *self.numbers.values()]


@dataclass(frozen=True)
class Amount:
    cost: CaseCost
    # Only cases of this class can incur it, so only they need a value.
    of_class: int

    @property
    def name(self) -> str:
        return f"{self.cost.column} * {self.cost.times} + {self.cost.plus} for class {self.of_class}"


def amounts(config: Config) -> dict[str, Amount]:
    stated = (item for each in config.priorities.values() if each.costs for item in each.costs.by_outcome.items())
    found = (Amount(cost, CELLS[cell][0]) for cell, cost in stated if isinstance(cost, CaseCost))
    return {amount.name: amount for amount in found}


def model_roles(config: Config, name: str) -> Roles:
    model = config.models[name]
    if model.prediction:
        return Roles(names={("decision", name): model.prediction})
    if not config.is_multiclass:
        return Roles({("score", name, 1): score_column(config, name, model)})
    classes = Names(config.class_names or [])
    return Roles({("score", name, classes.find(each) or 0): column for each, column in (model.scores or {}).items()})


def score_column(config: Config, name: str, model: Model) -> str:
    """In a binary task, the one column that scores the positive class."""
    if not model.scores:
        return model.score or ""
    if config.positive is None:
        raise Error(f"models.{name}.scores: set `positive`, to say which of these scores to use.")
    if (index := Names(list(model.scores)).find(config.positive)) is None:
        hint = suggestion(config.positive, model.scores)
        raise Error(f"models.{name}.scores: the positive class {quoted(config.positive)} has no score. {hint}")
    return list(model.scores.values())[index]


def dataset_roles(config: Config, dataset: str) -> Roles:
    numbers = {COUNT: config.column(dataset, "count"), WEIGHT: config.column(dataset, "weight")}
    numbers |= {("amount", name): amount.cost.column for name, amount in amounts(config).items()}
    names = {LABEL: config.column(dataset, "label"), CLUSTER: config.column(dataset, "cluster")}
    roles = Roles(*({key: column for key, column in each.items() if column} for each in (numbers, names)))
    for name, model in config.models.items():
        if model.path is None:
            roles |= model_roles(config, name)
    return roles
