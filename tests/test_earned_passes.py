"""Seeded properties of the verdict: no mishap turns a job into a pass, and no feature keeps a good model from one."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy import special
from support import FROZEN, codes, costs, review

EXCEPTION = {"approved_by": "Risk", "reason": "Retraining", "expires": "2099-01-01"}
FEATURES = {
    "plain": {},
    "weights": {"weight": "w"},
    "counts": {"count": "n"},
    "clusters": {"cluster": "site"},
    "ids": {"id": "case"},
    "pending": {"unlabelled": "pending"},
    "amounts": {"priorities": costs({"column": "amount", "max": 10})},
    "prevalence": {"priorities": costs(3, prevalence=0.3)},
    "split": {"tune_on": 0.4, "models": {"m": {"score": "s"}}, "priorities": costs(3)},
    "folds": {"fold": "fold", "models": {"m": {"score": "s"}}, "priorities": costs(3)},
    "band": {
        "models": {"m": {"score": "s", "review_from": 0.45, "threshold": 0.55}},
        "priorities": {"p": {"costs": {"false_negative": 3, "false_positive": 1, "review": 0.2}}},
    },
    "groups": {"models": {"m": FROZEN["m"] | {"threshold_by": {"column": "region", "thresholds": {"west": 0.45}}}}},
    "decisions": {"models": {"m": {"prediction": "d"}}},
}
GATES = [
    "recall >= 0.88",
    "accuracy >= 0.88",
    "f1 >= 0.82",
    "recall >= previous - 0.08",
    {"check": "recall >= 0.85", "in_each": "region"},
    {"check": "recall >= 0.999", "exception": {"check": "recall >= 0.88", **EXCEPTION}},
]


def cases(seed, gap, gap_in_the_east, rows=4000):
    random = np.random.default_rng(seed)
    labels, region = random.random(rows) < 0.3, random.choice(["east", "north", "west"], rows, p=[0.1, 0.45, 0.45])
    scores = special.expit(np.where(region == "east", gap_in_the_east, gap) * labels - 2 + random.normal(size=rows))
    others = {"w": random.uniform(1, 3, rows), "n": random.integers(1, 3, rows), "amount": random.uniform(1, 10, rows)}
    units = {"site": random.integers(0, 400, rows), "case": seed * rows + np.arange(rows)}
    frame = pl.DataFrame({"y": labels, "s": scores.round(5), "d": scores >= 0.5, "region": region, **others, **units})
    return frame.with_columns(fold=pl.col("site") % 4)


def weekly(rows, period, job):
    return review(rows, **{"name": "weekly", "period": period, "history": "h.sqlite", "missing": "drop"} | job)


def without_outputs(rows, where):
    return rows.with_columns(pl.when(~where).then(pl.col("s", "d")))


IS_WRONG = pl.col("y") != pl.col("d")


def blank_its_errors(rows, job):
    return weekly(without_outputs(rows, IS_WRONG), 2, job)


def blank_a_slice(rows, job):
    return weekly(without_outputs(rows, pl.col("region") == "east"), 2, job)


def add_a_model_with_gaps(rows, job):
    models = job["models"] | {"other": {"score": "other", "threshold": 0.5}}
    return weekly(rows.with_columns(other=pl.when(~IS_WRONG).then("s")), 2, job | {"models": models, "candidate": "m"})


def lose_the_history(rows, job):
    Path("h.sqlite").unlink()
    return weekly(rows, 2, job)


def record_another_review(rows, job):
    weekly(cases(999, 1, 1), 1, job | {"name": "other"})
    return weekly(rows, 2, job)


def repeat_the_feed(rows, job):
    return weekly(rows.reverse(), 3, job)


def pool_the_slice(rows, job):
    return weekly(rows, 2, job | {"slices": [{"column": "region", "pool_below": 100_000}]})


MISHAPS = [
    blank_its_errors,
    blank_a_slice,
    add_a_model_with_gaps,
    lose_the_history,
    record_another_review,
    repeat_the_feed,
]


@pytest.mark.parametrize("seed", range(2 * len(FEATURES)))
def test_no_mishap_makes_a_job_pass(seed):
    feature, gate = list(FEATURES)[seed % len(FEATURES)], GATES[seed % len(GATES)]
    job = {"models": FROZEN, "gates": [gate, "cases >= 100"]} | FEATURES[feature]
    gap = 5 if "in_each" in gate else np.random.default_rng(seed).uniform(0.8, 1.5)
    rows = cases(seed, gap, 0.8)
    if "previous" in gate and job["models"]["m"] == {"score": "s"}:
        # A threshold that is tuned anew keeps the recall up.
        job["gates"][0] = "accuracy >= previous - 0.08"
    weekly(cases(100 + seed, 5, 5), 1, job)
    assert weekly(rows, 2, job).verdict != "pass"
    recorded = Path("h.sqlite").read_bytes()
    for mishap in [*MISHAPS, pool_the_slice] if feature != "groups" else MISHAPS:
        Path("h.sqlite").write_bytes(recorded)
        result = mishap(rows, job)
        assert result.verdict != "pass" or (mishap is pool_the_slice and "gate-loosened" in codes(result)), mishap


@pytest.mark.parametrize("feature", FEATURES)
def test_a_clearly_good_model_passes_with_each_feature(feature):
    job = {"models": FROZEN, "gates": GATES} | FEATURES[feature]
    weekly(cases(1, 4.8, 4.8, 8000), 1, job)
    result = weekly(cases(2, 4.8, 4.8, 8000), 2, job)
    assert result.verdict == "pass" and not any(finding.doubt for finding in result.findings)
