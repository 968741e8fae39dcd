import shutil
from datetime import date
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from page_text import page_one_row, section_lines
from scipy import stats
from support import FROZEN, ROOT, cells, codes, command, pdf_pages, review
from trends import Weeks, how_often_declining

from cmx_report.report.writers.markdown import summary_markdown
from cmx_report.result import parse_result
from cmx_report.stats.intervals.trend import mann_kendall, p_of_rise

KEPT = {"models": FROZEN, "history": "h.sqlite", "gates": ["recall >= 0.5"]}


def weekly(weeks, **config):
    for number, week in enumerate(weeks, 1):
        result = review(cells(*week), **KEPT | {"period": f"2027-W{number:02}"} | config)
    return result


def catching(*hits):
    return [(caught, 40 + week, 400 - caught, 560 - week) for week, caught in enumerate(hits)]


def declining(result):
    return next(finding for finding in result.findings if finding.code == "declining")


def test_a_scattered_trend_with_equal_variances_is_tested_as_in_least_squares():
    order, values = np.arange(8.0), np.array([0.1, 0.3, 0.2, 0.5, 0.3, 0.6, 0.4, 0.7])
    expected = stats.linregress(order, values, alternative="greater").pvalue
    assert p_of_rise(order, values, np.full(8, 1e-4)) == pytest.approx(expected)


@pytest.mark.parametrize("size", [4, 7, 12])
def test_the_rank_test_is_kendalls(size):
    values = np.random.default_rng(size).normal(np.arange(size) / 4)
    expected = stats.kendalltau(range(size), values, method="exact", alternative="greater").pvalue
    assert mann_kendall(values) == pytest.approx(expected)


def test_a_straight_line_must_still_stand_out_from_sampling_error():
    order, variances = np.arange(5.0), np.array([0.01, 0.02, 0.01, 0.04, 0.02])
    fit = sm.WLS(0.03 * order, sm.add_constant(order), weights=1 / variances).fit(cov_type="fixed scale")
    assert p_of_rise(order, 0.03 * order, variances) == pytest.approx(fit.pvalues[1] / 2)


def test_false_alarms_are_rare_and_a_slide_is_found():
    assert how_often_declining(Weeks("", (0.9,) * 8, 1000, scatter=0.03), 400) <= 0.07
    assert how_often_declining(Weeks("", (0.9, 0.87, 0.84, 0.81, 0.78, 0.75), 300), 100) >= 0.8


def test_a_slide_is_dated_and_sized_and_its_cause_is_named():
    finding = declining(weekly(catching(380, 381, 379, 365, 350, 336, 320)))
    assert finding.severity == "serious" and "from week “2027-W03” to" in finding.message
    assert "fell from 94.8% to 80.0%" in finding.message and "misses more" in finding.message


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


def test_the_decay_example_shows_six_weeks_from_one_command_and_verifies():
    for folder in ("configs", "examples"):
        shutil.copytree(ROOT / folder, folder)
    assert command("run", "configs/decay.yaml", "--out", "out").returncode == 1
    result = parse_result(Path("out/results.json").read_bytes(), "results")
    assert [gate.status for gate in result.gates] == ["pass"] * 5 + ["fail"] and "declining" in codes(result)
    assert len(result.trend.points) == 6 and "Week by week" in " ".join(pdf_pages("out/report.pdf"))
    assert "limit 80%" in Path("out/report.html").read_text("utf-8")
    assert command("verify", "out/report.pdf", "--data", ".").returncode == 0
