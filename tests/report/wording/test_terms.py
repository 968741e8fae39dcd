"""A reader meets one word for one thing, and no word that is not explained."""

import re
from datetime import date, timedelta
from pathlib import Path

import pytest
from page_text import page_one_row, section_lines
from support import FROZEN, cells, command, costs, review, write_config

ROWS = cells(90, 10, 10, 190)
MEANING = "A priority says how you weigh the errors: what each costs, and what a threshold must achieve."


@pytest.mark.slow
def test_a_gate_is_called_a_gate_in_every_format():
    result = review(ROWS, models=FROZEN, gates=["recall >= 0.7", "precision >= 0.99", "fpr <= 0.05"])
    assert "It failed 1 of its 3 gates." in result.verdict_reason
    result.write("out", "html,junit,figures")
    assert Path("out/figures/gates.svg").exists()
    for name in ("report.html", "results.json", "junit.xml"):
        assert not re.findall("(?i)condition|requirements? (is|was)", Path("out", name).read_text("utf-8"))
    assert any("A limit on one figure" in line for line in section_lines(result, "glossary"))


@pytest.mark.parametrize(
    ("gate", "said"),
    [
        (
            {"check": "fpr <= 0.5", "in_each": "r", "min_cases": 30},
            "It met both gates on this data. 1 gate was skipped in 2 slices.",
        ),
        (
            {"check": "recall >= previous", "needs_previous": False},
            "It met the gate that could be judged on this data. 1 gate was skipped.",
        ),
    ],
)
def test_a_gate_that_was_skipped_counts_once(gate, said):
    rows = ROWS | {"r": ["a"] * 296 + ["b", "b", "c", "c"]}
    result = review(rows, models=FROZEN, gates=["recall >= 0.7", gate], history="h.sqlite")
    assert result.grounds == said


def printed(columns, **config):
    """The terminal's lines, and the words of the page."""
    done = command("run", write_config(columns, **config), "--out", "out", "--format", "html")
    page = re.sub(r"(?s)<(script|style)\b.*?</\1>|<[^>]*>", " ", Path("out/report.html").read_text("utf-8"))
    return done.stdout, " ".join(page.split())


@pytest.mark.slow
def test_with_one_priority_the_word_is_not_needed():
    terminal, page = printed(ROWS, priorities=costs(5, require=["recall >= 0.5"]), gates=["fpr <= 0.5"], tune_on=0.5)
    assert "priorit" not in (terminal + page).lower()
    assert "Choice of rule" in page and "\nGates:\n  pass " in terminal


@pytest.mark.slow
def test_with_several_priorities_the_word_is_explained_before_any_is_named():
    terminal, page = printed(ROWS, priorities=costs(5) | {"q": costs(2)["p"]})
    assert f"{MEANING}\n  Priority p: " in terminal
    assert f"Priorities {MEANING} Page one uses the first priority. First priority: p " in page
    assert "Other priority: q " in page


def test_the_rule_of_least_cost_needs_no_priority_named():
    columns = {
        "y": ["a", "b", "c"] * 20,
        "a": [0.8, 0.1, 0.1] * 20,
        "b": [0.1, 0.8, 0.1] * 20,
        "c": [0.1, 0.1, 0.8] * 20,
    }
    models = {"m": {"scores": {name: name for name in "abc"}}}
    result = review(columns, models=models, priorities={"p": {"costs": {"matrix": {"a": {"b": 5}}}}})
    assert "Use the stated costs." in page_one_row(result, "Rule")


IN_EUROS = {"false_negative": 10, "false_positive": 1, "unit": "EUR"}


@pytest.mark.parametrize(
    ("rows", "config", "effect"),
    [
        (
            cells(40, 7, 1, 94),
            {},
            "In these 142 cases: 1 miss and 7 false alarms. That is 8 errors in all (in the long",
        ),
        (cells(3000, 1234, 1, 5764), {}, "In these 9,999 cases: 1 miss and 1,234 false alarms. That is 1,235 errors"),
        (cells(6000, 2000, 5, 11995), {}, "In every 10,000 cases: 2.5 misses and 1,000 false alarms."),
        (
            cells(40, 7, 1, 94),
            {"priorities": {"p": {"costs": IN_EUROS}}},
            "In these 142 cases: 1 miss and 7 false alarms. Together they cost 17 EUR (in the long run ",
        ),
        (cells(1, 1, 1, 1) | {"n": [16, 10, 30, 144]}, {"count": "n"}, "In these 200 cases: 30 misses and 10 false"),
        # Of a total weight of 50,000, the misses have 1,000 and the false alarms 4,500.
        (
            cells(40, 9, 10, 81) | {"w": [100] * 40 + [500] * 9 + [100] * 10 + [500] * 81},
            {"weight": "w", "priorities": {"p": {"costs": IN_EUROS}}},
            "In every 100 cases: 2 misses and 9 false alarms. Together they cost 29 EUR (",
        ),
        (
            cells(8, 2, 2, 8) | {"w": [1.0] * 12 + [3.5] * 8},
            {"weight": "w"},
            "In every 20 cases: 1 miss and 1 false alarm.",
        ),
        (
            cells(400, 100, 100, 900),
            {"priorities": costs(5, prevalence=0.1)},
            "In every 1,000 cases, including 100 positive cases: 20 misses and 90 false alarms.",
        ),
        (
            {"y": cells(80, 20, 20, 80)["y"] + [None] * 1800, "s": cells(80, 20, 20, 80)["s"] * 10},
            {"unlabelled": "pending"},
            "In every 100 cases: 10 misses and 10 false alarms.",
        ),
    ],
)
def test_the_effect_is_never_given_for_more_cases_than_were_seen(rows, config, effect):
    assert page_one_row(review(rows, models=FROZEN, **config), "Effect").startswith(effect)


def by_week(*gates, **columns):
    """Six weeks, in the last of which half the positives are missed."""
    weeks = [cells(95, 5, 5, 95)] * 5 + [cells(50, 5, 50, 95)]
    rows = {key: [value for week in weeks for value in week[key]] for key in ("y", "s")}
    days = [str(date(2027, 1, 4) + timedelta(weeks=index // 200)) for index in range(1200)]
    slices = [{"column": "day", "by": "week"}]
    return review(rows | {"day": days} | columns, models=FROZEN, slices=slices, gates=list(gates))


@pytest.mark.parametrize(
    ("gates", "level"),
    [
        (["fpr <= 0.2"], "95% confidence"),
        ([{"check": "fpr <= 0.2", "in_each": "day"}], "95% confidence"),
        (
            [{"check": "recall >= 0.8", "in_each": "day"}],
            "99.2% confidence, raised from 95% since several slices were tested",
        ),
        (
            ["fpr <= 0.2", {"check": "recall >= 0.8", "in_each": "day"}],
            "95% confidence, or 99.2% for a failure among several slices",
        ),
    ],
)
def test_the_caption_gives_the_level_that_the_bars_are_drawn_at(gates, level):
    assert f"A bar allows for chance, with {level}. The shaded side fails." in section_lines(
        by_week(*gates), "decision"
    )


@pytest.mark.parametrize(
    ("columns", "place"), [("day", "In week “2027-W06”"), (["site", "day"], "In week “2027-W06” where site is “a”")]
)
def test_a_period_is_named_as_a_time(columns, place):
    result = by_week({"check": "recall >= 0.8", "in_each": columns}, site=["a"] * 1200)
    assert result.grounds.startswith(f"It failed its one gate. {place}, it catches only 50.0%")
