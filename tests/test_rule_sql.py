"""On real databases, rule.sql gives the review's answers or an error, with `sql_dialect` and without."""

import re
import unicodedata
from datetime import date, datetime, time
from decimal import Decimal
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import sqlglot
from databases import opened
from support import FROZEN, cells, counts, refusal, review, review_file

ODD = 'a "b`; --'
ON_SERVERS = [
    pytest.param("postgresql", marks=[pytest.mark.full, pytest.mark.xdist_group("postgresql")]),
    pytest.param("mysql", marks=[pytest.mark.full, pytest.mark.xdist_group("mysql")]),
    pytest.param("spark", marks=[pytest.mark.full, pytest.mark.xdist_group("spark")]),
]


@pytest.fixture(scope="module", params=["sqlite", "duckdb", *ON_SERVERS])
def database(request):
    with opened(request.param) as database:
        yield database


def decided(database, data, is_portable=False, **config):
    """The decisions under the database's dialect. Without one they are the same, or MySQL and Spark may refuse."""
    own, plain = (review(data, sql_dialect=dialect, **config) for dialect in (database.dialect, None))
    decisions = database.decided(own)
    try:
        without_dialect = database.decided(plain)
    except Exception:
        if is_portable or database.dialect not in ("mysql", "spark"):
            raise
    else:
        assert without_dialect == decisions
    return decisions


def by_group(thresholds, column="g"):
    return {"m": {"score": "s", "threshold": 0.5, "threshold_by": {"column": column, "thresholds": thresholds}}}


def labelled(**columns):
    return pl.DataFrame(columns).with_columns(y=pl.int_range(pl.len()) % 2)


@pytest.mark.parametrize(("when", "expected"), [(">=", "011"), (">", "001"), ("<=", "110"), ("<", "100")])
@pytest.mark.parametrize(("reviewed", "stored"), [(pl.Float64, "double"), (pl.Float32, "real"), (pl.Float32, "double")])
def test_a_score_at_the_threshold_and_a_missing_one(database, when, expected, reviewed, stored):
    scores = [0.69, 0.7, 0.71, None, float("nan")]
    database.load(s=(stored, scores))
    model = {"m": {"score": "s", "threshold": 0.7, "positive_when": when}}
    data = labelled(s=pl.Series(scores, dtype=reviewed))
    assert decided(database, data, is_portable=True, missing="drop", models=model) == [*expected, None, None]


@pytest.mark.parametrize("threshold", [0.1 + 0.2, -1e-12, 123456789.12345679, 1e30])
def test_a_threshold_keeps_every_digit(database, threshold):
    scores = [np.nextafter(threshold, -np.inf).item(), threshold]
    database.load(s=("double", scores))
    assert decided(database, labelled(s=scores), True, models={"m": {"score": "s", "threshold": threshold}}) == [
        "0",
        "1",
    ]


@pytest.mark.parametrize("name", ["p", "Risk", "user", "current_date", "group", "risk score", "p[1]", ODD])
def test_a_name_is_never_taken_for_text(database, name):
    data, model = labelled(**{name: [0.2, 0.8]}), {"m": {"score": name, "threshold": 0.5}}
    database.load(**{name: ("double", [0.2, 0.8])})
    if (database.dialect, name) != ("postgresql", "Risk"):
        assert decided(database, data, is_portable=name in ("p", "Risk"), models=model) == ["0", "1"]
    database.load(another=("double", [0.2, 0.8]))
    for dialect in (database.dialect, None):
        result = review(data, sql_dialect=dialect, models=model)
        with pytest.raises(Exception, match=r"(?i)column|syntax|overflow|datatype|user|date"):
            database.decided(result)


@pytest.mark.parametrize(("in_config", "in_data"), [("RISK", "risk"), ("Risk Score", "risk score"), ("a b", "A b")])
def test_a_column_is_named_as_the_data_names_it(database, in_config, in_data):
    database.load(**{in_data: ("double", [0.2, 0.8])})
    labelled(**{in_data: [0.2, 0.8]}).write_csv("p.csv")
    models = {"m": {"score": in_config, "threshold": 0.5}}
    assert database.decided(review_file(None, "p.csv", models=models, sql_dialect=database.dialect)) == ["0", "1"]


