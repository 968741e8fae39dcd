"""The `view` that templates are given."""

import hashlib
import re
from collections.abc import Collection
from datetime import datetime
from functools import cached_property
from typing import cast

from markupsafe import Markup

from cmx_report.config.schema.report import DEFAULT_SECTIONS, SECTIONS
from cmx_report.report.charts.base import Chart
from cmx_report.report.sections import BUILT_IN
from cmx_report.report.sections.base import Section
from cmx_report.report.sections.decision import DecisionSection
from cmx_report.report.sections.gates import GatesSection
from cmx_report.report.sections.matrices import MatricesSection
from cmx_report.report.view import ResultView
from cmx_report.report.wording.metrics import meaning
from cmx_report.result import Evaluation, FindingRecord, Point, Result
from cmx_report.support import text

_LONG_WORD = 13


class Report(ResultView):
    """A result with its sections. docs/report.md lists the parts of it that themes can rely on."""

    def __init__(self, result: Result, stored: bytes, drawn: dict[str, Markup] | None = None) -> None:
        """`stored` is the results.json that this report stands for. `drawn` has the charts of another report."""
        super().__init__(result)
        # The SVG of each chart by all that describes it, so that one drawing serves the HTML, the PDF and its seal.
        self.drawn = {} if drawn is None else drawn
        self.stored, self.results_sha256 = stored, hashlib.sha256(stored).hexdigest()
        self.created = datetime.fromisoformat(result.provenance.created)
        self.date, self.rule = text.long_date(self.created), self.rule_in_words(result.candidate)
        self._sections = {name: section(self) for name, section in BUILT_IN.items()}

    def section(self, name: str) -> Section:
        return self._sections[name]

    def sections(self, medium: str, is_themed: bool) -> dict[str, str]:
        """The titles of the sections after page one that were asked for and have something to show."""
        titles = {}
        for name in self.options.sections or DEFAULT_SECTIONS:
            # A section of a theme is left out when the results are drawn without that theme.
            if name not in BUILT_IN and is_themed:
                titles[name] = name.replace("_", " ").replace("-", " ").capitalize()
            elif name in SECTIONS and self.section(name).applies(medium):
                titles[name] = self.section(name).heading
        return titles

    def term(self, key: str) -> tuple[str, str]:
        """A metric's title and its meaning, in the user's words."""
        return self.words.metric(key).title, meaning(key, self.words)

    def evidence_for(self, finding: FindingRecord, sections: Collection[str]) -> str | None:
        """The id of the row, the chart or the section that shows what a finding is about."""
        name = next(
            (name for name in sections if name in BUILT_IN and finding.code in BUILT_IN[name].finding_codes), None
        )
        return name and (self.section(name).row_of(finding) or name)

    def listing_of(self, finding: FindingRecord, sections: Collection[str]) -> str | None:
        """The id of a finding's own row, for one that no section has evidence of."""
        return cast(GatesSection, self.section("gates")).finding_row(finding) if "gates" in sections else None

    def svg(self, chart: Chart) -> Markup:
        from cmx_report.report.charts.canvas import page_svg

        if (key := repr(chart)) not in self.drawn:
            self.drawn[key] = page_svg(chart)
        return self.drawn[key]

    def heatmap(self, evaluation: Evaluation, point: Point) -> Markup:
        return self.svg(cast(MatricesSection, self.section("matrices")).matrix(evaluation, point))

    @cached_property
    def word_breaking(self) -> str:
        """The CSS `overflow-wrap` of table cells.

        Letting a cell break inside any word makes tables several times slower to lay out, so only long names do.
        """
        result = self.result
        names = [*self.models, *result.classes, *(named.name for named in result.datasets)]
        names += [
            word for found in result.evaluations for condition in (found.slice or {}).items() for word in condition
        ]
        names += [name for model in result.models for name in (*model.columns, *model.about, *model.about.values())]
        names += [name for model in result.models for name in (*(model.measures or ()), model.extract or "")]
        names += [*self.options.sign_off, result.words.false_negative.many, result.words.false_positive.many]
        # A line can already break after a hyphen between letters.
        words = (word for name in names for word in re.split(r"\s|(?<=[a-z]-)(?=[a-z])", name))
        return "anywhere" if any(len(word) > _LONG_WORD for word in words) else "break-word"

    @property
    def page_one_lines(self) -> int:
        """An estimate of the number of lines of text on page one."""
        return cast(DecisionSection, self.section("decision")).lines
