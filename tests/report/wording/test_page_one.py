"""What page one tells its reader to do, and the figures that it gives for that."""

import polars as pl
import pytest
from page_text import page_one_row, section_lines
from support import FROZEN, PLAIN, cells, costs, review, review_file, scored

import cmx_report

# Recall is 80 of 100, and the false positive rate 20 of 100.
ROWS = cells(80, 20, 20, 80)
WORDS = {"words": {"false_negative": "miss", "false_positive": "alarm"}}
PAIR = {"models": {name: {"prediction": name} for name in ("old", "new")}, "baseline": "old", "candidate": "new"}


def decisions(misses, alarms, positives=200, negatives=800):
    return [0] * misses + [1] * (positives - misses) + [1] * alarms + [0] * (negatives - alarms)


def paired(old=(50, 40), new=(20, 100), columns=None, **config):
    """Of 1,000 cases, each model has this many misses and false alarms."""
    rows = {"y": decisions(0, 0), "old": decisions(*old), "new": decisions(*new)} | (columns or {})
    return review(rows, **PAIR | {"report": WORDS} | config)


def page(result):
    return section_lines(result, "decision")


def gate_labels(result):
    rows = (line.split(" | ") for line in page(result))
    return [row[:2] for row in rows if row[0] in ("Pass", "Fail", "Inconclusive", "Skipped") and len(row) == 3]


@pytest.mark.parametrize(
    ("make", "headline", "signing"),
    [
        (lambda **more: paired(gates=["recall >= 0.8"], **more), "Release “new”.", "approve the use of new"),
        (lambda **more: paired(gates=["recall >= 0.99"], **more), "Do not release “new”.", "do not approve its use"),
        (lambda **more: paired(gates=["recall >= 0.5"], candidate="old", **more), "Keep “old”.", "use of old"),
        (
            lambda **more: review(ROWS, models=FROZEN, gates=["recall >= 0.6"], **more),
            "“m” is fit for use.",
            "approve the use of m",
        ),
        (
            lambda **more: review(ROWS, models=FROZEN, gates=["recall >= 0.95"], **more),
            "“m” is not fit for use.",
            "m failed this review",
        ),
        (
            lambda **more: review(ROWS, models=FROZEN, gates=["recall >= 0.8"], **more),
            "This data cannot decide on “m”.",
            "do not approve m",
        ),
        (
            lambda **more: review(ROWS, gates=["recall >= 0.6"], **more),
            "These cases also chose the threshold, so test on fresh cases before you decide on “m”.",
            "do not approve m",
        ),
        (lambda **more: review(ROWS, models=FROZEN, **more), "“m” has not been judged.", "no verdict on m"),
        (lambda **more: paired(new=(5, 5), **more), "“new” does best on this data.", "no verdict"),
    ],
)
def test_the_headline_says_what_to_do_and_the_signature_what_is_agreed(make, headline, signing):
    result = make(report={"sign_off": ["Owner"]})
    lines = page(result)
    assert result.headline == headline and result.verdict_reason.startswith(f"{headline} ")
    assert lines[3] == headline.replace("“", "").replace("”", "")
    assert signing in next(line for line in lines if line.startswith("By signing"))


def test_an_open_gate_asks_for_the_cases_that_are_still_missing():
    result = review(ROWS, models=FROZEN, gates=["recall >= 0.75"])
    more = int(result.headline.removeprefix("Gather about ").split()[0].replace(",", ""))
    assert result.headline == f"Gather about {more:,} more cases before you decide on “m”."
    assert more == pytest.approx(result.gates[0].cases_needed - 200, rel=0.1)


@pytest.mark.parametrize(
    ("gates", "grounds"),
    [
        (
            ["recall >= 0.95"],
            "its one gate. It catches only 80.0% of positive cases, and at least 95% is required.",
        ),
        (
            ["recall >= 0.6", "fpr <= 0.05"],
            "1 of its 2 gates. It wrongly flags 20.0% of negative cases, and at most 5% is allowed.",
        ),
        (
            ["recall >= 0.95", "recall >= 0.99"],
            "its two gates. For example, it catches only 80.0% of positive cases, and at least 95% is required.",
        ),
        (
            [{"check": "recall >= 0.97", "in_each": "r"}],
            "its one gate. For example, where r is “b”, it catches only 75.0% of positive cases, "
            "and at least 97% is required.",
        ),
    ],
)
def test_the_grounds_of_a_failure_give_the_fact(gates, grounds):
    # Of their positives, group a has 41 of 48 caught, and group b 39 of 52.
    groups = ["a"] * 41 + ["b"] * 39 + ["a"] * 20 + ["a"] * 7 + ["b"] * 13 + ["a", "b"] * 40
    assert review(ROWS | {"r": groups}, models=FROZEN, gates=gates).verdict_reason.endswith(f"It failed {grounds}")


