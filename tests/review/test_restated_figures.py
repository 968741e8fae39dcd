"""Figures that are restated for a prevalence, in rows that lack one of the classes."""

import numpy as np
import pytest
from support import review, scored

FIXED = {"false_negative": 20, "false_positive": 5}
VARYING = {"false_negative": {"column": "a", "max": 9}, "false_positive": {"column": "a", "max": 9}}
BAND = {"review_from": 0.3}


@pytest.mark.parametrize("only_class", [0, 1])
@pytest.mark.parametrize("prices", [FIXED, VARYING], ids=["fixed", "varying"])
@pytest.mark.parametrize("band", [BAND, {}], ids=["band", "threshold"])
def test_they_are_all_undefined_and_pass_no_gate(band, prices, only_class):
    data = scored(2000) | {"g": np.arange(2000) % 2, "a": np.arange(2000) % 9}
    data["y"] = np.where(data["g"], only_class, data["y"])
    models = {"old": {"score": "s", "threshold": 0.7}, "m": {"score": "s", "threshold": 0.6} | band}
    priority = {"prevalence": 0.1, "costs": prices | ({"review": 1} if band else {})}
    gates = [{"check": check, "in_each": "g"} for check in ("cost <= 100", "cost <= baseline + 100")]
    result = review(data, models=models, baseline="old", priorities={"p": priority}, gates=gates)
    restated = result.evaluation("test", "m", {"g": "1"}).chosen("p").priorities["p"]
    assert {"cost", "accuracy"} <= restated.keys()
    assert {key: found.value for key, found in restated.items() if found.value is not None} == {}
    assert {(gate.slice["g"], gate.status) for gate in result.gates} == {("0", "pass"), ("1", "inconclusive")}


def test_with_both_classes_a_bands_cost_is_the_mix_of_theirs():
    data = scored(2000)
    priority = {"prevalence": 0.1, "costs": FIXED | {"review": 1}}
    result = review(data, models={"m": {"score": "s", "threshold": 0.6} | BAND}, priorities={"p": priority})
    negatives, positives = (data["s"][data["y"] == label] for label in (0, 1))
    of_negatives = np.select([negatives >= 0.6, negatives >= 0.3], [5, 1], 0).mean()
    of_positives = np.select([positives >= 0.6, positives >= 0.3], [0, 1], 20).mean()
    found = result.measured("m").chosen("p").priorities["p"]["cost"]
    assert found.value == pytest.approx(0.9 * of_negatives + 0.1 * of_positives)
