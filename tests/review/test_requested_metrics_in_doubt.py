"""The kappas, the calibration error and a slice's averages, with dropped rows and with earlier runs."""

from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score
from support import FROZEN, ROOT, command, pdf_pages, review, write_config

from cmx_report.record.history.previous import _figure_of
from cmx_report.record.stored import stored_results
from cmx_report.record.verify import verify
from cmx_report.result import parse_result

GRADES = list("abcde")
SAID = {"classes": GRADES, "models": {"m": {"prediction": "said"}}}


def answers(seed, rows=1000, classes=5):
    random = np.random.default_rng(seed)
    y = random.integers(0, classes, rows)
    said = np.where(random.random(rows) < 0.9, y, (y + 1).clip(max=4))
    return {"y": np.array(GRADES)[y].tolist(), "said": np.array(GRADES)[said].tolist()}


def test_a_dropped_answer_counts_as_the_farthest_grade():
    data = answers(0)
    dropped = [at for at, label in enumerate(data["y"]) if label in "ae"][:40]
    worst = [{"a": "e", "e": "a"}[data["y"][at]] if at in dropped else said for at, said in enumerate(data["said"])]
    data["said"] = [None if at in dropped else said for at, said in enumerate(data["said"])]
    (gate,) = review(data, missing="drop", gates=["quadratic_kappa >= 0.9"], **SAID).gates
    assert gate.status == "inconclusive"
    assert f"{cohen_kappa_score(data['y'], worst, weights='quadratic'):.3f}" in gate.reason


def test_dropped_scores_are_counted_against_a_timid_models_ece_too():
    # Its only scores are 0.3 and 0.7, where the rates are 0.2 and 0.8. More right answers widen that gap.
    y, s = [0] * 8000 + [1] * 2000 + [0] * 2000 + [1] * 8000, [0.3] * 10_000 + [0.7] * 10_000
    config = {"models": FROZEN, "missing": "drop", "gates": ["ece <= 0.11"]}
    assert review({"y": y, "s": s}, **config).gates[0].status == "pass"
    assert review({"y": y + [0, 1] * 1000, "s": s + [None] * 2000}, **config).gates[0].status == "inconclusive"


def test_one_dropped_row_holds_back_no_slice_that_lacks_classes():
    narrow, general = answers(0, classes=2), answers(1)
    data = {name: narrow[name] + general[name] for name in narrow} | {"desk": ["x"] * 1000 + ["z"] * 1000}
    data["said"][0] = None
    result = review(data, missing="drop", gates=[{"check": "macro_f1 >= 0.8", "in_each": "desk"}], **SAID)
    assert [gate.status for gate in result.gates] == ["pass", "pass"]


@pytest.mark.parametrize(("order", "status"), [("abcde", "pass"), ("edcba", "pass"), ("acbde", "inconclusive")])
def test_kappas_of_two_orders_are_not_compared(order, status):
    config = SAID | {"history": "h.sqlite", "gates": ["linear_kappa >= previous - 0.2", "kappa >= previous - 0.2"]}
    review(answers(0), period="2026-01", **config)
    later = review(answers(1), period="2026-02", **config | {"classes": list(order)})
    assert [gate.status for gate in later.gates] == [status, "pass"]
    assert not later.trend.tests.since_previous.moves


def test_a_slices_average_by_earlier_methods_is_no_previous_figure():
    earlier = parse_result(stored_results(str(ROOT / "tests/stored/354d65e/narrow.pdf"), None), "narrow")
    found = {
        (desk, key): _figure_of(earlier, "test", True, {"desk": desk}, key) is not None
        for desk in ("narrow", "general")
        for key in ("macro_f1", "accuracy")
    }
    assert [place for place, is_found in found.items() if not is_found] == [("narrow", "macro_f1")]


@pytest.mark.slow
def test_the_appendix_lists_a_gated_metric_and_the_report_verifies():
    config = write_config(answers(0), gates=["linear_kappa >= 0.5"], **SAID)
    assert command("run", config, "--format", "pdf", "--out", "out").returncode == 0
    pages = " ".join(pdf_pages("out/report.pdf"))
    assert "Linear kappa" in pages.rpartition("Appendix: metrics")[2].partition("Glossary")[0]
    assert "Quadratic kappa" not in pages
    assert verify(Path("out/report.pdf"), Path()).mismatches == []
