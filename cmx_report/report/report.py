"""This module has the `view` that templates are given."""

import hashlib
import re
from datetime import datetime
from functools import cached_property
from typing import Any

from markupsafe import Markup

from cmx_report.config.schema.report import DEFAULT_SECTIONS, SECTIONS
from cmx_report.report.sections import BUILT_IN, matrices
from cmx_report.report.sections.base import DrawingView, Section
from cmx_report.report.sections.decision import DecisionSection
from cmx_report.report.wording.sections.decision import DecisionWording
from cmx_report.result import Evaluation, Point, Result
from cmx_report.support import text

_LONG_WORD = 13
_EVIDENCE = {
    "slices": ("weak-slice",),
    "curves": (
        "miscalibrated",
        "inverted-scores",
        "suspiciously-perfect",
        "thresholds-outside-scores",
        "certain-and-wrong",
        "stray-scores",
    ),
    "matrices": ("accuracy-paradox", "no-better-than-trivial"),
    "priorities": ("exploratory", "assumed-costs", "requirement-broken", "tight-gate", "heavy-tailed-cost"),
    "drift": ("score-drift",),
    "gates": ("exception-expiring", "reversed-gate"),
    "trend": ("same-data-as-previous", "declining", "gate-loosened"),
    "data": (
        "selective-labels",
        "tune-test-overlap",
        "rows-dropped",
        "where-unmatched",
        "few-positives",
        "few-negatives",
        "few-clusters",
        "read-as-flags",
        "score-grid",
    ),
}


class Report(DrawingView):
    """A report is a result with its sections. docs/templates.md lists the parts of it that themes can rely on."""

    def __init__(self, result: Result, stored: bytes) -> None:
        """`stored` is the results.json that this report stands for."""
        super().__init__(result)
        self.stored, self.results_sha256 = stored, hashlib.sha256(stored).hexdigest()
        self.created = datetime.fromisoformat(result.provenance.created)
        self.date, self.rule = text.long_date(self.created), DecisionWording(self).candidate_rule
        self._sections = {name: section(self) for name, section in BUILT_IN.items()}

    def section(self, name: str) -> Section[Any]:
        return self._sections[name]

    def sections(self, medium: str, is_themed: bool) -> dict[str, str]:
        """Gives the titles of the sections after page one that were asked for and have something to show."""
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
        say = self.section("decision").say
        return say.metric(key).title, say.meaning(key)

    def evidence_for(self, code: str) -> str | None:
        """The section that shows what a finding is about."""
        return next((name for name, codes in _EVIDENCE.items() if code in codes), None)

    def heatmap(self, evaluation: Evaluation, point: Point) -> Markup:
        return matrices.heatmap(self, evaluation, point)

    @cached_property
    def page_one_lines(self) -> int:
        """Estimates how many lines of text page one holds."""
        return DecisionSection(self).lines

    @cached_property
    def word_breaking(self) -> str:
        """Gives the CSS `overflow-wrap` of table cells.

        Letting a cell break inside any word makes tables several times slower to lay out, so only long names do.
        """
        result = self.result
        names = [*self.models, *result.classes, *(named.name for named in result.datasets)]
        names += [
            word for found in result.evaluations for condition in (found.slice or {}).items() for word in condition
        ]
        names += [name for model in result.models for name in (*model.columns, *model.about, *model.about.values())]
        names += [*self.options.sign_off, result.words.false_negative.many, result.words.false_positive.many]
        # A line can already break after a hyphen between letters.
        words = (word for name in names for word in re.split(r"\s|(?<=[a-z]-)(?=[a-z])", name))
        return "anywhere" if any(len(word) > _LONG_WORD for word in words) else "break-word"
