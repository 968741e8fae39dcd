"""The section that sets the judged datasets side by side."""

import math
from functools import cached_property

from cmx_report.report.charts import palette
from cmx_report.report.charts.base import CHARACTER, FULL, Chart, all_shortened, length
from cmx_report.report.charts.forest import ForestChart, ForestRow
from cmx_report.report.charts.heatmaps import Cell, Heatmap
from cmx_report.report.forest_charts import forest_panel
from cmx_report.report.sections.base import Scope, Section
from cmx_report.report.wording.leaders import leaders_by_dataset
from cmx_report.report.wording.terms import all_named, named, sentences, some_datasets
from cmx_report.support import text

_MOST_ACROSS, _MOST_ROWS, _MOST_MODELS = 7, 17, 12


class DatasetsSection(Section):
    """Shows every model's objective on each dataset, and the main metrics of the candidate and its rival."""

    title = "Datasets compared"

    def applies(self, medium: str) -> bool:
        return self.has_several_datasets and self.key is not None

    def named_charts(self, scope: Scope) -> dict[str, Chart]:
        if not self.applies("pdf") or scope.dataset:
            return {}
        intervals = self._intervals([scope.model] if scope.model else self.view.candidate_and_rival)
        return {"dataset_heatmap": self._heatmap(self.judged, len(self.judged)), "dataset_intervals": intervals}

    def values(self, model: str, key: str) -> dict[str, float]:
        """A model's metric on each judged dataset where it has one."""
        found = {name: self.estimate_on(name, model, key) for name in self.judged}
        return {name: one.value for name, one in found.items() if one and one.value is not None}

    @cached_property
    def key(self) -> str | None:
        """What the datasets are compared by: the objective or, if no model has that, the first main metric."""
        keys = (key for key in (self.view.primary.objective, *self.view.headline_keys()) if self.metric(key).better)
        return next((key for key in keys if any(self.values(name, key) for name in self.view.models)), None)

    # The words.

    @property
    def lead(self) -> str:
        return sentences(self.winners, self.against_baseline, self.weakest)

    @property
    def winners(self) -> str:
        """Whether the same model does best everywhere."""
        found = leaders_by_dataset(self.result, self.view.primary, self.judged)
        if len(self.result.models) == 1 or not found:
            return ""
        metric = self.metric(self.view.primary.objective)
        most = f"the {'lowest' if metric.sign > 0 else 'highest'} {metric.phrase}"
        barred = any(one.status != "ok" for one in self.result.recommendations_of(self.view.primary.name).values())
        most += " of those that qualify" if barred else ""
        wins = {name: [place for place, own in found.items() if name in own] for name in self.view.every_model}
        first, *others = sorted(filter(wins.get, wins), key=lambda name: -len(wins[name]))
        has = "has or shares" if any(own[1:] for own in found.values()) else "has"
        if len(wins[first]) == len(found):
            return f"{named(first)} {has} {most} on {self._which(wins[first])}."
        rest = [f"{named(name)} on {self._which(wins[name])}" for name in others[:2]]
        rest += [f"{len(others) - 2} more on others"] if others[2:] else []
        return (
            f"No model does best everywhere. {named(first)} {has} {most} on {self._which(wins[first])}, "
            f"{'' if rest[1:] else 'and '}{text.listed(rest)}."
        )

    @property
    def against_baseline(self) -> str:
        """Where the candidate differs from the baseline by more than chance, allowing for the number of datasets."""
        result, key = self.result, self.view.primary.objective
        comparisons = {name: self.view.comparisons_on(name).get(result.candidate) for name in self.judged}
        gaps = {name: gap for name, one in comparisons.items() if one and (gap := one.differences.get(key))}
        tested = {name: gap for name, gap in gaps.items() if gap.p_adjusted is not None}
        sides: dict[str, list[str]] = {"better": [], "worse": []}
        for name, gap in tested.items():
            if (gap.p_adjusted or 0) * len(tested) < 1 - result.confidence:
                sides["worse" if self.metric(key).sign * (gap.value or 0) > 0 else "better"].append(name)
        clauses = [f"clearly {side} on {self._which(names)}" for side, names in sides.items() if names]
        if not tested:
            return ""
        outcome = ", but ".join(clauses) or "not clearly better or worse on any one of them"
        return f"Against {named(result.baseline)}, {named(result.candidate)} is {outcome}."

    @property
    def weakest(self) -> str:
        """The candidate's worst dataset and its best."""
        model = self.result.candidate
        if self.key is None or len(values := self.values(model, self.key)) < 2:
            return ""
        metric = self.metric(self.key)
        best, *_, worst = sorted(values, key=lambda name: metric.sign * values[name])
        if math.isclose(values[best], values[worst]):
            return f"The {metric.phrase} of {named(model)} is the same on {self._which(list(values))}."
        tied = [name for name in values if values[name] == values[worst]]
        return (
            f"{named(model)} is weakest on {all_named(tied, 3)}, where its {metric.phrase} is "
            f"{self.shown(self.key, values[worst])}, against {metric.show(values[best])} at best."
        )

    def _which(self, names: list[str]) -> str:
        return some_datasets(names, len(self.judged))

    @property
    def heatmap_note(self) -> str:
        shown, total = len(self._objectives), len(self.result.models)
        return sentences(
            "Darker is worse.",
            total > 1 and f"A frame marks the best model on each dataset{', if it is shown' if shown < total else ''}.",
            shown < total and f"These are {shown} of the {total} models. metrics.csv has them all.",
            self.key == "cost" and "A cost also depends on the dataset’s mix of classes.",
        )

    @property
    def intervals_note(self) -> str:
        has_limits = any(panel.limits for panel in self.interval_pieces[0].panels)
        return sentences(self.range_note, has_limits and "A dashed line is a gate’s limit.")

    # The charts.

    @property
    def heatmap_pieces(self) -> list[Chart]:
        """The heatmap, cut between datasets so that each piece fits the page's width."""
        names = self.judged
        across = math.ceil(len(names) / math.ceil(len(names) / _MOST_ACROSS))
        return [self._heatmap(names[start : start + across], across) for start in range(0, len(names), across)]

    @cached_property
    def interval_pieces(self) -> list[ForestChart]:
        return self._intervals(self.view.candidate_and_rival).in_pieces(_MOST_ROWS)

    @cached_property
    def _objectives(self) -> dict[str, dict[str, float]]:
        """For the models that the heatmap has room for."""
        assert self.key
        kept = list(dict.fromkeys([*self.view.candidate_and_rival, *self.view.models]))[:_MOST_MODELS]
        return {name: self.values(name, self.key) for name in self.view.models if name in kept}

    def _heatmap(self, datasets: list[str], across: int) -> Heatmap:
        """All pieces share one scale of colour. A last piece is filled up to `across` columns with blanks."""
        assert self.key
        metric, values, blank = self.metric(self.key), self._objectives, Cell("white", palette.MUTED)
        losses = [metric.sign * value for own in values.values() for value in own.values()]
        least, reach = min(losses, default=0), max(losses, default=0) - min(losses, default=0)
        best = leaders_by_dataset(self.result, self.view.primary, datasets) if len(values) > 1 else {}

        def cell(model: str, dataset: str) -> Cell:
            if (value := values[model].get(dataset)) is None:
                return Cell("white", palette.MUTED, "–")
            # The square undoes the root that keeps a matrix's small errors visible.
            fill, ink = palette.shade(((metric.sign * value - least) / (reach or 1)) ** 2, False)
            return Cell(fill, ink, metric.show(value), frame=1.2 * (model in best.get(dataset, ())))

        # Shortened together, so that no two pieces have columns that look alike.
        room = (FULL - 20 - min(0.26 * FULL, CHARACTER * max(map(length, values)))) / min(across, _MOST_ACROSS)
        headings = dict(zip(self.judged, all_shortened(self.judged, room), strict=True))
        unit = f" ({self.view.primary.unit})" if self.view.primary.unit and self.key == "cost" else ""
        spare = across - len(datasets)
        return Heatmap(
            title=f"{metric.title}{unit} on each dataset",
            size=(FULL * max(1, across / _MOST_ACROSS), 20 + 17 * len(values)),
            cells=[[cell(model, name) for name in datasets] + [blank] * spare for model in values],
            columns=[headings[name] for name in datasets] + [""] * spare,
            rows=list(values),
            across="",
            down="",
        )

    def _intervals(self, models: list[str]) -> ForestChart:
        view = self.view
        panels = [
            forest_panel(view, key, [[self.estimate_on(name, model, key) for name in self.judged] for model in models])
            for key in view.headline_keys()
        ]
        title = f"The main metrics of {text.listed(models)} on each dataset"
        return ForestChart.of(title, list(map(ForestRow, self.judged)), panels, {own: view.look(own) for own in models})
