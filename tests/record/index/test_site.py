"""The files of the index, and what they say."""

import re
import sqlite3
from contextlib import closing
from datetime import timedelta
from pathlib import Path

import polars as pl
import pytest
from support import FROZEN, ROOT, cells, command, pdf_pages, refusal, review, review_each
from team import HISTORY, NOW, exception, record, rows, runs_of, site

from cmx_report.record.index import site as site_module
from cmx_report.support.text import long_date

TODAY = long_date(NOW)


def files():
    return {path: path.stat().st_ino for path in Path("site").rglob("*") if path.is_file()}


def dead_links():
    pages = {page: page.read_text("utf-8") for page in Path("site").rglob("*.html")}
    links = [page.parent / link for page in pages for link in re.findall(r'<a [^>]*href="([^"#]+)"', pages[page])]
    assert links
    return [link for link in links if not link.is_file()]


def test_a_row_has_the_verdict_the_period_the_metric_and_the_recent_verdicts():
    for period, caught in [(1, 190), (2, 163), (3, 120)]:
        result = record("fraud", caught, period=period, title="Cards")
    site()
    reason = result.verdict_reason.replace("“", "").replace("”", "")
    assert rows("site/index.html") == [
        f"fraud Cards Period 3 Run on {TODAY} | Fail {reason} Open the report | Recall 60.0% must be at least 80% | PIF"
    ]
    page = Path("site/index.html").read_text("utf-8")
    assert 'aria-label="Recall over the last 3 periods, ending at 60.0%"' in page
    assert "From the oldest: Pass, Inconclusive, Fail" in page


def test_a_figure_names_its_dataset_where_several_are_judged():
    frames = {"south": pl.DataFrame(cells(120, 5, 80, 295)), "north": pl.DataFrame(cells(190, 5, 10, 295))}
    result = review_each(frames, models=FROZEN, gates=["recall >= 0.8"], history=str(HISTORY))
    site()
    assert result.measured_on == "north"
    assert "| Recall 95.0% on north must be at least 80%, and is 60.0% on south |" in rows("site/index.html")[0]


def test_the_worst_slice_stands_beside_the_figure_for_all_cases():
    data = cells(150, 5, 50, 295) | {"g": ["a"] * 100 + ["b"] * 400}
    gates = ["fpr <= 0.1", {"check": "recall >= 0.8", "in_each": "g"}, {"check": "recall >= 0.9", "advisory": True}]
    review(data, models=FROZEN, gates=gates, history=str(HISTORY))
    site()
    limits = "must be at least 80% in each g and should be at least 90%"
    assert f"| Recall 75.0% {limits}, and is 50.0% in b |" in rows("site/index.html")[0]


def test_every_format_shows_what_a_pass_lets_through_and_what_time_has_overtaken():
    end = NOW.date() + timedelta(days=1)
    record("excepted", 120, gates=exception(end))
    record("stopped", period="2020-W01", days_ago=30)
    record("doubted", cluster="site", accept={"few-clusters": "These are all our sites"}, gates=["recall >= 0.6"])
    Path("bad.sqlite").write_text("no database, " * 99)
    site(HISTORY, "bad.sqlite", formats=("html", "pdf", "md"), days_on=2)
    texts = [" ".join(rows("site/index.html")), *pdf_pages("site/index.pdf"), Path("site/index.md").read_text("utf-8")]
    assert len(texts) == 3
    for shown in (re.sub(r"[\\“”*]", "", each) for each in texts):
        assert f"Ada allowed recall >= 0.4 in place of recall >= 0.8 until {long_date(end)}." in shown
        assert "Exception ended" in shown
        assert f"reviewed since {long_date(NOW - timedelta(days=30))}. It usually runs every 7 days." in shown
        assert "few-clusters: These are all our sites" in shown
        assert shown.index("bad.sqlite") < shown.index("stopped") < shown.index("excepted") < shown.index("doubted")
    assert "**3 of 4 reviews need attention.** 1 is overdue, 1 passed under an exception that has ended," in texts[2]
    assert "- **Overdue: stopped.**" in texts[2] and "**Pass: stopped" not in texts[2]


@pytest.mark.slow
def test_a_reviews_page_lists_its_runs_and_what_changed():
    record("a", period=1)
    record("a", 120, period=2)
    record("a", 121, period=2, gates=["recall >= 0.5"])
    record("a", 122, period=3, gates=["recall >= 0.5"], models={"new": {"score": "s", "threshold": 0.6}})
    (review,) = site().reviews
    found = [row.split(" | ") for row in runs_of(review)]
    assert [(row[0].split()[1], row[2][:5]) for row in found] == [
        ("3", "61.0%"),
        ("2", "60.5%"),
        ("2", "60.0%"),
        ("1", "95.0%"),
    ]
    assert found[0][3] == "The model is now new. The rule is now to flag when s >= 0.6."
    assert found[1][3].startswith("The gates have changed: recall >= 0.8 became recall >= 0.5. ")
    assert "recall fell from 95.0% to 60.5%" in found[1][3]
    assert found[2][1].endswith("Replaced by a rerun.") and found[3][3] == ""


