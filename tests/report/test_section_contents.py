"""The figures and names in the sections after page one."""

import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from page_text import page_of, section_lines
from support import EXAMPLES, FROZEN, cells, costs, pdf_pages, refusal, review, scored

import cmx_report

DATA = cells(16, 10, 30, 144)
TWO = {"old": {"score": "old", "threshold": 0.5}, "new": {"score": "new", "threshold": 0.5}}


def test_notes_keep_their_lists():
    notes = "Before release:\n- ask legal\n- retrain on\n  new data\n\n3. third\n4. <fourth>"
    page = page_of(review(DATA, models=FROZEN, report={"notes": notes}))
    section = re.sub(r">\s+<", "><", re.search(r'<section id="notes">.*?</section>', page, re.DOTALL)[0])
    assert "<p>Before release:</p><ul><li>ask legal</li><li>retrain on new data</li></ul>" in section
    assert re.findall(r'list-item (\d)">(.*?)</li>', section.split("<ol>")[1]) == [
        ("3", "third"),
        ("4", "&lt;fourth&gt;"),
    ]


@pytest.mark.slow
def test_slices_give_counts_cost_and_the_chosen_metrics_for_both_models():
    # In the slice a, old has the matrix (30, 10, 10, 50) and new has (20, 5, 20, 55).
    rows = {
        "y": ([1] * 40 + [0] * 60) * 2,
        "old": ([1] * 30 + [0] * 10 + [1] * 10 + [0] * 50) * 2,
        "new": [1] * 20 + [0] * 20 + [1] * 5 + [0] * 55 + [1] * 40 + [0] * 60,
        "r": ["a"] * 100 + ["b"] * 100,
    }
    report = {"slice_metrics": ["precision", "accuracy"]}
    result = review(rows, models=TWO, candidate="new", slices=["r"], priorities=costs(3), report=report)
    table = re.sub(r" [\d.]+–[\d.]+%", "", " | ".join(section_lines(result, "slices")))
    assert (
        "Slice | Model | Misses | False alarms | Cost per case | Precision | Accuracy | "
        "a Weak 100 cases 40 positive cases | new | 20 | 5 | 0.650 | 80.0% | 75.0% | "
        "old | 10 | 10 | 0.400 | 75.0% | 80.0% | b 100 cases"
    ) in table


def test_a_small_slice_says_what_it_lacks():
    rows = cells(40, 40, 5, 45) | {"r": ["a"] * 9 + ["b"] * 71 + ["a"] + ["b"] * 4 + ["a", "b", "a"] * 15}
    assert " ".join(section_lines(review(rows, models=FROZEN, slices=["r"]), "slices")).count("(too few positive") == 1


def test_a_table_of_slices_that_are_all_too_small_is_left_out():
    rows = cells(80, 40, 20, 60) | {"few": ["a", "b"] * 100, "many": list("cdefghijkl") * 20}
    lines = section_lines(review(rows, models=FROZEN, slices=["few", "many"]), "slices")
    assert [line.split()[1] for line in lines if line.startswith("By ")] == ["few"]
    assert lines[2].startswith("Only metrics.csv has the slices by many")


@pytest.mark.parametrize(
    ("weak", "ending"),
    [
        ("a", ""),
        ("ab", " It also falls short where r is b."),
        ("abcde", " It also falls short where r is b. The tables mark more weak slices."),
    ],
)
def test_the_lead_gives_each_weak_slice_that_it_names_a_sentence(weak, ending):
    parts = [pl.DataFrame(cells(10, 5, 90, 95) | {"r": name}) for name in weak]
    rows = pl.concat([*parts, pl.DataFrame(cells(950, 50, 50, 950) | {"r": "z"})])
    lead = section_lines(review(rows, models=FROZEN, slices=["r"]), "slices")[1]
    assert lead.endswith(f"Where r is a, m falls short by more than chance explains.{ending}")


@pytest.mark.parametrize(
    ("slices", "counted"), [(10, "10 of the 10 slices are"), (70, "20 of the 20 slices listed are")]
)
def test_the_count_of_small_slices_says_when_it_leaves_some_out(slices, counted):
    rows = pl.concat(pl.DataFrame(cells(4, 1, 1, 4) | {"r": f"s{number}"}) for number in range(slices))
    assert f"But {counted} too small" in section_lines(review(rows, models=FROZEN, slices=["r"]), "slices")[1]


