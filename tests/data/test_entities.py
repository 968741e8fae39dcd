"""`decide_per` gives the review that the same data would, had it been saved with one row for each entity."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from entities import MEAN, by_patient, exact_mean, images, with_gaps
from scipy import special
from support import FROZEN, PLAIN, assert_same, codes, command, costs, counts, pdf_pages, refusal, review, write_config

import cmx_report
from cmx_report.config.schema import DecidePerConfig
from cmx_report.data.engines.local import entities
from cmx_report.support import limits

ROWS = images()
TWO = {"m": {"score": "s"}, "other": {"score": "t"}}
JOBS = {
    "tuned": {"models": TWO, "priorities": costs(3), "gates": ["recall >= 0.5"], "tune_on": 0.4},
    "weights and slices": {"models": TWO, "weight": "w", "slices": ["ward", {"column": "w", "bins": [3]}]},
    "clusters": {"models": TWO, "cluster": "family", "tune_on": 0.5},
    "folds": {"models": TWO, "fold": "k"},
    "groups": {"models": {"m": {"score": "s", "threshold_by": {"column": "ward", "min_cases": 5}}}},
    "band": {"priorities": {"p": {"costs": {"false_negative": 5, "false_positive": 2, "review": 0.3}}}},
    "amounts": {"priorities": costs({"column": "usd", "times": 2, "plus": 7}, {"column": "usd"})},
    "measures": {"models": {"m": {"score": "s", "measures": {"price": "usd"}}, "given": {"prediction": "d"}}},
}


@pytest.mark.parametrize(("seed", "job"), list(enumerate(JOBS)))
@pytest.mark.parametrize(("decide_per", "score"), [("patient", max), (MEAN, exact_mean)], ids=["max", "mean"])
def test_the_review_is_that_of_the_combined_rows(seed, job, decide_per, score):
    rows = images(seed=seed)
    ours = review(rows, decide_per=decide_per, id="image", **JOBS[job])
    theirs = review(by_patient(rows, score), id="patient", report={"words": {"case": "patient"}}, **JOBS[job])
    assert_same(ours, theirs)
    assert sum(dataset.rows_used for dataset in ours.datasets) == rows.height
    cases = ours.cases()
    assert cases.drop("rows").equals(theirs.cases())
    assert [dataset.rows_used for dataset in ours.datasets] == [
        cases.filter(dataset=dataset.name)["rows"].sum() for dataset in ours.datasets
    ]


@pytest.mark.parametrize("when", [">=", ">", "<=", "<"])
@pytest.mark.parametrize("width", [pl.Float64, pl.Float32])
def test_the_most_suspicious_score_follows_positive_when(when, width):
    rows, models = images(digits=1), {"m": {"score": "s", "threshold": 0.3, "positive_when": when}}
    ours = review(rows.cast({"s": width}), decide_per="patient", models=models)
    theirs = review(by_patient(rows, max if ">" in when else min), models=models)
    assert counts(ours, 0.3) == counts(theirs, 0.3)


@pytest.mark.parametrize("scores", [[0.2, 0.4], [0.1, 0.2, 0.6], [0.3], [-9.7, 0.3, 10.3], [10.3, 0.3, -9.7]])
@pytest.mark.parametrize(("when", "expected"), [(">=", "1"), (">", "0"), ("<=", "1"), ("<", "0")])
def test_a_mean_that_equals_the_threshold_is_at_it_in_any_order(scores, when, expected):
    rows = {"patient": ["a"] * len(scores) + ["b"], "y": [1] * len(scores) + [0], "s": [*scores, 0.9]}
    result = review(rows, decide_per=MEAN, models={"m": {"score": "s", "threshold": 0.3, "positive_when": when}})
    assert result.cases()["decision[m]"][0] == result.decide(rows)[0] == expected


@pytest.mark.parametrize("size", [1e-30, 1e300])
def test_a_mean_keeps_the_order_of_very_small_and_very_large_scores(size):
    result = review(ROWS.with_columns(pl.col("s") * size), decide_per=MEAN)
    assert result.cases()["score[m]"].to_numpy() / size == pytest.approx(by_patient(ROWS, exact_mean)["s"].to_numpy())


def test_the_mean_of_logits_is_that_of_their_probabilities():
    rows = {"patient": list("aabb"), "y": [1, 0, 0, 0], "s": [9.0, -1.0, 1.0, -2.0]}
    result = review(rows, decide_per=MEAN, models={"m": {"score": "s", "scale": "logit", "threshold": 0.7}})
    assert result.cases()["score[m]"].to_list() == pytest.approx(special.expit(rows["s"]).reshape(2, 2).mean(axis=1))
    assert result.decide(rows).to_list() == ["0"] * 4


@pytest.mark.parametrize(("decide_per", "expected"), [("patient", [0.6, 0.3]), (MEAN, [0.35, 0.25])])
def test_a_confidence_becomes_a_score_before_the_rows_are_combined(decide_per, expected):
    rows = {"patient": list("aabb"), "y": [1, 0, 0, 0], "d": [1, 0, 0, 0], "c": [0.6, 0.9, 0.7, 0.8]}
    result = review(rows, decide_per=decide_per, models={"m": {"prediction": "d", "prediction_score": "c"}})
    assert result.cases()["score[m]"].to_list() == expected


def test_one_class_among_several_and_unreadable_answers():
    rows = {"patient": list("aabbcc"), "y": list("xzyzyy"), "d": ["z", "y", "??", "hm", "y", "z"]}
    models = {"m": {"prediction": "d", "unreadable": {"treat_as": "x"}}}
    result = review(rows, decide_per="patient", classes=list("xyz"), positive="x", models=models)
    assert result.cases().select("label", "decision[m]").rows() == [("x", "not x"), ("not x", "x"), ("not x", "not x")]
    assert result.measured("m").metrics["unreadable_rate"].value == pytest.approx(1 / 3)
    assert result.decide(rows).to_list() == ["not x", "not x", "x", "x", "not x", "not x"]


def test_rows_are_combined_across_files_of_different_types_and_the_disk(monkeypatch):
    monkeypatch.setattr(limits, "ROW_MEMORY", 0)
    monkeypatch.setattr(entities, "_ENTITIES_IN_A_CHUNK", 70)
    rows = ROWS.with_columns(patient=pl.col("patient").str.strip_chars().str.replace("^0", "9000"))
    rows[:400].cast({"patient": pl.Int64, "s": pl.Float32}).write_parquet("p1.parquet")
    rows[400:].write_parquet("p2.parquet")
    job = PLAIN | {"models": FROZEN, "slices": ["ward"], "decide_per": "patient"}
    ours = cmx_report.run(job | {"datasets": {"test": {"glob": "p*.parquet"}}})
    theirs = review(by_patient(rows), models=FROZEN, slices=["ward"])
    assert_same(ours, theirs, keys=("value", "tp", "fp", "fn", "tn"))
    assert ours.cases()["id"].to_list() == by_patient(rows)["patient"].to_list()


def test_where_picks_rows_before_they_are_combined():
    ROWS.write_parquet("p.parquet")
    datasets = {"test": {"path": "p.parquet", "where": {"image": {"before": 500}}}}
    ours = cmx_report.run(PLAIN | {"models": FROZEN, "decide_per": "patient", "datasets": datasets})
    assert counts(ours) == counts(review(by_patient(ROWS[:500]), models=FROZEN)) and ours.datasets[0].rows_used == 500


def test_a_models_own_file_and_a_long_table_are_joined_on_rows_first():
    expected = review(by_patient(ROWS), models={name: {"score": name} for name in "st"})
    ROWS.select("image", "t").reverse().write_csv("t.csv")
    models = {"s": {"score": "s"}, "t": {"score": "t", "path": "t.csv"}}
    joined = review(ROWS.drop("t"), id="image", decide_per="patient", models=models)
    long = ROWS.unpivot(["s", "t"], index=["image", "patient", "y"], variable_name="model")
    sweep = review(long, id="image", decide_per="patient", models={"all": {"score": "value", "one_for_each": "model"}})
    repeated = review(long, id="image", decide_per="patient", models={"m": {"score": "value", "repeats": "model"}})
    aurocs = [expected.measured(name).metrics["auroc"].value for name in "st"]
    for result in (joined, sweep):
        assert [result.measured(name).metrics["auroc"].value for name in "st"] == pytest.approx(aurocs)
    assert repeated.measured("m").metrics["auroc"].value == pytest.approx(np.mean(aurocs))


def test_the_entity_may_be_the_id_and_a_repeated_id_offers_both_keys():
    assert review(ROWS, id="Patient", decide_per="patient").datasets[0].cases == 300
    message = refusal(review, ROWS, id="patient")
    assert "`decide_per`" in message and "`cluster`" in message
    assert "ids are repeated" in refusal(review, ROWS, id="family", decide_per="patient")
    assert "holds labels or a model's output" in refusal(review, ROWS, decide_per="y")


@pytest.mark.parametrize(
    "config",
    [
        {"weight": "v"},
        {"cluster": "v"},
        {"fold": "v"},
        {"slices": ["v"]},
        {"slices": [{"column": "v", "bins": [0.5]}]},
        {"sites": "v"},
        {"proxy_label": "v", "unlabelled": "pending"},
        {"models": {"m": {"score": "s", "threshold_by": "v"}}},
        {"case_list": {"top": 5, "columns": ["v"]}},
    ],
    ids=str,
)
def test_a_column_that_differs_within_an_entity_is_named_with_it(config):
    rows = {"patient": list("abcbd"), "y": [1, 0, 0, 0, 1], "s": [0.9, 0.1, 0.2, 0.3, 0.8], "v": [1, 0, 1, 1, 0]}
    assert refusal(review, rows, decide_per="patient", **config).startswith(
        "the frame 'test', row 4, column 'v': the value differs within patient 'b', "
        "from that at the frame 'test', row 2"
    )


def test_a_bin_or_a_period_has_to_agree_and_not_the_value():
    rows = {"patient": list("aab"), "y": [1, 0, 0], "s": [0.9, 0.1, 0.2], "age": [41, 42, 70]}
    rows["day"] = ["2026-01-05", "2026-01-20", "2026-02-01"]
    slices = [{"column": "age", "bins": [50]}, {"column": "day", "by": "month"}]
    result = review(rows, decide_per="patient", slices=slices)
    assert result.evaluation("test", "m", {"age": "under 50"}).cases == 1
    assert "column 'day'" in refusal(review, rows, decide_per="patient", slices=[{"column": "day", "by": "week"}])


def test_amounts_are_checked_as_totals():
    def cost(amounts, **keys):
        rows = {"patient": list("aaab"), "y": [1, 0, 1, 0], "s": [0.1] * 4, "usd": amounts}
        priorities = costs({"column": "usd", "plus": 100, **keys})
        return review(rows, decide_per="patient", models=FROZEN, priorities=priorities).cases()["cost"][0]

    assert (cost([1, 2, 4, None]), cost([1, None, 4, -1])) == (107, 105)
    assert "patient 'a', column 'usd': the value is missing" in refusal(cost, [1, 2, None, 8])
    assert "out of range (-2)" in refusal(cost, [1, -2, 4, 8])
    assert "above the cost's `max` of 6 (7)" in refusal(cost, [1, 2, 4, 0], max=6)


def pairs(**kinds):
    """So many patients of each kind, each with two rows of (label, score)."""
    rows = [(f"{kind}{index}", *row) for kind, (size, *own) in kinds.items() for index in range(size) for row in own]
    return pl.DataFrame(rows, ["patient", "y", "s"], orient="row")


GOOD = {"caught": (200, (1, 0.9), (0, 0.1)), "well": (400, (0, 0.1), (0, 0.2))}


@pytest.mark.parametrize("when", [">=", "<"])
@pytest.mark.parametrize(
    ("gate", "gap", "verdict"),
    [
        ("recall >= 0.9", ((1, None), (0, 0.1)), "inconclusive"),
        ("specificity >= 0.9", ((0, None), (0, 0.1)), "inconclusive"),
        ("recall >= 0.9", ((1, 0.1), (None, 0.1)), "inconclusive"),
        # Whatever the missing score is, the other row has flagged the patient.
        ("recall >= 0.9", ((1, 0.9), (0, None)), "pass"),
    ],
)
def test_a_gap_drops_its_whole_entity_and_earns_no_pass(when, gate, gap, verdict):
    rows = pairs(**GOOD, gap=(60, *gap)).with_columns(s=pl.col("s") if when == ">=" else 1 - pl.col("s"))
    models = {"m": {"score": "s", "threshold": 0.5, "positive_when": when}}
    result = review(rows, decide_per="patient", missing="drop", models=models, gates=[gate])
    assert (result.verdict, counts(result)) == (verdict, (200, 0, 0, 400)) and "rows-dropped" in codes(result)
    assert (result.datasets[0].rows_left_out, result.datasets[0].rows_used) == ({"missing": 120}, 1200)


def test_a_flagged_row_settles_a_prediction_but_not_a_mean():
    rows, job = pairs(**GOOD, gap=(60, (1, 0.9), (0, None))), {"missing": "drop", "gates": ["recall >= 0.9"]}
    given = rows.with_columns(d=pl.col("s") > 0.5)
    assert review(given, decide_per="patient", models={"m": {"prediction": "d"}}, **job).verdict == "pass"
    assert review(rows, decide_per=MEAN, models=FROZEN, **job).verdict == "inconclusive"


@pytest.mark.parametrize("blank", [None, " ", "NA", "null"])
def test_a_row_of_no_entity_is_refused_or_counted_at_its_worst(blank):
    def with_blanks(size):
        return pl.concat([pairs(**GOOD), pairs(lost=(size, (0, 0.1))).with_columns(patient=pl.lit(blank, pl.String))])

    job = {"decide_per": "patient", "models": FROZEN, "gates": ["specificity >= 0.9"]}
    assert "row 1201, column 'patient': the value is missing" in refusal(review, with_blanks(2), **job)
    few, many = (review(with_blanks(size), missing="drop", **job) for size in (2, 60))
    assert (few.verdict, many.verdict, counts(many)) == ("pass", "inconclusive", (200, 0, 0, 400))
    assert few.decide(with_blanks(2)).tail(3).to_list() == ["0", None, None]


@pytest.mark.parametrize("seed", range(3))
def test_the_figures_are_those_of_the_entities_that_lack_nothing(seed):
    rows = with_gaps(images(seed=seed), s=23, y=31, w=41, family=43)
    name = pl.col("patient").str.strip_chars()
    whole = rows.filter(~pl.any_horizontal(pl.all().is_null()).any().over(name))
    job = {"models": FROZEN, "weight": "w", "cluster": "family"}
    ours = review(rows, decide_per="patient", missing="drop", **job)
    assert counts(ours) == pytest.approx(counts(review(by_patient(whole), **job)))
    assert ours.datasets[0].rows_used == whole.height


def test_labels_that_rows_lack_at_random_are_not_taken_for_selective():
    rows = pairs(**GOOD, ill=(200, (1, 0.9), (None, 0.1)), fine=(400, (0, 0.2), (None, 0.1)))
    result = review(rows, decide_per="patient", models=FROZEN, missing="drop", gates=["labelled >= 0"])
    assert "selective-labels" not in {one.code for one in result.findings} and result.gates[0].value == 0.5


@pytest.mark.parametrize(("flagged", "verdict"), [(3, "pass"), (40, "inconclusive")])
def test_false_alarms_whose_flagged_row_lacks_its_label_still_count(flagged, verdict):
    rows = pairs(**GOOD, alarm=(flagged, (None, 0.9), (0, 0.1)))
    job = {"decide_per": "patient", "models": FROZEN, "missing": "drop", "gates": ["specificity >= 0.97"]}
    assert review(rows, **job).verdict == verdict


def test_an_entity_is_pending_until_all_its_labels_are_in():
    job = {"decide_per": "patient", "models": FROZEN, "unlabelled": "pending"}
    rows = pairs(**GOOD, waiting=(30, (None, 0.9), (None, 0.1)), partly=(20, (0, 0.1), (None, 0.1)))
    dataset = review(rows, **job).datasets[0]
    assert (dataset.cases, dataset.labelled, dataset.class_cases) == (650, 600, [400, 200])
    assert "pending, in patient 'early0'" in refusal(review, pairs(**GOOD, early=(1, (1, 0.1), (None, 0.1))), **job)


def test_an_entity_that_also_tuned_holds_back_a_pass():
    def run(tuning, test, **more):
        job = PLAIN | {"decide_per": "patient", "tune_on": "tuning", "gates": ["recall >= 0.5"]} | more
        return cmx_report.run(job, data={"tuning": tuning, "test": test})

    rows = images(digits=6)
    first, second = rows.filter(pl.col("family") < 40), rows.filter(pl.col("family") >= 40)
    assert run(first, second, id="image").verdict == "pass"
    for leaky in (
        run(rows[::2], rows[1::2]),
        run(first, second.with_columns(image=pl.int_range(pl.len())), id="image"),
    ):
        assert leaky.verdict == "inconclusive" and leaky.gates[0].doubts == ["tune-test-overlap"]


def test_the_list_of_cases_names_entities():
    result = review(ROWS, decide_per="patient", models=FROZEN, case_list={"top": 500, "columns": ["ward"]})
    result.write("out", "csv")
    listed = pl.read_csv("out/cases.csv", infer_schema=False)
    wrong = by_patient(ROWS).filter((pl.col("s") >= 0.5) != (pl.col("y") == 1))
    assert sorted(listed.select("id", "ward").rows()) == sorted(wrong.select("patient", "ward").rows())


def test_decide_and_predict_give_each_row_its_entitys_decision():
    labels, patients, scores = ROWS["y"], ROWS["patient"], ROWS["s"]
    result = cmx_report.compare(labels, {"m": scores}, decide_per={"column": patients, "score": "mean"})
    flagged = dict(by_patient(ROWS, exact_mean).select("patient", pl.col("s") >= result.threshold).rows())
    expected = [int(flagged[name.strip()]) for name in patients]
    assert result.predict({"m": scores, "patient": patients}).tolist() == expected
    assert result.decide({"m": scores, "patient": patients}).cast(int).to_list() == expected
    assert "depends on 'patient'" in refusal(result.predict, scores)
    assert result.decide({"m": [1.0, None, 1.0], "patient": [1, 1, 2]}).to_list() == [None, None, "1"]


def test_decide_refuses_an_entity_in_two_groups():
    result = review(ROWS, decide_per="patient", **JOBS["groups"])
    assert result.decide({"s": [1.0, 0.0], "patient": [7, 7], "ward": ["east", "East"]}).to_list() == ["1", "1"]
    assert "differs within patient '7'" in refusal(
        result.decide, {"s": [1, 0], "patient": [7, 7], "ward": ["east", "w"]}
    )


@pytest.mark.parametrize(
    ("column", "noun"),
    [("patient_id", "patient"), ("AccountID", "account"), ("meta.study uid", "study"), ("id", None), ("users", None)],
)
def test_a_case_is_named_after_the_column(column, noun):
    assert DecidePerConfig(column=column).noun == noun


@pytest.mark.slow
def test_page_one_says_how_rows_are_combined_and_verify_agrees():
    config = write_config(ROWS, decide_per=MEAN, models=FROZEN, cluster="family")
    assert command("run", config, "--out", "out", "--format", "pdf,rule").returncode == 0
    page = pdf_pages("out/report.pdf")[0]
    assert "Flag each patient whose mean score s is 0.5 or more. Rows with the same patient get one decision." in page
    assert f"300 patients in the dataset test, from {ROWS.height:,} rows" in page
    assert "The figures count patients, from 75 clusters of family." in page
    assert json.loads(Path("out/rule.json").read_text())["decide_per"] == MEAN
    assert command("verify", "out/report.pdf", "--data", ".").returncode == 0


@pytest.mark.slow
def test_init_offers_the_key_beside_a_cluster():
    name = pl.col("patient").str.strip_chars()
    ROWS.select(patient_id="p" + name, label=pl.col("y").max().over(name), score="s").write_csv("p.csv")
    assert "\n# decide_per: patient_id " in command("init", "p.csv").stdout


@pytest.mark.slow
def test_the_users_own_word_stays_and_clusters_are_said_to_count_rows():
    own = review(ROWS, decide_per="patient", report={"words": {"case": "child"}})
    assert own.config["report"]["words"]["case"] == ["child"]
    review(ROWS, cluster="patient").write("out", "pdf")
    assert "The figures count rows, from 300 clusters of patient." in pdf_pages("out/report.pdf")[0]


def test_a_history_tells_entities_from_rows_and_a_mean_from_a_maximum():
    plain, highest, mean = (review(ROWS, models=FROZEN, decide_per=one).basis for one in (None, "patient", MEAN))
    assert (plain.labels, plain.rule) == ('["y", ["1"]]', '[null, ["s"], ">=", [0.5, null]]')
    assert "labels" in highest.differences(plain) and mean.differences(highest) == ["rule"]
