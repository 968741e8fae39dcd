"""What the reports say where several datasets are judged, or there are sites."""

import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from page_text import page_one_row, section_lines
from scipy import special
from support import FROZEN, cells, costs, hospitals, pdf_pages, review, review_each

import cmx_report

TWO = {"old": {"score": "t", "threshold": 0.5}, "new": {"score": "s", "threshold": 0.5}}
COUNTS = {
    "north": (90, 10, 10, 190),
    "south": (170, 10, 30, 190),
    "east": (120, 30, 80, 170),
    "west": (190, 5, 10, 195),
}
FOUR = {name: pl.DataFrame(cells(*own)) for name, own in COUNTS.items()}
PARTS = hospitals(dict.fromkeys("abcd", 0), rows=3000)
SWAPPED = PARTS | {"c": PARTS["c"].rename({"s": "t", "t": "s"})}


def section_ids(result):
    result.write("written", "html")
    return re.findall(r'<section id="(\w+)"', Path("written/report.html").read_text("utf-8"))


@pytest.mark.slow
def test_page_one_gives_each_datasets_figures_and_names_the_weakest():
    result = review_each(FOUR)
    lines = section_lines(result, "decision")
    for name, (tp, fp, fn, tn) in COUNTS.items():
        (row,) = (line for line in lines if line.startswith(f"{name} | "))
        assert f"| {tp + fp + fn + tn} |" in row and f"{tp / (tp + fn):.1%} | {tp / (tp + fp):.1%}" in row
    assert page_one_row(result, "Datasets").startswith("m is weakest on east, where its cost per case is 0.275,")
    assert page_one_row(result, "Effect").startswith("On south, in these")
    assert "m, on south" in lines and any("below are for south alone" in line for line in lines)


@pytest.mark.slow
def test_one_judged_dataset_gains_nothing():
    result = review_each({name: FOUR[name] for name in ("north", "south")}, tune_on="north")
    assert not {"datasets", "sites"} & set(section_ids(result))
    assert not any(line.startswith("Datasets") or "below are for" in line for line in section_lines(result, "decision"))
    assert not any("each dataset" in line for name in ("curves", "metrics") for line in section_lines(result, name))


def test_the_dataset_that_only_tuned_is_not_among_them():
    result = review_each(FOUR, tune_on="east")
    assert "weakest on south" in page_one_row(result, "Datasets")
    assert not any(line.startswith("east") for line in section_lines(result, "decision"))


@pytest.mark.slow
def test_the_lead_says_whether_one_model_wins_everywhere():
    same, split = (review_each(parts, models=TWO, baseline="old") for parts in (PARTS, SWAPPED))
    assert section_lines(same, "datasets")[1].startswith(
        "new has the lowest cost per case on all 4 datasets. Against old, new is clearly better on all 4 datasets."
    )
    assert section_lines(split, "datasets")[1].startswith(
        "No model does best everywhere. new has the lowest cost per case on a, b and d, and old on c. "
        "Against old, new is clearly better on a, b and d, but clearly worse on c."
    )
    assert same.headline == "“new” does best on all 4 datasets."
    assert split.headline == "No model does best on every dataset."


@pytest.mark.parametrize(("datasets", "said"), [(2, "is clearly better on a."), (4, "is not clearly better or worse")])
def test_the_lead_allows_for_the_number_of_datasets(datasets, said):
    def frame(fixed, broken):
        new = [0.9] * fixed + [0.1] * broken + [0.9] * 100 + [0.1] * 100
        old = [0.1] * fixed + [0.9] * broken + new[-200:]
        return pl.DataFrame({"y": [1] * (len(new) - 100) + [0] * 100, "s": new, "t": old})

    parts = {"a": frame(16, 5)} | {name: frame(size, size) for size, name in enumerate("bcd"[: datasets - 1], 5)}
    assert said in section_lines(review_each(parts, models=TWO, baseline="old"), "datasets")[1]


def test_the_second_dataset_alone_does_not_keep_the_baseline():
    parts = PARTS | {"b": PARTS["b"].rename({"s": "t", "t": "s"})}
    assert "Keep" not in review_each(parts, models=TWO, baseline="old").headline


def test_a_gate_has_one_line_for_all_datasets_and_the_table_marks_each():
    result = review_each(FOUR, gates=["recall >= 0.86"])
    lines = section_lines(result, "decision")
    (gate,) = (line for line in lines if "| Recall |" in line and line.startswith("Fail"))
    assert "This fails on east, which is 1 of the 4 datasets. It catches 120 of 200" in gate
    marked = {line.split(" | ")[0] for line in lines if line.startswith(tuple(COUNTS))}
    assert marked == {"north Inconclusive", "south Inconclusive", "east Fail", "west"}


