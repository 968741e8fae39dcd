"""Ratios between groups, against Fairlearn and statsmodels, and the gates that judge them."""

import groups
import numpy as np
import polars as pl
import pytest
from fairlearn import metrics as fairlearn
from scipy import optimize
from sklearn.metrics import precision_score
from statsmodels.stats.proportion import score_test_proportions_2indep
from support import FROZEN, cells, costs, pdf_pages, refusal, review, review_sweep, scored, sweep_scores
from worlds import World

import cmx_report

ROWS, RANDOM = 6000, np.random.default_rng(2)
FRAME = pl.DataFrame(scored(ROWS)).with_columns(g=RANDOM.choice(["a", "b", "c"], ROWS), w=RANDOM.lognormal(size=ROWS))
FRAME = FRAME.with_columns(s=pl.when(g="b").then(pl.col("s") ** 0.6).otherwise("s"))
BY_GROUP = {"models": FROZEN, "slices": [{"column": "g", "reference": " A"}]}


def two_groups(own, reference, check="fpr <= reference * 1.25", **config):
    frame = pl.concat(
        [pl.DataFrame(cells(*counts)).with_columns(g=pl.lit(g)) for g, counts in (("b", own), ("a", reference))]
    )
    return review(frame, gates=[{"check": check, "in_each": "g"}], **BY_GROUP | config)


@pytest.mark.parametrize("weight", [None, "w"])
def test_the_values_are_fairlearns(weight):
    functions = {
        "alert_rate": fairlearn.selection_rate,
        "unflagged_rate": lambda *columns, **more: fairlearn.selection_rate(*columns, pos_label=0, **more),
        "recall": fairlearn.true_positive_rate,
        "fnr": fairlearn.false_negative_rate,
        "fpr": fairlearn.false_positive_rate,
        "precision": precision_score,
    }
    rates = fairlearn.MetricFrame(
        metrics=functions,
        y_true=FRAME["y"].to_numpy(),
        y_pred=(FRAME["s"] >= 0.5).cast(int).to_numpy(),
        sensitive_features=FRAME["g"].to_numpy(),
        sample_params={key: {"sample_weight": FRAME["w"].to_numpy()} for key in functions} if weight else None,
    ).by_group
    found = review(FRAME, weight=weight, **BY_GROUP).disparities
    assert [(one.slice, one.reference) for one in found] == [({"g": "b"}, "a"), ({"g": "c"}, "a")]
    for one in found:
        own, reference = rates.loc[one.slice["g"]], rates.loc["a"]
        assert {key: ratio.value for key, ratio in one.ratios.items()} == pytest.approx((own / reference).to_dict())
        assert {key: gap.value for key, gap in one.differences.items()} == pytest.approx((own - reference).to_dict())


@pytest.mark.parametrize(
    ("hits", "size", "other_hits", "other_size"), [(8, 40, 3, 55), (1, 12, 9, 10), (300, 9000, 20, 400)]
)
def test_the_intervals_are_miettinen_and_nurminens(hits, size, other_hits, other_size):
    found = two_groups((5, hits, 5, size - hits), (5, other_hits, 5, other_size - other_hits)).disparities[0]
    for end, z in ((found.ratios["fpr"].low, 1.959964), (found.ratios["fpr"].high, -1.959964)):
        test = score_test_proportions_2indep(hits, size, other_hits, other_size, value=end, compare="ratio")
        assert test.statistic == pytest.approx(z, abs=1e-4)
    # statsmodels restricts the difference by a closed form that is inexact, so the likelihood is maximised here.
    for end, z in ((found.differences["fpr"].low, 1.959964), (found.differences["fpr"].high, -1.959964)):
        counts, sizes = np.array([hits, other_hits]), np.array([size, other_size])

        def slope(rate, end=end, counts=counts, sizes=sizes):
            rates = np.array([rate + end, rate])
            return np.sum((counts - sizes * rates) / (rates * (1 - rates)))

        rates = optimize.brentq(slope, max(0, -end) + 1e-12, min(1, 1 - end) - 1e-12) + np.array([end, 0])
        variance = np.sum(rates * (1 - rates) / sizes) * sizes.sum() / (sizes.sum() - 1)
        assert (hits / size - other_hits / other_size - end) / np.sqrt(variance) == pytest.approx(z, abs=1e-4)


def test_a_rate_of_zero():
    result = two_groups((5, 30, 0, 70), (5, 0, 0, 200))
    ratios = result.disparities[0].ratios
    assert (
        ratios["fpr"].value is None
        and ratios["fpr"].low > 10
        and ratios["fpr"].reason == "it is 0 in the reference slice"
    )
    assert ratios["fnr"].reason == "it is 0 in both slices" and result.verdict == "fail"
    ratio = two_groups((5, 0, 0, 200), (5, 30, 0, 70)).disparities[0].ratios["fpr"]
    assert ratio.value == ratio.low == 0 and ratio.high == pytest.approx(1 / ratios["fpr"].low, rel=1e-5)
    result.write("out", "html,csv,md")


