"""Advisory gates, exceptions, and gates that were loosened."""

import json
import shutil
from datetime import UTC, datetime, timedelta
from pathlib import Path
from xml.etree import ElementTree

import polars as pl
import pytest
from forgery import draw_pdf
from support import FROZEN, ROOT, cells, codes, command, pdf_pages, refusal, review, write_config

import cmx_report
from cmx_report import api
from cmx_report.record.verify import verify

# Recall is 75%, with a lower bound of 69.5%.
DATA, TODAY = cells(150, 4, 50, 196), datetime.now(UTC).date()
WAIVER = {
    "check": "recall >= 0.6",
    "approved_by": "Head of risk",
    "reason": "Retraining <soon>",
    "expires": "2999-01-01",
}
KEPT = {"models": FROZEN, "history": "h.sqlite"}


def judged(gate="recall >= 0.9", others=("specificity >= 0.9",), data=DATA, **waiver):
    return review(data, models=FROZEN, gates=[*others, {"check": gate, "exception": WAIVER | waiver}])


def test_an_advisory_gate_never_decides():
    advisory = [{"check": check, "advisory": True} for check in ("recall >= 0.9", "recall >= 0.74", "fpr <= 0.5")]
    result = review(DATA, models=FROZEN, gates=["specificity >= 0.9", *advisory])
    assert [gate.status for gate in result.gates] == ["pass", "fail", "inconclusive", "pass"]
    assert result.verdict_reason.endswith("its binding gate on this data. 2 advisory gates do not pass.")
    result = review(DATA, models=FROZEN, gates=advisory[2:])
    assert (result.verdict, result.exit_code) == (None, 0) and "Every gate is advisory" in result.verdict_reason


@pytest.mark.parametrize(
    ("check", "waiver", "status", "outcome", "verdict", "finding"),
    [
        ("recall >= 0.9", {}, "fail", "applied", "pass", None),
        ("recall >= 0.74", {}, "inconclusive", "applied", "pass", None),
        ("recall >= 0.9", {"check": "recall >= 0.85"}, "fail", "not_met", "fail", None),
        ("recall >= 0.9", {"check": "recall >= 0.74"}, "fail", "not_met", "fail", None),
        ("recall >= 0.9", {"expires": TODAY + timedelta(2)}, "fail", "applied", "pass", "exception-expiring"),
        ("recall >= 0.9", {"expires": TODAY - timedelta(1)}, "fail", "expired", "fail", "exception-expired"),
        ("recall >= 0.65", {}, "pass", "not_needed", "pass", "exception-unneeded"),
    ],
)
def test_what_becomes_of_an_exception(check, waiver, status, outcome, verdict, finding):
    result = judged(check, **{key: str(value) for key, value in waiver.items()})
    assert (result.gates[1].status, result.exceptions[0].status, result.verdict) == (status, outcome, verdict)
    assert {code for code in codes(result) if code.startswith("exception")} == {finding} - {None}
    assert ("with 1 exception" in result.headline) == (outcome == "applied")


def test_it_holds_on_its_last_day_and_expires_by_the_later_clock(monkeypatch):
    last = datetime(2990, 3, 31, 23, 59, tzinfo=UTC)
    for moment, verdict in ((last, "pass"), (last + timedelta(minutes=2), "fail")):
        monkeypatch.setenv("SOURCE_DATE_EPOCH", str(int(moment.timestamp())))
        assert judged(expires="2990-03-31").verdict == verdict
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "0")
    assert judged(expires="2020-01-01").verdict == "fail"


def test_it_excuses_its_own_gate_alone_and_has_to_hold_in_every_slice():
    assert judged(others=["recall >= 0.9"]).verdict == "fail" and judged(others=[]).verdict == "pass"
    frame = pl.concat(
        [pl.DataFrame(rows).with_columns(g=pl.lit(g)) for g, rows in (("a", DATA), ("b", cells(60, 0, 40, 9)))]
    )
    for limit, verdict in ((0.5, "pass"), (0.65, "fail")):
        gate = {"check": "recall >= 0.9", "in_each": "g", "exception": WAIVER | {"check": f"recall >= {limit}"}}
        result = review(frame, models=FROZEN, gates=[gate])
        assert result.verdict == verdict and [bool(gate.excepted) for gate in result.gates] == [verdict == "pass"] * 2


