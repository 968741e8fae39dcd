"""A team's reviews in one history, and what the index shows of them."""

import os
import re
from datetime import UTC, datetime, timedelta
from html import unescape
from pathlib import Path
from unittest import mock

from support import FROZEN, cells, review

from cmx_report.record.index.gather import gather
from cmx_report.record.index.site import write_site

NOW = datetime.now(UTC)
HISTORY = Path("h.sqlite")


def exception(expires):
    terms = {"check": "recall >= 0.4", "approved_by": "Ada", "reason": "Retraining", "expires": str(expires)}
    return [{"check": "recall >= 0.8", "exception": terms}]


def at(time):
    return mock.patch.dict(os.environ, SOURCE_DATE_EPOCH=str(int(time.timestamp())))


def record(name, caught=190, days_ago=0, **config):
    """Records a run in which the model catches so many of 200 positives."""
    usual = {"name": name, "history": str(HISTORY), "models": FROZEN, "gates": ["recall >= 0.8"]}
    with at(NOW - timedelta(days=days_ago)):
        return review(cells(caught, 5, 200 - caught, 295) | {"site": [*range(10)] * 50}, **usual | config)


def index(*paths, skip=(), days_on=0):
    with at(NOW + timedelta(days=days_on)):
        return gather([*map(Path, paths)] or [HISTORY], skip)[0]


def site(*paths, formats=("html",), days_on=0):
    with at(NOW + timedelta(days=days_on)):
        found, histories = gather([*map(Path, paths)] or [HISTORY], ())
    write_site(found, histories, Path("site"), formats, lambda *_: None)
    return found


def rows(page):
    """The words of each row of a page's table, with a bar between its cells."""
    body = re.sub(r"<svg.*?</svg>", "", Path(page).read_text("utf-8").partition("<tbody>")[2], flags=re.DOTALL)
    found = (re.findall(r"<t[hd][ >].*?</t[hd]>", row, re.DOTALL) for row in body.split("</tr>")[:-1])
    words = [
        [re.sub(r"<[^>]*>", "", re.sub(r"<(small|span class=.below)", r" <\1", cell)) for cell in row] for row in found
    ]
    return [" | ".join(" ".join(unescape(cell).split()) for cell in row) for row in words]


def runs_of(review):
    return rows(Path("site", review.folder, "index.html"))
