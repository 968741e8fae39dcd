"""The section that sets the models side by side."""

from dataclasses import replace

from cmx_report import metrics
from cmx_report.report.charts.base import FULL, Chart
from cmx_report.report.charts.intervals import CHANGE_ROW, ChangeChart, Interval
from cmx_report.report.charts.ruler import Ruler
from cmx_report.report.sections.base import Scope, Section
from cmx_report.report.wording.numbers import change_with_interval
from cmx_report.report.wording.terms import all_named, named, sentences
from cmx_report.result import Comparison, Difference
from cmx_report.support import text

_ROWS_IN_A_PIECE = 16


class ModelsSection(Section):
    """Shows each model's metrics, and its differences from the baseline."""

    title = "Models compared"

    def applies(self, medium: str) -> bool:
        """Page one already has these figures for a lone model with a rule."""
        return len(self.view.models) > 1 or self.view.point(self.result.candidate) is None

    def named_charts(self, scope: Scope) -> dict[str, Chart]:
        compared = self.view.comparisons_on(scope.dataset or self.result.measured_on)
        found = [compared[one.model] for one in self.in_scope(scope) if one.model in compared]
        return {"changes": chart} if (chart := self.changes(found)) else {}

    @property
    def change_pieces(self) -> list[Chart]:
        """The chart of changes, cut between metrics so that a page can break there. Page one may have it all."""
        found = list(self.view.comparisons.values())
        if self.view.changes_on_page_one and len(found) == 1:
            return []
        keys, each = self.changed_keys(found), max(1, _ROWS_IN_A_PIECE // (len(found) + 1))
        pieces = (self.changes(found, keys[start : start + each]) for start in range(0, len(keys), each))
        return [piece for piece in pieces if piece]

    def changed_keys(self, found: list[Comparison]) -> list[str]:
        """The main metrics that were compared or, if the config chose none that was, all that were."""
        known = [key for one in found for key, gap in one.differences.items() if gap.value is not None]
        main = [key for key in self.view.headline_keys() if key in known]
        if not main:
            return list(dict.fromkeys(known))
        of_measures = (key for key in self.view.measure_keys if key in known and key not in main)
        return [*main, *(key for key in of_measures if key in self.view.asked_for or not key.startswith("p95"))]

    def changes(self, found: list[Comparison], keys: list[str] | None = None) -> Chart | None:
        """A row for each metric or, with several models, a heading and then theirs. Percentages share a scale."""
        rows, every_key = [], self.changed_keys(found)
        gaps = {
            key: {one.model: gap for one in found if (gap := one.differences.get(key)) and gap.value is not None}
            for key in every_key
        }
        for key in keys or every_key:
            metric = self.metric(key)
            alike = [one for one in every_key if one == key or (metric.is_percent and self.metric(one).is_percent)]
            widest = Ruler.around((gap for one in alike for gap in gaps[one].values()), 0)
            reach = max(-widest.low, widest.high)
            if all(gap.low is None for gap in gaps[key].values()):
                # With no interval to set the scale, the least change would reach its end.
                reach = max(reach, 0.1 if metric.is_percent else abs(self.view.value(self.result.baseline, key) or 0))
            own = [self._row(name, key, gap, Ruler(-reach, reach)) for name, gap in gaps[key].items()]
            rows += [replace(own[0], name=metric.title)] if len(found) == 1 else [Interval(metric.title), *own]
        if not rows:
            return None
        whose = f" to {found[0].model}" if len(found) == 1 else ""
        title = f"Change from {found[0].baseline}{whose}, on {found[0].dataset}"
        return ChangeChart(title=title, size=(FULL, CHANGE_ROW * (len(rows) + 1)), rows=rows)

    def _row(self, model: str, key: str, gap: Difference, ruler: Ruler) -> Interval:
        metric, figure = self.metric(key), change_with_interval(key, gap)
        remark = figure if gap.p_adjusted is None else f"{figure}, {self.p_value(gap.p_adjusted)}"
        worse = None if metric.better is None else "left" if metric.better == "higher" else "right"
        return Interval(model, ruler.bar(gap), 50, worse, self.view.look(model).colour, remark)  # type: ignore[arg-type]

    @property
    def lead(self) -> str:
        view, result, metric = self.view, self.result, self.metric(self.view.primary.objective)
        values = {name: value for name in view.models if (value := view.value(name, metric.name)) is not None}
        if len(values) < 2:
            return f"These are the main figures on {self.measured_on}."
        best = min(values, key=lambda name: metric.sign * values[name])
        most, chosen = "lowest" if metric.sign > 0 else "highest", view.recommended_model
        tied = [name for name in values if values[name] == values[best]]
        unmet = (
            "" if view.recommendation(best).status == "ok" or tied[1:] else ", but it does not meet the requirements"
        )
        better, worse = self._differing(metric.name, -1), self._differing(metric.name, 1)
        clearly = f", which is clearly better than {named(result.baseline)}" if better == tied else ""
        is_tested = any(self._tested(metric.name))
        others = [self.metric(key).phrase for key in self.changed_keys(list(view.comparisons.values()))
                  if self._differing(key, 1) or self._differing(key, -1)]  # fmt: skip

        def differ(names: list[str], how: str) -> str | bool:
            verb, baseline = "is" if len(names) == 1 else "are", named(result.baseline)
            return bool(names) and f"On {metric.phrase}, {all_named(names)} {verb} clearly {how} than {baseline}."

        among = ", and of the models shown" if result.featured and result.measured_on != result.tuned_on else ""
        return sentences(
            f"On {self.measured_on}{among}, {all_named(tied)} {'share' if tied[1:] else 'has'} the {most} "
            f"{metric.phrase}, {self.shown(metric.name, values[best])}{clearly}{unmet}.",
            not clearly and differ(better, "better"),
            differ(worse, "worse"),
            is_tested
            and not (better or worse)
            and f"No model clearly differs from {named(result.baseline)} in {metric.phrase}"
            + (f", but there is a clear difference in {text.listed(others)}." if others else "."),
            chosen not in (None, *tied)
            and result.measured_on != result.tuned_on
            and f"{named(chosen)} came first on the dataset {named(result.tuned_on)}, where the choice was made.",
            self.failure
            and result.candidate in (*tied, *better)
            and f"Even so, {named(result.candidate)} {self.failure}.",
        )

    def _tested(self, key: str) -> dict[str, Difference]:
        gaps = {name: one.differences.get(key) for name, one in self.view.comparisons.items()}
        return {name: gap for name, gap in gaps.items() if gap and gap.p_adjusted is not None}

    def _differing(self, key: str, side: int) -> list[str]:
        """The models that are worse (1) or better (-1) than the baseline by more than chance explains."""
        alpha, sign = 1 - self.result.confidence, side * metrics.lookup(key).sign
        tested = self._tested(key).items()
        return [name for name, gap in tested if (gap.p_adjusted or 0) < alpha and sign * (gap.value or 0) > 0]

    @property
    def models_note(self) -> str:
        priority = self.view.primary
        return sentences(
            self.range_note,
            self.costs_are(priority) if priority.unit else None,
            priority.prevalence is not None
            and f"Figures are restated for {text.level(priority.prevalence)} of "
            f"{self.words.case.many} being {self.words.positive.many}.",
            self.result.fold_candidates is not None
            and self.result.tuned_on == self.result.measured_on
            and "Each fold was decided by the rule that the other folds chose, and not by the rule shown.",
            any(model.repeats for model in self.view.models.values())
            and f"A figure is the mean of a model’s {self.words.repeat}s.",
        )

    def p_value(self, value: float) -> str:
        return "p < 0.001" if value < 0.001 else f"p = {text.p_value(value)}"

    @property
    def changes_note(self) -> str:
        gaps = [gap for comparison in self.view.comparisons.values() for gap in comparison.differences.values()]
        tested = [(gap.p_adjusted, gap.low, gap.high) for gap in gaps if gap.p_adjusted is not None]
        alpha = 1 - self.result.confidence
        disagree = any(
            (p < alpha) == (low <= 0 <= high) for p, low, high in tested if low is not None and high is not None
        )
        why = "p allows for trying several models" if len(self.result.models) > 2 else "p has a method of its own"
        return sentences(
            "The shaded side is worse.",
            disagree and f"{why}, so it can disagree with an interval.",
            self.untested_note,
        )

    @property
    def untested_note(self) -> str:
        gaps = (gap for comparison in self.view.comparisons.values() for gap in comparison.differences.values())
        if all(gap.valid_for_inference for gap in gaps):
            return ""
        return f"A change at a threshold has no interval, since these {self.words.case.many} chose it."