@pytest.mark.parametrize("thresholds", [[], [0.1, 0.3, 0.5, 0.7]], ids=["all", "listed"])
@pytest.mark.parametrize(("miss", "alarm"), [(6, 1), (2, 6)])
def test_the_winners_are_those_of_a_brute_force_search(thresholds, miss, alarm):
    rows = scored(400, 3, {"a": 1.5, "b": 1.7})
    models = {name: {"score": name} for name in "ab"}
    result = review(rows, models=models, thresholds=thresholds, priorities=costs(miss, alarm))
    chosen, is_positive = next(record for record in result.recommendations if record.best), rows["y"] == 1

    def cost(model, threshold, ratio):
        is_flagged = rows[model] >= threshold
        return ratio * np.sum(is_positive & ~is_flagged) + np.sum(~is_positive & is_flagged)

    winners, lines = result.priorities[0].stability.winners, section_lines(result, "priorities")
    assert [winner.ratio for winner in winners] == pytest.approx(miss / alarm * np.array([0.1, 0.2, 0.5, 1, 2, 5, 10]))
    for winner in winners:
        least = min(cost(name, at, winner.ratio) for name in models for at in thresholds or [*rows[name], 2])
        excess = cost(chosen.model, chosen.threshold, winner.ratio) / least - 1
        assert cost(winner.model, winner.threshold, winner.ratio) == pytest.approx(least)
        assert winner.excess == pytest.approx(excess, abs=1e-4)
        ratio = float(f"{winner.ratio if miss > alarm else 1 / winner.ratio:.3g}")
        (line,) = (line for line in lines if line.startswith(f"{ratio:g} | {winner.model} at "))
        shown = line.split(" | ")[2]
        assert (0 if shown == "no extra" else float(shown.removesuffix("% more").replace(",", ""))) == pytest.approx(
            100 * excess, abs=0.51
        )
    assert any("among thresholds that are listed" in line for line in lines) == bool(thresholds)


def test_provenance_names_the_config_and_each_models_file():
    lines = section_lines(cmx_report.run(EXAMPLES["spam"]), "data")
    assert "Config file | spam.yaml" in lines
    for model in ("keywords", "neural"):
        assert f"{model} | Scores from ../../examples/data/spam-{model}.csv, in the column score." in lines


def test_a_failed_gate_shows_its_upper_bound_and_the_corrected_level():
    rows = pl.concat(
        pl.DataFrame(cells(caught, 10, 100 - caught, 90)).with_columns(r=pl.lit(name))
        for name, caught in (("a", 40), ("b", 95))
    )
    lines = section_lines(review(rows, models=FROZEN, gates=[{"check": "recall >= 0.8", "in_each": "r"}]), "gates")
    # The Clopper-Pearson bounds of 40 in 100 from above at 97.5%, and of 95 in 100 from below at 95%.
    assert lines[1:4] == [
        "Status | Gate | Where | Measured | Allowing for chance | Limit",
        "Fail | recall >= 0.8 | test, r = a | 40.0% | at most 50.3% 97.5% confidence | 80.0%",
        "Pass | recall >= 0.8 | test, r = b | 95.0% | at least 89.8% | 80.0%",
    ]


@pytest.mark.slow
def test_sections_that_would_only_repeat_page_one_are_left_out():
    def sections(result):
        return set(re.findall(r'<section id="(\w+)"', page_of(result)))

    assert not {"models", "matrices"} & sections(review(DATA, models=FROZEN))
    assert {"models", "matrices"} <= sections(cmx_report.run(EXAMPLES["fraud"]))


def test_the_glossary_is_in_alphabetical_order_and_has_no_bare_abbreviation():
    entries = section_lines(review(scored(300)), "glossary")[1:]
    terms = [entry.split(". ")[0].casefold() for entry in entries]
    assert terms == sorted(terms) and {"interval", "recall"} <= set(terms)
    assert not re.search(r"\b(TP|FP|FN|TN)\b", " ".join(entries))


def test_the_glossary_leaves_out_metrics_that_no_section_shows():
    result = review(scored(300), gates=["f2 >= 0.1"], report={"sections": ["gates", "glossary"]})
    terms = {entry.split(". ")[0] for entry in section_lines(result, "glossary")[1:]}
    assert {"Recall", "F2", "Doubt"} <= terms and not {"Log loss", "Baseline", "Slice", "Net benefit"} & terms


