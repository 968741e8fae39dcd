"""The section on sites: what a typical one shows, and what to expect at a new one."""

import math
import re
from dataclasses import dataclass
from functools import cached_property

from cmx_report.config.checks import Check
from cmx_report.report.charts.base import Chart
from cmx_report.report.charts.forest import ForestChart, ForestRow
from cmx_report.report.forest_charts import forest_panel, stated_limits
from cmx_report.report.sections.base import Scope, Section, with_variants
from cmx_report.report.wording.numbers import span
from cmx_report.report.wording.terms import all_named, named, sentences
from cmx_report.result import Estimate, Noun, SiteSummary
from cmx_report.support import text

_MOST_PANELS, _MOST_ROWS, _MOST_SITES = 4, 20, 58


@dataclass(frozen=True)
class SiteTable:
    """The summaries of one set of sites, by metric and then by model."""

    dataset: str | None
    summaries: dict[str, dict[str, SiteSummary]]

    @property
    def every(self) -> list[SiteSummary]:
        return [one for by_model in self.summaries.values() for one in by_model.values()]

    @property
    def sites(self) -> list[str]:
        """Those that have any figure."""
        fullest_first = sorted(self.every, key=lambda one: -len(one.by_site))
        return list(dict.fromkeys(site for one in fullest_first for site in one.by_site))


