"""With `decide_per`, rule.sql gives each row the decision that the review and `decide` give its entity."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
import sqlglot
from entities import MEAN, images, with_gaps
from support import review
from test_rule_sql import database, decided  # noqa: F401 (the fixture)

ROWS = with_gaps(images(60, digits=1), s=37, d=41, patient=43).with_columns(
    patient=pl.col("patient").replace({"3": "a", "3 ": "a", "4": "A", "4 ": "A", "5": "n/a"})
)
MODELS = {
    **{when: {"score": "s", "threshold": 0.3, "positive_when": when} for when in (">=", ">", "<=", "<")},
    "band": {"score": "s", "threshold": 0.4, "review_from": 0.2},
    "groups": {"score": "s", "threshold": 0.4, "threshold_by": {"column": "ward", "thresholds": {"east": 0.2}}},
    "confidence": {"prediction": "d", "prediction_score": "s", "threshold": 0.7},
}


def assert_agrees(database, rows, **config):  # noqa: F811
    kinds = {
        "patient": "text",
        "ward": "text",
        "d": "integer",
        "s": "real" if rows["s"].dtype == pl.Float32 else "double",
    }
    database.load(**{name: (kind, rows[name].to_list()) for name, kind in kinds.items()})
    result = review(rows, missing="drop", **config)
    reviewed = dict(result.cases().select("id", "decision[m]").rows())
    expected = [reviewed.get(name and name.strip()) for name in rows["patient"]]
    assert len(set(expected) - {None}) > 1 and result.decide(rows).to_list() == expected
    assert decided(database, rows, missing="drop", **config) == expected


@pytest.mark.slow
@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("decide_per", ["patient", MEAN], ids=["max", "mean"])
def test_every_kind_of_rule(database, model, decide_per):  # noqa: F811
    aim = {"priorities": {"p": {"maximize": "recall"}}} if model == "band" else {}
    assert_agrees(database, ROWS, decide_per=decide_per, models={"m": MODELS[model]}, **aim)


def test_a_prediction(database):  # noqa: F811
    assert_agrees(database, ROWS, decide_per="patient", models={"m": {"prediction": "d"}})


@pytest.mark.parametrize("when", [">=", ">", "<=", "<"])
@pytest.mark.parametrize("threshold", [0.7, 0.5 + 2**-12, 3e-9])
def test_a_mean_of_float32_at_the_threshold_or_halfway_to_it(database, when, threshold):  # noqa: F811
    near = (np.float32(threshold).view(np.int32) + np.arange(-2, 3, dtype=np.int32)).view(np.float32)
    scores = np.array([(first, second) for first in near for second in near]).ravel()
    rows = ROWS[:50].with_columns(s=scores, patient=(pl.int_range(50) // 2).cast(str))
    models = {"m": {"score": "s", "threshold": threshold, "positive_when": when}}
    assert_agrees(database, rows, decide_per=MEAN, models=models)


def test_an_entity_in_two_groups_gets_no_decision(database):  # noqa: F811
    result = review(
        ROWS, decide_per="patient", missing="drop", sql_dialect=database.dialect, models={"m": MODELS["groups"]}
    )
    database.load(patient=("integer", [1, 1, 2]), ward=("text", ["east", "west", "west"]), s=("double", [0.9] * 3))
    assert database.decided(result) == [None, None, "1"]


@pytest.mark.parametrize(("dialect", "parser"), [("bigquery",) * 2, ("snowflake",) * 2, ("sqlserver", "tsql")])
def test_the_other_dialects_parse_and_a_name_stays_a_name(dialect, parser):
    name = "id */ --"
    rows = images(30).rename({"patient": name})
    review(rows, decide_per={"column": name, "score": "mean"}, sql_dialect=dialect).write("out", "rule")
    query = sqlglot.parse_one(f"SELECT {Path('out/rule.sql').read_text()} FROM cases", parser)
    assert {column.name.lower() for column in query.find_all(sqlglot.exp.Column)} == {name, "s"}


def test_a_mean_that_sql_would_round_otherwise_is_not_written():
    rows = images(30).cast({"s": pl.Float32})
    with pytest.warns(UserWarning, match="converted from 32 bits"):
        review(rows, decide_per=MEAN, models={"m": MODELS["confidence"]}).write("out", "rule")
    assert not Path("out/rule.sql").exists()
