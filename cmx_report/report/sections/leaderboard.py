"""The section that ranks many models."""

from functools import cached_property

from cmx_report.report.charts.ruler import Ruler
from cmx_report.report.sections.base import Section
from cmx_report.report.standings import erratic_models
from cmx_report.report.wording.sections.leaderboard import LeaderboardWording
from cmx_report.result import Standing

_MOST_ROWS = {"pdf": 40, "html": 250}


class LeaderboardSection(Section[LeaderboardWording]):
    """One sorted table, with a plot of how far each model is behind the best."""

    name = "leaderboard"
    title = "Leaderboard"
    wording = LeaderboardWording

    def applies(self, medium: str) -> bool:
        """A few models that were written out singly are all compared in the next section."""
        result = self.result
        is_experiment = any(model.sweep or model.repeats for model in result.models) or result.fold_candidates
        return bool(result.leaderboard and (is_experiment or result.featured))

    def rows(self, medium: str) -> list[Standing]:
        """The first ones, and any other that the report shows in detail."""
        return [
            row for row in self.result.leaderboard if row.rank <= _MOST_ROWS[medium] or row.model in self.view.models
        ]

    def ruler(self, medium: str) -> Ruler:
        """The bar of an erratic model runs off the end, since it would squeeze all the others."""
        rows, erratic = self.rows(medium), erratic_models(self.view)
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