def test_a_runs_report_is_the_one_that_the_run_wrote():
    result = record("a")
    result.write("own", "html")
    (review,) = site().reviews
    drawn = Path("site", review.folder, f"{result.provenance.run_id}.html")
    assert drawn.read_bytes() == Path("own/report.html").read_bytes()


def test_no_link_is_dead_though_the_run_had_a_list_of_cases():
    record("a", case_list={"columns": ["s"]})
    site()
    assert not dead_links()


@pytest.mark.slow
def test_a_second_call_writes_only_what_is_new(monkeypatch):
    record("a")
    record("b")
    site()
    before, drawn, draw = files(), [], site_module.writer.report_html
    monkeypatch.setattr(site_module.writer, "report_html", lambda *run: drawn.append(run[0].name) or draw(*run))
    site()
    assert files() == before
    new = record("b", 191).provenance.run_id
    site()
    changed = {path.name for path, inode in files().items() if before.get(path) != inode}
    assert drawn == ["b"] and changed == {"index.html", f"{new}.html", f"{new}.json"}
    next(Path("site").glob(f"reviews/b-*/{new}.html")).unlink()
    site()
    assert drawn == ["b", "b"] and not dead_links()


def test_a_damaged_earlier_run_keeps_its_row():
    record("a")
    record("a", 191)
    with closing(sqlite3.connect(HISTORY)) as database, database:
        database.execute("UPDATE results SET gzipped_json = x'00' WHERE run = 1")
    with pytest.warns(UserWarning, match="results of run 1 are missing or damaged"):
        (review,) = site().reviews
    assert "Its results are damaged" in runs_of(review)[1] and not dead_links()


def test_users_text_stays_text():
    odd = "../<script>alert(1)</script> *b* [c](d) @e"
    terms = exception("2099-01-01")
    terms[0]["exception"]["approved_by"] = odd
    for caught in (120, 121):
        record(odd, caught, title=odd, gates=terms, models={odd: {"score": "s", "threshold": 0.5}})
    (review,) = site(formats=("html", "md")).reviews
    assert re.fullmatch(r"reviews/[a-z0-9_]+-[0-9a-f]{6}", review.folder)
    for page in (Path("site/index.html"), Path("site", review.folder, "index.html")):
        assert "<script" not in page.read_text("utf-8") and "&lt;script&gt;" in page.read_text("utf-8")
    assert not re.search(r"(?<!\\)[<\[]|@e", Path("site/index.md").read_text("utf-8"))


@pytest.mark.parametrize("name", ["index.html", "index.md"])
def test_someone_elses_file_is_not_replaced(name):
    record("a")
    Path("site").mkdir()
    Path("site", name).write_text("Ours")
    assert "was not written by this command" in refusal(site)
    assert [path.read_text() for path in files()] == ["Ours"]


def test_a_signed_summary_is_not_replaced():
    record("a")
    site(formats=["md"])
    Path("site/index.pdf").write_bytes(b"%PDF /ByteRange")
    assert "is signed" in refusal(site, formats=["pdf"])


@pytest.mark.slow
def test_the_command_and_its_exit_codes():
    record("fraud", 120)
    record("churn")
    done = command("index", HISTORY, "--format", "md")
    assert done.returncode == 0 and [path.name for path in Path("reports/index").glob("[!.]*")] == ["index.md"]
    assert done.stdout.startswith("1 of 2 reviews needs attention. 1 failed and 1 passed.\n  fraud: Fail: ")
    assert command("index", HISTORY, "--format", "md", "--check").returncode == 1
    assert command("index", HISTORY, "--format", "md", "--check", "--skip", "fraud").returncode == 0
    assert "Left out on request: “fraud”." in Path("reports/index/index.md").read_text("utf-8")
    lost = command("index", HISTORY, "lost.sqlite", "--format", "md", "--check", "--skip", "fraud")
    assert (lost.returncode, "warning: lost.sqlite: not found." in lost.stderr) == (1, True)
    assert command("index", "lost.sqlite", "--out", "none").returncode == 2
    assert not Path("none").exists() and not Path("lost.sqlite").exists()


@pytest.mark.slow
def test_the_reports_of_earlier_releases_are_drawn_in_several_processes():
    histories = sorted((ROOT / "tests/stored").glob("*/history.sqlite"))
    done = command("index", *histories, "--out", "site")
    assert done.returncode == 0 and "warning" not in done.stderr and not dead_links()
    assert len(list(Path("site").glob("reviews/*/2*.html"))) > 20
