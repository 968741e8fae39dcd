"""The section of confusion matrices."""

from dataclasses import dataclass
from functools import cached_property

from markupsafe import Markup

from cmx_report import metrics
from cmx_report.report.charts.heatmaps import Matrix, binary_heatmap, class_heatmap, overview_heatmap
from cmx_report.report.charts.tiles import cell_order, tile
from cmx_report.report.confusions import confusions
from cmx_report.report.sections.base import Section
from cmx_report.report.view import ResultView
from cmx_report.report.wording.terms import named, sentences
from cmx_report.report.wording.vocabulary import Vocabulary
from cmx_report.result import Evaluation, Point
from cmx_report.support import text

_MOST_TILES = 84
_TILES_IN_A_ROW = 6
_NAMED_CLASSES = 30
_MOST_CLASS_ROWS = 40


@dataclass(frozen=True)
class Block:
    """One model on one dataset, with the rules whose matrices are drawn."""

    evaluation: Evaluation
    drawn: list[Point]


def _evenly_chosen(points: list[Point], most: int) -> list[Point]:
    """Picks the points that a priority chose, and others evenly between them."""
    chosen = [index for index, point in enumerate(points) if point.chosen_for][:most]
    others = [index for index in range(len(points)) if index not in chosen]
    room = min(most - len(chosen), len(others))
    # The middles of equal stretches, since the very ends flag everything or nothing.
    spaced = [others[int((step + 0.5) * len(others) / room)] for step in range(room)]
    return [points[index] for index in sorted({*chosen, *spaced})]


def cell_names(words: Vocabulary) -> dict[str, tuple[str, str]]:
    """For each cell of a binary matrix, what its cases are called and what they are a share of."""
    return {
        "tp": ("caught", words.positive.many),
        "fn": (words.miss.many, words.positive.many),
        "fp": (words.false_alarm.many, words.negative.many),
        "tn": ("rightly left alone", words.negative.many),
        "rp": ("reviewed", words.positive.many),
        "rn": ("reviewed", words.negative.many),
    }


