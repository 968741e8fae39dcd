import json
from pathlib import Path

import jsonschema
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from support import EXAMPLES, refusal

from cmx_report import Error
from cmx_report.config import Config, load
from cmx_report.config.checks import parse_check
from cmx_report.support import limits

BASE = "label: y\ndatasets: {test: p.csv}\nmodels:\n  m: {score: s}\n"


def loaded(text, *overrides):
    Path("c.yaml").write_text(text, "utf-8")
    return load("c.yaml", overrides)


def test_scalars_mean_what_was_typed():
    config = loaded(BASE + "positive: yes\nclasses: [yes, 010]\nthresholds: [1e-3, 50%, .7]\n").config
    assert (config.positive, config.classes, config.thresholds) == ("yes", ["yes", "010"], [0.001, 0.5, 0.7])


def test_a_range_of_thresholds_has_no_float_drift():
    assert loaded(BASE + "thresholds: {from: 0.1, to: 0.4, step: 0.1}\n").config.thresholds == [0.1, 0.2, 0.3, 0.4]


@pytest.mark.parametrize(
    ("added", "words"),
    [
        ("tresholds: [0.5]", ["line 5", "thresholds"]),
        ("label: z", ["line 5", "line 1"]),
        ("thresholds: [high]", ["line 5", "high", "number"]),
        ("baseline: n", ["line 5", "'n' is not a model"]),
        ("gates: [recal >= 0.9]", ["line 5", "'recall'"]),
        ("gates: [false_positive_rate <= 0.1]", ["Did you mean 'fpr'?"]),
        ("gates: [score_drift <= 0.1]", ["Did you mean 'psi'?"]),
        ("gates: [{recall: 0.8}]", ["'recall >= LIMIT'"]),
        ("conditions: [recall >= 0.8]", ["Did you mean 'gates'?"]),
        ("sign_off: [Owner]", ["under `report`"]),
        ("priorities: {p: {costs: {false_negative: 1,000, false_positive: 1}}}", ["a comma starts a new key"]),
        ("  n: {score:t}", ["space after the colon"]),
        ("slices: [[a, b]]", ["{columns: [a, b]}"]),
        ("gates: [recall >= 90]", ["% sign"]),
        ("gates: [recall >= previous]", ["history"]),
        ("gates: [recall >= baseline]", ["itself"]),
        ("gates: [recall >= 0.9]\ntune_on: test", ["no dataset to judge"]),
        ("priorities: {p: {costs: {false_negative: -1, false_positive: 1}}}", ["false_negative"]),
        ("priorities: {p: {require: [f1 >= 0.5]}}", ["evidence: estimate"]),
        ("title: ${UNSET_IN_TESTS}", ["line 5", "UNSET_IN_TESTS"]),
        ("title: !!python/object/apply:os.getcwd []", ["line 5"]),
        ("\ttitle: x", ["tabs"]),
        ("```", ["line 5", "Markdown"]),
        ("title:\xa0x\nslices: [a]", ["line 5", "no-break space"]),
        ("slices:\n  -\xa0a\n  - column: b", ["line 6", "no-break space"]),
        ("\xa0\xa0n: {score: t}", ["line 5", "no-break space"]),
        ("  n: {score:\xa0t}", ["line 5", "no-break space"]),
        ("title: |\n  Note:\xa0final\nslices: a: b", ["line 7: not valid", "line 6", "Check the indentation"]),
        ("title: Revue\xa0finale\nslices: [a", ["Check the indentation"]),
        ("engine: spark\ntune_on: 0.5", ["where"]),
        ("mlflow: {experiment: a, run_id: b}", ["one of"]),
    ],
)
def test_an_error_gives_the_line_and_the_fix(added, words):
    message = refusal(loaded, BASE + added + "\n")
    assert all(word in message for word in words), message


