"""Each doubt holds back the gates that it touches, beside an honest job that stays green."""

from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest
from scipy import special
from support import FROZEN, PLAIN, cells, codes, costs, pdf_pages, refusal, review, scored

import cmx_report

GOOD = {"s": 3.4}
EXCEPTION = {"approved_by": "Risk", "reason": "Retraining", "expires": "2099-01-01"}


def outcomes(result):
    return [(gate.status, *(gate.doubts or ())) for gate in result.gates]


def in_sites(shares, seed=0, rows=3000, gaps=GOOD):
    return scored(rows, seed, gaps) | {"site": np.random.default_rng(seed + 1).choice(len(shares), rows, p=shares)}


def of_datasets(tuning, test, **config):
    frames = {"tuning": pl.DataFrame(tuning), "test": pl.DataFrame(test)}
    return cmx_report.run(PLAIN | {"tune_on": "tuning"} | config, data=frames)


EIGHT_SITES = in_sites([1 / 8] * 8)
BY_SITE = {"cluster": "site", "models": FROZEN}


def test_a_doubt_holds_back_a_pass_and_leaves_a_failure_and_a_plain_fact():
    gates = ["recall >= 0.6", "cases >= 100", {"check": "recall >= 0.7", "evidence": "estimate"}]
    result = review(EIGHT_SITES, gates=gates, **BY_SITE)
    assert outcomes(result) == [("inconclusive", "few-clusters"), ("pass",), ("pass",)]
    assert result.headline == "The cases come from too few clusters, so add more clusters before you decide on “m”."
    assert "confidence" not in result.gates[0].reason
    failed = review(EIGHT_SITES, gates=["recall >= 0.6", "fpr <= 0.001"], **BY_SITE)
    assert failed.verdict == "fail" and outcomes(failed)[1] == ("fail",)


def test_more_cases_are_not_asked_for_where_a_doubt_would_remain():
    result = review(EIGHT_SITES, gates=["recall >= 0.985"], **BY_SITE)
    assert result.gates[0].doubts == ["few-clusters"] and result.gates[0].cases_needed is None
    assert "Gather" not in result.verdict_reason


def test_an_exception_cannot_rest_on_a_check_that_is_in_doubt():
    gates = [{"check": "fpr <= 0.001", "exception": {"check": "fpr <= 0.5", **EXCEPTION}}]
    result = review(EIGHT_SITES, gates=gates, **BY_SITE)
    assert result.verdict == "fail" and result.exceptions[0].checks[0].doubts == ["few-clusters"]
    assert review(EIGHT_SITES, gates=gates, accept={"few-clusters": "All sites"}, **BY_SITE).verdict == "pass"


@pytest.mark.slow
def test_an_accepted_doubt_is_shown_with_its_reason_in_every_output():
    reason = "These are <all> our sites"
    result = review(EIGHT_SITES, gates=["recall >= 0.6"], accept={"few_clusters": reason}, **BY_SITE)
    assert (result.verdict, result.accepted) == ("pass", {"few-clusters": reason})
    assert result.headline == "“m” is fit for use, with 1 accepted doubt."
    result.write("out", ["pdf", "html", "md", "junit"])
    assert reason in pdf_pages("out/report.pdf")[0]
    assert "These are &lt;all&gt; our sites" in Path("out/report.html").read_text()
    assert "These are \\<all\\> our sites" in Path("out/summary.md").read_text()
    assert reason in ElementTree.parse("out/junit.xml").find(".//skipped").text


def test_accepting_one_doubt_lets_no_other_through():
    result = review(EIGHT_SITES, gates=["recall >= 0.6"], accept={"rows-dropped": "Known"}, **BY_SITE)
    assert (result.verdict, result.accepted) == ("inconclusive", None)


@pytest.mark.parametrize(
    ("accept", "expected"),
    [
        ({"few-cluster": "All"}, "few-clusters"),
        ({"weak-slice": "Known"}, "is not the code of a doubt"),
        ({"few-clusters": " "}, "accept.few-clusters"),
        ({"few-clusters": None}, "accept.few-clusters"),
        ({"few-clusters": False}, "give the reason"),
        (["few-clusters"], "accept"),
    ],
)
def test_only_a_doubt_with_a_reason_can_be_accepted(accept, expected):
    assert expected in refusal(review, cells(5, 5, 5, 5), accept=accept)


