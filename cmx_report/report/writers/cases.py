"""This module writes cases.csv, and cases.html, which shows the same rows with filters."""

import re
from itertools import chain

from cmx_report.facts.cases import CaseRows
from cmx_report.report.view import ResultView
from cmx_report.report.wording.sections.cases import CasesWording
from cmx_report.report.writers.html import environment_for
from cmx_report.report.writers.spreadsheet import as_text, csv_bytes
from cmx_report.result import Result
from cmx_report.support import text

_NUMBER = re.compile(r"[-+]?[\d.,]+([eE][-+]?\d+)?", re.ASCII)


def _printed(value: object) -> str:
    return "" if value is None else text.exact(float(f"{value:.15g}")) if isinstance(value, float) else str(value)


def cases_csv(cases: CaseRows) -> bytes:
    """A negative number that was read as text is no formula, and stays as it is."""
    rows = (map(_printed, row) for row in chain([cases.columns], cases.rows))
    return csv_bytes((cell if _NUMBER.fullmatch(cell) else as_text(cell) for cell in row) for row in rows)


def cases_html(result: Result, cases: CaseRows) -> bytes:
    view = ResultView(result)
    say = CasesWording(view)

    def cell(column: str, value: object) -> tuple[str, bool]:
        shown = say.in_words(column, _printed(value))
        return shown, bool(_NUMBER.fullmatch(shown))

    rows = [(row[0], list(map(cell, cases.columns[1:], row[1:]))) for row in cases.rows]
    template = environment_for(None).get_template("cases.html.j2")
    return template.render(result=result, view=view, say=say, cases=cases, rows=rows).encode()