@pytest.mark.slow
def test_every_output_shows_it():
    gates = [{"check": "recall >= 0.9", "exception": WAIVER}, {"check": "fpr <= 0.001", "advisory": True}]
    options = {"purpose": "Sorts claims.", "limitations": ["Not for minors", "Not for “firms”"], "sign_off": ["Owner"]}
    config = write_config(DATA, gates=gates, report=options | {"sections": ["gates"]}, **KEPT)
    done = command("run", config, "--out", ".", "--format", "pdf,md,junit")
    page = pdf_pages("report.pdf")[0]
    for shown in (done.stdout, page, Path("summary.md").read_text().replace("\\", ""), Path("junit.xml").read_text()):
        assert all(
            words in shown for words in ("Head of risk", "Retraining", "1 January 2999", "at least 60%", "advisory")
        )
    assert page.index("Sorts claims.") < page.index("Not for “firms”") < page.index("its exception, and approve")
    suite = ElementTree.parse("junit.xml").find("testsuite")
    assert (done.returncode, suite.get("failures"), suite.get("skipped")) == (0, "0", "2")
    assert "pass, 1 exception, 1 advisory not met" in command("history", config).stdout


@pytest.mark.slow
def test_it_verifies_after_it_has_expired_and_cannot_be_backdated(monkeypatch):
    config = write_config(
        DATA,
        models=FROZEN,
        gates=[{"check": "recall >= 0.9", "exception": WAIVER | {"expires": "2021-01-01"}}],
        report={"sections": ["gates"]},
    )
    monkeypatch.setattr(api, "judging_day", lambda: datetime(2020, 6, 1).date())
    draw_pdf(json.loads(cmx_report.run(config).to_json()))
    assert "verdict is 'pass', and the data gives 'fail'." in verify(Path("report.pdf"), Path()).mismatches
    monkeypatch.setenv("SOURCE_DATE_EPOCH", str(int(datetime(2020, 6, 1, tzinfo=UTC).timestamp())))
    cmx_report.run(config).write(".", "pdf")
    audit = verify(Path("report.pdf"), Path())
    assert audit.exit_code == 0 and "expired on 2021-01-01, after this report was made" in audit.today[0]


@pytest.mark.slow
def test_many_gates_run_on_and_lose_no_failure_or_exception():
    gates = [f"recall >= 0.{limit}" for limit in range(85, 99)]
    gates += [
        {"check": f"f1 >= 0.{limit}", "exception": WAIVER | {"check": "f1 >= 0.5", "reason": f"Why {limit}"}}
        for limit in range(90, 99)
    ]
    options = {"purpose": "Sorts claims.", "sign_off": ["Owner", "Owner"], "sections": ["data"]}
    cmx_report.run(write_config(DATA, models=FROZEN, gates=gates, report=options)).write(".", "pdf")
    pages = pdf_pages("report.pdf")
    last = next(index for index, page in enumerate(pages) if "By signing" in page)
    decision = " ".join(pages[: last + 1])
    assert last > 0 and "Sorts claims." in pages[last] and pages[last].count("Signature") == 2
    assert all(f"≥ {limit}%" in decision for limit in range(85, 99))
    assert all(f"Why {limit}" in decision for limit in range(90, 99))
    assert verify(Path("report.pdf"), None).mismatches == []


STRICT = {"check": "recall >= 0.9", "in_each": "g"}


@pytest.mark.parametrize(
    ("after", "words"),
    [
        (STRICT | {"check": "recall >= 0.6"}, "changed to recall >= 0.6 in each g."),
        (STRICT | {"advisory": True}, "changed to recall >= 0.9 in each g (advisory)."),
        (STRICT | {"min_cases": 5000}, "(from 5,000 cases)"),
        ("recall >= 0.9", "changed to recall >= 0.9."),
        ("fpr <= 0.5", "It has since been removed."),
        (STRICT | {"check": "sensitivity >= 90%"}, None),
        (STRICT | {"check": "recall >= 0.95"}, None),
        (STRICT | {"exception": WAIVER}, None),
    ],
)
def test_a_gate_that_was_loosened_after_it_failed(after, words):
    data = DATA | {"g": ["a"] * 400}
    failed = review(data, gates=[STRICT, "specificity >= 0.9"], **KEPT)
    for rows in (data, pl.DataFrame(data).reverse()):
        result = review(rows, gates=[after, "specificity >= 0.5"], **KEPT)
        messages = [finding.message for finding in result.findings if finding.code == "gate-loosened"]
        assert [words in message and failed.provenance.run_id in message for message in messages] == [True] * bool(
            words
        )
    assert "gate-loosened" not in codes(review(cells(151, 4, 49, 196) | {"g": ["a"] * 400}, gates=[after], **KEPT))