def test_clusters_count_by_their_effective_number():
    unequal, equal = in_sites([0.2] * 4 + [0.2 / 56] * 56), in_sites([1 / 40] * 40)
    sizes = np.bincount(unequal["site"])
    result = review(unequal, gates=["recall >= 0.6"], **BY_SITE)
    assert f"amount to only {sizes.sum() ** 2 / (sizes**2).sum():.0f} clusters" in result.verdict_reason
    assert review(equal, gates=["recall >= 0.6"], **BY_SITE).verdict == "pass"


def test_a_class_that_is_crowded_into_few_clusters_puts_only_its_own_gates_in_doubt():
    rows = in_sites([1 / 200] * 200, rows=6000)
    rows["y"] = rows["y"] * (rows["site"] < 10)
    result = review(rows, gates=["recall >= 0.5", "fpr <= 0.6"], **BY_SITE)
    assert outcomes(result) == [("inconclusive", "few-clusters"), ("pass",)]


def test_a_slice_of_few_clusters_is_in_doubt_alone():
    rows = in_sites([1 / 100] * 100)
    rows["region"] = np.where(rows["site"] < 10, "east", "west")
    result = review(rows, gates=[{"check": "recall >= 0.5", "in_each": "region"}], **BY_SITE)
    assert outcomes(result) == [("inconclusive", "few-clusters"), ("pass",)]


@pytest.mark.parametrize(("heavy", "expected"), [(200, ("inconclusive", "dominant-weights")), (3, ("pass",))])
def test_weights_that_a_few_cases_dominate(heavy, expected):
    rows = cells(990, 100, 10, 1900) | {"w": [heavy] * 20 + [1] * 2980}
    result = review(rows, weight="w", models=FROZEN, gates=["recall >= 0.5", "fpr <= 0.2"])
    assert outcomes(result) == [expected, ("pass",)]


@pytest.mark.parametrize(("top", "expected"), [({}, ("inconclusive", "heavy-tailed-cost")), ({"max": 5000}, ("pass",))])
def test_a_heavy_tailed_cost_needs_its_largest_amount(top, expected):
    rows = cells(990, 100, 10, 1900) | {"amount": [5000] * 3 + [1] * 2997}
    priorities = costs({"column": "amount", **top})
    result = review(rows, models=FROZEN, priorities=priorities, gates=["cost <= 100", "recall >= 0.9"])
    assert outcomes(result) == [expected, ("pass",)]


def test_an_average_may_leave_out_only_a_class_that_a_slice_lacks():
    labels, job = ["a", "b"] * 600 + ["c"] * 300, {"models": {"m": {"prediction": "d"}}, "classes": list("abc")}
    never_c = review({"y": labels, "d": labels[:1200] + ["a"] * 300}, gates=["macro_precision >= 0.5"], **job)
    assert outcomes(never_c) == [("inconclusive", "class-left-out")] and "leaves out “c”" in never_c.headline
    gates = ["macro_recall >= 0.5", "weighted_recall >= 0.5"]
    declared = review({"y": labels[:1200], "d": labels[:1200]}, gates=gates, **job)
    assert outcomes(declared) == [("inconclusive", "class-left-out"), ("pass",)]
    rows = {"y": labels, "d": labels, "shop": ["x"] * 600 + ["z"] * 900}
    assert review(rows, gates=[{"check": "macro_recall >= 0.5", "in_each": "shop"}], **job).verdict == "pass"


@pytest.mark.parametrize("model", [{"score": "y", "threshold": 0.5}, {"prediction": "y"}])
def test_a_model_that_reads_the_labels_passes_nothing_however_few_they_are(model):
    result = review(cells(5, 0, 0, 200), models={"m": model}, gates=["accuracy >= 0.9"])
    assert outcomes(result) == [("inconclusive", "suspiciously-perfect")]


def test_a_site_that_is_never_labelled_puts_the_gates_that_need_labels_in_doubt():
    rows = pl.DataFrame(in_sites([0.7, 0.3])).with_columns(y=pl.when(pl.col("site") == 0).then("y"))
    result = review(
        rows, models=FROZEN, unlabelled="pending", slices="site", gates=["recall >= 0.8", "alert_rate <= 0.6"]
    )
    assert outcomes(result) == [("inconclusive", "selective-labels"), ("pass",)]
    assert result.headline.startswith("Being labelled depends on “site”, so label a random sample")


def test_a_confidence_is_no_score():
    rows = scored(3000)
    result = review(rows | {"s": np.maximum(rows["s"], 1 - rows["s"])}, gates=["auroc >= 0.3"])
    assert result.verdict == "inconclusive" and "confidence-not-score" in result.gates[0].doubts


