"""Whole ordinary jobs on untidy data, drawn from a seed."""

import operator
import re
from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from scipy import special

import cmx_report
from cmx_report.report.report import Report

pytestmark = pytest.mark.slow

COMPARISONS = {">=": operator.ge, ">": operator.gt, "<=": operator.le, "<": operator.lt}
SCORE_SHAPES = [
    special.expit,
    lambda z: z * 40,
    lambda z: special.expit(z).round(1),
    lambda z: special.expit(z * 30),
    lambda z: special.expit(z).astype(np.float32),
    lambda z: (z * 3).round().astype(np.int64),
    lambda z: np.full(len(z), 0.5),
    lambda z: special.expit(z) * 1e-30,
    # The mean of three forests, whose equal votes differ in the last bit.
    lambda z: sum((special.expit(z + shift) * 10).round() / 10 for shift in (-0.3, 0, 0.3)) / 3,
    lambda z: 0.1 + z.round() * np.spacing(0.1),
    lambda z: np.float32(0.1) + z.round().astype(np.float32) * np.spacing(np.float32(0.1)),
]
GATES = [
    "recall >= 0.6",
    "precision > 0.5",
    "cost <= baseline * 1.1",
    "auroc >= baseline - 0.05",
    "mcc >= 0",
    "lr_positive >= 2",
    "brier <= 0.3",
    "calibration_slope >= 0.5",
    "recall >= previous - 0.1",
    {"check": "fpr <= 0.5", "in_each": "region"},
    {"check": "f1 >= baseline - 0.2", "in_each": "region", "min_cases": 5, "evidence": "estimate"},
]


def drawn_job(seed):
    random = np.random.default_rng(seed)

    def pick(options):
        return options[random.integers(len(options))]

    def sometimes(**keys):
        return {key: value for key, value in keys.items() if random.random() < 0.3}

    rows = pick([2, 5, 20, 60, 400])
    y = (random.random(rows) < pick([0.02, 0.3, 0.5, 0.95])).astype(int)
    columns, models = {}, {}
    for name in ("a", "b"):
        when = pick(list(COMPARISONS))
        latent = (random.normal(size=rows) + pick([0, 1.5, 6]) * (y - 0.5)) * (1 if ">" in when else -1)
        columns[name] = pick(SCORE_SHAPES)(latent)
        models[name] = {"score": name, "positive_when": when} | sometimes(threshold=float(pick(columns[name])))
    frame = pl.DataFrame(columns).with_columns(
        y=pl.when(pl.Series(random.random(rows) >= pick([0, 0, 0.5]))).then(pl.Series(y)),
        id=pl.int_range(rows),
        w=random.lognormal(0, pick([0.1, 2]), rows) * (random.random(rows) < 0.9),
        n=random.integers(0, pick([2, 50]), rows),
        c=random.integers(pick([1, 3, 40]), size=rows),
        amount=random.lognormal(0, 2, rows) * pick([0, 1, 1]),
        region=random.choice(["north", "south", "rare", ""], rows, p=[0.6, 0.3, 0.05, 0.05]),
    )
    amount = {"column": "amount"} | sometimes(max=float(frame["amount"].max()) * pick([1, 1e6]) or 1)
    costs = {"false_negative": pick([1, 20, 0, amount, amount]), "false_positive": 1}
    priority = pick(
        [{"costs": costs}, {"maximize": pick(["recall", "f1", "precision", "mcc"])} | sometimes(costs=costs)]
    )
    priority |= sometimes(
        require=[pick(["recall >= 0.5", "precision >= 0.4", "alert_rate <= 0.5", "npv > 0.5"])],
        evidence="estimate",
        prevalence=0.01,
        search="smooth",
    )
    config = {"label": "y", "missing": "drop", "models": models, "priorities": {"p": priority}, "history": "h.sqlite"}
    config |= {"gates": [pick(GATES) for _ in range(random.integers(3))], "seed": seed}
    return frame, config | sometimes(weight="w", count="n", cluster="c", id="id", tune_on=0.4, thresholds=[0.1, 0.5])


def counts_by_printed_rule(rule, frame, config):
    column, comparison, threshold = re.fullmatch(r"flag when (\w+) (\S+) (\S+)", rule).groups()
    rows = frame.drop_nulls("y")
    flagged, y = COMPARISONS[comparison](rows[column].to_numpy(), float(threshold)), rows["y"].to_numpy()
    weights = np.prod(
        [np.ones(len(rows)), *(rows[config[key]] for key in ("weight", "count") if key in config)], axis=0
    )
    return [weights[(y == actual) & (flagged == named)].sum() for actual, named in ((1, 1), (0, 1), (1, 0), (0, 0))]


