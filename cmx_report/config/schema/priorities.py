"""What outcomes cost, and what makes one model better than another."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from cmx_report import metrics
from cmx_report.config.checks import metric_name
from cmx_report.config.labels import entry_for
from cmx_report.config.values import (
    Amount,
    CheckText,
    ConfigSection,
    Fraction,
    Name,
    Text,
    one_or_many,
)

Evidence = Literal["bound", "estimate"]


class CaseCost(ConfigSection):
    """In place of a number, an outcome can cost `column * times + plus`."""

    column: Name
    """The column of amounts."""
    times: Amount = 1
    """Multiplies the amount."""
    plus: Amount = 0
    """Is added to each case."""
    max: Annotated[Amount, Field(gt=0)] | None = None
    """The largest possible amount, which makes the cost's bound safe."""

    @property
    def ceiling(self) -> float | None:
        """The most that one case can cost, if that is known."""
        return None if self.max is None else self.max * self.times + self.plus


class _FixedCost(ConfigSection):
    cost: Amount


def _to_cost(given: Any) -> Any:
    if isinstance(given, dict):
        return CaseCost.model_validate(given)
    return _FixedCost.model_validate({"cost": given}).cost


Cost = Annotated[float | CaseCost, BeforeValidator(_to_cost, json_schema_input_type=Amount | CaseCost)]


class LabelCostsConfig(ConfigSection):
    """What one label's outcomes cost, where that differs from the other labels'."""

    false_negative: Amount | None = None
    """That cost, for this label alone."""
    false_positive: Amount | None = None
    """That cost, for this label alone."""
    true_positive: Amount | None = None
    """That cost, for this label alone."""


class CostsConfig(ConfigSection):
    """What outcomes cost: both kinds of error, or for a multiclass task a `matrix`."""

    false_negative: Cost | None = None
    """The cost of a miss."""
    false_positive: Cost | None = None
    """The cost of a false alarm."""
    true_positive: Cost | None = None
    """The cost of handling a caught case."""
    matrix: dict[Name, dict[Name, Amount]] | None = None
    """Cost by actual class, then predicted class. Errors that are left out cost 1, right answers 0."""
    review: Amount | None = None
    """The cost of having a person decide a case."""
    labels: dict[Name, LabelCostsConfig] | None = None
    """In a multilabel task, the costs that differ for single labels."""
    unit: Text | None = None
    """Printed after each cost."""

    def of_label(self, label: str) -> "CostsConfig":
        own = entry_for(self.labels or {}, label) or LabelCostsConfig()
        return self.model_copy(update=own.model_dump(exclude_none=True) | {"labels": None})

    @property
    def by_outcome(self) -> dict[str, float | CaseCost]:
        stated = {"fn": self.false_negative, "fp": self.false_positive, "tp": self.true_positive}
        return {outcome: cost for outcome, cost in stated.items() if cost is not None}


class PriorityConfig(ConfigSection):
    """A priority says how you weigh the errors: what each costs, and what a threshold must achieve."""

    costs: CostsConfig | None = None
    """Choose the lowest cost per case. Left out, all errors cost 1."""
    maximize: Annotated[str, AfterValidator(metric_name)] | None = None
    """Choose the highest value of this metric instead. If it needs no threshold, the costs still set that."""
    minimize: Annotated[str, AfterValidator(metric_name)] | None = None
    """Choose the lowest value of this metric, in the same way."""
    require: Annotated[list[CheckText], BeforeValidator(one_or_many, json_schema_input_type=list[str] | str)] = []
    """The requirements that a threshold has to meet."""
    evidence: Evidence = "bound"
    """Whether the confidence bound has to meet them, or the value alone."""
    search: Literal["all", "thresholds", "smooth"] | None = None
    """Which thresholds to try. `smooth` tries all on smoothed counts. Left out, `thresholds` if any, else `all`."""
    prevalence: Fraction | None = None
    """The share of positives expected in production, if the data's differs."""

    @property
    def objective(self) -> str:
        """The metric that ranks the models."""
        return self.maximize or self.minimize or "cost"

    @property
    def rule_objective(self) -> str:
        """The metric that sets each model's rule."""
        return self.objective if metrics.needs_rule(self.objective) else "cost"

    @property
    def searches_everywhere(self) -> bool:
        """Whether `search` asks for every threshold, and not only the candidates."""
        return self.search in ("all", "smooth")

    @property
    def has_costs(self) -> bool:
        """Whether outcomes have costs, stated or assumed."""
        return self.costs is not None or self.rule_objective == "cost"

    @property
    def review_cost(self) -> float | None:
        return self.costs.review if self.costs else None

    @property
    def assumes_equal_costs(self) -> bool:
        return not self.costs and self.rule_objective == "cost"

    @property
    def unit(self) -> str | None:
        return self.costs.unit if self.costs else None