@pytest.mark.parametrize(
    "added",
    [
        "title: " + "x" * limits.CONFIG_BYTES,
        "title: " + "[" * 5000,
        "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]\n" for n in range(12)),
        "title: &a [*a]",
        "thresholds: {from: 0, to: 1, step: 1e-300}",
        f"classes: {list(range(limits.CLASSES + 1))}",
    ],
    ids=["size", "depth", "aliases", "cycle", "thresholds", "classes"],
)
def test_input_past_a_limit_is_refused(added):
    assert any(word in refusal(loaded, BASE + added) for word in ("limit", "levels deep"))


def test_set_and_variables(monkeypatch):
    monkeypatch.setenv("WEEK", "12")
    text = BASE + 'title: "Week ${WEEK}, ${SITE:-all} $${KEPT}"\n'
    config = loaded(text, "datasets.test.where.day=3", "models.m.threshold=0.3", "thresholds=[0.1, 0.2]").config
    assert config.title == "Week 12, all ${KEPT}"
    assert (config.datasets["test"].path, config.datasets["test"].where) == ("p.csv", {"day": ["3"]})
    assert (config.models["m"].threshold, config.thresholds) == (0.3, [0.1, 0.2])


def test_the_resolved_config_holds_no_secret():
    sources = "{a: {sql: select 1, connection: 'postgresql://ann:hunter2@db/x'}, b: 'https://ann:hunter2@h/p.csv?sig=hunter2'}"
    assert "hunter2" not in json.dumps(loaded(BASE.replace("{test: p.csv}", sources)).resolved())


@pytest.mark.parametrize("path", EXAMPLES.values(), ids=list(EXAMPLES))
def test_the_schema_accepts_the_examples(path):
    validator, tree = jsonschema.Draft202012Validator(Config.model_json_schema()), yaml.safe_load(path.read_text())
    assert validator.is_valid(json.loads(json.dumps(tree, default=str)))
    assert not validator.is_valid(tree | {"lable": "y"})


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("Sensitivity ≥ 90%", ("recall", None, ">=", None, 1, 0.9)),
        ("cost<=baseline*1.05", ("cost", None, "<=", "baseline", 1.05, 0)),
        ("recall[a > b] > previous - .1", ("recall", "a > b", ">", "previous", 1, -0.1)),
    ],
)
def test_checks(text, parts):
    check = parse_check(text)
    assert (check.metric, check.of_class, check.comparison, check.reference, check.factor, check.offset) == parts


TOKENS = [
    "recall",
    "cost",
    "[",
    "]",
    ">=",
    "<",
    " ",
    "baseline",
    "*",
    "-",
    "0.5",
    "1e999",
    "%",
    "__import__('os')",
    "٣",
]


@pytest.mark.slow
@settings(max_examples=400)
@given(st.lists(st.sampled_from(TOKENS), max_size=7).map("".join) | st.text(max_size=30))
def test_any_text_is_a_check_or_a_worded_refusal(text):
    try:
        assert abs(parse_check(text).offset) <= limits.LARGEST_NUMBER
    except ValueError as error:
        assert str(error).endswith((".", "?"))


VALUES = st.recursive(
    st.sampled_from([None, "", "m", "test", "0.5", "-1", "nan", "1e400", "recall >= 0.5", "${", "\0"]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(
            st.sampled_from(["m", "costs", "column", "from", "path", "check", "matrix", "score", "words"]),
            inner,
            max_size=3,
        )
    ),
    max_leaves=6,
)


@settings(max_examples=400)
@given(st.sampled_from(list(Config.model_fields)), VALUES)
def test_any_value_gives_a_config_or_our_error(key, value):
    try:
        assert load(yaml.safe_load(BASE) | {key: value}).config.label
    except Error as error:
        assert str(error).startswith("config")


def test_a_lone_path_for_datasets_is_answered_with_an_example():
    assert "as in {test: test.csv}" in refusal(loaded, BASE.replace("{test: p.csv}", "p.csv"))
