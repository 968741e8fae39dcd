"""Page one."""

from dataclasses import dataclass

from markupsafe import Markup

from cmx_report.facts.findings import GateLoosened
from cmx_report.report.charts.tiles import cell_colours, class_rows
from cmx_report.report.confusions import cells_apart
from cmx_report.report.facts.finding_groups import finding_for_page_one
from cmx_report.report.facts.labels import LabelRow, label_rows
from cmx_report.report.sections.base import Section
from cmx_report.report.sections.drift import DriftSection
from cmx_report.report.sections.leaderboard import LeaderboardSection
from cmx_report.report.sections.matrices import page_one_classes, page_one_heatmap
from cmx_report.report.standings import rival_of_candidate
from cmx_report.report.wording.sections.decision import DecisionWording, GateLine
from cmx_report.report.wording.terms import sentences
from cmx_report.result import Evaluation, FindingRecord, Point
from cmx_report.support import text

_MOST_GATES = _MOST_LABELS = 6


@dataclass(frozen=True)
class Cell:
    """One cell of a binary matrix, in the user's words."""

    count: str
    name: str
    share: str
    is_error: bool
    fill: str
    ink: str


class DecisionSection(Section[DecisionWording]):
    """The verdict, the rule, its effect, the conditions, the two matrices that matter and the signatures."""

    name = "decision"
    title = "Decision"
    wording = DecisionWording

    @property
    def shown(self) -> list[tuple[str, Point | None]]:
        """The candidate and its rival, each with its point."""
        return [
            (name, self.view.point(name)) for name in (self.result.candidate, rival_of_candidate(self.view)) if name
        ]

    def actions(self, point: Point) -> list[str]:
        return ["Flagged", "Not flagged"] if point.reviewed is None else ["Flagged", "Reviewed", "Passed"]

    def cells(self, point: Point) -> list[list[Cell]]:
        """A binary matrix. Under a review band, the reviewed cases stand between the flagged and the passed ones."""
        apart = cells_apart(point)

        def cell(key: str, row: tuple[str, ...]) -> Cell:
            (name, of_class), count, total = self.say.cell_names()[key], apart[key], sum(map(apart.__getitem__, row))
            noun = {"fn": self.say.words.miss, "fp": self.say.words.false_alarm}.get(key)
            said = f"{text.percent(count / total)}{f' of {of_class}' * (point.reviewed is None)}" if total else ""
            colours = cell_colours(key, count / total if total else 0)
            return Cell(
                text.count(count), noun.one if noun and count == 1 else name, said, bool(noun and count), *colours
            )

        cells = [[cell(key, row) for key in row] for row in class_rows(point)]
        return cells if self.view.actual_rows else list(map(list, zip(*cells, strict=True)))

    @property
    def label_rows(self) -> list[LabelRow]:
        return label_rows(self.view)[:_MOST_LABELS]

    def heatmap(self, evaluation: Evaluation, point: Point) -> Markup:
        return page_one_heatmap(self.view, evaluation, point)

    @property
    def shown_classes(self) -> int:
        return page_one_classes(self.view)

    @property
    def gate_lines(self) -> list[GateLine]:
        """The worst few, and beyond them every failure and every exception."""
        lines = enumerate(self.say.gates)
        return [line for index, line in lines if index < _MOST_GATES or line.status == "fail" or line.exception]

    @property
    def loosened(self) -> list[FindingRecord]:
        return [finding for finding in self.result.findings if finding.code == GateLoosened.code]

    @property
    def glance_keys(self) -> list[str]:
        """The metrics that stand beside a lone model's matrix. Its cost is already stated."""
        is_alone = len(self.shown) == 1 and self.shown[0][1] is not None
        has_matrix = is_alone and self.view.has_matrix(self.shown[0][1])
        return [key for key in self.view.headline_keys() if key != "cost" and has_matrix]

    @property
    def ranking(self) -> str:
        leaderboard = LeaderboardSection(self.view)
        return leaderboard.say.summary if leaderboard.applies("pdf") else ""

    @property
    def drift(self) -> str:
        section = DriftSection(self.view)
        return section.say.lead if section.applies("pdf") else ""

    @property
    def terms(self) -> str:
        """Explains each metric that the page names."""
        required = [requirement.metric for requirement in self.view.recommendation(self.result.candidate).requirements]
        keys = [*(line.metric for line in self.gate_lines), self.view.primary.objective, *required, *self.glance_keys]
        meanings = self.say.terms_note([key for key in keys if key not in ("cost", "cases")])
        return sentences(meanings, self._has_bound_and_range and self.say.bounds_note)

    @property
    def _has_bound_and_range(self) -> bool:
        """Tells whether the page gives some metric both a gate's one-sided bound and a two-sided interval."""
        ranged = (*self.glance_keys, self.view.primary.objective) if self.glance_keys else ()
        return any(gate.bound is not None and gate.metric in ranged for gate in self.result.gates)

    @property
    def worst_finding(self) -> FindingRecord | None:
        return finding_for_page_one(self.result)

    @property
    def lines(self) -> int:
        """About how many lines of text the page holds."""
        result, finding, say = self.result, self.worst_finding, self.say
        prose = [
            result.verdict_reason + say.reservation,
            say.instruction + say.instruction_detail,
            say.effect + say.dissent,
            say.reviews,
            say.third_model,
            say.weakest,
            self.ranking,
            self.drift,
            say.labels,
            say.folds,
            say.repeats,
            say.trend,
            say.aim,
            say.requirement,
            say.evidence,
            self.terms,
            finding.message if finding else "",
            say.signing if self.view.options.sign_off else "",
            result.title * 2,
            self.view.options.purpose or "",
            *self.view.options.limitations,
            *(doubt.in_full for doubt in say.accepted),
            *(loosened.message for loosened in self.loosened),
        ]
        gates = sum(1.4 + len(line.in_full) // 78 for line in self.gate_lines)
        return round(
            sum(1.3 + len(words) // 90 for words in prose if words) + gates + 2.5 * len(self.view.options.sign_off)
        )
