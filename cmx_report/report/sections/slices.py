"""This module has the section on slices."""

from functools import cached_property

from cmx_report import metrics
from cmx_report.report.charts.ruler import Ruler
from cmx_report.report.charts.tiles import cell_colours
from cmx_report.report.confusions import confusions
from cmx_report.report.facts.slices import SliceTable, slice_tables
from cmx_report.report.sections.base import Section
from cmx_report.report.wording.sections.slices import SlicesWording
from cmx_report.result import Evaluation


class SlicesSection(Section[SlicesWording]):
    """This section shows the candidate's intervals in each slice, beside the baseline's values."""

    name = "slices"
    title = "Slices"
    wording = SlicesWording

    def applies(self, medium: str) -> bool:
        return bool(self.tables)

    @cached_property
    def tables(self) -> list[SliceTable]:
        return slice_tables(self.view)

    def rulers(self, table: SliceTable) -> dict[str, Ruler]:
        """Gives the scale of each metric's plot."""
        evaluations = [evaluation for row in table.rows for evaluation in (row.own, row.base)]
        return {
            key: Ruler.around(self.view.estimate(evaluation, key) for evaluation in evaluations)
            for key in self.view.slice_keys
        }

    def fills(self, table: SliceTable, key: str) -> dict[str, str]:
        """Gives each slice of a grid a colour, which is darker the further it falls short of the whole dataset."""
        metric, whole = (
            metrics.lookup(key),
            self.view.estimate(self.result.evaluation(table.dataset, self.result.candidate), key),
        )
        if metric.better is None or whole is None or whole.value is None:
            return {}
        # The bound on the better side, so that chance in a small slice does not darken it.
        estimates = {row.name: self.view.estimate(row.own, key) for row in table.every_row}
        bounds = {name: own.high if metric.better == "higher" else own.low for name, own in estimates.items() if own}
        gaps = {name: metric.sign * (bound - whole.value) for name, bound in bounds.items() if bound is not None}
        widest = max([*gaps.values(), 0.25 if metric.is_percent else abs(whole.value) / 2, 1e-12])
        return {name: cell_colours("fn", 0.55 * gap / widest)[0] for name, gap in gaps.items() if gap > 0}

    @property
    def count_names(self) -> list[str]:
        """Gives the headings of the counts that `errors` gives."""
        words, task = self.say.words, self.view.task
        errors = [words.miss.many, words.false_alarm.many] if task.positive is not None or task.labels else ["errors"]
        return errors + ["reviews"] * self.view.has_review

    def errors(self, evaluation: Evaluation) -> list[float | None]:
        """The misses and the false alarms or, with several classes, all errors together. Then any reviews."""
        point = evaluation.chosen(self.view.primary.name)
        if not (point and self.view.has_matrix(point)):
            return [None] * len(self.count_names)
        if binary := [point.counts] if point.counts else list((point.label_counts or {}).values()):
            errors = [sum(counts.fn for counts in binary), sum(counts.fp for counts in binary)]
        else:
            errors = [sum(confusion.cases for confusion in confusions(point))]
        return [*errors, *[sum(point.reviewed or ())] * self.view.has_review]
