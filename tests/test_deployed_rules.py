"""`decide` and rule.sql give the report's own counts, for every kind of rule, on untidy jobs."""

import json
import sqlite3
from contextlib import closing
from datetime import datetime
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import special
from support import FROZEN, cells, command, costs, refusal, review, write_config
from test_jobs import drawn_job

import cmx_report
from cmx_report.record.verify.audit import Audit
from cmx_report.record.verify.recompute import check_data
from cmx_report.report.confusions import cells_apart
from cmx_report.support.methods import METHODS

ODD = 'a "b"; --'


def by_sql(result, frame, as_text=False):
    """With `as_text`, each float32 reaches the database as the decimal that it prints as."""
    result.write("out", "rule")
    frame = frame.with_columns(pl.col(pl.Float32).cast(pl.String).cast(pl.Float64)) if as_text else frame
    kinds = ["TEXT" if kind == pl.String else "NUMERIC" for kind in frame.dtypes]
    columns = ", ".join(
        '"{}" {}'.format(name.replace('"', '""'), kind) for name, kind in zip(frame.columns, kinds, strict=True)
    )
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute(f"CREATE TABLE cases ({columns})")
        database.executemany(f"INSERT INTO cases VALUES ({', '.join('?' * frame.width)})", frame.rows())
        return database.execute(f"SELECT {Path('out/rule.sql').read_text('utf-8')} FROM cases").fetchall()


def decisions(result, frame):
    decided = pl.DataFrame(result.decide(frame))
    assert by_sql(result, frame) == by_sql(result, frame, as_text=True) == decided.rows()
    return decided.to_numpy().squeeze(axis=1) if decided.width == 1 else decided


def drawn_rules(seed):
    frame, config = drawn_job(seed)
    priority, random = config["priorities"]["p"], np.random.default_rng(seed)
    priority.pop("search", None)
    priority.setdefault("costs", {"false_negative": 5, "false_positive": 1})
    if seed % 2:
        priority["costs"]["review"] = float(random.choice([0, 0.1, 0.6, 30]))
        priority["require"] = [*priority.get("require", []), f"review_rate <= {random.choice([0.1, 0.9])}"]
        config["gates"] += [str(random.choice(["automatic_accuracy >= baseline - 0.1", "review_rate <= 0.5"]))]
    else:
        config["priorities"]["p"] = {key: value for key, value in priority.items() if key in ("costs", "prevalence")}
        for model in config["models"].values():
            model["threshold_by"] = {"column": str(random.choice(["region", "k"])), "min_cases": 2}
    if seed % 7 == 0:
        config |= {"unlabelled": "pending"}
    elif seed % 5 == 0:
        config = {key: value for key, value in config.items() if key != "tune_on"} | {"fold": "k"}
    return frame.with_columns(k=pl.col("c" if "cluster" in config else "id") % 3), config | {"slices": ["region"]}


@pytest.mark.slow
@pytest.mark.parametrize("first_seed", [0, 40])
def test_bands_and_groups_on_drawn_jobs(first_seed):
    checked = 0
    for seed in range(first_seed, first_seed + 40):
        frame, config = drawn_rules(seed)
        try:
            result = cmx_report.run(config, data={"test": frame})
        except cmx_report.Error:
            continue
        result.write("out", "html,csv,md,junit" if seed % 9 < 2 else "csv,md,junit")
        points = [result.evaluation(side.name, result.candidate).chosen("p") for side in result.datasets]
        if not points[0] or "fold" in config or "unlabelled" in config:
            continue
        rows = frame.drop_nulls("y")
        decided, y = decisions(result, rows), rows["y"].to_numpy()
        weights = np.prod(
            [np.ones(len(y)), *(rows[config[key]] for key in ("weight", "count") if key in config)], axis=0
        )
        places = {
            "tp": (1, "1"),
            "fp": (0, "1"),
            "fn": (1, "0"),
            "tn": (0, "0"),
            "rp": (1, "review"),
            "rn": (0, "review"),
        }
        counted = {
            cell: weights[(y == actual) & (decided == action)].sum() for cell, (actual, action) in places.items()
        }
        assert counted == pytest.approx({cell: sum(cells_apart(point)[cell] for point in points) for cell in places}), (
            seed
        )
        checked += 1
    assert checked >= 8


@pytest.mark.parametrize("kind", [pl.Float32, pl.Float64])
@pytest.mark.parametrize("when", [">=", ">", "<=", "<"])
def test_a_score_at_the_threshold_and_a_missing_one(when, kind):
    frame = pl.DataFrame({"y": [0, 1, 1, 0], ODD: pl.Series([0.69, 0.7, 0.71, None], dtype=kind)})
    result = review(frame, missing="drop", models={"m": {"score": ODD, "threshold": 0.7, "positive_when": when}})
    expected = {">=": "011", ">": "001", "<=": "110", "<": "100"}[when]
    assert decisions(result, frame).tolist() == [*expected, None]
    assert (
        result.decide({ODD: [0.69, 0.7, 0.71]}).to_list()
        == result.decide(frame.to_pandas()).to_list()[:3]
        == [*expected]
    )
    assert json.loads(Path("out/rule.json").read_text())["float32"] == (kind == pl.Float32)