def test_other_ways_to_move_the_goalposts():
    def loosened(gate, **config):
        return [
            one.message for one in review(DATA, gates=[gate], **KEPT | config).findings if one.code == "gate-loosened"
        ]

    assert loosened("recall >= 0.72") == []
    assert "was not settled" in loosened({"check": "recall >= 0.72", "evidence": "estimate"})[0]
    assert "lowered from 95%" in loosened("recall >= 0.72", confidence=0.6)[0]
    Path("h.sqlite").unlink()
    assert loosened({"check": "recall >= 0.9", "exception": WAIVER | {"check": "recall >= 0.85"}}) == []
    assert "recall >= 0.85 failed" in loosened({"check": "recall >= 0.9", "exception": WAIVER})[0]
    assert "changed to recall >= 0.6" in loosened("recall >= 0.6", models={"m": {"score": "s", "threshold": 0.4}})[0]


@pytest.mark.slow
def test_changes_are_listed_and_a_loosened_gate_is_on_page_one():
    before = cmx_report.run(write_config(DATA, gates=["recall >= 0.9", "fpr <= 0.5"], **KEPT))
    gates = ["recall >= 0.6", {"check": "f1 >= 0.95", "exception": WAIVER | {"check": "f1 >= 0.5"}}]
    result = cmx_report.run(write_config(DATA, gates=gates, report={"sections": ["trend"]}, **KEPT))
    assert result.trend.points[-1].gate_changes == [
        "recall >= 0.9 became recall >= 0.6",
        "fpr <= 0.5 was removed",
        "f1 >= 0.95 was added",
        "the exception f1 >= 0.5 until 2999-01-01, approved by Head of risk was added",
    ]
    result.write(".", "pdf")
    first, *rest = pdf_pages("report.pdf")
    assert "A gate was loosened." in first and "What changed" in rest[0] and "fpr <= 0.5 was removed" in rest[0]
    assert verify(Path("report.pdf"), Path()).mismatches == []
    lines = [
        " ".join(line.split()) for line in command("diff", before.provenance.run_id, "results.json").stdout.splitlines()
    ]
    assert "recall recall >= 0.9 recall >= 0.6" in lines and any(line.startswith("exception for f1") for line in lines)


def test_gates_are_compared_with_those_of_a_released_history():
    shutil.copyfile(ROOT / "tests/stored/8d8414e/history.sqlite", "h.sqlite")
    assert "npv >= 0.5 was added" in review(DATA, gates=["npv >= 0.5"], **KEPT).trend.points[-1].gate_changes


@pytest.mark.parametrize(
    ("gate", "words"),
    [
        ({"exception": WAIVER | {"check": "recall >= 0.9"}}, "no milder"),
        ({"exception": WAIVER | {"check": "precision >= 0.5"}}, "on the same figure"),
        ({"exception": WAIVER | {"check": "recall >= baseline"}}, "compare with a number"),
        ({"exception": WAIVER | {"expires": "03/04/2027"}}, "Write the year first"),
        ({"exception": {"check": "recall >= 0.6", "expires": "2999-01-01"}}, "approved_by"),
        ({"exception": WAIVER, "advisory": True}, "needs no exception"),
    ],
)
def test_refusals(gate, words):
    assert words in refusal(review, DATA, models=FROZEN, gates=[{"check": "recall >= 0.9", **gate}])


@pytest.mark.parametrize(("days", "expected"), [(30, {"exception-expiring"}), (31, set())])
def test_an_exception_gives_30_days_notice(days, expected):
    # TODAY dates from the start of the suite, which may have run past midnight.
    result = judged("recall >= 0.9", expires=str(datetime.now(UTC).date() + timedelta(days)))
    assert (result.gates[1].status, result.exceptions[0].status, result.verdict) == ("fail", "applied", "pass")
    assert {code for code in codes(result) if code.startswith("exception")} == expected