def test_the_advice_names_the_dataset_that_needs_cases():
    parts = {name: FOUR[name] for name in ("north", "west")}
    assert "more cases for “north” before" in review_each(parts, gates=["recall >= 0.86"]).headline


def test_an_exception_stands_under_the_line_of_its_gate():
    exception = {"check": "recall >= 0.5", "approved_by": "Ann", "reason": "r", "expires": "2999-01-01"}
    result = review_each(FOUR, gates=[{"check": "recall >= 0.8", "exception": exception}])
    (said,) = (line for line in section_lines(result, "decision") if line.startswith("Exception."))
    assert result.verdict == "pass" and "Ann" in said


@pytest.mark.slow
def test_the_curves_and_the_appendix_cover_every_dataset():
    result = review_each(PARTS, models=TWO)
    for name in ("roc_by_dataset", "calibration_by_dataset", "dataset_intervals"):
        assert set(PARTS) <= {text.get_text() for text in result.plot(name).texts}
    assert [label.get_text() for label in result.plot("dataset_heatmap").get_xticklabels()] == list(PARTS)
    aurocs = [f"{result.evaluation(name, 'new').metrics['auroc'].value:.3f}" for name in PARTS]
    assert " | ".join(["AUROC", *aurocs]) in section_lines(result, "metrics")


def test_a_forest_plot_puts_each_site_where_its_value_lies():
    ax = review(
        pl.concat(own.with_columns(hospital=pl.lit(name)) for name, own in FOUR.items()),
        models=FROZEN,
        sites="hospital",
    ).plot("forest")
    names = [text.get_text() for text in sorted(ax.texts[:6], key=lambda text: text.get_position()[1])]
    assert names == ["east", "south", "north", "west", "Typical hospital", "New hospital"]
    places = next(line for line in ax.lines if line.get_label() == "m").get_xdata()
    assert np.diff(places) / np.ptp(places) == pytest.approx(np.diff([0.6, 0.85, 0.9, 0.95]) / 0.35)


@pytest.mark.slow
def test_fifty_datasets_are_all_named_on_a_page_one_that_fits():
    parts = hospitals({f"clinic {index}": 0 for index in range(50)}, rows=60)
    result = review_each(parts, gates=["recall >= 0.5", "fpr <= 0.5"], report={"sections": ["datasets"]})
    result.write("out", "pdf")
    first = pdf_pages("out/report.pdf")[0]
    assert all(f"{name} " in first for name in parts) and "Record: " in first
    for name in parts:
        statuses = {gate.status for gate in result.gates if gate.dataset == name}
        assert (f"{name} ? " in first) == ("inconclusive" in statuses and "fail" not in statuses)


def test_the_summary_lists_every_dataset():
    review_each(FOUR).write("out", "md")
    assert all(f"| {name} |" in Path("out/summary.md").read_text("utf-8") for name in FOUR)


@pytest.mark.slow
@pytest.mark.parametrize(("column", "noun"), [("hospital", "hospital"), ("Store_ID", "store"), ("x7", "site")])
def test_page_one_says_what_to_expect_at_a_new_site(column, noun):
    rows = pl.concat(hospitals(dict(zip("abcde", (-1, -0.4, 0, 0.5, 1), strict=True))).values())
    result = review(rows.rename({"hospital": column}), models=FROZEN, sites=column)
    new = next(one.new_site for one in result.sites if one.metric == "recall")
    said = f"At a new {noun}, expect recall between {new.low:.0%} and {new.high:.0%}, and specificity"
    assert page_one_row(result, "Sites").startswith(said)
    assert not any("does not ask for this" in line for line in section_lines(result, "slices"))


@pytest.mark.parametrize(
    ("check", "is_at_risk"),
    [("recall >= 0.5", True), ("recall >= 0.1", False), ("fpr <= 0.13", True), ("fpr <= 0.6", False)],
)
def test_page_one_says_if_a_new_site_may_miss_a_limit(check, is_at_risk):
    rows = pl.concat(hospitals(dict(zip("abcde", (-1, -0.4, 0, 0.5, 1), strict=True))).values())
    assert (
        "may miss the limit" in page_one_row(review(rows, models=FROZEN, sites="hospital", gates=[check]), "Sites")
    ) == is_at_risk


