"""Page one. The terminal, summary.md and junit.xml use its sentences too."""

import math
from dataclasses import dataclass
from functools import cached_property

from cmx_report.facts.findings import Declining, GateLoosened
from cmx_report.report.charts.base import Chart
from cmx_report.report.gate_charts import bar_confidence
from cmx_report.report.record_line import record_line
from cmx_report.report.rules import Instruction, instruction
from cmx_report.report.sections.base import Section
from cmx_report.report.sections.decision.datasets import DatasetTables
from cmx_report.report.sections.decision.effect import Effect
from cmx_report.report.sections.decision.evidence import Evidence
from cmx_report.report.sections.decision.gates import GateLine, gate_lines
from cmx_report.report.sections.decision.matrices import PairOfMatrices
from cmx_report.report.sections.drift import DriftSection
from cmx_report.report.sections.leaderboard import LeaderboardSection
from cmx_report.report.sections.models import ModelsSection
from cmx_report.report.sections.sites import SitesSection
from cmx_report.report.view import ResultView
from cmx_report.report.wording.priorities import priority_statement
from cmx_report.report.wording.terms import VERDICTS, named, sentences, with_dataset
from cmx_report.report.wording.trend import TrendWording
from cmx_report.result import FindingRecord
from cmx_report.support import text

_MOST_GATES = 6


@dataclass(frozen=True)
class AcceptedDoubt:
    """A doubt that the config lets through, with the user's reason."""

    code: str
    message: str
    reason: str

    @property
    def in_full(self) -> str:
        return f"{self.message} This doubt ({self.code}) is accepted. The reason: {self.reason}"


