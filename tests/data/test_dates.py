"""A date that can mean only one thing is read, and any other is refused."""

from datetime import date, datetime

import polars as pl
import pytest
from support import FROZEN, counts, refusal, review, review_file

from cmx_report.config.periods import parse_period
from cmx_report.config.schema.gates import _to_date
from cmx_report.data.cells import as_times
from cmx_report.data.chunks import RawChunk


def read(*values, date_format=None):
    return as_times(RawChunk(pl.DataFrame({"day": values}), str), "day", date_format).to_list()


@pytest.mark.parametrize(
    "written",
    [
        *("3 Feb 2026", "03-FEB-2026", "03FEB2026", "3/feb/2026", "3. Feb. 2026", "3\xa0February\xa02026"),
        *("3rd February 2026", "3rd of February, 2026", "Feb 3, 2026", "Feb. 3 2026", "February 3rd, 2026"),
        *("Feb-03-2026", "2026-Feb-03", "2026 February 3", "Tuesday, February 3, 2026", "Tue 3 Feb 2026"),
        *("20260203", 20260203, "2026-02-03"),
    ],
)
def test_a_day(written):
    assert read(written, None) == [datetime(2026, 2, 3), None]


@pytest.mark.parametrize(
    "written",
    [
        *("3 Feb 2026 23:05", "Feb 3, 2026, 11:05\u202fPM", "February 3, 2026 at 11:05 pm", "3 Feb 2026 23:05 PM"),
        *("03FEB2026:23:05:00", "04/Feb/2026:00:05:00 +0100", "Tue, 03 Feb 2026 23:05:00 GMT"),
        *("Tue Feb  3 23:05:00 2026", "Tue Feb 03 23:05:00 UTC 2026", "20260203T230500Z", "4 Feb 2026 12:05 AM +01"),
        "Wed Feb 04 2026 00:05:00 GMT+0100 (Central European Standard Time)",
    ],
)
def test_a_time(written):
    assert read(written) == [datetime(2026, 2, 3, 23, 5)]


@pytest.mark.parametrize("form", ["%d %b %Y", "%B %d, %Y", "%a %d-%b-%Y", "%A, %d %B %Y", "%Y%m%d"])
def test_every_day_of_a_leap_year(form):
    days = pl.datetime_range(date(2028, 1, 1), date(2028, 12, 31), eager=True).to_list()
    assert read(*(day.strftime(form) for day in days)) == days


@pytest.mark.parametrize(
    "written",
    ["13-Jan-26", "13 Jan", "31 Feb 2026", "13 Janvier 2026", "Jan 132026", "13 Jan 2026 10:00 CST", "20122025"],
)
def test_what_is_in_doubt_or_no_date_is_refused(written):
    message = refusal(read, "13 Sept 2026", written)
    assert repr(written) in message and "date_format" in message


def test_a_named_month_does_not_settle_the_order_of_other_dates():
    assert "day-first or month-first" in refusal(read, "13 Jan 2026", "01/02/2026")


def test_a_stated_format_comes_first():
    assert read("13-Jan-26", date_format="%d-%b-%y") == [datetime(2026, 1, 13)]
    assert read("20260203", date_format="%Y%d%m") == [datetime(2026, 3, 2)]


def test_named_months_in_slices_and_in_where():
    content = "y,s,day\n1,0.9,31 Dec 2025\n1,0.1,13 Jan 2026\n0,0.1,14 Jan 2026\n0,0.9,1 Feb 2026\n"
    result = review_file(content, slices=[{"column": "day", "by": "month"}])
    assert counts(result, part={"day": "2026-01"}) == (0, 0, 1, 1)
    where = {"day": {"from": "2026-01-01", "before": "14 January 2026"}}
    assert counts(review_file(content, options={"where": where})) == (0, 0, 1, 0)


def test_a_whole_month_is_not_grouped_by_week():
    rows = {"y": [0, 1], "s": [0.1, 0.9], "day": ["Jan 2026", "February 2026"]}
    by_quarter = review(rows, models=FROZEN, slices=[{"column": "day", "by": "quarter"}])
    assert counts(by_quarter, part={"day": "2026-Q1"}) == (1, 0, 0, 1)
    assert "whole month" in refusal(review, rows, slices=[{"column": "day", "by": "week"}])


def test_the_configs_own_dates():
    assert parse_period("13 Jan 2026") == parse_period("2026-01-13")
    assert parse_period("January 2026") == parse_period("2026-01")
    assert _to_date("31 March 2027") == date(2027, 3, 31)