class SitesSection(Section):
    """Shows the pooled figures of the candidate and its rival, and a forest plot of the candidate's."""

    title = "Sites"

    def applies(self, medium: str) -> bool:
        return bool(self.tables)

    def named_charts(self, scope: Scope) -> dict[str, Chart]:
        model = scope.model or self.result.candidate
        tables = [table for table in self._tables([model]) if scope.dataset in (None, table.dataset)]
        charts = self.forests(tables[0], model) if tables else []
        return with_variants("forest", {str(place): chart for place, chart in enumerate(charts, 1)})

    @cached_property
    def tables(self) -> list[SiteTable]:
        return self._tables(self.view.candidate_and_rival)

    def _tables(self, models: list[str]) -> list[SiteTable]:
        """One for each dataset that has a column of sites. Page one speaks of the first."""
        found: dict[str | None, SiteTable] = {}
        for model in models:
            for one in (one for one in self.result.sites or () if one.model == model):
                table = found.setdefault(one.dataset, SiteTable(one.dataset, {}))
                table.summaries.setdefault(one.metric, {})[model] = one
        return sorted(found.values(), key=self._concern)

    def _concern(self, table: SiteTable) -> tuple[bool, float]:
        """A sort key that puts first the sites that may miss a limit, and then the lowest range of the first metric."""
        own = [one for one in table.every if one.model == self.result.candidate]
        lowest = own[0].new_site.low if own and own[0].new_site else math.inf
        return not any(map(self._crossed, own)), lowest

    @cached_property
    def site(self) -> Noun:
        """What a site is called: after its column, where that is a plain word in the singular."""
        column = self.result.config.get("sites")
        word = (
            re.sub(r"[ _-](id|name|code)$", "", self.words.slice_unit(column).lower())
            if isinstance(column, str)
            else ""
        )
        return Noun.of([word if re.fullmatch(r"[a-z]{3,}[a-rt-z]", word) else "site"])

    # The words.

    @property
    def lead(self) -> str:
        """What to expect of the candidate at a new site. Page one says the same."""
        table, candidate, site = self.tables[0], self.result.candidate, self.site
        own = {key: by_model[candidate] for key, by_model in table.summaries.items() if candidate in by_model}
        gated = [key for key in own if stated_limits(self.view, key)]
        shown = [own[key] for key in dict.fromkeys([*list(own)[:2], *gated])]
        ranges = [
            f"{self.metric(one.metric).phrase} between {self._end(one, new.low)} and {self._end(one, new.high)}"
            for one in shown
            if (new := one.new_site)
        ]
        at_risk = [self.metric(check.metric).phrase for key in gated for check in self._crossed(own[key])]
        where = f" in {named(table.dataset)}" if self.has_several_datasets and table.dataset else ""
        where += f", the worst of {len(self.tables)} datasets" if self.tables[1:] else ""
        fewest, most = (end([len(one.by_site) for one in shown if one.new_site], default=0) for end in (min, max))
        basis = f"{fewest} to {most} {site.many}" if fewest < most else site.counted(most)
        # A range has an "and" of its own, so even two are parted by a comma.
        expected = f"{', '.join(ranges[:-1])}, and {ranges[-1]}" if ranges[1:] else "".join(ranges)
        return sentences(
            bool(ranges) and f"At a new {site.one}, expect {expected}.",
            bool(ranges) and f"That is a {self.confidence} range, from {basis}{where}.",
            bool(at_risk) and f"So some {site.many} may miss the limit on {text.listed(dict.fromkeys(at_risk))}.",
            *(
                f"No range can be given for {self.metric(one.metric).phrase}"
                + (f", since {one.estimate.reason}." if one.estimate.reason else ".")
                for one in shown
                if not one.new_site
            ),
        )

    def _end(self, summary: SiteSummary, value: float) -> str:
        metric = self.metric(summary.metric)
        is_wide = summary.new_site and summary.new_site.high - summary.new_site.low >= 0.05
        return text.percent(value, 0) if metric.is_percent and is_wide else metric.show(value)

    def _crossed(self, summary: SiteSummary) -> list[Check]:
        """The checks that some value in the range for a new site would not meet."""
        if not (new := summary.new_site):
            return []
        return [
            check
            for check, limit in stated_limits(self.view, summary.metric).items()
            if (new.low < limit if check.is_floor == (check.metric == summary.metric) else new.high > limit)
        ]

    def new_site(self, summary: SiteSummary) -> str:
        return span(new, summary.metric) if (new := _new_site(summary)) else "–"

    def seen(self, summary: SiteSummary) -> str:
        """The lowest and the highest value among the sites."""
        values = [one.value for one in summary.by_site.values() if one.value is not None]
        return (
            span(Estimate(value=None, low=min(values), high=max(values), method=""), summary.metric) if values else "–"
        )

    def note(self, table: SiteTable) -> str:
        causes: dict[tuple[str, tuple[str, ...]], dict[str, None]] = {}
        for one in table.every:
            for reason in dict.fromkeys(one.left_out.values()):
                sites = tuple(site for site, own in one.left_out.items() if own == reason)
                causes.setdefault((reason, sites), {})[self.metric(one.metric).phrase] = None
        left_out = (
            f"{all_named(sites)} {'are' if sites[1:] else 'is'} left out"
            f"{'' if len(phrases) == len(table.summaries) else f' of {text.listed(phrases, 8)}'}, since {reason}."
            for (reason, sites), phrases in causes.items()
        )
        result, site = self.result, self.site
        is_tuned = self.view.recommendation(result.candidate).origin != "fixed" and not result.fold_candidates
        return sentences(
            f"The ranges hold {self.confidence} of the time, if these {site.many} are a fair sample of all.",
            f"A new {site.one}’s is for its true figure, and a small sample there can fall outside it.",
            is_tuned
            and result.tuned_on in ([table.dataset] if table.dataset else table.sites)
            and f"They are a little too hopeful, since {named(result.tuned_on)} also chose the rule.",
            *left_out,
        )

    def forest_note(self, table: SiteTable) -> str:
        total = len(table.sites)
        return sentences(
            "calibration_intercept" in table.summaries
            and f"Shifting a {self.site.one}’s logits by its calibration intercept mends its probabilities’ level.",
            any(stated_limits(self.view, key) for key in table.summaries) and "A dashed line is a gate’s limit.",
            total > _MOST_SITES and f"These are the {_MOST_SITES} most extreme of {total}. results.json has them all.",
        )

    # The charts.

    def forest_pieces(self, table: SiteTable) -> list[ForestChart]:
        return [piece for chart in self.forests(table, self.result.candidate) for piece in chart.in_pieces(_MOST_ROWS)]

    def forests(self, table: SiteTable, model: str) -> list[ForestChart]:
        """The model's metrics, a few to a chart. The sites are in the order of the first metric."""
        own = [by_model[model] for by_model in table.summaries.values() if model in by_model]
        if not own or not table.sites:
            return []
        first = {site: one.value or 0.0 for site, one in own[0].by_site.items()}
        sites = sorted(table.sites, key=lambda site: first.get(site, math.inf))
        sites = sites if len(sites) <= _MOST_SITES else [*sites[: _MOST_SITES // 2], *sites[-_MOST_SITES // 2 :]]
        summary = ForestRow(f"Typical {self.site.one}", "pooled"), ForestRow(f"New {self.site.one}", "range")

        def column(one: SiteSummary) -> list[Estimate | None]:
            return [*map(one.by_site.get, sites), one.estimate, _new_site(one)]

        panels = [forest_panel(self.view, one.metric, [column(one)], has_figures=True) for one in own]
        across = math.ceil(len(panels) / math.ceil(len(panels) / _MOST_PANELS))
        rows, series = [*map(ForestRow, sites), *summary], {model: self.view.look(model)}
        return [
            ForestChart.of(f"Forest plot of {model} at each {self.site.one}", rows, panels[at : at + across], series)
            for at in range(0, len(panels), across)
        ]


def _new_site(summary: SiteSummary) -> Estimate | None:
    """The range for a new site, as an interval without a value."""
    return Estimate(value=None, **dict(summary.new_site)) if summary.new_site else None