GROUPS = {
    "digits in text": ("text", ["1", "2", "x", ""], ["1", "2", "x", ""]),
    "codes that differ in zeros": ("text", ["007", "7", "07"], ["007", "7", "07"]),
    "codes stored as integers": ("integer", ["01", "02", "10"], [1, 2, 10]),
    "integers stored as codes": ("text", [2134, 2135, 10001], ["02134", "02135", "10001"]),
    "integers stored as doubles": ("double", [20, 2, 0], [20.0, 2.0, 0.0]),
    "long codes stored as doubles": ("double", [12345670, 12345671], [12345670.0, 12345671.0]),
    "decimals": ("DECIMAL(8, 3)", [1.5, 15.0, 0.0], [Decimal("1.5"), Decimal(15), Decimal(0)]),
    "booleans": ("boolean", [True, False, None], [True, False, None]),
    "flags stored as booleans": ("boolean", [1, 0], [True, False]),
    "words stored as booleans": ("boolean", ["Yes", "No"], [True, False]),
    "tiny doubles": ("double", [1e-5, 1e-10, 1.5e-5], [1e-5, 1e-10, 1.5e-5]),
    "huge doubles": ("double", [1.5e21, 1e21], [1.5e21, 1e21]),
    "days before months": ("date", ["01/02/2026", "02/01/2026", "13/01/2026"], [date(2026, 2, 1), date(2026, 1, 2)]),
    "months before days": ("date", ["1/2/26", "2/1/26", "1/13/26"], [date(2026, 1, 2), date(2026, 2, 1)]),
    "named months": ("date", ["13 Jan 2026", "14 Jan 2026"], [date(2026, 1, 13), date(2026, 1, 14)]),
    "fractions of a second": (
        "timestamp",
        [datetime(2026, 1, 13, 9, 0, 0, 500_000), datetime(2026, 1, 13, 9)],
        [datetime(2026, 1, 13, 9, 0, 0, 500_000), datetime(2026, 1, 13, 9)],
    ),
    "an enum": ("enum", ["north", "south"], ["north", "south"]),
    "dates": ("date", [date(2026, 1, 13), date(2026, 1, 14)], [date(2026, 1, 13), date(2026, 1, 14)]),
    "times stored as dates": (
        "date",
        [datetime(2026, 1, 13), datetime(2026, 1, 14)],
        [date(2026, 1, 13), date(2026, 1, 14)],
    ),
    "times": (
        "timestamp",
        [datetime(2026, 1, 13, 9), datetime(2026, 1, 13)],
        [datetime(2026, 1, 13, 9), datetime(2026, 1, 13)],
    ),
    "accents": ("text", ["café", "cafe"], [unicodedata.normalize("NFD", "café"), "cafe"]),
    "a new letter case": ("text", ["North", "south"], ["NORTH", "South"]),
    "capitals beyond ASCII": ("text", ["ΟΔΟΣ", "İzmir", "izmir"], ["ΟΔΟΣ", "İzmir", "izmir"]),
    "white space": ("text", ["a b", "a\tb"], ["\u3000a b\t\xa0 \n", "a\tb"]),
    "users' text": ("text", ["x\\'); --${y}", "x"], ["x\\'); --${y}", "x"]),
}


@pytest.mark.slow
@pytest.mark.parametrize("case", GROUPS)
def test_only_the_first_group_gets_its_threshold(database, case):
    kind, reviewed, stored = GROUPS[case]
    database.load(s=("double", [0.3] * len(stored)), g=(kind, stored))
    data = labelled(s=[0.3] * len(reviewed), g=reviewed)
    models = by_group({data["g"].cast(pl.String)[0]: 0.2})
    assert decided(database, data, models=models) == ["1"] + ["0"] * (len(stored) - 1)


