"""Paths into nested columns give the same values in Spark as in the local engine."""

import pytest
from support import FROZEN, PLAIN, counts, refusal

import cmx_report

pytestmark = [pytest.mark.full, pytest.mark.xdist_group("spark")]
CASES, WANTED = [(1, 0.9), (1, 0.8), (0, 0.5), (1, 0.25), (0, 0.0), (0, 0.0), (0, 1.0)], (2, 2, 1, 2)


@pytest.fixture(scope="module")
def frame(spark):
    from pyspark.ml.linalg import Vectors

    def vector(score):
        return Vectors.sparse(2, {int(score): 1.0}) if score in (0, 1) else Vectors.dense(1 - score, score)

    return spark.createDataFrame([(y, s, vector(s)) for y, s in CASES], ["y", "s", "vector"]).selectExpr(
        "*",
        "array(float(1 - s), float(s)) as list",
        "named_struct('score', s) as output",
        "array_sort(array(named_struct('p', s, 'label', 1), named_struct('p', 1 - s, 'label', 0))) as pairs",
        "map('no', 1 - s, 'yes', s) as by_class",
        "to_json(array(1 - s, s)) as text",
    )


def in_spark(frame, score):
    config = PLAIN | {"engine": "spark", "models": {"m": FROZEN["m"] | {"score": score}}}
    return cmx_report.run(config, data={"test": frame})


def test_both_engines_follow_paths_in_the_parquet_that_spark_writes(frame, tmp_path):
    frame.coalesce(1).write.parquet(str(tmp_path / "out"))
    paths = ["vector[1]", "list[1]", "output.score", "pairs[label=1].p", "by_class.yes"]
    models = {f"m{number}": {"score": path, "threshold": 0.5} for number, path in enumerate(paths)}
    for engine in ("local", "spark"):
        result = cmx_report.run(
            PLAIN | {"engine": engine, "datasets": {"test": str(tmp_path / "out")}, "models": models}
        )
        assert [counts(result, model=model) for model in models] == [WANTED] * len(paths)


@pytest.mark.parametrize(
    ("score", "words"),
    [
        ("vector", "'vector[1]'"),
        ("output", "'output.score'"),
        ("vector[2]", "has 2 elements"),
        ("output.scor", "no field 'scor'"),
        ("pairs[label=2].p", "no entry whose 'label' is '2'"),
        ("text[1]", "`from_json`"),
    ],
)
def test_a_path_that_leads_nowhere_is_refused(frame, score, words):
    assert words in refusal(in_spark, frame, score)


@pytest.mark.parametrize("own_file", [{}, {"path": "own.parquet"}])
def test_a_whole_vector_has_one_score_for_each_class(frame, tmp_path, own_file):
    cases = frame.selectExpr("*", "monotonically_increasing_id() as i", "array(1 - s, s, 0.0) as three")
    cases.write.parquet(str(tmp_path / "own.parquet"))

    def review(column):
        models = {"m": {"scores": column, "threshold": 0.5} | own_file}
        return cmx_report.run(
            PLAIN | {"engine": "spark", "id": "i", "datasets": {"test": "own.parquet"}, "models": models}
        )

    assert counts(review("vector")) == WANTED
    assert "a list of 3 elements" in refusal(review, "three")
    assert "`from_json`" in refusal(review, "text")


def test_where_and_slices_take_paths_and_decimals(frame, tmp_path):
    meta = "named_struct('fee', cast(floor(s * 2) * 7.5 as decimal(18, 8)), 'is_kept', s != 0.8) as meta"
    frame.selectExpr("*", meta).write.parquet(str(tmp_path / "out"))
    config = {"datasets": {"test": {"path": "out", "where": {"meta.is_kept": True}}}, "slices": ["meta.fee"]}
    for engine in ("local", "spark"):
        result = cmx_report.run(PLAIN | config | {"engine": engine, "models": FROZEN})
        found = {part.slice["meta.fee"]: part.cases for part in result.evaluations if part.slice}
        assert found == {"0": 3, "7.5": 2, "15": 1}


def test_a_repeated_column_must_agree_with_itself(frame):
    assert counts(in_spark(frame.select("y", "s", "s"), "s")) == WANTED
    assert "they differ" in refusal(in_spark, frame.selectExpr("y", "s", "1 - s as s"), "s")