def test_users_text_stays_text_and_every_spelling_keeps_its_group():
    groups = ["o'south", " O'South", "x'); DROP TABLE cases; --", "new", None]
    frame = pl.DataFrame({"y": ["it's", "no"] * 5, "s": [0.3] * 5 + [0.6] * 5, ODD: groups * 2})
    frozen = {"column": ODD, "thresholds": {groups[0]: 0.2, groups[2]: 0.9}}
    result = review(frame, positive="it's", models={"m": {"score": "s", "threshold": 0.5, "threshold_by": frozen}})
    assert (decisions(result, frame) == "it's").tolist() == [1, 1, 0, 0, 0, 1, 1, 0, 1, 1]


@pytest.mark.parametrize("groups", [[1, 2], [1.5, 2.0], [True, False], ["007", "7"]])
def test_groups_of_other_types(groups):
    frame = pl.DataFrame({"y": [0, 1, 0, 1], "s": [0.3] * 4, "g": groups * 2})
    model = {"score": "s", "threshold": 0.5, "threshold_by": {"column": "g", "thresholds": {str(groups[0]): 0.2}}}
    assert decisions(review(frame, models={"m": model}), frame).tolist() == list("1010")


@pytest.mark.parametrize("kind", [pl.Float32, pl.Float64])
def test_predictions_and_their_confidences(kind):
    said = ["LABEL_1", "label_0", "LABEL_0", "LABEL_0", None]
    frame = pl.DataFrame({"y": [1, 0, 1, 0, 1], "said": said, "c": pl.Series([0.6, 0.9, 0.91, 0.7, 0.8], dtype=kind)})
    model = {"prediction": "said", "map": {"LABEL_0": 0, "LABEL_1": 1}}
    given = review(frame, missing="drop", models={"m": model})
    assert decisions(given, frame).tolist() == ["1", "0", "0", "0", None]
    assert "not a prediction that the review knows" in refusal(given.decide, {"said": ["LABEL_2"]})
    band = model | {"prediction_score": "c", "threshold": 0.3, "review_from": 0.1}
    priorities = {"p": {"costs": {"false_negative": 3, "false_positive": 1, "review": 0.2}}}
    result = review(frame, missing="drop", models={"m": band}, priorities=priorities)
    assert decisions(result, frame).tolist() == ["1", "review", "0", "1", None]


@pytest.mark.parametrize("kind", [np.float32, np.float64])
@pytest.mark.parametrize(
    "prices", [None, {"matrix": {"c": {"a": 5, "b": 3}}}, {"matrix": {"c": {"a": 5}}, "review": 0.4}]
)
def test_multiclass_rules_with_ties(prices, kind):
    random = np.random.default_rng(0)
    y = random.integers(3, size=400)
    scores = np.array([random.multinomial(10, 0.2 + 0.4 * np.eye(3)[own]) / 10 for own in y], kind)
    frame = pl.DataFrame(scores, ["pa", "pb", "pc"]).with_columns(y=pl.Series(list("abc")).gather(y))
    models = {"m": {"scores": {"c": "pc", "a": "pa", "b": "pb"}}}
    result = review(frame, classes=list("abc"), models=models, priorities={"p": {"costs": prices}})
    decided, point = pl.DataFrame(result.decide(frame)), result.measured("m").chosen("p")
    assert by_sql(result, frame) == decided.rows()
    counted = [
        [np.sum((y == own) & (decided.to_series() == name).to_numpy()) for name in [*"abc", "review"]]
        for own in range(3)
    ]
    reviewed = point.reviewed or [0] * 3
    assert np.array_equal(counted, np.c_[point.matrix - np.diag(reviewed), reviewed]) and any(reviewed) == (
        "review" in (prices or ())
    )


def several_labels():
    random = np.random.default_rng(1)
    truth = random.integers(2, size=(300, 2))
    scores = special.expit(random.normal(size=(300, 2)) + 2 * truth - 1).astype(np.float32)
    columns = {"spam": truth[:, 0], ODD: truth[:, 1], "p": scores[:, 0], "q": scores[:, 1]}
    return columns, {"label": ["spam", ODD], "models": {"m": {"scores": {ODD: "q", "spam": "p"}}}}


def test_multilabel():
    columns, config = several_labels()
    frame, result = pl.DataFrame(columns), review(columns, **config)
    decided = decisions(result, frame)
    for label, counts in result.measured("m").points[0].label_counts.items():
        flagged = decided.get_column(label) == "1"
        assert ((flagged & (frame[label] == 1)).sum(), flagged.sum()) == (counts.tp, counts.tp + counts.fp)
    assert decisions(result, frame[:1].with_columns(p=pl.lit(None, pl.Float32))).row(0) == (None, decided[0, 1])