@pytest.mark.parametrize(
    ("reviewed", "kind", "stored"),
    [(["01", "001"], "integer", [1, 2]), (["01/02/2026", "02/01/2026"], "date", [date(2026, 2, 1), date(2026, 3, 3)])],
)
def test_a_value_that_could_be_two_groups_gives_null(database, reviewed, kind, stored):
    database.load(s=("double", [0.3, 0.3]), g=(kind, stored))
    assert decided(database, labelled(s=[0.3, 0.3], g=reviewed), models=by_group({reviewed[0]: 0.2})) == [None, "0"]


def test_a_time_of_day(database):
    if database.dialect not in ("duckdb", "postgresql", "mysql"):
        pytest.skip("It has no such type.")
    database.load(s=("double", [0.3, 0.3]), g=("time", [time(9), time(19)]))
    assert decided(database, labelled(s=[0.3, 0.3], g=["9:00", "19:00"]), models=by_group({"9:00": 0.2})) == ["1", "0"]


def test_postgresql_gets_no_character_that_latin1_lacks():
    result = review(labelled(s=[0.1, 0.9], g=["a", "b"]), sql_dialect="postgresql", models=by_group({"a": 0.2}))
    result.write("out", "rule")
    assert Path("out/rule.sql").read_bytes().isascii()


@pytest.mark.parametrize(("when", "threshold"), [(">=", 0.7), (">", 0.1)])
def test_scores_of_32_bits_beside_scores_of_64(database, when, threshold):
    scores = [threshold, float(np.float32(threshold))]
    narrow = pl.Series(scores, dtype=pl.Float32)
    database.load(p=("real", narrow.to_list()), q=("double", scores))
    data = pl.DataFrame({"a": [0, 1], "b": [1, 0], "p": narrow, "q": scores})
    model = {"scores": {"a": "p", "b": "q"}, "threshold": threshold, "positive_when": when}
    config = {"label": ["a", "b"], "models": {"m": model}}
    expected = [("1", "1"), ("1", "0")] if when == ">=" else [("0", "0"), ("0", "1")]
    assert decided(database, data, **config) == review(data, **config).decide(data).rows() == expected


@pytest.mark.parametrize("order", [("wide", "narrow"), ("narrow", "wide")])
def test_a_dataset_of_32_bits_beside_one_of_64(database, order):
    wide = labelled(s=[0.7, 0.9, 0.7 - 1e-12], g=["a", "b", "a"])
    wide.write_parquet("wide.parquet")
    wide.cast({"s": pl.Float32}).write_parquet("narrow.parquet")
    datasets, models = {name: f"{name}.parquet" for name in order}, by_group({"a": 0.7, "b": 0.9})
    result = review_file(None, datasets=datasets, models=models, sql_dialect=database.dialect)
    for kind, dtype, expected in (("double", pl.Float64, "110"), ("real", pl.Float32, "111")):
        database.load(s=(kind, wide["s"].cast(dtype).to_list()), g=("text", wide["g"].to_list()))
        assert database.decided(result) == result.decide(wide.cast({"s": dtype})).to_list() == list(expected)


def test_a_carriage_return_and_a_threshold_for_rows_without_a_group(database):
    groups = ["a\r", None, " ", "b"]
    database.load(s=("double", [0.3] * 4), g=("text", groups))
    result = review(
        labelled(s=[0.3] * 4, g=groups), sql_dialect=database.dialect, models=by_group({"a": 0.2, "(empty)": 0.1})
    )
    assert database.decided(result) == ["1", "1", "1", "0"] and sum(counts(result)[:2]) == 3