@pytest.mark.parametrize(
    ("priorities", "is_reversed", "worth"),
    [
        # 30 fewer misses and 60 more alarms in 1,000 cases.
        (costs(10), False, "Its cost per case is 0.240 (44%) lower."),
        (costs(50, 5), False, "Its cost per case is 1.20 (44%) lower."),
        (costs(10), True, "Its cost per case is 0.240 (80%) higher."),
        (costs(1, 4), False, "Its cost per case is 0.210 (100%) higher."),
        ({"p": {"costs": {"false_negative": 50, "false_positive": 5, "unit": "EUR"}}}, False, "That saves 1,200 EUR."),
        (
            {"p": {"costs": {"false_negative": {"column": "amount"}, "false_positive": 5, "unit": "EUR"}}},
            True,
            "That costs an extra 1,800 EUR, using each case’s own amount.",
        ),
        ({"p": {"maximize": "recall"}}, False, "Its recall is 15.0 points higher."),
    ],
)
def test_the_effect_is_the_change_in_errors_and_its_worth(priorities, is_reversed, worth):
    errors = ((50, 40), (20, 100))[:: -1 if is_reversed else 1]
    result = paired(*errors, {"amount": [70] * 200 + [1] * 800}, priorities=priorities)
    change = "30 more misses and 60 fewer alarms" if is_reversed else "30 fewer misses and 60 more alarms"
    assert page_one_row(result, "Effect").startswith(f"In these 1,000 cases: {change}, compared with old. {worth} ")


def test_a_failed_candidates_gain_is_not_advice_to_use_it():
    result = paired(priorities=costs(10), gates=["recall >= 0.99"])
    assert page_one_row(result, "Effect").startswith("It is cheaper overall, but it failed a gate. ")
    assert section_lines(result, "models")[1].endswith("Even so, new failed a gate.")
    listed = paired(priorities=costs(10), gates=["recall >= 0.99"], report={"sections": ["priorities"]})
    assert section_lines(listed, "priorities")[1].endswith("But it failed a gate.")


@pytest.mark.parametrize(
    ("new", "ending"),
    [
        ((10, 10), "on this data."),
        ((49, 40), "Its cost per case is not shown to be lower than that of old."),
        ((50, 200), "But its cost per case is higher than that of old."),
    ],
)
def test_a_pass_says_when_it_shows_no_gain(new, ending):
    assert page(paired(new=new, priorities=costs(10), gates=["recall >= 0.5"]))[4].endswith(
        f"{ending} See the evidence"
    )


def test_a_third_model_that_does_better_on_the_measured_rows_is_named():
    def frame(new, third):
        columns = {"y": (0, 0), "old": (50, 40), "new": new, "third": third}
        return pl.DataFrame({name: decisions(*errors) for name, errors in columns.items()})

    def reviewed(third):
        models = {name: {"prediction": name} for name in ("old", "new", "third")}
        config = PLAIN | {"models": models, "tune_on": "tuning", "priorities": costs(10), "report": WORDS}
        return cmx_report.run(config, data={"tuning": frame((10, 10), (30, 30)), "test": frame((20, 20), third)})

    assert page_one_row(reviewed((15, 10)), "Also tried") == (
        "Here the cost per case of third is 0.0600 lower, which may be chance. new was chosen beforehand."
    )
    assert not any(line.startswith("Also tried") for line in page(reviewed((25, 20))))