@pytest.mark.slow
def test_a_rule_that_is_no_longer_recommended_is_not_left_behind():
    assert (
        command("run", write_config(cells(9, 1, 1, 9), models=FROZEN), "--format", "rule", "--out", "out").returncode
        == 0
    )
    assert {"rule.json", "rule.sql"} < {path.name for path in Path("out").iterdir()}
    config = write_config(cells(9, 1, 1, 9), priorities=costs(1, require="precision >= 0.99"))
    done = command("run", config, "--format", "rule", "--out", "out")
    assert done.returncode == 1 and "no recommended rule" in done.stderr
    assert [path.name for path in Path("out").iterdir()] == ["results.json"]


@pytest.mark.parametrize("seed", [1, 2, 5, None])
@pytest.mark.parametrize("methods", [METHODS, METHODS - 1])
def test_each_rule_is_counted_again_when_verifying(seed, methods):
    columns, config = several_labels()
    if seed:
        columns |= {"y": columns["spam"], "k": np.arange(300) % 3}
        review_cost = {"review": 0.3} if seed % 2 else {}
        config = {
            "models": {"m": {"score": "p"} | ({} if seed % 2 else {"threshold_by": "k"})},
            "fold": "k" if seed == 5 else None,
        }
        config |= {"priorities": {"p": {"costs": {"false_negative": 3, "false_positive": 1} | review_cost}}}
    result = cmx_report.run(write_config(columns, **config))
    result = result.model_copy(update={"provenance": result.provenance.model_copy(update={"methods": methods})})
    stored, audit, forged = json.loads(result.to_json()), Audit(), Audit()
    check_data(result, stored, Path(), audit)
    point = next(point for point in stored["evaluations"][0]["points"] if point["chosen_for"])
    (point.get("counts") or point["label_counts"]["spam"])["fn"] += 1
    check_data(result, stored, Path(), forged)
    assert audit.mismatches == [] and len(forged.mismatches) == 1


def grouped(groups, thresholds):
    model = {"score": "s", "threshold": 0.5, "threshold_by": {"column": "g", "thresholds": thresholds}}
    return review({"y": [0, 1], "s": [0.3, 0.3], "g": groups}, models={"m": model})


@pytest.mark.parametrize(
    ("reviewed", "given"),
    [
        (["01", "02"], [1, 2, 3]),
        (["01", "02"], [1.0, 2.0, float("nan")]),
        (["1", "0"], [True, False, None]),
        (["true", "false"], [1, 0, 2]),
        (["yes", "no"], [True, False, None]),
        (["13/01/2026", "14/01/2026"], [datetime(2026, 1, 13), datetime(2026, 1, 14), None]),
        (["2026-01-13", "2026-01-14"], [datetime(2026, 1, 13), datetime(2026, 1, 14), datetime(2026, 1, 13, 9)]),
    ],
)
def test_a_group_is_still_known_in_a_typed_column(reviewed, given):
    assert grouped(reviewed, {reviewed[0]: 0.2}).decide({"s": [0.3] * 3, "g": given}).to_list() == ["1", "0", "0"]


@pytest.mark.parametrize(("reviewed", "given"), [(["007", "7"], 7), (["01", "02"], "1"), (["1", "2"], "01")])
def test_a_value_that_may_or_may_not_be_a_known_group_is_refused(reviewed, given):
    message = refusal(grouped(reviewed, {reviewed[0]: 0.2}).decide, {"s": [0.3], "g": [given]})
    assert f"could be the review's group '{reviewed[0]}'" in message


def test_a_group_that_pandas_read_as_missing_is_refused():
    result = grouped(["NA", "EU"], {"NA": 0.2})
    Path("new.csv").write_text("s,g\n0.3,NA\n0.3,\n")
    assert "keep_default_na" in refusal(result.decide, pd.read_csv("new.csv"))
    for frame in (pd.read_csv("new.csv", keep_default_na=False), pd.DataFrame({"s": 0.3, "g": ["NA", None]})):
        assert result.decide(frame).to_list() == ["1", "0"]
    for frame in (pl.DataFrame({"s": 0.3, "g": ["EU", None]}), pd.DataFrame({"s": 0.3, "g": ["EU", ""]})):
        assert result.decide(frame).to_list() == ["0", "0"]


def test_a_frozen_group_that_the_data_holds_in_another_form_is_refused():
    assert "no row is of the group '01', and some are of '1'" in refusal(grouped, [1, 2], {"01": 0.2})
    assert "no row is of the group '1', and some are of '01'" in refusal(grouped, ["01", "02"], {"1": 0.2})
    assert grouped([1, 2], {"01": 0.2, "1": 0.4, "03": 0.2}).decide({"s": [0.3], "g": [2]}).to_list() == ["0"]
