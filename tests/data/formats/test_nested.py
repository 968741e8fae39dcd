"""A path reads the same values from a nested column as a plain column would give."""

import json
import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import PLAIN, counts

import cmx_report
from cmx_report.data.chunks import ColumnSelection, RawChunk
from cmx_report.data.formats.columnar import read_frame
from cmx_report.data.nested.follow import selected_columns
from cmx_report.data.nested.values import leaf_paths

LABELS, SCORES, WANTED = [1, 1, 0, 1, 0, 0, 0], [0.9, 0.8, 0.5, 0.25, 0.1, 0.2, 0.3], (2, 1, 1, 3)
VECTORS = [[1 - score, score] for score in SCORES]
PAIRS = [sorted([{"label": 0, "p": 1 - s}, {"label": 1, "p": s}], key=lambda pair: pair["p"]) for s in SCORES]
SPARK_VECTORS = [
    {"type": 1, "size": None, "indices": None, "values": [0.1, 0.9, 0.0]},
    {"type": 0, "size": 3, "indices": [1, 2], "values": [0.7, 0.3]},
    {"type": 0, "size": 3, "indices": [0], "values": [1.0]},
    {"type": 0, "size": 3, "indices": [], "values": []},
    None,
]


def read(frame, path, optional=(), **lengths):
    selection = ColumnSelection((path,), optional, lengths)
    (chunk,) = selected_columns(read_frame(frame, "f", selection), selection)
    return chunk.frame if optional else chunk.frame[path]


def numbers(cells, path, **lengths):
    return read(pl.DataFrame({"p": cells}), path, **lengths).cast(pl.Float64).to_list()


def reviewed(path, score, **more):
    return cmx_report.run(
        PLAIN | {"datasets": {"test": path}, "models": {"m": {"score": score, "threshold": 0.5}}}, **more
    )


@pytest.mark.parametrize(
    ("cells", "path"),
    [
        (VECTORS, "p[1]"),
        ([np.array(vector, np.float32) for vector in VECTORS], "P[1]"),
        ([{"out": {"score": score}} for score in SCORES], "p.out.score"),
        ([{"a.b": vector} for vector in VECTORS], 'p["a.b"][1]'),
        (PAIRS, "p[label=1].p"),
    ],
)
@pytest.mark.parametrize("ending", ["parquet", "csv", "jsonl", "xlsx", "frame"])
def test_nested_columns_as_pandas_saves_them(cells, path, ending):
    frame, name = pd.DataFrame({"y": LABELS, "p": cells}), f"p.{ending}"
    if ending == "frame":
        assert counts(reviewed({}, path, data={"test": frame})) == WANTED
        return
    save = {"parquet": frame.to_parquet, "csv": frame.to_csv, "xlsx": frame.to_excel}
    save[ending](name) if ending in save else frame.to_json(name, orient="records", lines=True)
    assert counts(reviewed(name, path)) == WANTED


def test_a_query_may_give_json():
    with closing(sqlite3.connect("s.db")) as database, database:
        database.execute("create table t (y, p)")
        database.executemany("insert into t values (?, ?)", zip(LABELS, map(json.dumps, PAIRS), strict=True))
    source = {"sql": "select * from t", "connection": "sqlite:///s.db"}
    assert counts(reviewed(source, "p[label=1].p")) == WANTED


@pytest.mark.parametrize(
    "cell",
    [
        "[0.1, 0.9]",
        "[0.1,0.9]",
        "[ 1.e-01\n  9.e-01 ]",
        "[np.float32(0.1), np.float32(0.9)]",
        "(0.1, 0.9)",
        "array([0.1, 0.9], dtype=float32)",
        "tensor([0.1000, 0.9000], device='cuda:0', grad_fn=<SoftmaxBackward0>)",
        "tf.Tensor([0.1 0.9], shape=(2,), dtype=float32)",
        "DenseVector([0.1, 0.9])",
        "SparseVector(3, {1: 0.9})",
        "(3,[1],[0.9])",
        '{"type":0,"size":3,"indices":[1],"values":[0.9]}',
        '{"type":1,"values":[0.1,0.9]}',
        "{0.1,0.9}",
        "c(0.1, 0.9)",
        "{0: 0.1, 1: 0.9}",
        "[None, 0.9]",
    ],
)
def test_printed_lists(cell):
    assert numbers([cell, None, "", "NA"], "p[1]") == [0.9, None, None, None]


@pytest.mark.parametrize(
    "cell",
    ["{'label': \"it's: [a]\", 'score': np.float64(0.9)}", "{label=very good, score=0.9}", "Row(label='a', score=0.9)"],
)
def test_printed_records(cell):
    assert numbers([cell], "p.score") == [0.9]


def test_spark_vectors_are_dense_or_sparse():
    assert numbers(SPARK_VECTORS, "p[1]", p=3) == [0.9, 0.7, 0, 0, None]
    assert numbers(SPARK_VECTORS[:1], "p[1]") == [0.9]