def test_the_section_lists_a_site_that_is_left_out():
    parts = FOUR | {"empty": pl.DataFrame(cells(0, 5, 0, 50))}
    said = " ".join(section_lines(review_each(parts, sites=list(parts)), "sites"))
    assert "empty is left out of recall, since there are no actual positives." in said


def untidy(seed):
    """Frames of which some lack a class or are tiny, under names that a page has to escape."""
    random, frames = np.random.default_rng(seed), {}
    for name in ("<b>a</b>", "$x$", "_c", "a long name " * 6 + "1", "a long name " * 6 + "2"):
        labels = random.integers(random.choice([1, 3, 3]), size=random.choice([2, 30, 200]))
        scores = special.softmax(2 * np.eye(3)[labels] + random.normal(size=(len(labels), 3)), axis=1)
        columns = {
            "k": labels,
            "said": scores.argmax(1),
            "y": labels == 1,
            "z": labels == 2,
            "flag": scores[:, 1] > 0.5,
        }
        frames[name] = pl.DataFrame(columns | dict(zip("rst", scores.T, strict=True)))
    return frames


@pytest.mark.slow
@pytest.mark.parametrize(
    "config",
    [
        {"models": TWO, "gates": ["recall >= 0.6", "auroc >= baseline"], "thresholds": [0.2, 0.5]},
        {"models": {"m": {"prediction": "flag"}}},
        {"priorities": costs(5, require=["recall >= 0.9999"])},
        {"priorities": {"p": {"costs": {"false_negative": 9, "false_positive": 3, "review": 0.5}}}},
        {"label": "k", "classes": list("012"), "models": {"m": {"scores": dict(zip("012", "rst", strict=True))}}},
        {"label": "k", "classes": list("012"), "models": {"m": {"prediction": "said"}}},
        {"label": ["y", "z"], "models": {"m": {"scores": {"y": "s", "z": "t"}}}},
    ],
)
def test_untidy_sites_are_drawn_in_every_task(config):
    frames = untidy(1)
    result = cmx_report.run(
        {"label": "y", "models": {"m": {"score": "s"}}, "sites": list(frames)} | config, data=frames
    )
    assert {"datasets", "sites"} <= set(section_ids(result))
    page = Path("written/report.html").read_text("utf-8")
    assert (
        "<b>a</b>" not in page
        and "&lt;b&gt;a&lt;/b&gt;" in page
        and "nan" not in re.findall(r"\w+", " ".join(section_lines(result, "sites")))
    )


@pytest.mark.slow
def test_page_one_speaks_of_the_dataset_whose_sites_may_miss_a_limit():
    alike, apart = (pl.concat(hospitals(dict.fromkeys("abcde", 0), seed=seed).values()) for seed in (0, 1))
    apart = apart.with_columns(s=pl.when(hospital="a").then(0.7 * pl.col("s")).otherwise("s"))
    gates = [{"check": "recall >= 0.3", "in_each": "hospital"}]
    said = page_one_row(review_each({"apart": apart, "alike": alike}, sites="hospital", gates=gates), "Sites")
    assert "5 hospitals in apart, the worst of 2 datasets. So some hospitals may miss the limit on recall" in said


@pytest.mark.slow
def test_page_one_counts_the_sites_behind_its_ranges():
    parts = FOUR | {"empty": pl.DataFrame(cells(0, 5, 0, 50))}
    assert "from 4 to 5 sites." in page_one_row(review_each(parts, sites=list(parts)), "Sites")


def test_the_drift_and_the_findings_name_their_datasets():
    result = review_each(PARTS | {"d": PARTS["d"].with_columns(pl.col("s") * 0.3)}, tune_on="a")
    said = page_one_row(result, "Drift")
    assert said.startswith("On b, the scores of m have hardly") and "The shift is large on d." in said
    result.write("out", "md")
    findings = [line for line in Path("out/summary.md").read_text("utf-8").splitlines() if line.startswith("- `")]
    assert findings and all(line.endswith("This is on “d”.") for line in findings)


def test_the_trend_follows_one_dataset_when_their_order_changes():
    def run(period, order):
        parts = hospitals(dict.fromkeys("abc", 0), seed=period)
        parts["c"] = parts["c"].with_columns(pl.col("s") * 0.6)
        frames = {name: parts[name] for name in order}
        result = review_each(frames, history="h.sqlite", name="weekly", period=period)
        result.write("out", "json")
        return result

    first, second = run(1, "acb"), run(2, "abc")
    assert (first.measured_on, second.measured_on) == ("c", "b") and not second.trend.tests.since_previous.moves
    assert second.trend.points[0].metrics["recall"] == first.evaluation("b", "m").points[0].metrics["recall"]
