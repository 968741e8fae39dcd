"""Page one, and the same decision in the terminal and the summary."""

from dataclasses import dataclass
from functools import cached_property

from cmx_report import metrics, text
from cmx_report.render.view import View
from cmx_report.result import Estimate, Finding, Gate, Point, Result

_VERDICTS = {"pass": "Pass", "fail": "Fail", "inconclusive": "Inconclusive", None: "Not judged"}
_WORST_FIRST = ("fail", "inconclusive", "pass", "skipped")


@dataclass(frozen=True)
class GateLine:
    """A gate on one dataset. Over several slices, the worst speaks for them all."""

    check: str
    status: str
    scope: str
    reason: str


def slice_name(gate: Gate) -> str:
    return ", ".join(f"{column} = {value}" for column, value in (gate.slice or {}).items())


class Decision(View):
    def __init__(self, result: Result) -> None:
        super().__init__(result)
        self.verdict = _VERDICTS[result.verdict]
        point = self.point(result.candidate)
        self.rule = self.models[result.candidate].rule(point) if point else None

    @cached_property
    def rival(self) -> str | None:
        """The baseline or, where the candidate is the baseline, the best of the others."""
        if self.result.candidate != self.result.baseline:
            return self.result.baseline
        others = [self.recommendation(name) for name in self.models if name != self.result.candidate]
        sign = 1 if self.governing.objective == "cost" else -1
        return min(others, key=lambda each: (each.value is None, sign * (each.value or 0))).model if others else None

    @property
    def basis(self) -> str:
        result, chosen = self.result, self.recommendation(self.result.candidate)
        dataset = next(each for each in result.datasets if each.name == result.measured_on)
        size = text.counted(dataset.cases, "case")
        if self.is_binary:
            is_flag = result.classes[1].lower() in ("0", "1", "-1", "true", "false", "yes", "no")
            size += f", {dataset.class_cases[1]:,} of them {'labelled ' * is_flag}{result.classes[1]}"
        size += ", weighted" if dataset.weighted else ""
        if self.rule is None:
            return f"Sought on {result.tuned_on}. No threshold is recommended."
        if chosen.origin == "fixed":
            return f"Fixed beforehand, and measured on {dataset.name} ({size})."
        if result.tuned_on == dataset.name:
            return f"Chosen and measured on the same rows, {dataset.name} ({size}), so it is exploratory."
        overlap = " The two overlap, so it is exploratory." if chosen.origin == "exploratory" else ""
        return f"Chosen on {result.tuned_on}, and measured on {dataset.name} ({size}).{overlap}"

    def errors(self, model: str) -> str:
        """What goes wrong in every 10,000 cases."""
        evaluation = self.measured(model)

        def value(key: str) -> float | None:
            found = self.estimate(evaluation, key)
            return found.value if found else None

        def per_10000(share: float) -> float:
            return round(share * 10_000) if share >= 0.001 else float(f"{share * 10_000:.2g}")

        if not self.is_binary:
            return f"{text.counted(per_10000(1 - (value('accuracy') or 0)), 'error')} per 10,000 cases"
        prevalence, words = value("prevalence"), self.result.words
        if prevalence is None:
            return ""
        misses = words.false_negative.counted(per_10000(prevalence * (value("fnr") or 0)))
        alarms = words.false_positive.counted(per_10000((1 - prevalence) * (value("fpr") or 0)))
        mix = "" if self.governing.prevalence is None else f", at {text.level(self.governing.prevalence)} prevalence"
        return f"{misses} and {alarms} per 10,000 cases{mix}"

    def _difference(self, key: str) -> Estimate | None:
        """Candidate minus rival."""
        result = self.result
        is_reversed = result.candidate == result.baseline
        place = (result.measured_on, self.governing.name, self.rival if is_reversed else result.candidate)
        comparison = next(
            (each for each in result.comparisons if (each.dataset, each.priority, each.model) == place), None
        )
        found = comparison.differences.get(key) if comparison else None
        if found is None or found.value is None:
            return None
        if not is_reversed:
            return found
        return Estimate(value=-found.value, low=found.high and -found.high, high=found.low and -found.low)

    @property
    def outcome(self) -> str:
        """The objective on the measured rows and, against the rival, its change and what that is worth."""
        key, name = self.governing.objective, self.result.candidate
        metric, own, gap = metrics.lookup(key), self.estimate(self.measured(name), key), self._difference(key)
        if own is None or own.value is None:
            return ""
        opening = f"{metric.title} is {self.with_unit(key, own.value)}"
        other = self.estimate(self.measured(self.rival), key) if self.rival else None
        if gap is None or other is None or gap.value is None or gap.low is None or gap.high is None:
            has_interval = own.low is not None and own.high is not None
            return opening + (
                f" ({self.confidence} interval {metric.show(own.low)} to {metric.show(own.high)})."
                if has_interval
                else "."
            )

        def moved(amount: float) -> str:
            size = text.percent(abs(amount)).replace("%", " points") if metric.is_percent else text.number(abs(amount))
            return f"{size} {'less' if amount < 0 else 'more'}" if amount else "no change"

        is_better = (gap.value < 0) == (key == "cost")
        meaning = f"so it is {'better' if is_better else 'worse'} beyond chance"
        meaning = "so the gap could be chance" if gap.low <= 0 <= gap.high else meaning
        return (
            f"{opening} for {name}, against {self.with_unit(key, other.value)} for {self.rival}: {moved(gap.value)}. "
            f"With {self.confidence} confidence the change is between {moved(gap.low)} and "
            f"{moved(gap.high)}, {meaning}."
        )

    @property
    def dissent(self) -> str:
        """Said when the priority prefers another model to the candidate."""
        best = next(
            (each for each in self.result.recommendations if each.best and each.priority == self.governing.name), None
        )
        return self.governing.summary if best and best.model != self.result.candidate else ""

    @cached_property
    def gates(self) -> list[GateLine]:
        groups: dict[tuple[str, ...], list[Gate]] = {}
        for gate in self.result.gates:
            groups.setdefault((gate.check, gate.evidence, gate.dataset, *(gate.slice or ())), []).append(gate)
        has_several = len({gate.dataset for gate in self.result.gates}) > 1
        lines = []
        for group in groups.values():
            worst = min(group, key=_severity)
            scope, reason = [f"on {worst.dataset}"] * has_several, worst.reason
            if worst.slice:
                scope.append(f"in each {next(iter(worst.slice))}")
                tally = [
                    f"{count} {status}"
                    for status in _WORST_FIRST
                    if (count := sum(each.status == status for each in group))
                ]
                which = "Closest" if worst.status == "pass" else "Worst"
                reason = f"Slices: {', '.join(tally)}. {which} is {slice_name(worst)}. {reason}"
            scope += ["by the value alone"] * (worst.evidence == "estimate")
            lines.append(GateLine(worst.check, worst.status, ", ".join(scope), reason))
        return lines

    def listed_gates(self, most: int) -> list[Gate]:
        """All of them or, of too many, those that decide and then the slices nearest their limit."""
        gates = self.result.gates
        if len(gates) <= most:
            return gates
        ranked = sorted(gates, key=lambda gate: (gate.status != "fail", bool(gate.slice), _severity(gate)))
        pressing = sum(not gate.slice or gate.status in ("fail", "inconclusive") for gate in gates)
        return ranked[: min(most, pressing + 5)]

    def gate_figures(self, gate: Gate) -> list[str]:
        """Its value, bound and limit, with enough digits to tell them apart."""
        show, limit = metrics.lookup(gate.metric).show, gate.limit
        if limit is None or gate.value is None:
            return [show(gate.value), "–", "–"]
        own = [None if each is None else text.apart(each, limit, show) for each in (gate.value, gate.bound)]
        shown_limit = max(
            (text.apart(limit, each, show) for each in (gate.value, gate.bound) if each is not None), key=len
        )
        return [*(each or "–" for each in own), shown_limit]

    def first_gates(self, most: int) -> list[GateLine]:
        kept = sorted(self.gates, key=lambda line: _WORST_FIRST.index(line.status))[:most]
        return [line for line in self.gates if line in kept]

    @property
    def page_one_lines(self) -> int:
        """About how many lines of text page one holds."""
        result, finding = self.result, self.worst_finding
        prose = [result.verdict_reason, self.basis, self.governing.statement, self.outcome + self.dissent]
        prose += [finding.message if finding else "", result.trend.summary if result.trend else "", result.title * 2]
        gates = sum(1.4 + len(line.reason) // 70 for line in self.first_gates(6))
        return round(sum(1 + len(each) // 85 for each in prose if each) + gates + 2.5 * len(self.options.sign_off))

    @property
    def worst_finding(self) -> Finding | None:
        return next((each for each in self.result.findings if each.severity != "note"), None)

    @property
    def shown(self) -> list[tuple[str, Point | None]]:
        return [(name, self.point(name)) for name in (self.result.candidate, self.rival) if name]


def _severity(gate: Gate) -> tuple[int, float]:
    margin = 0.0 if gate.value is None or gate.limit is None else gate.value - gate.limit
    is_floor = ">" in gate.check.replace("≥", ">").rpartition("]")[2]
    return _WORST_FIRST.index(gate.status), margin if is_floor else -margin