class MatricesSection(Section):
    """Shows a heatmap and a row of figures for each dataset, model and rule, as far as there is room."""

    title = "Confusion matrices"
    finding_codes = ("accuracy-paradox", "no-better-than-trivial")

    def __init__(self, view: ResultView) -> None:
        super().__init__(view)
        # By the id of the point, so that one drawing serves both the HTML and the PDF.
        self._heatmaps: dict[int, Markup] = {}

    def applies(self, medium: str) -> bool:
        """The section is left out where it would only repeat the one binary matrix of page one."""
        if self.view.task.labels:
            return False
        drawn = sum(len(block.drawn) for block in self.blocks)
        return drawn > (self.view.task.has_threshold and self.view.has_matrix(self.view.point(self.result.candidate)))

    @cached_property
    def blocks(self) -> list[Block]:
        """The blocks. The measured dataset comes first, and is the last to lose its heatmaps for lack of room."""
        view, result = self.view, self.result
        whole = [evaluation for evaluation in view.evaluations if any(map(view.has_matrix, evaluation.points))]
        if not view.task.has_threshold:
            most = max(2, 1200 // min(len(result.classes), _NAMED_CLASSES) ** 2)
            whole.sort(key=lambda one: (one.dataset != result.measured_on, one.model != result.candidate))
            return [
                Block(
                    evaluation, [evaluation.chosen(view.primary.name) or evaluation.points[0]] if index < most else []
                )
                for index, evaluation in enumerate(whole)
            ]
        whole.sort(key=lambda one: one.dataset != result.measured_on)
        most = _TILES_IN_A_ROW * max(1, min(3, _MOST_TILES // _TILES_IN_A_ROW // max(1, len(whole))))
        return [
            Block(evaluation, _evenly_chosen(evaluation.points, most) if index < _MOST_TILES // 2 else [])
            for index, evaluation in enumerate(whole)
        ]

    @property
    def drawn_classes(self) -> int:
        """The number of classes in each labelled heatmap."""
        return len(self.result.classes) if len(self.result.classes) <= _NAMED_CLASSES else 20

    @property
    def draws_every_matrix(self) -> bool:
        return all(len(block.drawn) == len(block.evaluation.points) for block in self.blocks)

    def matrix(self, point: Point) -> Matrix:
        """A multiclass point's matrix. Classes that the user did not name keep their bare codes."""
        names = self.words.class_names if self.view.options.words.classes else point.classes
        return Matrix(names or [], [list(map(float, row)) for row in point.matrix or []], point.reviewed)

    def heatmap(self, evaluation: Evaluation, point: Point) -> Markup:
        if id(point) not in self._heatmaps:
            self._heatmaps[id(point)] = self._draw(point, self.caption(evaluation, point))
        return self._heatmaps[id(point)]

    def _draw(self, point: Point, caption: str) -> Markup:
        if point.counts:
            return binary_heatmap(point.counts, self.words.class_names, self.view.actual_rows, caption)
        matrix = self.matrix(point)
        shown = matrix.most_confused(self.drawn_classes)
        room = (240, 215) if len(shown) <= 10 else (490, min(350, 14 * len(shown) + 30))
        return class_heatmap(matrix, shown, self.view.actual_rows, caption, *room)

    @cached_property
    def overview(self) -> Markup:
        """The first matrix with every class, where the classes are too many to name."""
        evaluation, point = self.blocks[0].evaluation, self.blocks[0].drawn[0]
        return overview_heatmap(self.matrix(point), self.view.actual_rows, self.caption(evaluation, point))

    def tile(self, evaluation: Evaluation, point: Point) -> Markup:
        counts, words = point.counts, self.words
        assert counts
        description = (
            f"{self.caption(evaluation, point)}: {words.positive.counted(counts.tp)} caught, "
            f"{words.miss.counted(counts.fn)}, "
            f"{words.false_alarm.counted(counts.fp)} and {words.negative.counted(counts.tn)} left alone"
        )
        if point.reviewed:
            description += f", among which {text.count(sum(point.reviewed))} were reviewed"
        return tile(point, self.view.actual_rows, description)

    @property
    def key_cells(self) -> list[list[tuple[str, bool]]]:
        """What each cell of a tile counts, and whether that is an error."""
        names = cell_names(self.words)
        said = {
            cell: name if cell in ("fn", "fp") else f"{of_class} {name}" for cell, (name, of_class) in names.items()
        }
        return [[(said[cell], cell in ("fn", "fp")) for cell in row] for row in cell_order(self.view.actual_rows)]

    @property
    def compared(self) -> dict[str, Point]:
        """The candidate and its rival, for the table of classes."""
        return {name: point for name in self.view.candidate_and_rival if (point := self.view.point(name))}

    @property
    def weakest_classes(self) -> list[str]:
        """The classes in order of the candidate's recall."""
        recalls = {
            name: self.view.value(self.result.candidate, metrics.class_key("recall", name))
            for name in self.result.classes
        }
        return sorted(recalls, key=lambda name: (recalls[name] is None, recalls[name]))[:_MOST_CLASS_ROWS]

    not_all_drawn = "Not every matrix is drawn. metrics.csv has the counts of each, with intervals for every metric."

    @property
    def lead(self) -> str:
        result, point, words = self.result, self.view.point(self.result.candidate), self.words
        if self.view.task.positive is not None or point is None or not point.matrix:
            return "Each matrix counts the right and wrong decisions of one model with one rule."
        worst = [
            f"{named(words.class_names[one.predicted])} when the truth is {named(words.class_names[one.actual])} "
            f"({text.count(one.cases)} of {words.case.counted(one.of_class)})"
            for one in confusions(point)[:3]
        ]
        opening = f"On {self.measured_on}, {named(result.candidate)}"
        return f"{opening} errs most often by saying {text.listed(worst)}." if worst else f"{opening} makes no error."

    @property
    def key(self) -> str:
        return sentences(
            "Right decisions are blue, and errors are orange with a folded corner. The darker a cell, the larger its "
            "share of the true class.",
            self.view.task.has_threshold and "A bold heading marks the rule that the main priority chose.",
            self.view.has_review
            and f"The grey cells hold the reviewed {self.words.case.many}, which the figures count as decided rightly.",
            self.view.dataset.labelled is not None and "Where labels are pending, the counts are estimates.",
            self.result.fold_candidates is not None
            and "“By fold” decides each fold by the rule that the other folds chose.",
            self.view.primary.prevalence is not None and "Only the cost is restated for the stated prevalence here.",
        )

    def rule_name(self, model: str, point: Point) -> str:
        return "by fold" if point.folds else self.short_rule(model, point)

    def caption(self, evaluation: Evaluation, point: Point) -> str:
        return f"{evaluation.model} on {evaluation.dataset}, {self.rule_name(evaluation.model, point)}"

    def confused_note(self, shown: int) -> str:
        return f"These are the {shown} most confused of the {len(self.result.classes)} classes."

    @property
    def classes_note(self) -> str:
        shown = len(self.weakest_classes)
        left_out = (
            shown < len(self.result.classes) and f"Only the {shown} weakest are listed, and metrics.csv has them all."
        )
        return sentences("The weakest class comes first.", left_out, self.meaning("recall"), self.meaning("precision"))
