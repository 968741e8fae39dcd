"""This module has the section of confusion matrices, and chooses those that it has room for."""

from dataclasses import dataclass
from functools import cached_property, partial

from markupsafe import Markup

from cmx_report import metrics
from cmx_report.report.charts.heatmaps import Matrix, binary_heatmap, class_heatmap, overview_heatmap
from cmx_report.report.charts.tiles import cell_order, tile
from cmx_report.report.sections.base import DrawingView, Section
from cmx_report.report.standings import rival_of_candidate
from cmx_report.report.wording.sections.decision import DecisionWording
from cmx_report.report.wording.sections.matrices import MatricesWording
from cmx_report.result import Evaluation, Point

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


def _blocks(view: DrawingView) -> list[Block]:
    """Makes the blocks. The measured dataset comes first, and is the last to lose its heatmaps to the cap."""
    whole = [evaluation for evaluation in view.evaluations if any(map(view.has_matrix, evaluation.points))]
    whole.sort(key=lambda evaluation: evaluation.dataset != view.result.measured_on)
    if not view.task.has_threshold:
        most = max(2, 1200 // min(len(view.result.classes), _NAMED_CLASSES) ** 2)
        whole.sort(
            key=lambda evaluation: (
                evaluation.dataset != view.result.measured_on,
                evaluation.model != view.result.candidate,
            )
        )
        return [
            Block(evaluation, [_main_point(view, evaluation)] * (index < most))
            for index, evaluation in enumerate(whole)
        ]
    rows = max(1, min(3, _MOST_TILES // _TILES_IN_A_ROW // max(1, len(whole))))
    return [
        Block(evaluation, _evenly_chosen(evaluation.points, rows * _TILES_IN_A_ROW) if index < _MOST_TILES // 2 else [])
        for index, evaluation in enumerate(whole)
    ]


def _main_point(view: DrawingView, evaluation: Evaluation) -> Point:
    return evaluation.chosen(view.primary.name) or evaluation.points[0]


def _matrix(view: DrawingView, point: Point) -> Matrix:
    """Its classes have the names that the user gave them. A code needs no more, under an axis that names it."""
    names = MatricesWording(view).words.class_names if view.options.words.classes else point.classes
    return Matrix(names or [], [list(map(float, row)) for row in point.matrix or []], point.reviewed)


def heatmap(view: DrawingView, evaluation: Evaluation, point: Point) -> Markup:
    """Draws a point's matrix at the size of this section."""

    def draw() -> Markup:
        caption, matrix = MatricesWording(view).caption(evaluation, point), _matrix(view, point)
        if point.counts:
            return binary_heatmap(point.counts, MatricesWording(view).words.class_names, view.actual_rows, caption)
        shown = matrix.most_confused(_drawn_classes(view))
        room = (240, 215) if len(shown) <= 10 else (490, min(350, 14 * len(shown) + 30))
        return class_heatmap(matrix, shown, view.actual_rows, caption, *room)

    return view.drawn_once(id(point), draw)


def page_one_heatmap(view: DrawingView, evaluation: Evaluation, point: Point) -> Markup:
    """Draws a point's matrix at the size of page one."""

    def draw() -> Markup:
        caption = MatricesWording(view).caption(evaluation, point)
        # Both matrices of page one show the candidate's worst classes, so that they can be compared.
        shown = _matrix(view, view.point(view.result.candidate) or point).most_confused(page_one_classes(view))
        return class_heatmap(_matrix(view, point), shown, view.actual_rows, f"{caption}, in brief", 235, 150)

    return view.drawn_once((id(point), "page one"), draw)


def page_one_classes(view: DrawingView) -> int:
    """Gives the number of classes that a matrix on page one has room for."""
    classes = view.result.classes
    return min(len(classes), 10 if max(map(len, classes)) <= 8 else 6)


def _drawn_classes(view: DrawingView) -> int:
    return len(view.result.classes) if len(view.result.classes) <= _NAMED_CLASSES else 20


class MatricesSection(Section[MatricesWording]):
    """This section shows a heatmap and a row of figures for each dataset, model and rule."""

    name = "matrices"
    title = "Confusion matrices"
    wording = MatricesWording

    def applies(self, medium: str) -> bool:
        """Not where it would only repeat the one binary matrix of page one."""
        if self.view.task.labels:
            return False
        drawn = sum(len(block.drawn) for block in self.blocks)
        return drawn > (self.view.task.has_threshold and self.view.has_matrix(self.view.point(self.result.candidate)))

    @cached_property
    def blocks(self) -> list[Block]:
        return _blocks(self.view)

    @property
    def drawn_classes(self) -> int:
        """Gives the number of classes in each labelled heatmap."""
        return _drawn_classes(self.view)

    @property
    def draws_every_matrix(self) -> bool:
        return all(len(block.drawn) == len(block.evaluation.points) for block in self.blocks)

    def overview(self, evaluation: Evaluation, point: Point) -> Markup:
        """Draws every class, where they are too many to name."""
        draw = partial(
            overview_heatmap, _matrix(self.view, point), self.view.actual_rows, self.say.caption(evaluation, point)
        )
        return self.view.drawn_once((id(point), "overview"), draw)

    def tile(self, evaluation: Evaluation, point: Point) -> Markup:
        return tile(point, self.view.actual_rows, self.say.spoken(evaluation, point))

    @property
    def key_cells(self) -> list[list[tuple[str, bool]]]:
        """What each cell of a tile counts, and whether that is an error."""
        names = DecisionWording(self.view).cell_names()
        said = {
            cell: name if cell in ("fn", "fp") else f"{of_class} {name}" for cell, (name, of_class) in names.items()
        }
        return [[(said[cell], cell in ("fn", "fp")) for cell in row] for row in cell_order(self.view.actual_rows)]

    @property
    def compared(self) -> dict[str, Point]:
        """The candidate and its rival, for the table of classes."""
        names = (self.result.candidate, rival_of_candidate(self.view))
        return {name: point for name in names if name and (point := self.view.point(name))}

    @property
    def weakest_classes(self) -> list[str]:
        """The classes in order of the candidate's recall."""
        recalls = {
            name: self.view.value(self.result.candidate, metrics.class_key("recall", name))
            for name in self.result.classes
        }
        return sorted(recalls, key=lambda name: (recalls[name] is None, recalls[name]))[:_MOST_CLASS_ROWS]
