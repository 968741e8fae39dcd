"""The section of confusion matrices: which of them fit, and what they show."""

from dataclasses import dataclass

from markupsafe import Markup

from cmx_report import text
from cmx_report.render.heatmaps import Matrix, binary_heatmap, class_heatmap, overview_heatmap
from cmx_report.render.view import View, short_rule
from cmx_report.result import Evaluation, Point

_MOST_HEATMAPS = 40
_MOST_ROWS = 130
_HEATMAPS_IN_A_ROW = 5
NAMED_CLASSES = 30
_MOST_CLASS_ROWS = 40


@dataclass(frozen=True)
class Block:
    """One model on one dataset."""

    evaluation: Evaluation
    rows: list[Point]
    drawn: list[Point]

    @property
    def is_side_by_side(self) -> bool:
        """One or two heatmaps leave room for the table, which need not repeat their counts."""
        return len(self.drawn) == len(self.rows) <= 2 and self.rows[0].counts is not None


def _spread(points: list[Point], most: int) -> list[Point]:
    """The chosen points, and others evenly between them."""
    chosen = [index for index, point in enumerate(points) if point.chosen_for][:most]
    others = [index for index in range(len(points)) if index not in chosen]
    room = min(most - len(chosen), len(others))
    # The middles of equal stretches, since the very ends flag everything or nothing.
    spaced = [others[int((step + 0.5) * len(others) / room)] for step in range(room)]
    return [points[index] for index in sorted({*chosen, *spaced})]


def blocks(view: View) -> list[Block]:
    """The measured dataset comes first, and is the last to lose its heatmaps to the cap."""
    whole = [each for each in view.result.evaluations if each.slice is None and each.points]
    whole.sort(key=lambda each: each.dataset != view.result.measured_on)
    if not view.is_binary:
        most = max(2, 1200 // min(len(view.result.classes), NAMED_CLASSES) ** 2)
        whole.sort(key=lambda each: (each.dataset != view.result.measured_on, each.model != view.result.candidate))
        return [Block(each, each.points, each.points[:1] if index < most else []) for index, each in enumerate(whole)]
    found, left = [], _MOST_HEATMAPS
    rows = max(len(view.result.priorities), min(25, _MOST_ROWS // max(1, len(whole))))
    for each in whole:
        drawn = _spread(each.points, min(_HEATMAPS_IN_A_ROW, rows, left))
        found.append(Block(each, _spread(each.points, rows), drawn))
        left -= len(drawn)
    return found


def _caption(view: View, evaluation: Evaluation, point: Point) -> str:
    return f"{evaluation.model} on {evaluation.dataset}, {short_rule(view.models[evaluation.model], point)}"


def _matrix(point: Point) -> Matrix:
    return Matrix(point.classes or [], [list(map(float, row)) for row in point.matrix or []])


def heatmap(view: View, evaluation: Evaluation, point: Point, on_page_one: bool = False) -> Markup:
    caption = _caption(view, evaluation, point)
    if point.counts:
        return binary_heatmap(point.counts, view.result.classes, view.actual_rows, caption, is_small=not on_page_one)
    if not on_page_one:
        matrix = _matrix(point)
        shown = matrix.most_confused(NAMED_CLASSES if len(matrix.classes) <= NAMED_CLASSES else 20)
        return class_heatmap(
            matrix,
            shown,
            view.actual_rows,
            caption,
            *((380, 215) if len(shown) <= 10 else (490, min(350, 14 * len(shown) + 30))),
        )
    # Both matrices of page one show the candidate's worst classes, so that they can be compared.
    shown = _matrix(view.point(view.result.candidate) or point).most_confused(page_one_classes(view))
    return class_heatmap(_matrix(point), shown, view.actual_rows, f"{caption}, in brief", 235, 150)


def page_one_classes(view: View) -> int:
    classes = view.result.classes
    return min(len(classes), 10 if max(map(len, classes)) <= 8 else 6)


def overview(view: View, evaluation: Evaluation, point: Point) -> Markup:
    return overview_heatmap(_matrix(point), view.actual_rows, _caption(view, evaluation, point))


def weakest_classes(view: View, point: Point) -> list[str]:
    """Every class or, of very many, those of lowest F1."""
    classes = view.result.classes
    if len(classes) <= _MOST_CLASS_ROWS:
        return classes
    scores = {name: point.metrics[f"f1[{name}]"].value for name in classes}
    return sorted(classes, key=lambda name: (scores[name] is None, scores[name]))[:_MOST_CLASS_ROWS]


def matrices_lead(view: View) -> str:
    result, point = view.result, view.point(view.result.candidate)
    opening = f"On {result.measured_on}, {result.candidate}"
    if point is None:
        return f"{result.candidate} has no recommended threshold. These are the counts at the other thresholds."
    if counts := point.counts:
        return (
            f"{opening} finds {text.count(counts.tp)} of the {text.count(counts.tp + counts.fn)} cases "
            f"labelled {result.classes[1]}, "
            f"with {result.words.false_negative.counted(counts.fn)} and "
            f"{result.words.false_positive.counted(counts.fp)}."
        )
    matrix = _matrix(point)
    errors = [(count, a, d) for a, row in enumerate(matrix.counts) for d, count in enumerate(row) if count and a != d]
    worst = [
        f"{matrix.classes[a]} for {matrix.classes[d]} ({text.counted(count, 'case')}, "
        f"{text.percent(count / sum(matrix.counts[a]))} of that class)"
        for count, a, d in sorted(errors, key=lambda each: -each[0])[:3]
    ]
    return (
        f"{opening} most often takes {text.listed(worst)}." if worst else f"{opening} confuses no class with another."
    )
