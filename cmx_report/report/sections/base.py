"""This module has the base class of the sections, and the view of the result that they share."""

from collections.abc import Callable, Hashable
from typing import ClassVar, Generic, TypeVar

from markupsafe import Markup

from cmx_report.report.charts.palette import UNFEATURED, Look, look
from cmx_report.report.view import ResultView
from cmx_report.report.wording.sections import SectionWording
from cmx_report.result import Result

Wording = TypeVar("Wording", bound=SectionWording)


class DrawingView(ResultView):
    """This view adds what charts need: each model's look, and a cache so that a chart serves both HTML and PDF."""

    def __init__(self, result: Result) -> None:
        super().__init__(result)
        self._charts: dict[Hashable, Markup] = {}

    @property
    def actual_rows(self) -> bool:
        """Tells whether the rows of a confusion matrix are the actual classes."""
        return self.options.orientation == "actual_rows"

    def look(self, model: str) -> Look:
        """Gives the colour, dashes and marker that stand for a model in every chart."""
        if model not in self.models:
            return UNFEATURED
        # The first look is a baseline's grey dashes, which a lone model has no use for.
        return look(list(self.models).index(model) + (len(self.models) == 1))

    def drawn_once(self, key: Hashable, draw: Callable[[], Markup]) -> Markup:
        """Gives the chart that is cached under `key`, and draws it the first time."""
        if key not in self._charts:
            self._charts[key] = draw()
        return self._charts[key]


class Section(Generic[Wording]):
    """A section gives the template `sections/NAME.html.j2` its rows, its charts and, as `say`, its sentences."""

    name: ClassVar[str]
    title: ClassVar[str]
    wording: type[Wording]

    def __init__(self, view: DrawingView) -> None:
        self.view, self.result, self.say = view, view.result, self.wording(view)

    @property
    def heading(self) -> str:
        """Gives the title as this result's report prints it."""
        return self.title

    def applies(self, medium: str) -> bool:
        """Tells whether the section has something to show in this medium, which is "html" or "pdf"."""
        return True