def test_a_parquet_map_is_read_by_its_keys():
    cells = pa.array([[("a", 0.1), ("b", 0.9)], [("b", 0.2)], None], pa.map_(pa.string(), pa.float64()))
    pq.write_table(pa.table({"p": cells}), "p.parquet")
    assert read(pl.scan_parquet("p.parquet"), "p.b").to_list() == [0.9, 0.2, None]


@pytest.mark.parametrize(
    "frame",
    [
        pl.DataFrame({"p": np.array(VECTORS, np.float32)}),
        pl.DataFrame({"p": VECTORS}, {"p": pl.List(pl.Float32)}),
        pd.DataFrame({"p": [*np.array(VECTORS, np.float32), None]}),
        pd.DataFrame({"p": pd.array(VECTORS, pd.ArrowDtype(pa.list_(pa.float32())))}),
        {"p": np.array(VECTORS, np.float32)},
    ],
)
def test_float32_stays_float32(frame):
    column = read(frame, "p[1]")
    assert column.dtype == pl.Float32
    assert column.drop_nulls().to_list() == np.array(SCORES, np.float32).tolist()


def test_a_real_name_wins():
    frame = pl.DataFrame({"p": [[1, 2]], "p[1]": [3], "a.b": [[4]], "a": [{"b": [5]}]})
    assert [read(frame, path).item() for path in ("p[0]", "p[1]", "a.b[0]")] == [1, 3, 4]


@pytest.mark.parametrize("is_printed", [False, True])
@pytest.mark.parametrize(
    ("cells", "path", "message"),
    [
        ([[0.1, 0.9], [1.0]], "p[1]", r"row 2, column 'p\[1\]': 'p' has 1 element"),
        (SPARK_VECTORS[1:], "p[3]", "row 1.* has 3 elements"),
        ([None, {"score": 0.9}], "p.scor", "row 2.* no field 'scor'. Its fields are 'score'"),
        ([PAIRS[0], [{"label": 0, "p": 1.0}]], "p[label=1].p", "row 2.* no entry whose 'label' is '1'. It has '0'"),
        ([PAIRS[0], []], "p[label=1].p", "row 2.* no entry"),
        ([PAIRS[0] * 2], "p[label=1].p", "2 entries"),
        (PAIRS, "p[class=1].p", "no field 'class'"),
        ([0.5], "p[1]", "the plain value '0.5'"),
    ],
)
def test_a_path_that_leads_nowhere_names_the_place(cells, path, message, is_printed):
    with pytest.raises(cmx_report.Error, match=message):
        numbers([cell if cell is None else str(cell) for cell in cells] if is_printed else cells, path)


@pytest.mark.parametrize(
    ("cell", "message"),
    [(str(np.zeros(2000)), "shortened"), ("[0.1, 0.9", "not closed"), ("[0,1 0,9]", "commas and others by spaces")],
)
def test_a_damaged_list_is_refused(cell, message):
    with pytest.raises(cmx_report.Error, match=message):
        numbers([cell], "p[0]")


@pytest.mark.parametrize("cells", [[[1, 2], [1, 2, 3]], ["[1 2]", "[1 2 3]"], ["(1, 2)", "(3,[1],[1])"]])
def test_lists_can_be_held_to_a_length(cells):
    with pytest.raises(cmx_report.Error, match=r"row 2.* 3 elements.* 2 classes"):
        numbers(cells, "p[1]", p=2)


def test_an_optional_path_may_be_absent():
    frame = pl.DataFrame({"p": [{"score": 0.9}]})
    assert read(frame, "p.score", ("p.label", "q")).columns == ["p.score"]


@pytest.mark.parametrize(("cells", "remedy"), [(VECTORS, r"'p\[1\]'"), (PAIRS, r"'p\[label=1\].p'")])
@pytest.mark.parametrize("ending", ["parquet", "csv"])
def test_a_whole_vector_is_refused_with_the_remedy(cells, remedy, ending):
    getattr(pd.DataFrame({"y": LABELS, "p": cells}), f"to_{ending}")(f"p.{ending}")
    with pytest.raises(cmx_report.Error, match=f"p.{ending}, .*{remedy}"):
        reviewed(f"p.{ending}", "p")


def test_leaf_paths_can_all_be_read():
    frame = pl.DataFrame(
        {
            "plain": ["[a] note", "b"],
            "list": ["[0.1 0.9]", None],
            "vector": SPARK_VECTORS[:2],
            "pairs": [PAIRS[0], PAIRS[-1]],
            "record": ['{"a": {"b.c": 1}, "extra": 1}', '{"a": {"b.c": 2}}'],
        }
    )
    found = leaf_paths(frame)
    assert found == {
        "list": ["list[0]", "list[1]"],
        "vector": ["vector[0]", "vector[1]", "vector[2]"],
        "pairs": ["pairs[label=0].p", "pairs[label=1].p"],
        "record": ['record.a["b.c"]'],
    }
    paths = tuple(path for paths in found.values() for path in paths)
    assert tuple(next(selected_columns([RawChunk(frame, str)], ColumnSelection(paths))).frame.columns) == paths
