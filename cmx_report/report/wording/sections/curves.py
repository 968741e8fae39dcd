"""The section on the scores themselves."""

from cmx_report.report.wording.sections import SectionWording, sentences
from cmx_report.report.wording.terms import all_named, named
from cmx_report.support import text

_FOR_ANALYSTS = "This section is for analysts."


class CurvesWording(SectionWording):
    """Which model ranks best, and how to read each chart."""

    net_benefit_note = "Higher is better. The thin grey lines show flagging everything and flagging nothing."

    def class_curves_lead(self, drawn: int) -> str:
        total = len(self.result.classes)
        which = (
            f"These are the {drawn} of the {total} classes with the lowest AUROC."
            if drawn < total
            else "The class with the lowest AUROC comes first."
        )
        return (
            f"{_FOR_ANALYSTS} Each chart sets one class against all the others, and its AUROC says how well the scores "
            f"tell them apart. {which} Nearer the top left is better."
        )

    @property
    def roc_note(self) -> str:
        return (
            "Each point of a line is one threshold. Nearer the top left is better, and the thin grey line is guessing."
        )

    precision_note = "Nearer the top right is better, and the thin grey line is guessing."

    def lead(self, aurocs: dict[str, float]) -> str:
        name, words = max(aurocs, key=aurocs.__getitem__), self.words
        is_best = len(aurocs) > 1 and list(aurocs.values()).count(aurocs[name]) == 1
        off = dict.fromkeys(finding.model or "" for finding in self.result.findings if finding.code == "miscalibrated")
        return sentences(
            _FOR_ANALYSTS,
            f"Its charts judge the scores at every threshold, on {self.measured_on}.",
            is_best and f"{named(name)} ranks the {words.case.many} best.",
            f"Given one {words.positive.one} and one {words.negative.one} at random, "
            f"{'it' if is_best else named(name)} "
            f"puts them in the right order {text.percent(aurocs[name])} of the time.",
            bool(off) and f"The scores of {all_named(off)} should not be read as probabilities.",
        )

    def calibration_note(self, drawn: int, total: int) -> str:
        on_line = (
            f"On the thin grey line, a score of 20% means that 20% of such "
            f"{self.words.case.many} are {self.words.positive.many}."
        )
        return sentences(on_line, drawn < total and f"Only {drawn} models are drawn.")

    @property
    def distributions_note(self) -> str:
        return (
            f"The dark bars above the line are the {self.words.positive.many}, and the pale bars below it are the "
            f"{self.words.negative.many}. Both have the same total area. A dashed line is a threshold."
        )
