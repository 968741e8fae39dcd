"""A result's charts by name, to draw on the user's axes or to write as files."""

from typing import TYPE_CHECKING

from cmx_report.report.charts.base import Chart
from cmx_report.report.formats import FIGURES
from cmx_report.report.sections import BUILT_IN
from cmx_report.report.sections.base import Scope
from cmx_report.report.view import ResultView
from cmx_report.result import Result
from cmx_report.support.errors import Error, did_you_mean, nearest, quoted, suggestion

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def charts_of(view: ResultView, scope: Scope) -> dict[str, Chart]:
    """Every chart that can be drawn, whether or not the report lists its section."""
    return {name: chart for section in BUILT_IN.values() for name, chart in section(view).named_charts(scope).items()}


def figure_files(result: Result) -> dict[str, bytes]:
    from cmx_report.report.charts.canvas import picture_files

    return {
        f"{FIGURES}/{name}.{ending}": content
        for name, chart in charts_of(ResultView(result), Scope()).items()
        for ending, content in picture_files(chart, result.provenance.run_id).items()
    }


def plot(result: Result, name: str, ax: "Axes | None", scope: Scope) -> "Axes":
    from matplotlib.axes import Axes

    from cmx_report.report.charts.canvas import on_axes

    if ax is not None and not isinstance(ax, Axes):
        raise Error(f"`ax` is one matplotlib Axes, and not a {type(ax).__name__}.")
    view, datasets = ResultView(result), [dataset.name for dataset in result.datasets]
    for noun, given, known in (("model", scope.model, list(view.every_model)), ("dataset", scope.dataset, datasets)):
        if given is not None and given not in known:
            raise Error(f"{quoted(str(given))} is not a {noun} of this result. {suggestion(str(given), known)}")
    if name not in (charts := charts_of(view, scope)):
        whose = "".join(
            f" {word} {quoted(given)}" for word, given in (("of", scope.model), ("on", scope.dataset)) if given
        )
        # The charts differ from result to result, so nothing else can list them.
        close = nearest(str(name), charts, cutoff=0.8)
        hint = did_you_mean(close) if close else f"It has: {', '.join(charts) or 'none'}."
        raise Error(f"this result has no chart {quoted(str(name))}{whose}. {hint}")
    return on_axes(charts[name], ax)