def test_the_gate_turns_where_the_ratios_bound_is():
    counts = (50, 60, 50, 340), (50, 100, 50, 700)
    ratio = two_groups(*counts, confidence=0.9).disparities[0].ratios["fpr"]
    factors = (0.999 * ratio.low, 1.001 * ratio.low, 0.999 * ratio.high, 1.001 * ratio.high)
    verdicts = [two_groups(*counts, f"fpr <= reference * {factor:.6f}").verdict for factor in factors]
    assert verdicts == ["fail", "inconclusive", "inconclusive", "pass"]
    (gate,) = two_groups(*counts, "fpr <= reference + 0.1").gates
    assert (gate.slice, gate.status, gate.limit) == ({"g": "b"}, "pass", pytest.approx(0.225))
    assert "at most 10 points above the reference slice “a”, where it is 12.5%, so the limit is 22.5%" in gate.reason


def test_a_restated_prevalence_does_not_hide_a_gap():
    counts = (900, 100, 100, 900), (90, 100, 10, 900)
    assert two_groups(*counts, "alert_rate <= reference * 1.25", priorities=costs(3, prevalence=0.1)).verdict == "fail"


def test_nothing_passes_without_a_group_to_compare_or_a_reference():
    config = {
        "label": "y",
        "gates": ["recall >= 0.1", {"check": "auroc >= reference - 0.2", "in_each": "g"}],
        **BY_GROUP,
    }
    assert cmx_report.run(config, data={"all": FRAME}).verdict == "pass"
    for rest, words in ((pl.col("g") == "a", "is the only one here"), (pl.col("g") != "a", "has no cases here")):
        result = cmx_report.run(config, data={"all": FRAME, "part": FRAME.filter(rest)})
        assert result.verdict == "inconclusive" and words in result.gates[-1].reason


def test_labels_that_follow_the_flags_in_the_reference_group_cannot_earn_a_pass():
    is_known = (pl.col("g") != "a") | (pl.col("s") >= 0.5) | (pl.int_range(ROWS) % 5 == 0)
    gates = [{"check": "fpr <= reference * 1.25", "in_each": "g"}]
    result = review(FRAME.with_columns(y=pl.when(is_known).then("y")), missing="drop", gates=gates, **BY_GROUP)
    assert result.gates[0].value < result.gates[0].limit and result.gates[0].status != "pass"


def test_repeats_are_compared_one_by_one():
    labels, scores = sweep_scores(ROWS, {("m", 0): 2, ("m", 1): 2})
    scores["m", 1] = np.where(FRAME["g"] == "b", scores["m", 1] ** 0.5, scores["m", 1])
    gates = [{"check": "fpr <= reference * 1.5", "in_each": "g"}]
    result = review_sweep(
        labels, scores, {"g": FRAME["g"]}, sweep={"threshold": 0.5}, slices=BY_GROUP["slices"], gates=gates
    )
    assert [gate.status for gate in result.gates] == ["fail", "pass"] and result.gates[0].repeat == "1"
    ratio = result.disparities[0].ratios["fpr"]
    assert ratio.low < ratio.value < ratio.high and "MOVER" in ratio.method


def test_crossed_groups_are_compared_with_the_crossing_of_the_references():
    columns = [{"column": "g", "reference": "a"}, {"column": "w", "bins": [1], "reference": "under 1"}]
    found = review(FRAME, models=FROZEN, slices=[{"columns": columns}]).disparities
    assert len(found) == 5 and found[0].reference == "a × under 1"


@pytest.mark.slow
def test_the_section_names_the_gap_and_the_criteria():
    result = review(FRAME, **BY_GROUP)
    result.write("out")
    text = " ".join(pdf_pages("out/report.pdf"))
    wanted = [
        "the clearest gap is where g is b: it wrongly flags",
        "Demographic parity",
        "cannot all hold",
        "no tolerance",
    ]
    assert [words for words in wanted if words not in text] == []
    assert result.to_frame().filter(metric="ratio[fpr]")["value"].to_list() == [
        one.ratios["fpr"].value for one in result.disparities
    ]


@pytest.mark.slow
def test_the_intervals_cover():
    assert min(groups.coverage(World(100, auroc=0.95, slices=2, weakness=0.5), 200)) >= 0.92


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ({"slices": [{"column": "g", "reference": "d"}]}, "'d' is not a slice of the column 'g'"),
        ({"slices": [{"column": "g", "reference": "a", "pool_below": 5000}]}, "`pool_below` pools it"),
        ({"gates": ["fpr <= reference"]}, "Name that column with `in_each`"),
        ({"gates": [{"check": "fpr <= reference", "in_each": "g"}]}, "has no reference slice"),
        ({"priorities": costs(3, require="fpr <= reference")}, "Move"),
    ],
)
def test_refusals(config, words):
    assert words in refusal(review, FRAME, **config)