def test_a_confidence_is_found_where_most_cases_are_positive_and_so_it_still_ranks():
    random = np.random.default_rng(0)
    chance = special.expit(random.normal(1.5, 1.5, 5000))
    result = review({"y": (random.random(5000) < chance).astype(int), "s": np.maximum(chance, 1 - chance)})
    assert result.measured("m").metrics["auroc"].value > 0.7 and "confidence-not-score" in codes(result)


def test_any_model_beats_a_baseline_that_is_misread():
    rows = scored(3000, gaps={"s": 2, "old": -2})
    models = {"old": {"score": "old", "threshold": 0.5}, **FROZEN}
    result = review(rows, models=models, gates=["recall >= baseline", "recall >= 0.5"])
    assert outcomes(result) == [("inconclusive", "inverted-scores"), ("pass",)]


def test_a_threshold_on_another_scale_passes_no_gate_that_needs_it():
    rows = scored(3000, gaps=GOOD)
    result = review(rows | {"s": 1 + 99 * rows["s"]}, models=FROZEN, gates=["recall >= 0.9", "auroc >= 0.9"])
    assert outcomes(result) == [("inconclusive", "thresholds-outside-scores"), ("pass",)]


def test_flagged_cases_alone_can_pass_on_precision_and_not_on_recall():
    rows = {"y": [1] * 900 + [0] * 100, "s": np.linspace(0.99, 0.51, 1000)}
    result = review(rows, models=FROZEN, gates=["precision >= 0.8", "recall >= 0.8"])
    assert outcomes(result) == [("pass",), ("inconclusive", "thresholds-outside-scores")]


def test_a_reversed_gate_is_in_doubt_unless_it_is_one_side_of_a_range():
    rows = cells(700, 100, 300, 1900)
    result = review(rows, models=FROZEN, gates=["recall <= 0.9", "fpr <= 0.1"])
    assert outcomes(result) == [("inconclusive", "reversed-gate"), ("pass",)]
    assert review(rows, models=FROZEN, gates=["recall <= 0.9", "recall >= 0.5"]).verdict == "pass"
    advice = {"check": "recall >= 0.5", "advisory": True}
    assert review(rows, models=FROZEN, gates=["recall <= 0.9", advice]).verdict == "inconclusive"
    assert review(rows, models=FROZEN, gates=["cases <= 10000"]).verdict == "pass"
    three = {"y": list("abc") * 300, "d": list("aba") * 300}
    job = {"classes": list("abc"), "models": {"m": {"prediction": "d"}}}
    assert review(three, gates=["recall[a] >= 0.5", "recall[c] <= 0.9"], **job).verdict == "inconclusive"


def test_a_band_that_reviews_most_cases_needs_a_cap():
    rows, models = scored(3000, gaps={"s": 0}), {"m": {"score": "s", "review_from": 0.05, "threshold": 0.9}}
    job = {"models": models, "priorities": {"p": {"costs": {"false_negative": 9, "false_positive": 9, "review": 1}}}}
    result = review(rows, gates=["precision >= 0.9"], **job)
    assert outcomes(result) == [("inconclusive", "mostly-reviewed")]
    assert result.gates[0].reason.startswith("With each reviewed case counted as decided rightly, its precision is")
    assert review(rows, gates=["precision >= 0.9", "review_rate <= 0.999"], **job).verdict == "pass"
    skipped = {"check": "review_rate <= previous", "needs_previous": False}
    assert review(rows, gates=["precision >= 0.9", skipped], history="h.sqlite", **job).verdict == "inconclusive"
    regions = {"y": [1, 0] * 1500, "s": [0.5] * 1000 + [0.95, 0.01] * 1000, "region": ["east"] * 1000 + ["west"] * 2000}
    in_each = review(regions, gates=[{"check": "recall >= 0.9", "in_each": "region"}], **job)
    assert outcomes(in_each) == [("inconclusive", "mostly-reviewed"), ("pass",)]


def test_a_column_of_a_models_own_file_is_the_label_if_it_has_its_name_and_never_errs():
    rows = pl.DataFrame(cells(90, 10, 10, 190)).with_row_index("case")
    job = {"id": "case", "models": {"m": {"prediction": "y", "path": "own.csv"}}, "gates": ["accuracy >= 0.8"]}
    for own, expected in ((rows, "inconclusive"), (rows.with_columns(y=(pl.col("s") > 0.5).cast(int)), "pass")):
        own.select("case", "y").write_csv("own.csv")
        assert review(rows, **job).verdict == expected


