"""The base class by which a kind of rule is chosen, frozen and tuned, and the look-up of each kind's subclass."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from cmx_report.config.schema import ModelConfig
from cmx_report.result import RuleOrigin, RulePart
from cmx_report.rules import KINDS, DecisionRule
from cmx_report.stats.arrays import Array

if TYPE_CHECKING:
    from cmx_report.review.context import Priority, ReviewContext
    from cmx_report.review.tuning.result import TuningResult

Rule = TypeVar("Rule", bound=DecisionRule)


@dataclass(frozen=True)
class Tuner(ABC, Generic[Rule]):
    """Gives one model a rule of one kind. The kind's module in this package lists the subclass in its `TUNERS`."""

    context: ReviewContext
    model: str
    # Whether a lone listed threshold stands for a frozen one. It does not under a priority that searches everywhere.
    may_be_listed: bool = True
    # Whether the priority has a cost for review.
    may_review: bool = False

    @abstractmethod
    def applies(self) -> bool:
        """Whether the model runs with this kind, given that no earlier one in `KINDS` applies."""

    def frozen(self) -> Rule | None:
        """The rule, if the config settles it whatever the priority's costs."""
        return None

    def fixed(self, priority: Priority) -> Rule | None:
        """The rule, if it needs no tuning under this priority."""
        return self.frozen()

    @abstractmethod
    def tune(self, priority: Priority, origin: RuleOrigin, alpha: float) -> TuningResult:
        """Assesses the fixed rule, or else searches for the best. `alpha` is each requirement's error rate."""

    def review_costs(self, priority: Priority, rule: Rule) -> tuple[Array, Array]:
        """The review rates and the costs per case of other rules of this kind, each in shape (rules,).

        A kind that can review has to override it.
        """
        raise NotImplementedError(f"{type(self).__name__} has no review curve.")

    def sliders(self, rule: Rule | None, dataset: str) -> Iterable[RulePart]:
        """The explorer's counts for each part of the rule. Thresholds that apply to every case use the curve's."""
        return ()

    @property
    def spec(self) -> ModelConfig:
        return self.context.config.models[self.model]

    @property
    def lone_threshold(self) -> float | None:
        """The only listed threshold, if there is just one and it may stand for a frozen one."""
        listed = self.context.config.thresholds_of(self.model)
        return listed[0] if self.may_be_listed and len(listed) == 1 else None

    @property
    def stated_threshold(self) -> float | None:
        return self.lone_threshold if self.spec.frozen_threshold is None else self.spec.frozen_threshold

    def candidates(self, priority: Priority) -> list[float] | None:
        """The listed thresholds that a search is limited to. None stands for every threshold."""
        return None if priority.config.searches_everywhere else self.context.config.thresholds_of(self.model) or None


@cache
def tuner_class(kind: type[DecisionRule]) -> type[Tuner[Any]]:
    """Finds a kind's tuner in the module of this package that is named like the kind's own."""
    found: type[Tuner[Any]] = import_module(f"{__package__}.{kind.module_name()}").TUNERS[kind]
    return found


def tuner_for(context: ReviewContext, model: str, may_be_listed: bool, may_review: bool) -> Tuner[DecisionRule]:
    """The tuner of the first kind that applies to the model."""
    tuners = (tuner_class(kind)(context, model, may_be_listed, may_review) for kind in KINDS.values())
    return next(tuner for tuner in tuners if tuner.applies())
