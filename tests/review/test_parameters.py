"""Which of a sweep's parameters matter."""

import itertools

import numpy as np
import pandas as pd
import polars as pl
import pytest
from pytest import approx
from scipy import stats
from statsmodels.formula.api import ols
from statsmodels.stats.anova import anova_lm
from support import review, scored

from cmx_report.report.sections.leaderboard import LeaderboardSection
from cmx_report.report.view import ResultView
from cmx_report.result import Model
from cmx_report.review.parameters import parameters
from cmx_report.stats.intervals.best import Losses, variances_of_differences
from cmx_report.stats.main_effects import MainEffects


def losses_of(values, covariance=None):
    """Without a covariance, the losses are as good as exact."""
    covariance = np.eye(len(values)) * 1e-12 if covariance is None else covariance
    variances = variances_of_differences(covariance)
    return Losses(np.array(values, float), covariance, variances, np.full(variances.shape, 1e9))


def judged(abouts, values, covariance=None, sweeps=None):
    fields = {"kind": "score", "columns": [], "positive_when": ">=", "frozen_threshold": None}
    models = [
        Model(name=f"m{index:03}", about={key: str(one) for key, one in about.items()}, sweep=sweep, **fields)
        for index, (about, sweep) in enumerate(zip(abouts, sweeps or "s" * len(abouts), strict=True))
    ]
    return parameters(models, losses_of(values, covariance), 0.05)


def effects(*arguments):
    return {one.name: one.effect for one in judged(*arguments)}


def grid(**levels):
    return [dict(zip(levels, values, strict=True)) for values in itertools.product(*levels.values())]


def noise(count, seed=0):
    return np.random.default_rng(seed).normal(size=count)


def test_an_unbalanced_sweep_agrees_with_statsmodels_type_2_table():
    random = np.random.default_rng(1)
    table = pd.DataFrame({"kind": random.choice(list("abc"), 60), "rate": 10 ** random.uniform(-4, 0, 60)})
    table["depth"] = random.integers(1, 3, 60) + (table.kind == "a") * 1.0
    loss = 0.5 * (table.kind == "b") + 0.15 * np.log10(table.rate) ** 2 / 2 + random.normal(size=60)
    table = table.assign(y=stats.rankdata(loss), place=stats.rankdata(table.rate))
    formula = "y ~ C(kind) + np.column_stack([place, place**2]) + C(depth)"
    oracle = anova_lm(ols(formula, table).fit(), typ=2)
    model = MainEffects({name: table[name].tolist() for name in ("kind", "rate", "depth")}, losses_of(loss))
    for name, term in (("kind", "C(kind)"), ("depth", "C(depth)"), ("rate", oracle.index[2])):
        share, p_value = model.effect([name])
        assert model.degrees_of_freedom([name]) == oracle.df[term]
        assert share == approx(oracle.sum_sq[term] / np.square(table.y - table.y.mean()).sum())
        assert p_value == approx(oracle["PR(>F)"][term], abs=0.02, rel=0.05)


def test_one_parameter_of_two_values_gives_the_exact_rank_sum_test():
    values = [1, 2, 3, 5, 4, 6, 7, 8, 9]
    exact = stats.mannwhitneyu(values[:4], values[4:], method="exact").pvalue
    assert MainEffects({"a": list("xxxxyyyyy")}, losses_of(values)).effect(["a"]).p_value == approx(exact, abs=0.008)


def test_an_effect_that_other_cases_might_not_show_gets_the_z_test_s_p_value():
    # The models of one prompt make the same errors, so they are in effect one model.
    is_long = np.repeat([0.0, 1.0], 8)
    covariance = np.equal.outer(is_long, is_long) * 0.5
    p_value = MainEffects({"prompt": is_long.tolist()}, losses_of(1.5 * is_long, covariance)).effect(["prompt"]).p_value
    assert p_value == approx(2 * stats.norm.sf(1.5), rel=1e-3)


DESIGNS = {
    "grid": lambda random: grid(real=[1, 2, 3], a=["x", "y"], b=[0.1, 0.2]),
    "random search": lambda random: [
        {"real": random.uniform(1, 3), "a": random.choice(list("xyz")), "b": 10 ** random.uniform(-3, 0)}
        for _ in range(30)
    ],
    "correlated": lambda random: [
        {"real": real, "a": real + random.normal(0, 0.6), "b": random.random()} for real in random.uniform(1, 3, 40)
    ],
    "partial": lambda random: grid(real=[1, 2, 3], a=[1, 2]) + grid(real=[1, 2, 3], b=[1, 2, 3]),
}


@pytest.mark.parametrize("slope", [0, 3])
@pytest.mark.parametrize("design", DESIGNS)
def test_idle_parameters_are_seldom_named_and_a_real_one_usually_is(design, slope):
    random, false_claims, found = np.random.default_rng(0), [], []
    for _ in range(100):
        abouts = DESIGNS[design](random)
        values = [slope * about["real"] + random.normal() for about in abouts]
        named = {name for name, effect in effects(abouts, values).items() if effect.startswith("matters")}
        false_claims.append(bool(named - ({"real"} if slope else set())))
        found.append("real" in named)
    assert np.mean(false_claims) <= 0.09 and (not slope or np.mean(found) >= 0.85)


