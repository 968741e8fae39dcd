import shutil
from datetime import date
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from page_text import page_one_row, section_lines
from support import FROZEN, ROOT, cells, codes, command, pdf_pages, review
from trends import DROP, YEAR, Weeks, first_alarms

from cmx_report.report.writers.markdown import summary_markdown
from cmx_report.result import parse_result
from cmx_report.stats.cusum import cumulative_sums, standardised_rises

KEPT = {"models": FROZEN, "history": "h.sqlite", "gates": ["recall >= 0.5"]}


def weekly(weeks, **config):
    for number, week in enumerate(weeks, 1):
        result = review(cells(*week), **KEPT | {"period": f"2027-W{number:02}"} | config)
    return result


def catching(*hits):
    return [(caught, 40 + week, 400 - caught, 560 - week) for week, caught in enumerate(hits)]


def declining(result):
    return next(finding for finding in result.findings if finding.code == "declining")


def test_the_sums_follow_pages_recursion():
    rises, total, expected = np.random.default_rng(0).normal(0.5, 1.5, 60), 0, []
    for rise in rises:
        expected.append(total := max(0, total + rise - 0.75))
    assert cumulative_sums(rises) == pytest.approx(expected) and 0 in expected


def test_with_no_scatter_a_rise_is_the_gap_to_the_earlier_mean_in_standard_errors():
    variances = np.array([1, 4, 1, 2, 1, 0.5])
    rises = standardised_rises(np.array([0, 0, 0, 0, 0, 2.0]), variances)
    assert rises == pytest.approx([0, 0, 0, 0, 0, 2 / np.sqrt(0.5 + 1 / np.sum(1 / variances[:5]))])


def test_a_rise_counts_for_less_after_scattered_periods_and_never_for_over_4():
    calm, scattered = np.r_[np.zeros(12), 3.5], np.r_[np.tile([-3, 3], 6), 3.5]
    assert standardised_rises(calm, np.ones(13))[-1] > 3 > 1 > standardised_rises(scattered, np.ones(13))[-1]
    assert standardised_rises(100 * calm, np.ones(13))[-1] == 4


@pytest.mark.slow
@pytest.mark.parametrize(("positives", "scatter"), [(300, 0), (3000, 0.03)])
def test_a_steady_year_seldom_has_an_alarm(positives, scatter):
    assert np.isfinite(first_alarms(Weeks("", YEAR, positives, scatter), 80)).mean() <= 0.15


def test_a_drop_of_five_points_is_found_within_a_month():
    assert np.median(first_alarms(Weeks("", DROP, 300), 300, after=16)) <= 4


@pytest.mark.slow
def test_one_bad_week_raises_nothing_and_a_recovery_ends_the_finding():
    steady = [360, 355, 362, 358, 357, 361]
    assert "declining" not in codes(weekly(catching(*steady, 300), history="one.sqlite"))
    assert "declining" in codes(weekly(catching(*steady, 310, 305, 300), history="three.sqlite"))
    assert "declining" not in codes(weekly(catching(*steady, 310, 305, 300, 359)))


def test_a_bad_week_that_is_read_again_is_no_further_evidence():
    *steady, bad = catching(360, 355, 362, 358, 357, 361, 300)
    assert "declining" not in codes(weekly([*steady, bad, bad, bad]))


@pytest.mark.slow
def test_the_sums_are_stored_and_charted_with_the_start_of_the_decline():
    result = weekly(catching(360, 355, 362, 358, 357, 361, 330, 325, 328))
    cusum, decline = result.trend.tests.cusum, result.trend.tests.decline
    *calm, first, second, last = cusum.sums["recall"].values()
    assert calm == [0] * 6 and 0 < first < second < last and first < cusum.limit < last
    assert decline.since.period == "2027-W06"
    lines = {line.get_label(): line.get_ydata() for line in result.plot("cusum").lines}
    assert list(lines["Recall"]) == [*cusum.sums["recall"].values()] and set(lines["Limit"]) == {cusum.limit}
    assert "last week before the decline" in " ".join(section_lines(result, "trend"))


def test_a_slide_is_dated_and_sized_and_its_cause_is_named():
    finding = declining(weekly(catching(380, 381, 379, 365, 350, 336, 320)))
    assert finding.severity == "serious" and "from week “2027-W03” to" in finding.message
    assert "fell from 94.8% to 80.0%" in finding.message and "misses more" in finding.message


@pytest.mark.slow
def test_a_result_without_the_trends_tests_gives_its_summary_whole_and_the_decline_once():
    result = weekly(catching(380, 381, 379, 365, 350, 336, 320))
    earlier = result.with_fields(verdict_cause=None, trend=result.trend.with_fields(tests=None))
    assert page_one_row(earlier, "Trend") == result.trend.summary.replace("“", "").replace("”", "")
    assert " ".join(section_lines(earlier, "decision")).count("got worse") == 1
    assert [summary_markdown(each).count(b"got worse") for each in (result, earlier)] == [1, 1]


def test_the_summary_does_not_tell_the_last_step_of_a_decline_again():
    assert weekly(catching(380, 381, 379, 365, 350, 336, 280)).trend.summary.count("recall fell") == 1


def test_fewer_positives_are_not_blamed_on_the_errors():
    weeks = [(9 * tens, 100, tens, 900) for tens in (60, 50, 40, 30, 20, 12)]
    message = declining(weekly(weeks)).message
    assert "precision fell" in message and "no clear rise" in message and "share of positive cases fell" in message


@pytest.mark.parametrize("hits", [(360, 355, 362, 358, 357, 361), (320, 335, 350, 365, 380), (380, 350, 320)])
def test_a_steady_rising_or_short_series_is_no_decline(hits):
    assert "declining" not in codes(weekly(catching(*hits)))


def test_only_later_periods_are_a_finding():
    gated = KEPT | {"gates": ["recall >= previous - 0.1"]}
    review(cells(*catching(380)[0]), **gated, period="2027-W09")
    result = review(cells(*catching(300)[0]), **gated, period="2027-W02")
    assert result.gates[0].no_previous == "no_run" and "only-later-periods" in codes(result)


def test_a_date_slice_draws_the_trend_that_a_history_would():
    weeks = catching(380, 368, 356, 344, 332, 320)
    days = (date.fromisocalendar(2027, number, 3) for number in range(1, 7))
    frame = pl.concat(pl.DataFrame(cells(*week)).with_columns(day=day) for week, day in zip(weeks, days, strict=True))
    sliced = review(frame, models=FROZEN, slices=[{"column": "day", "by": "week"}], gates=KEPT["gates"])
    recorded = weekly(weeks)
    for one, other in zip(sliced.trend.points, recorded.trend.points, strict=True):
        assert (one.period, one.metrics["recall"]) == (other.period, other.metrics["recall"])
    assert declining(sliced).message == declining(recorded).message


@pytest.mark.slow
def test_the_decay_example_shows_six_weeks_from_one_command_and_verifies():
    for folder in ("configs", "examples"):
        shutil.copytree(ROOT / folder, folder)
    assert command("run", "configs/decay.yaml", "--out", "out").returncode == 1
    result = parse_result(Path("out/results.json").read_bytes(), "results")
    assert [gate.status for gate in result.gates] == ["pass"] * 5 + ["fail"] and "declining" in codes(result)
    assert len(result.trend.points) == 6 and "Week by week" in " ".join(pdf_pages("out/report.pdf"))
    assert "limit 80%" in Path("out/report.html").read_text("utf-8")
    assert command("verify", "out/report.pdf", "--data", ".").returncode == 0
