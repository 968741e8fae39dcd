"""Shows the `HighestScore` and `MinExpectedCost` rules."""

from abc import abstractmethod
from typing import TYPE_CHECKING, Any

from cmx_report.report.rules import Instruction, Rule, RuleDisplay
from cmx_report.report.wording.terms import all_named, named
from cmx_report.report.wording.vocabulary import Vocabulary
from cmx_report.rules.class_scores import HighestScore, MinExpectedCost

if TYPE_CHECKING:
    from cmx_report.report.writers.sql.dialects import Sql
    from cmx_report.report.writers.sql.rule import SqlBuilder


_TIES = "A tie goes to the class that is listed first."


class ClassScoresDisplay(RuleDisplay[Rule]):
    """Shows a rule that names a class, either for every case or for those that an abstaining rule keeps."""

    @abstractmethod
    def instruction_for(self, cases: str, priority: str | None) -> Instruction:
        """`cases` says which cases get a class, as in "each order"."""

    @abstractmethod
    def named_class(self, build: "SqlBuilder") -> "Sql":
        """The SQL of the class that is named."""

    def instruction(self, words: Vocabulary, priority: str | None) -> Instruction:
        return self.instruction_for(f"each {words.case.one}", priority)

    def sql(self, build: "SqlBuilder") -> None:
        build.add([], self.named_class(build))


class HighestScoreDisplay(ClassScoresDisplay[HighestScore]):
    def full(self) -> str:
        return "name the class of highest score"

    def short(self) -> str:
        return "highest score"

    def instruction_for(self, cases: str, priority: str | None) -> Instruction:
        return Instruction(
            f"Give {cases} the class with the highest score.",
            f"The scores are in the columns {all_named(self.model.columns, 12)}. {_TIES}",
        )

    def named_class(self, build: "SqlBuilder") -> "Sql":
        return build.highest_score()


class MinExpectedCostDisplay(ClassScoresDisplay[MinExpectedCost]):
    def full(self) -> str:
        return "name the class of least expected cost"

    def short(self) -> str:
        return "least cost"

    def instruction_for(self, cases: str, priority: str | None) -> Instruction:
        costs = f"the costs stated for {named(priority)}" if priority else "the stated costs"
        return Instruction(
            f"Give {cases} the answer that is expected to cost least.",
            "To find an answer’s expected cost, multiply each class’s score by what the answer would cost if that "
            f"class were the true one, and add these up. Use {costs}. {_TIES}",
        )

    def named_class(self, build: "SqlBuilder") -> "Sql":
        return build.least_expected_cost(self.rule.costs)


DISPLAYS: dict[type, type[ClassScoresDisplay[Any]]] = {
    HighestScore: HighestScoreDisplay,
    MinExpectedCost: MinExpectedCostDisplay,
}
