"""Writes the index as a page, as a PDF for a committee and as Markdown for a chat, and the pages that it links to."""

from collections.abc import Callable, Mapping

from markupsafe import Markup

from cmx_report.config.schema import ReportConfig
from cmx_report.facts.index import Index, IndexedReview, IndexedRun, RunNotes
from cmx_report.report.charts.base import Chart
from cmx_report.report.index import Overview, ReviewRow
from cmx_report.report.report import Report
from cmx_report.report.wording.terms import VERDICTS, sentences
from cmx_report.report.writers.html import Pages, environment_for
from cmx_report.report.writers.markdown import plain
from cmx_report.report.writers.pdf import needing_temporary_room, write_plain_pdf
from cmx_report.result import Result


def report_name(run: IndexedRun) -> str:
    return f"{run.point.run_id}.html"


def report_html(result: Result, stored: bytes) -> bytes:
    """Draws a recorded run with the built-in templates. A history has no list of cases to link to."""
    return Pages(Report(result, stored), None).html("html", links_to_cases=False).encode()


def review_html(review: IndexedReview, notes: Mapping[int, RunNotes]) -> bytes:
    row = ReviewRow(review)
    return _page("review", "html", row=row, runs=row.runs(notes)).encode()


def _index_html(index: Index) -> bytes:
    return _page("overview", "html", overview=Overview(index)).encode()


def _index_pdf(index: Index) -> bytes:
    with needing_temporary_room():
        return write_plain_pdf(_page("overview", "pdf", overview=Overview(index)))


def _page(name: str, medium: str, **variables: object) -> str:
    # The reports' styles ask their view for these.
    view = {"options": ReportConfig(), "word_breaking": "anywhere", "svg": _svg}
    template = environment_for(None).get_template(f"index/{name}.html.j2")
    return template.render(medium=medium, view=view, verdicts=VERDICTS, report_name=report_name, **variables)


def _svg(chart: Chart) -> Markup:
    from cmx_report.report.charts.canvas import page_svg

    return page_svg(chart)


def _index_markdown(index: Index) -> bytes:
    """A list, since few chats show tables."""
    overview = Overview(index)
    lines = [f"- **Cannot be read: {plain(one.name)}.** {plain(one.cause)}" for one in index.unreadable]
    for row in overview.rows:
        figure = sentences(f"{row.metric} {row.figure}", row.limit and f"({row.limit})")
        verdict = row.standing != row.verdict and f"Its last verdict: {row.verdict}."
        said = sentences(row.title and f"{row.title}.", f"{row.when}.", verdict, row.reason, f"{figure}.")
        lines.append(f"- **{row.standing}: {plain(row.name)}.** {plain(said)}")
        lines += (f"  - **{remark.label}:** {plain(remark.words)}" for remark in row.remarks)
    parts = [f"## Model reviews, {overview.date}", sentences(f"**{overview.headline}**", overview.tally)]
    return ("\n\n".join(filter(None, [*parts, "\n".join(lines), plain(overview.left_out)])) + "\n").encode()


def terminal_lines(index: Index) -> list[str]:
    """The headline, and why each review that needs attention does."""
    overview = Overview(index)
    lines = [sentences(overview.headline, overview.tally)]
    for row in (row for row in overview.rows if row.needs_attention):
        pressing = (f"{remark.label}: {remark.words}" for remark in row.remarks if remark.is_pressing)
        lines.append(f"  {row.name}: {sentences(*pressing, f'{row.verdict}: {row.reason}')}")
    return lines


FORMATS: dict[str, Callable[[Index], bytes]] = {"html": _index_html, "pdf": _index_pdf, "md": _index_markdown}
