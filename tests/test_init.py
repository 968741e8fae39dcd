from pathlib import Path

import pytest
from support import ROOT, refusal

import cmx_report
from cmx_report.data.starter import starter_config


def started(path):
    Path("c.yaml").write_text(starter_config(str(path)), "utf-8")
    return cmx_report.run("c.yaml")


@pytest.mark.parametrize(
    ("name", "label", "models"),
    [
        ("cancer", "diagnosis", ["p_current", "p_logistic", "p_forest"]),
        ("digits", "digit", ["scores", "bayes"]),
        ("fraud", "fraud", ["p_old", "p_new"]),
        ("decay", "faulty", ["risk"]),
        ("spam-neural", "is_spam", ["score"]),
    ],
)
def test_the_starter_config_runs_on_the_examples(name, label, models):
    result = started(ROOT / "examples" / "data" / f"{name}.csv")
    assert (result.config["label"], [each.name for each in result.models]) == (label, models)
    assert "GUESSED" in Path("c.yaml").read_text()


def test_awkward_names_and_a_european_file():
    rows = "".join(f"{index};{'nein' if index % 3 else 'ja: #1'};0,{index % 7}5\n" for index in range(30))
    Path("a b.csv").write_text("Export\nNr;Outcome: ${X};P(ja) [%]\n" + rows + "31;nein;\n")
    result = started("a b.csv")
    assert (result.classes, result.datasets[0].rows_left_out) == (["nein", "ja: #1"], {"missing": 1})


def test_a_file_without_predictions_is_refused():
    Path("p.csv").write_text("label\n1\n0\n1\n0\n")
    assert "no column looks like scores" in refusal(starter_config, "p.csv")
