"""The section on earlier reviews, or on the periods of a date slice."""

from cmx_report.facts.findings import Declining
from cmx_report.facts.trend import fixed_limits
from cmx_report.report.wording.history import verdict_remarks
from cmx_report.report.wording.sections import SectionWording
from cmx_report.report.wording.terms import named, sentences
from cmx_report.report.wording.trend import period_noun
from cmx_report.result import TrendPoint
from cmx_report.support import text

_TITLE_CHARACTERS = 16


class TrendWording(SectionWording):
    """How the points of the trend are named, and how to read its charts."""

    @property
    def points(self) -> list[TrendPoint]:
        return self.result.trend.points if self.result.trend else []

    @property
    def column(self) -> str | None:
        return self.result.trend.column if self.result.trend else None

    @property
    def title(self) -> str:
        return f"{text.capital(self.step)} by {self.step}" if self.column else "Since the last review"

    @property
    def beyond_findings(self) -> str:
        """The summary, without what the list of findings says too."""
        said = next((finding.message for finding in self.result.findings if finding.code == Declining.code), "")
        return self.result.trend.summary.removeprefix(said).strip() if self.result.trend else ""

    @property
    def step(self) -> str:
        """What one point is, such as a week or a run."""
        periods = [point.period for point in self.points]
        return period_noun(periods[-1] or "") if periods and all(periods) else "run"

    def label(self, point: TrendPoint) -> str:
        """A point's period, or its title and date where it has none."""
        return point.period or ", ".join(filter(None, [point.title, point.created[:10]]))

    def tick(self, point: TrendPoint) -> str:
        """The label, short enough for a chart. A title keeps its end, which is where a week's number tends to be."""
        if point.period or not point.title:
            return self.label(point)
        is_long = len(point.title) > _TITLE_CHARACTERS
        return f"{'…' + point.title[1 - _TITLE_CHARACTERS :] if is_long else point.title}\n{point.created[:10]}"

    remarks = staticmethod(verdict_remarks)

    @property
    def axis(self) -> str:
        """Ticks of two lines leave no room for a title."""
        return "" if any("\n" in self.tick(point) for point in self.points) else text.capital(self.step)

    def description(self, key: str) -> str:
        """What a screen reader says of a chart."""
        latest = self.shown(key, self.points[-1].metrics[key].value)
        return f"{self.metric(key).title} over the last {text.counted(len(self.points), self.step)}, ending at {latest}"

    def limit_note(self, key: str) -> str:
        limits = [text.limit(limit, self.metric(key).is_percent) for limit in fixed_limits(self.result, key)]
        return f"limit {text.listed(limits)}" if limits else ""

    @property
    def key(self) -> str:
        keys = self.points[-1].metrics
        return sentences(
            self.column and f"The {self.words.case.many} are divided by the date in the column {named(self.column)}.",
            f"Each dot is one {self.step}.",
            self.range_note("the bar through it")
            if self.view.has_rough_intervals
            else f"With {self.confidence} confidence, the true figure lies on the bar through it.",
            any(map(self.limit_note, keys)) and "A dashed orange line is the limit that a condition sets.",
            any(point.changed for point in self.points) and "An upright line marks a change, which the table names.",
            any(estimate.value is None for point in self.points for estimate in point.metrics.values())
            and "There is no dot where a figure is not known, as when the labels are not in yet.",
        )
