"""Each check on values names the line and the value. `engines/test_spark.py` has Spark make the same checks."""

import pytest
from support import FROZEN, costs, counts, refusal, review, review_file

AMOUNT = {"priorities": costs({"column": "x"})}


@pytest.mark.parametrize(
    ("row", "config", "words"),
    [
        ("1,-inf,1", {}, "column 's': the score is not finite ('-inf')"),
        ("1,0.5,-1", {"weight": "x"}, "column 'x': the weight is out of range ('-1')"),
        ("1,0.5,1e16", {"count": "x"}, "column 'x': the count is out of range ('1e16')"),
        ("1,0.5,1e-20", {"count": "x"}, "column 'x': the count is not a whole number"),
        ("1,0.5,999999999999999.875", {"count": "x"}, "column 'x': the count is not a whole number"),
        ("1,0.5,-3", AMOUNT, "column 'x': the amount is out of range (-3)"),
        ("1,0.5,inf", AMOUNT, "column 'x': the amount is out of range (inf)"),
        ("1,0.5,", {"count": "x"}, "column 'x': the value is missing"),
        (",0.5,1", {}, "list it in `classes`"),
        ("1,0.5,1", {"id": "x"}, "The id '1' was already used (p.csv, line 2)"),
    ],
)
def test_a_bad_value_is_refused_with_its_line(row, config, words):
    message = refusal(review_file, f"y,s,x\n1,0.9,1\n0,0.1,2\n{row}\n", **config)
    assert message.startswith("p.csv, line 4") and words in message


def test_an_amount_is_checked_only_for_the_class_that_can_incur_it():
    assert counts(review_file("y,s,x\n1,0.9,1\n0,0.1,-2\n0,0.1,\n", **AMOUNT)) == (1, 0, 0, 2)


def test_missing_ids_are_not_repeats():
    data = {"y": [1, 0, 0, 0], "s": [0.9, 0.1, 0.1, 0.1], "i": [None, None, 7, 7]}
    assert refusal(review, data, id="i", missing="drop").startswith("the frame 'test', row 4: ids are repeated")
    assert counts(review(data | {"i": [1, None, None, 7]}, id="i", missing="drop", models=FROZEN)) == (1, 0, 0, 1)


def test_a_dataset_with_nothing_to_evaluate_is_refused():
    content = "y,s,x\n1,0.9,0\n0,,1\n"
    assert "no case is left" in refusal(review_file, content, weight="x", missing="drop")
    assert "`where` keeps none of the 2 rows" in refusal(review_file, content, options={"where": {"x": 5}})


def test_a_repeated_header_is_named():
    assert "line 3, column 's': 's' repeats the header" in refusal(review_file, "y,s\n1,0.9\ny,s\n0,0.1\n")