@pytest.mark.parametrize("digits", [2, 4, 12])
@pytest.mark.parametrize("copied", [3000, 1500])
def test_a_shuffled_copy_of_the_tuning_rows_is_recognised_by_its_scores(digits, copied):
    tuning, fresh = (pl.DataFrame(scored(3000, seed, GOOD)).with_columns(pl.col("s").round(digits)) for seed in (0, 1))
    test = pl.concat([tuning.head(copied), fresh.head(3000 - copied)]).sample(fraction=1, shuffle=True, seed=0)
    is_recognised = digits > 2 or copied == 3000
    expected = ("inconclusive", "tune-test-overlap") if is_recognised else ("pass",)
    assert outcomes(of_datasets(tuning, test, gates=["recall >= 0.7"])) == [expected]
    assert of_datasets(tuning, fresh, gates=["recall >= 0.7"]).verdict == "pass"


def test_tables_of_counts_may_coincide():
    table = {"y": [0] * 5 + [1] * 5, "s": [0.1, 0.3, 0.5, 0.7, 0.9] * 2, "n": [900, 90, 9, 1, 1, 1, 1, 9, 90, 900]}
    assert of_datasets(table, pl.DataFrame(table).reverse(), count="n", gates=["recall >= 0.7"]).verdict == "pass"


def test_shared_clusters_matter_only_if_something_was_chosen():
    tuning, test = (in_sites([1 / 100] * 100, seed) for seed in (0, 5))
    job = {"cluster": "site", "gates": ["recall >= 0.7", "auroc >= 0.7"]}
    assert outcomes(of_datasets(tuning, test, **job)) == [("inconclusive", "tune-test-overlap"), ("pass",)]
    assert of_datasets(tuning, test, models=FROZEN, **job).verdict == "pass"


@pytest.mark.slow
@pytest.mark.parametrize("accept", [{}, {"exploratory": "A first look"}])
def test_no_sentence_claims_its_confidence_on_rows_that_chose(accept):
    result = review(scored(3000, gaps=GOOD), priorities=costs(5), gates=["recall >= 0.7"], accept=accept)
    assert result.verdict == ("pass" if accept else "inconclusive")
    result.write("out", ["pdf", "md"])
    assert "ith 95% confidence" not in " ".join([*pdf_pages("out/report.pdf"), Path("out/summary.md").read_text()])


@pytest.mark.parametrize(
    ("evidence", "gate", "expected"),
    [
        ("bound", "fpr <= 0.5", "fail"),
        ("estimate", "fpr <= 0.5", "pass"),
        ("bound", {"check": "recall >= 0.9", "exception": {"check": "recall >= 0.3", **EXCEPTION}}, "pass"),
        ("bound", {"check": "recall >= 0.3", "exception": {"check": "recall >= 0.2", **EXCEPTION}}, "fail"),
        ("bound", {"check": "fpr <= 0.001", "exception": {"check": "fpr <= 0.5", **EXCEPTION}}, "fail"),
    ],
)
def test_a_requirement_that_the_judged_rows_break_fails_the_review(evidence, gate, expected):
    priorities = {"p": {"require": ["recall >= 0.9"], "evidence": evidence}}
    result = of_datasets(scored(3000, 0, GOOD), scored(3000, 1, {"s": 2}), priorities=priorities, gates=[gate])
    assert "requirement-broken" in codes(result) and result.verdict == expected


@pytest.mark.slow
def test_the_remedies_name_config_keys_without_backticks():
    rows = scored(3000, gaps={"s": 0})
    priorities = {"p": {"costs": {"false_negative": 9, "false_positive": 9, "review": 1}}}
    models = {"m": {"score": "s", "review_from": 0.5001, "threshold": 0.9999}}
    folded = rows | {"s": np.maximum(rows["s"], 1 - rows["s"])}
    result = review(folded, models=models, priorities=priorities, gates=["precision >= 0.9"])
    assert {"mostly-reviewed", "confidence-not-score"} <= codes(result)
    result.write("out", "pdf")
    pages = " ".join(pdf_pages("out/report.pdf"))
    assert "review_rate" in pages and "prediction_score" in pages and "`" not in pages


def test_a_gate_on_scores_blames_the_choice_of_model():
    models = {"m": {"score": "s"}, "n": {"score": "t"}}
    result = review(scored(3000, gaps={"s": 3, "t": 2}), models=models, gates=["auroc >= 0.8"])
    assert result.gates[0].reason.endswith("But these cases also chose the model and the threshold.")