@pytest.mark.slow
@pytest.mark.parametrize("config", ["cancer", "digits", "loans", "sweep", "triage"])
def test_the_pdfs_glossary_has_only_terms_that_its_pages_print(config):
    result = cmx_report.run(EXAMPLES[config])
    result.write(".", "pdf")
    printed, _, glossary = " ".join(pdf_pages("report.pdf")).rpartition(" Glossary ")
    terms = [entry.split(". ")[0] for entry in section_lines(result, "glossary")[1:]]
    terms = [term for term in terms if f"{term}. " in glossary]
    printed = re.sub(r"[\s\ufffe-]", "", printed).casefold()
    assert len(terms) > 8 and [term for term in terms if re.sub(r"[\s-]", "", term).casefold() not in printed] == []


@pytest.mark.slow
def test_the_config_chooses_the_tables_metrics():
    data, chosen = scored(500, gaps={"old": 1, "new": 2}), ["f2", "lr_positive", "auroc"]
    result = review(data, models=TWO, report={"metrics": chosen})
    titles = ["F2", "Positive likelihood ratio", "AUROC"]
    assert section_lines(result, "models")[2].split(" | ")[2:5] == titles
    assert [line.split(" | ")[0][:-2] for line in section_lines(result, "metrics")[3:-1]] == titles
    assert "likelihood" not in " ".join(section_lines(review(data, models=TWO), "metrics"))
    assert "report.metrics" in refusal(review, data, models=TWO, report={"metrics": ["macro_f1"]})


@pytest.mark.slow
@pytest.mark.parametrize("key", ["cases", "labelled", "psi", "cost", "gini"])
def test_any_metric_can_be_chosen(key):
    result = review(scored(500, gaps={"old": 1, "new": 2}), models=TWO, report={"metrics": key})
    assert len(result.write(".", "html,md,figures")) > 3 and len(section_lines(result, "metrics")) >= 4


@pytest.mark.slow
def test_what_only_tuned_or_was_frozen_is_left_out():
    data = scored(600, gaps={"old": 1, "new": 2})
    assert 'id="priorities"' not in page_of(review(data, models=TWO, priorities=costs(3)))
    tuned = review(data, models={"new": {"score": "new"}}, thresholds=[0.3, 0.5], tune_on=0.5, priorities=costs(3))
    assert 'id="priorities"' in page_of(tuned) and "tuning" not in " ".join(section_lines(tuned, "matrices"))
    assert tuned.plot("matrices", dataset=tuned.tuned_on).texts


@pytest.mark.slow
@pytest.mark.parametrize(
    ("section", "link", "shown"),
    [
        ("decision", "Details", "recall &gt;= 0.75.*region = west"),
        ("decision", "See the slice", "<bdi>west</bdi>"),
        ("gates", "See the evidence", "<bdi>west × app</bdi>"),
    ],
)
def test_a_link_names_the_row_that_shows_it(section, link, shown):
    page = page_of(cmx_report.run(EXAMPLES["fraud"]))
    target = re.search(rf'<section id="{section}".*?href="#([\w-]+)">{link}<', page, re.DOTALL)[1]
    assert re.search(shown, re.search(rf'<(tr|tbody) id="{target}".*?</\1>', page, re.DOTALL)[0], re.DOTALL)


def test_findings_of_one_kind_are_led_by_the_candidates_and_do_not_claim_the_same_figures():
    data = scored(3000)
    data |= {"timid": 0.3 + (data["s"] - 0.3) / 10, "high": data["s"] ** 0.2}
    models = {name: {"score": name, "threshold": 0.3} for name in ("high", "timid")}
    (line,) = [
        one for one in section_lines(review(data, models=models, candidate="timid"), "gates") if "(miscal" in one
    ]
    assert "the scores of timid are too timid" in line and "also found for high." in line


def test_dates_that_are_sliced_by_week_are_called_weeks():
    result = cmx_report.run(EXAMPLES["decay"])
    assert "In week “2027-W06”" in result.verdict_reason
    assert any(line.startswith("By week ") for line in section_lines(result, "slices"))


@pytest.mark.parametrize("seed", range(4))
def test_a_model_that_is_not_shown_in_detail_can_be_named_as_cheapest_at_other_costs(seed):
    gaps = {f"m{index}": 2.0 for index in range(12)}
    models = {name: {"score": name} for name in gaps}
    result = review(scored(400, seed, gaps), models=models, priorities=costs(5), report={"top": 1})
    others = {winner.model for winner in result.priorities[0].stability.winners} - set(result.featured)
    result.write(".", "html")
    table = Path("report.html").read_text("utf-8").partition('class="tight winners"')[2].partition("</table>")[0]
    assert others and all(f"<bdi>{name}</bdi>" in table for name in others)