def test_the_best_value_may_lie_in_the_middle():
    abouts = grid(rate=np.logspace(-5, 0, 12))
    assert effects(abouts, np.square(np.arange(12) - 5.4)) == {"rate": "matters"}


def test_few_models_show_nothing():
    assert effects(grid(a=[1, 2], b=[1, 2]), [1, 2, 30, 40]) == {"a": "too_few_models", "b": "too_few_models"}
    # One split in ten of six models is this clean.
    assert effects([{"a": side} for side in "xxxyyy"], [1, 2, 3, 40, 50, 60]) == {"a": "not_shown"}
    assert judged(grid(a=[1, 2]), [1, 2]) == judged([{"a": 1}] * 5, range(5)) == []


def test_parameters_that_change_together_share_the_credit():
    abouts = [about | {"epochs": 10 * about["size"]} for about in grid(size=[1, 2, 3], other=range(4))]
    values = np.array([5 * about["size"] for about in abouts]) + noise(12)
    assert effects(abouts, values) == {"size": "matters_jointly", "epochs": "matters_jointly", "other": "not_shown"}
    assert effects(abouts, noise(12)) == {"size": "confounded", "epochs": "confounded", "other": "not_shown"}


def test_a_family_s_effect_is_not_lost_to_the_names_of_its_members():
    abouts = [about | {"family": "x" if about["llm"] in "ab" else "y"} for about in grid(llm="abcd", other=range(4))]
    found = effects(abouts, np.array([9 * (about["family"] == "x") for about in abouts]) + noise(16))
    assert found == {"llm": "matters_jointly", "family": "matters_jointly", "other": "not_shown"}


@pytest.mark.parametrize("states_kind", [True, False])
def test_a_parameter_is_judged_among_the_models_that_have_it(states_kind):
    forests, nets = grid(trees=range(8), jobs=[4]), grid(units=range(8))
    values = np.r_[noise(8), 20 + 3 * np.arange(8)]
    abouts = [about | ({"kind": "trees" in about} if states_kind else {}) for about in forests + nets]
    expected = {"trees": "not_shown", "units": "matters"} | ({"kind": "matters"} if states_kind else {})
    assert effects(abouts, values) == expected


def test_a_name_for_every_model_is_set_aside_and_values_are_in_order():
    abouts = [about | {"run": f"r{index}"} for index, about in enumerate(grid(depth=[10, "None", 2], b=range(4)))]
    found = {one.name: one for one in judged(abouts, np.repeat([0, 9, 18], 4) + noise(12))}
    assert (found["run"].effect, found["depth"].effect) == ("names_models", "matters")
    assert found["depth"].values == ["2", "10", "None"] and not found["depth"].is_numeric and found["b"].is_numeric


def test_equal_models_show_nothing_and_more_tests_cost_more():
    assert set(effects(grid(a=range(3), b=range(3)), np.ones(9), np.zeros((9, 9))).values()) == {"not_shown"}
    abouts, values = [{"a": side} for side in "xxxxyyyy"], list(range(8))
    (alone,), (first, _) = judged(abouts, values), judged(abouts * 2, values * 2, None, "s" * 8 + "t" * 8)
    assert first.p_adjusted == approx(2 * alone.p_adjusted) and (alone.effect, first.effect) == ("matters", "not_shown")
    two = judged([about | {"b": index % 2} for index, about in enumerate(abouts)], values)[0]
    model = MainEffects({"a": list("xxxxyyyy"), "b": [0.0, 1.0] * 4}, losses_of(values))
    assert two.p_adjusted == approx(2 * model.effect(["a"]).p_value)


def reviewed_grid(gap_of, seed=0):
    """The models of one `size` share most of their noise."""
    random, y = np.random.default_rng(seed), scored(800)["y"]
    shared = {size: random.normal(size=800) for size in (1, 10, 100)}
    parts = [
        pl.DataFrame({"y": y, "s": gap_of(about) * y + shared[about["size"]] + 0.1 * random.normal(size=800)} | about)
        for about in grid(size=list(shared), loss=["l1", "l2"], warm=[0, 1])
    ]
    models = {"all": {"score": "s", "one_for_each": ["loss", "size", "warm"]}}
    table = pl.concat(part.with_row_index("case") for part in parts)
    return review(table, id="case", models=models, priorities={"p": {"maximize": "auroc"}})


def test_a_review_says_which_matter_and_gives_each_model_s_point():
    result = reviewed_grid(lambda about: 0.5 + 0.6 * np.log10(about["size"]))
    section = LeaderboardSection(ResultView(result))
    assert section.which_matter.startswith("Of the parameters, “size” matters; no effect is shown for “")
    series = {one.parameter.name: one for one in section.series}
    assert [one.parameter.is_numeric for one in map(series.get, ("size", "loss", "warm"))] == [True, False, True]
    assert len(series["size"].points) == 12 and series["loss"].points[0].number is None
    for point in series["size"].points:
        assert f"size={point.number:.0f} " in point.model
        assert point.estimate.value == approx(result.measured(point.model).metrics["auroc"].value)


@pytest.mark.slow
def test_the_luck_of_the_cases_is_not_put_down_to_a_parameter():
    claims = [reviewed_grid(lambda about: 1.5, seed).parameters for seed in range(10)]
    assert sum(any(one.effect == "matters" for one in found) for found in claims) <= 1
    assert np.median([found[0].share for found in claims]) > 0.8