def test_failed_gates_come_first_and_no_two_have_the_same_label():
    gates = ["recall >= 0.6", {"check": "recall >= 0.5", "in_each": "r"}, "fpr <= 0.125", "fpr <= baseline"]
    assert gate_labels(paired(columns={"r": ["a", "b"] * 500}, gates=gates)) == [
        ["Fail", "False positive rate against old"],
        ["Inconclusive", "False positive rate"],
        ["Pass", "Recall overall"],
        ["Pass", "Recall in each r"],
    ]
    assert [label for _, label in gate_labels(paired(gates=["recall >= 0.6", "recall >= 0.7"]))] == [
        "Recall recall >= 0.6",
        "Recall recall >= 0.7",
    ]


def test_the_finding_on_page_one_is_the_one_that_costs_most():
    def group(name, positives, misses):
        return pl.DataFrame(cells(positives - misses, 10, misses, 1990)).with_columns(r=pl.lit(name))

    # Group a has the lower recall, and group b has more misses.
    rows = pl.concat([group("a", 50, 45), group("b", 400, 200), group("c", 2000, 20)])
    result = review(rows, models=FROZEN, slices=["r"], priorities=costs(10))
    assert {finding.slice["r"] for finding in result.findings if finding.code == "weak-slice"} == {"a", "b"}
    (finding,) = (line for line in page(result) if line.startswith("Take note."))
    assert "Where r is b, m catches 200 of 400" in finding


def test_a_filter_that_narrowed_the_data_is_stated():
    rows = pl.DataFrame(ROWS | {"site": ["x", "y", "z", "z"] * 50})
    result = review_file(rows.write_csv(), options={"where": {"site": ["x", "y"]}})
    assert "100 cases" in page_one_row(result, "Data")
    assert "test, where site is x or y, including" in page_one_row(result, "Data")


def test_a_requirement_stands_apart_from_the_costs_with_the_rows_that_it_applied_to():
    result = review(scored(2000), tune_on=0.5, priorities=costs(5, require=["recall >= 0.8"]))
    assert "80%" in result.priorities[0].statement and "80%" not in page_one_row(result, "Costs")
    assert page_one_row(result, "Choice") == (
        "On the dataset test (tuning), its recall had to be at least 80%, with 95% confidence. That held."
    )


def test_a_rule_that_was_explored_is_not_said_to_be_set_or_tuned_beforehand():
    result = review(scored(2000), tune_on=0.5, explored={"m": {"threshold": 0.3}}, gates=["recall >= 0.5"])
    assert page_one_row(result, "Data").endswith("The rule was picked by looking at them, so no gate can pass.")
    assert result.verdict == "inconclusive" and "beforehand" not in " ".join(page(result))


@pytest.mark.slow
def test_the_same_data_as_last_time_is_said_once():
    for _ in range(2):
        result = review_file(pl.DataFrame(ROWS).write_csv(), history="h.sqlite", gates=["recall >= previous - 0.2"])
    for section in ("decision", "gates"):
        assert " ".join(section_lines(result, section)).count("This is the same data as the last run") == 1


@pytest.mark.slow
def test_rewording_the_stored_prose_changes_nothing_that_page_one_makes_from_the_fields():
    # The same rows choose the threshold and judge it, so the verdict's grounds give a doubt's message.
    result = review(scored(3000), priorities=costs(5, require=["recall >= 0.7"]), gates=["recall >= 0.6"])
    (doubt,) = (finding for finding in result.findings if finding.in_verdict)
    assert (result.verdict_cause, doubt.code, result.gates[0].cause) == ("gates_open", "exploratory", "bound")
    assert doubt.message in result.grounds and result.verdict_reason == f"{result.headline} {result.grounds}"
    reworded = result.with_fields(
        verdict_reason="Other words.",
        priorities=[result.priorities[0].with_fields(statement="Other words.")],
        findings=[one.with_fields(message="Other words.") if one is doubt else one for one in result.findings],
    )
    assert page(reworded) == page(result)
    assert sum("at least 70%" in line for line in page(result)) == 1


def test_a_result_that_marks_no_finding_still_shows_the_doubt_that_its_verdict_does_not_cite():
    result = review(scored(3000), priorities=costs(5, require=["recall >= 0.7"]), gates=["recall >= 0.6"])
    (cited,) = (finding.with_fields(in_verdict=None) for finding in result.findings if finding.in_verdict)
    other = cited.with_fields(code="overlap", message="Another doubt.")
    earlier = result.with_fields(verdict_cause=None, headline=None, grounds=None, findings=[cited, other])
    assert any(line.startswith("Take note. Another doubt.") for line in page(earlier))