@pytest.mark.parametrize("first_seed", range(0, 200, 50))
def test_a_job_runs_or_is_refused_and_its_printed_rule_gives_its_counts(first_seed):
    checked = 0
    for seed in range(first_seed, first_seed + 50):
        frame, config = drawn_job(seed)
        try:
            result = cmx_report.run(config, data={"test": frame})
        except cmx_report.Error:
            continue
        result.write("out", "html,csv,md,junit" if seed % 10 == 0 else "md,junit")
        if rule := Report(result, b"").rule:
            # The two sides of a split add up to all the rows.
            points = [result.evaluation(side.name, result.candidate).chosen("p") for side in result.datasets]
            printed = np.sum([list(point.counts.model_dump().values()) for point in points], axis=0)
            assert printed == pytest.approx(counts_by_printed_rule(rule, frame, config)), seed
            checked += 1
    assert checked >= 15


def drawn_sweep(seed):
    """A drawn job whose two scores become the repeats of one model and, reversed and shifted, of others."""
    frame, config = drawn_job(seed)
    random, frame = np.random.default_rng(seed), frame.with_columns(pl.col("a", "b").cast(pl.Float64))
    repeats = {("x", 1): pl.col("a"), ("x", 2): pl.col("b"), ("z", 1): pl.col("a").reverse()}
    repeats |= {("y", shift): pl.col("b").shift(shift).fill_null(0.5) for shift in range(3)}
    long = pl.concat(
        frame.with_columns(s=score, model=pl.lit(name), seed=seed) for (name, seed), score in repeats.items()
    )
    sweep = config["models"].pop("b") | {"score": "s", "one_for_each": "model", "repeats": "seed"}
    config |= {"id": "id", "models": config["models"] | {"sweep": sweep}, "slices": ["region"]}
    if random.random() < 0.4:
        config["priorities"]["p"].pop("maximize", None)
        aims = [{"maximize": "auroc"}, {"minimize": "brier"}, {"maximize": "average_precision"}, {"minimize": "fpr"}]
        config["priorities"]["p"] |= aims[random.integers(4)]
    if random.random() < 0.6:
        config = {key: value for key, value in config.items() if key != "tune_on"} | {"fold": "k"}
    return long.with_columns(k=pl.col("c" if "cluster" in config else "id") % 3), config | {"report": {"top": 1}}


@pytest.mark.parametrize("first_seed", [0, 15])
def test_a_sweep_runs_or_is_refused_and_its_leaderboard_is_in_order(first_seed):
    checked = 0
    for seed in range(first_seed, first_seed + 15):
        frame, config = drawn_sweep(seed)
        try:
            result = cmx_report.run(config, data={"test": frame})
        except cmx_report.Error:
            continue
        result.write("out", "html,csv,md,junit" if seed % 5 == 0 else "md,junit")
        ranked = [row for row in result.leaderboard if row.gap_to_best.value is not None]
        gaps = [row.gap_to_best for row in ranked]
        assert ranked == result.leaderboard[: len(ranked)] and len(result.leaderboard) == 4, seed
        assert all(first.value <= second.value + 1e-9 for first, second in pairwise(gaps)), seed
        assert all(gap.low <= gap.value <= (gap.value if gap.high is None else gap.high) for gap in gaps), seed
        assert [row.could_be_best for row in ranked] == [gap.low == 0 for gap in gaps], seed
        for row in (row for row in ranked if row.repeats):
            assert row.estimate.value == pytest.approx(np.mean(list(row.repeats.values()))), seed
        checked += bool(ranked)
    assert checked >= 5


def drawn_week(seed):
    """A drawn job whose labels are pending, with an earlier dataset or run to measure drift from."""
    frame, config = drawn_job(seed)
    random, is_high = np.random.default_rng(seed), pl.col("a") >= pl.col("a").median()
    keeps = [pl.lit(False), is_high, pl.lit(True), is_high | (pl.col("id") % 3 == 0), pl.col("region") == "north"]
    frames = {"test": frame.with_columns(y=pl.when(keeps[random.integers(5)]).then("y"))}
    gates = ["psi <= 0.2", "labelled >= 50%", "cases >= 10", {"check": "psi <= previous + 0.1", "in_each": "region"}]
    config |= {"unlabelled": "pending", "slices": ["region"], "gates": [*config["gates"], gates[random.integers(4)]]}
    if random.random() < 0.5:
        frames, config = frames | {"base": frame.with_columns(pl.col("id") + 1000)}, config | {"tune_on": "base"}
    return frames, config


@pytest.mark.parametrize("first_seed", [0, 25])
def test_a_week_of_pending_labels_runs_or_is_refused_and_its_counts_cover_all_rows(first_seed):
    checked = 0
    for seed in range(first_seed, first_seed + 25):
        frames, config = drawn_week(seed)
        try:
            result = cmx_report.run(config, data=frames)
        except cmx_report.Error:
            continue
        result.write("out", "html,csv,md,junit" if seed % 5 == 0 else "md,junit")
        for found in result.evaluations if "weight" not in config else ():
            for point in (point for point in found.points if point.counts):
                assert sum(dict(point.counts).values()) == pytest.approx(found.cases), seed
                checked += 1
    assert checked >= 20