def test_predictions_and_their_confidences(database):
    said, sure = ["LABEL_1", "label_0\t", "LABEL_0", "LABEL_0", None], [0.6, 0.9, 0.91, 0.7, 0.8]
    database.load(said=("text", [*said, "LABEL_2"]), c=("double", [*sure, 0.9]))
    data, model = labelled(said=said, c=sure), {"prediction": "said", "map": {"LABEL_0": 0, "LABEL_1": 1}}
    assert decided(database, data, missing="drop", models={"m": model}) == ["1", "0", "0", "0", None, None]
    band = {"m": model | {"prediction_score": "c", "threshold": 0.3, "review_from": 0.1}}
    priorities = {"p": {"costs": {"false_negative": 3, "false_positive": 1, "review": 0.2}}}
    expected = ["1", "review", "0", "1", None, None]
    assert decided(database, data, missing="drop", models=band, priorities=priorities) == expected


def test_classes_keep_their_names(database):
    names = ["it's", "a\\b", "A", "a"]
    database.load(said=("text", names))
    assert decided(database, {"y": names, "said": names}, classes=names, models={"m": {"prediction": "said"}}) == names


def test_multilabel(database):
    database.load(p=("double", [0.2, 0.8, None]), q=("double", [0.8, 0.2, 0.5]))
    data = {"spam": [0, 1], "Order": [1, 0], "p": [0.2, 0.8], "q": [0.8, 0.2]}
    models = {"m": {"scores": {"spam": "p", "Order": "q"}, "threshold": 0.5}}
    assert decided(database, data, label=["spam", "Order"], models=models) == [("0", "1"), ("1", "0"), (None, "1")]