class DecisionSection(Section):
    """Shows the verdict, the rule, its effect, the gates, two confusion matrices and the signatures."""

    title = "Decision"

    def __init__(self, view: ResultView) -> None:
        super().__init__(view)
        self.effect, self.evidence, self.matrices = Effect(view), Evidence(view), PairOfMatrices(view)
        self.datasets = DatasetTables(view)

    @property
    def verdict(self) -> str:
        return VERDICTS[self.result.verdict]

    @property
    def headline(self) -> str | None:
        """The action that the verdict calls for. In an earlier release's result, it stays part of the reason."""
        return None if self.result.grounds is None else self.result.headline

    @property
    def grounds(self) -> str:
        """The reason for the verdict, after its headline."""
        return sentences(self.result.grounds or self.result.verdict_reason, self.effect.reservation)

    @cached_property
    def instruction(self) -> Instruction:
        """How to apply the candidate's rule."""
        name, priority = self.result.candidate, self.view.primary.name if self.result.priorities[1:] else None
        return instruction(self.view.decision_rule(name), self.view.models[name], self.words, priority)

    @property
    def names_rule(self) -> bool:
        """Whether to say whose the rule is, since the headline of an unjudged review may be about another model."""
        result = self.result
        is_first = self.view.recommended_model == result.candidate and result.tuned_on == result.measured_on
        return result.verdict is None and len(result.models) > 1 and not is_first

    @property
    def measured_objective(self) -> str:
        """States the objective on the measured rows, if the priority's summary states it on the tuning rows."""
        result, key = self.result, self.view.primary.objective
        value = self.view.value(result.candidate, key)
        if result.tuned_on == result.measured_on or value is None:
            return ""
        return f"On {self.measured_on}, its {self.metric(key).phrase} is {self.shown(key, value)}."

    @property
    def aim(self) -> str:
        """What the primary priority asks for, apart from the requirements if those have a row of their own."""
        view = self.view
        if not self.evidence.requirement:
            return view.primary.statement
        return priority_statement(view.primary, view.primary_config, self.words, confidence=None)

    @property
    def trend(self) -> str:
        """The trend's summary, without what a gate's line or page one's finding says too."""
        if (trend := self.result.trend) is None:
            return ""
        is_declining = self.worst_finding is not None and self.worst_finding.code == Declining.code
        # Over a run's own slices, all that would be left is the last step of that same decline.
        if is_declining and trend.column:
            return ""
        is_repeat = any(line.cause == "same_rows" for line in self.gates)
        wording = TrendWording(self.result, self.words)
        return wording.summary(trend, with_decline=not is_declining, with_same_rows=not is_repeat)

    def without_rule(self, model: str) -> str:
        """Why a model has no matrix, unless the verdict's grounds say that."""
        own, candidates = self.view.recommendation(model), self.view.recommendation(self.result.candidate)
        is_said = self.view.primary_config.require and candidates.status != "ok" and own.reason == candidates.reason
        return "It has no recommended threshold." if is_said else own.reason

    @property
    def ranking(self) -> str:
        leaderboard = LeaderboardSection(self.view)
        return leaderboard.summary if leaderboard.applies("pdf") else ""

    @property
    def drift(self) -> str:
        drift = DriftSection(self.view)
        return drift.lead if drift.applies("pdf") else ""

    @cached_property
    def sites(self) -> str:
        sites = SitesSection(self.view)
        return sites.lead if sites.applies("pdf") else ""

    @cached_property
    def gates(self) -> list[GateLine]:
        return gate_lines(self.view)

    @property
    def shown_gates(self) -> list[GateLine]:
        """The worst few gates, and beyond them every failure and every exception."""
        lines = enumerate(self.gates)
        return [line for index, line in lines if index < _MOST_GATES or line.status == "fail" or line.exception]

    @property
    def gates_note(self) -> str:
        shown, total = self.shown_gates, len(self.gates)
        bars = [(line.worst, row.bar) for line in shown if line.chart for row in line.chart.rows if row.bar]
        levels = [bar_confidence(gate) or self.result.confidence for gate, bar in bars if bar.low < bar.high]
        return sentences(
            bool(levels) and f"A bar allows for chance, {self._how_sure(levels)}.",
            bool(bars) and "The shaded side fails.",
            len(shown) < total
            and f"These are {len(shown)} of the {total} gates. No other gate fails or has an exception.",
        )

    def _how_sure(self, levels: list[float]) -> str:
        """The bars' confidence levels. That of a failure in one of several slices is above the config's."""
        raised = sorted(level for level in levels if not math.isclose(level, self.result.confidence))
        if self.view.has_rough_intervals:
            return "roughly"
        if not raised:
            return f"with {self.confidence} confidence"
        own = " to ".join(dict.fromkeys(map(text.percent, (raised[0], raised[-1]))))
        if len(raised) == len(levels):
            return f"with {own} confidence, raised from {self.confidence} since several slices were tested"
        return f"with {self.confidence} confidence, or {own} for a failure among several slices"

    @property
    def changes(self) -> Chart | None:
        found = self.view.changes_on_page_one
        return ModelsSection(self.view).changes([found]) if found else None

    @property
    def record(self) -> str:
        return record_line(self.result)

    @cached_property
    def accepted(self) -> list[AcceptedDoubt]:
        """Each accepted doubt, with the message of the first finding that raised it."""
        raised = [finding for finding in self.result.findings if finding.doubt == "accepted"]
        return [
            AcceptedDoubt(code, next(finding.message for finding in raised if finding.code == code), reason)
            for code, reason in (self.result.accepted or {}).items()
        ]

    @property
    def loosened(self) -> list[FindingRecord]:
        return [finding for finding in self.result.findings if finding.code == GateLoosened.code]

    @cached_property
    def worst_finding(self) -> FindingRecord | None:
        """The worst finding that says more than the verdict and the gates' own lines do."""
        result = self.result
        failed = [(gate.dataset, gate.slice) for gate in result.gates if gate.status == "fail" and gate.slice]
        # Any sweep has poor models, and theirs is no news.
        also_swept = {model.name for model in result.models if model.sweep} - set(self.view.candidate_and_rival)
        news = (
            finding
            for finding in result.findings
            if finding.code not in ("same-data-as-previous", "exception-expired", "gate-loosened")
            and finding.doubt != "accepted"
            and finding.model not in also_swept
            and not self._is_said(finding)
            and (finding.code != "score-drift" or finding.slice or finding.dataset != result.measured_on)
            and (finding.code != "weak-slice" or (finding.dataset, finding.slice) not in failed)
        )
        return next((finding for finding in news if finding.severity != "note"), None)

    @property
    def note(self) -> str:
        return with_dataset(self.result, self.worst_finding) if self.worst_finding else ""

    def _is_said(self, finding: FindingRecord) -> bool:
        result = self.result
        if result.verdict_cause:
            return bool(finding.in_verdict)
        # Earlier releases marked no finding, and the page prints their verdict's reason and trend's summary whole.
        is_in_trend = result.trend and not result.trend.column and finding.message in result.trend.summary
        return finding.message in result.verdict_reason or bool(is_in_trend)

    @property
    def glance_keys(self) -> list[str]:
        """The metrics that stand beside a lone model's matrix. Its cost is already stated."""
        if self.view.rival or not self.view.has_matrix(self.view.point(self.result.candidate)):
            return []
        return [key for key in self.view.headline_keys() if key != "cost"]

    @property
    def signing(self) -> str:
        """What a signature means."""
        model, options = named(self.result.candidate), self.view.options
        applied = sum(exception.status == "applied" for exception in self.result.exceptions)
        counts = {"exception": applied, "accepted doubt": len(self.result.accepted or ())}
        let_through = [f"its {noun if count == 1 else f'{noun}s'}" for noun, count in counts.items() if count]
        accepted = f" and {' and '.join(let_through)}," if let_through else ""
        scope = ["for that purpose"] if options.purpose else []
        if options.limitations:
            scope.append("within those limitations")
        use = f"with the rule above, {text.listed(scope)}" if scope else "with the rule above"
        return {
            "pass": f"By signing, you accept this verdict{accepted} and approve the use of {model} {use}.",
            "fail": f"By signing, you accept that {model} failed this review. You do not approve its use.",
            "inconclusive": f"By signing, you accept that this review cannot decide. You do not approve {model}.",
            None: f"By signing, you confirm that you have read these figures. They give no verdict on {model}.",
        }[self.result.verdict]

    @cached_property
    def lines(self) -> int:
        """An estimate of the number of lines of text on the page."""
        result, effect, evidence = self.result, self.effect, self.evidence
        prose = [
            result.verdict_reason + effect.reservation,
            self.instruction.sentence + self.instruction.detail,
            effect.summary + effect.measures + effect.dissent,
            effect.reviews,
            effect.unreadable,
            effect.third_model,
            effect.weakest,
            self.datasets.summary + (self.datasets.note if self.datasets.tables else ""),
            self.sites,
            self.ranking,
            self.drift,
            evidence.plan,
            evidence.labels,
            evidence.folds,
            evidence.repeats,
            self.trend,
            self.aim,
            evidence.requirement,
            evidence.data,
            self.note,
            self.signing if self.view.options.sign_off else "",
            result.title * 2,
            self.view.options.purpose or "",
            *self.view.options.limitations,
            *(doubt.in_full for doubt in self.accepted),
            *(loosened.message for loosened in self.loosened),
        ]
        gates = sum(max(2.6, 1 + len(line.brief + line.exception_note) // 45) for line in self.shown_gates)
        gates += sum(2 + len(table) for table in self.datasets.tables[:1])
        gates += 9 * bool(self.changes) + 4 * (not self.view.task.has_threshold)
        return round(
            sum(1.3 + len(words) // 90 for words in prose if words) + gates + 2.5 * len(self.view.options.sign_off)
        )
