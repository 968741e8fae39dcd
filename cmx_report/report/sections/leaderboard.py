"""The section that ranks many models."""

from collections.abc import Mapping
from functools import cached_property

from cmx_report.report.charts.ruler import Ruler
from cmx_report.report.sections.base import Section
from cmx_report.report.wording.numbers import span, without_unit
from cmx_report.report.wording.terms import all_named, named, sentences
from cmx_report.result import Estimate, Standing
from cmx_report.support import text

_MOST_ROWS = {"pdf": 40, "html": 250}

_MOST_PARAMETERS = 4


class LeaderboardSection(Section):
    """Shows one sorted table, with a plot of how far each model is behind the best."""

    title = "Leaderboard"

    def applies(self, medium: str) -> bool:
        """A few models that were written out singly are all compared in the next section."""
        result = self.result
        is_experiment = any(model.sweep or model.repeats for model in result.models) or result.fold_candidates
        return bool(result.leaderboard and (is_experiment or result.featured))

    def rows(self, medium: str) -> list[Standing]:
        """The top models, and any other that the report shows in detail."""
        return [
            row for row in self.result.leaderboard if row.rank <= _MOST_ROWS[medium] or row.model in self.view.models
        ]

    @cached_property
    def _erratic(self) -> list[str]:
        """The models that could be the best only because their repeats vary so much.

        Each of their repeats is worse than the whole interval of the best model.
        """
        first, *others = self.result.leaderboard
        sign = self.metric(self.view.primary.objective).sign
        worst = first.estimate.high if sign > 0 else first.estimate.low
        return [
            row.model
            for row in others
            if row.could_be_best
            and row.repeats
            and worst is not None
            and all(value is not None and sign * (value - worst) > 0 for value in row.repeats.values())
        ]

    def ruler(self, medium: str) -> Ruler:
        """The scale of the plot. An erratic model's bar runs off its end, since it would squeeze all the others."""
        rows, erratic = self.rows(medium), self._erratic
        values = (row.gap_to_best.value or 0 for row in rows)
        return Ruler.around((row.gap_to_best for row in rows if row.model not in erratic), 0, *values)

    @cached_property
    def has_repeats(self) -> bool:
        return any(row.repeats for row in self.result.leaderboard)

    @property
    def shows_fit_to_all_folds(self) -> bool:
        """Whether the figure that chose a threshold differs from the held-out one."""
        view = self.view
        is_tuned = any(view.recommendation(name).origin != "fixed" for name in view.every_model)
        return (
            bool(self.result.fold_candidates)
            and is_tuned
            and view.rule_objective(view.primary) == view.primary.objective
        )

    @property
    def lead(self) -> str:
        rows, key = self.result.leaderboard, self.view.primary.objective
        first, metric = rows[0], self.metric(key)
        where = "In the held-out folds of" if first.folds else "On"
        opening, value = f"{where} the dataset {named(self.result.tuned_on)}", self.shown(key, first.estimate.value)
        if not first.could_be_best:
            return "No model meets the requirements with a value to be ranked by."
        if len(rows) == 1:
            return f"{opening}, the {metric.phrase} of {named(first.model)} is {value}."
        erratic = self._erratic
        tied = [row.model for row in rows[1:] if row.could_be_best and row.model not in erratic]
        barred = sum(row.gap_to_best.value is None for row in rows)
        behind, chosen = len(rows) - 1 - len(tied) - len(erratic) - barred, self.view.recommended_model
        others = "The other one is" if len(rows) == 2 else "One other is" if behind == 1 else f"Another {behind:,} are"
        return sentences(
            f"{opening}, {named(first.model)} has the {'lowest' if metric.sign > 0 else 'highest'} {metric.phrase} "
            f"of the {len(rows):,} models, {value}.",
            bool(tied) and f"{text.capital(all_named(tied))} cannot be told from it.",
            behind > 0 and f"{others} behind by more than chance explains.",
            bool(erratic)
            and f"Every repeat of {all_named(erratic)} is behind too, "
            f"but they differ too much to rule {'it' if len(erratic) == 1 else 'those models'} out.",
            barred > 0 and f"{barred:,} cannot be chosen.",
            chosen not in (None, first.model)
            and f"The choice is {named(chosen)}, which does best once its threshold is set on all the folds.",
        )

    @property
    def summary(self) -> str:
        """Where the candidate stands, for page one."""
        rows, result = self.result.leaderboard, self.result
        own = next(row for row in rows if row.model == result.candidate)
        if len(rows) == 1 or own.gap_to_best.value is None:
            return ""
        place = "first" if own.rank == 1 else f"in place {own.rank}"
        where = f" on the dataset {named(result.tuned_on)}" if result.tuned_on != result.measured_on else ""
        erratic = self._erratic
        tied = [row.model for row in rows if row.could_be_best and row is not own and row.model not in erratic]
        if not own.could_be_best:
            doubt = f"It is behind {named(rows[0].model)} by more than chance explains."
        elif tied:
            doubt = f"Allowing for chance, {all_named(tied, 3)} could be as good."
        else:
            doubt = "" if erratic else "Its lead is more than chance explains."
        return sentences(f"It comes {place} of {len(rows):,} models{where}.", doubt)

    @cached_property
    def _differing(self) -> dict[str | None, list[str]]:
        """For each sweep, the parameters that are not the same in all of its models."""
        by_sweep: dict[str | None, list[Mapping[str, str]]] = {}
        for model in self.result.models:
            by_sweep.setdefault(model.sweep, []).append(model.about)
        return {
            sweep: [
                key
                for key in dict.fromkeys(key for about in abouts for key in about)
                if len({about.get(key) for about in abouts}) > 1
            ]
            for sweep, abouts in by_sweep.items()
        }

    def parameters(self, name: str) -> str:
        model = self.view.every_model[name]
        own = [f"{key} {model.about[key][:30]}" for key in self._differing[model.sweep] if key in model.about]
        return ", ".join(own if len(own) <= _MOST_PARAMETERS else [*own[:_MOST_PARAMETERS], "…"])

    def spread(self, values: Mapping[str, float | None]) -> str:
        """The range of the values, from the lowest to the highest."""
        known = [value for value in values.values() if value is not None]
        if not known:
            return "–"
        return span(Estimate(value=None, low=min(known), high=max(known)), self.view.primary.objective)

    def _size(self, value: float | None) -> str:
        return "no limit" if value is None else without_unit(self.view.primary.objective, value)

    def gap(self, row: Standing) -> str:
        return "–" if row.gap_to_best.value is None else self._size(row.gap_to_best.value)

    def gap_range(self, row: Standing) -> str:
        if row.gap_to_best.value is not None:
            return f"{self._size(row.gap_to_best.low)} to {self._size(row.gap_to_best.high)}"
        return "misses a requirement" if self.view.recommendation(row.model).status == "infeasible" else "has no value"

    def note(self, shown: int) -> str:
        rows, case, view = self.result.leaderboard, self.words.case, self.view
        points = " in percentage points" if self.metric(view.primary.objective).is_percent else ""
        return sentences(
            f"Under each figure is its {self.confidence} interval.",
            len(rows) > 1
            and f"The shaded models could be the best. "
            f"The bar shows how far a model may truly be behind the best{points}, "
            f"on the same {case.many}, and it reaches the upright line at 0 if the model could be the best.",
            any(row.repeats for row in rows)
            and "A figure is the mean of a model’s repeats at one shared rule, so a lucky repeat cannot win. "
            f"The intervals allow for other repeats as well as other {case.many}.",
            bool(rows[0].folds)
            and f"Each of the {len(rows[0].folds)} folds is decided at the threshold that the others chose. "
            "The gaps are widened because the folds’ models were trained on overlapping rows. "
            "A single model’s interval does not allow for training it again.",
            shown < len(rows) and f"These are {shown} of the {len(rows):,} models, and results.json has them all.",
            len(view.models) < len(rows) and f"The rest of the report shows {len(view.models)} of them in detail.",
        )
