"""The page that lists cases."""

from collections import Counter

from cmx_report.facts.cases import CaseRows
from cmx_report.report.wording.sections import SectionWording
from cmx_report.report.wording.terms import named, sentences
from cmx_report.support import text


class CasesWording(SectionWording):
    """What is listed, and what each kind of case and each column is called."""

    def lead(self, cases: CaseRows) -> str:
        candidate, kinds = named(self.result.candidate), self.kinds(cases)
        if not kinds:
            return f"There is nothing to list: {candidate} makes no error here, or has no recommended rule."
        return sentences(
            f"These are the costliest errors of {candidate}, and among equal ones those that it was surest of.",
            bool(kinds.keys() & {"broken", "fixed"})
            and f"Broken means that only {named(self.result.baseline)} gets it right, and fixed that only {candidate} "
            f"does. The cost of a fixed one is what the error of {named(self.result.baseline)} costs.",
            self.costs_are(self.view.primary),
        )

    def kinds(self, cases: CaseRows) -> dict[str, str]:
        """The kinds that occur, each with the words on its filter."""
        return {
            kind: f"{self.kind(kind, True)} ({count:,})"
            for kind, count in Counter(row[0] for row in cases.rows).items()
        }

    def kind(self, kind: str, is_plural: bool = False) -> str:
        noun = {"false_negative": self.words.miss, "false_positive": self.words.false_alarm}.get(kind)
        words = (noun.many if is_plural else noun.one) if noun else kind + "s" * (is_plural and kind == "confusion")
        return text.capital(words)

    def heading(self, column: str) -> str:
        role, bracket, model = column.removesuffix("]").partition("[")
        if bracket and role in ("score", "decision"):
            return f"{role.capitalize()} of {model}"
        ours = {"label": "True class", "id": "Id", "row": "Row", "dataset": "Dataset", "cost": "Cost"}
        return ours.get(column, column)

    def in_words(self, column: str, shown: str) -> str:
        """A class by the name that the report gives it. Anything else stays as it is."""
        is_class = (column == "label" or column.startswith("decision[")) and shown in self.result.classes
        return self.words.class_name(shown) if is_class else shown