def many_classes(classes, rows=60):
    """Scores in tenths among a few classes, so that many expected costs tie but for rounding."""
    random, names = np.random.default_rng(classes), [f"c{index}" for index in range(classes)]
    scores = np.zeros((rows, classes))
    for row in scores:
        among = random.choice([0, 1, 2, classes // 2, classes - 1], 10)
        row += np.bincount(among, minlength=classes) / 10
    matrix = {"c1": {"c0": 3, "c2": 0.5}, "c2": {name: 2 for name in names if name != "c2"}}
    data = pl.DataFrame(scores, names).with_columns(y=pl.Series(names)[random.integers(3, size=rows)])
    return data, {"classes": names, "models": {"m": {"scores": dict(zip(names, names, strict=True))}}}, matrix


@pytest.mark.slow
@pytest.mark.parametrize("classes", [4, 11, 130])
@pytest.mark.parametrize("rule", ["highest score", "least cost", "abstaining"])
def test_multiclass_rules_with_ties(database, classes, rule):
    data, config, matrix = many_classes(classes)
    if rule != "highest score":
        config["priorities"] = {"p": {"costs": {"matrix": matrix, "review": 0.5 if rule == "abstaining" else None}}}
    if rule == "abstaining":
        config["models"]["m"]["threshold"] = 0.4
    database.load(**{name: ("double", data[name].to_list()) for name in config["classes"]})
    expected = review(data, **config).decide(data).to_list()
    assert decided(database, data, is_portable=classes == 4, **config) == expected and len(set(expected)) > 1


def test_expected_costs_that_differ_by_rounding_alone_are_a_tie(database):
    # Naming a costs 3 * 0.1, which as a double is a little more than the 1 * 0.3 that naming b costs.
    scores = {"a": [0.3], "b": [0.1], "c": [0.6]}
    matrix = {"a": {"b": 1, "c": 9}, "b": {"a": 3, "c": 9}, "c": {"a": 0, "b": 0}}
    config = {
        "models": {"m": {"scores": {name: name for name in scores}}},
        "priorities": {"p": {"costs": {"matrix": matrix}}},
    }
    database.load(**{name: ("double", own) for name, own in scores.items()})
    data = pl.DataFrame(scores).join(pl.DataFrame({"y": list(scores)}), how="cross")
    assert (
        decided(database, data, is_portable=True, **config) == review(data, **config).decide(scores).to_list() == ["a"]
    )


def test_the_sql_grows_in_step_with_the_classes():
    sizes = []
    for classes in (50, 200):
        data, config, matrix = many_classes(classes)
        review(data, priorities={"p": {"costs": {"matrix": matrix}}}, **config).write("out", "rule")
        sizes.append(Path("out/rule.sql").stat().st_size)
    assert sizes[1] < 5 * sizes[0] and sizes[1] < 200_000


def test_the_table_that_was_reviewed(database):
    if not database.url:
        pytest.skip("SQLAlchemy has no driver of its own for it.")
    random = np.random.default_rng(0)
    scores, groups = random.integers(11, size=300) / 10, random.choice([date(2026, 1, 13), date(2026, 1, 14)], 300)
    y = (random.random(300) < scores).astype(int)
    database.load(y=("integer", y.tolist()), Risk=("real", scores.tolist()), day=("date", groups.tolist()))
    model = {"score": "risk", "threshold": 0.7, "threshold_by": {"column": "DAY", "thresholds": {"2026-01-14": 0.9}}}
    source = {"test": {"sql": "select * from cases", "connection": database.url}}
    expected = np.where(scores >= np.where(groups == date(2026, 1, 14), 0.9, 0.7), "1", "0").tolist()
    for dialect in (database.dialect, *([] if database.dialect == "mysql" else [None])):
        result = review_file(None, datasets=source, models={"m": model}, sql_dialect=dialect)
        assert database.decided(result) == expected and sum(counts(result, 0.7)[:2]) == expected.count("1")
    assert "no rows" in refusal(
        review_file,
        None,
        datasets={"test": source["test"] | {"sql": "select * from cases where 1 = 0"}},
        models={"m": model},
    )


def test_an_array_of_32_bits_keeps_its_precision(database):
    if database.dialect != "postgresql":
        pytest.skip("It has no arrays, or no driver.")
    sql = "select * from (values (0, array[0.3, 0.7]::real[]), (1, array[0.1, 0.9]::real[])) as scored (y, p)"
    result = review_file(
        None,
        datasets={"test": {"sql": sql, "connection": database.url}},
        models={"m": {"score": "p[1]", "threshold": 0.7}},
    )
    assert result.models[0].float32 and sum(counts(result, 0.7)[:2]) == 2


def test_sqlite_holds_scores_as_text_after_an_import():
    with opened("sqlite") as database:
        database.load(s=("text", ["1e-05", "-0.9", "10", "", "NA"]))
        model = {"m": {"score": "s", "threshold": -0.5}}
        assert decided(database, labelled(s=[0.0, 1.0]), models=model) == ["1", "0", "1", None, None]


@pytest.mark.parametrize(
    ("typed", "dialect", "name"),
    [("BigQuery", "bigquery", "`s`"), ("Snowflake", "snowflake", '"S"'), ("SQL Server", "tsql", "[s]")],
)
def test_the_other_dialects_are_read_by_sqlglot(typed, dialect, name):
    data, config, matrix = many_classes(11)
    grouped = review(labelled(s=[0.1, 0.9], g=["it's", "2"]), sql_dialect=typed, models=by_group({"it's": 0.2}))
    multiclass = review(data, sql_dialect=typed, priorities={"p": {"costs": {"matrix": matrix}}}, **config)
    for result, columns in ((multiclass, set(config["classes"])), (grouped, {"s", "g"})):
        result.write("out", "rule")
        sql = Path("out/rule.sql").read_text("utf-8")
        found = sqlglot.parse_one(sql, dialect).find_all(sqlglot.exp.Column)
        assert {column.name.lower() for column in found} == columns
    assert name in sql


def test_the_first_line_names_the_run_and_its_verdict():
    result = review(cells(9, 1, 1, 9), models=FROZEN, gates=["recall >= 0.99"])
    result.write("out", "rule")
    first = Path("out/rule.sql").read_text("utf-8").splitlines()[0]
    assert re.fullmatch(rf"/\* .*{result.provenance.run_id}.*{result.verdict} \*/", first)
    assert "postgresql" in refusal(review, cells(9, 1, 1, 9), sql_dialect="oracle")
