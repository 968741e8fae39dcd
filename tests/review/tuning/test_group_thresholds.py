import numpy as np
import pytest
from page_text import page_one_row
from scipy import special
from support import codes, costs, refusal, review

BY_REGION = {"score": "s", "threshold_by": "region"}


def regions(rows=2400, seed=0):
    random = np.random.default_rng(seed)
    region = random.choice(["north", "south", "tiny", ""], rows, p=[0.5, 0.44, 0.02, 0.04])
    y = (random.random(rows) < np.where(region == "north", 0.4, 0.15)).astype(int)
    s = special.expit(random.normal(size=rows) + 2 * y - 1 + 1.5 * (region == "south")).round(3)
    return {"y": y, "s": s, "region": region, "w": random.lognormal(size=rows)}


@pytest.mark.parametrize("prevalence", [None, 0.05])
def test_each_group_has_its_cheapest_threshold_and_the_rest_share_the_best_single_one(prevalence):
    data = regions()
    y, s, region, w = data.values()
    result = review(data, models={"m": BY_REGION}, weight="w", priorities=costs(4, prevalence=prevalence))
    w = w * (np.where(y == 1, prevalence / (w @ y), (1 - prevalence) / (w @ (1 - y))) if prevalence else 1 / w.sum())

    def cost(threshold, rows):
        return (w * np.where(y == 1, 4 * (s < threshold), s >= threshold))[rows].sum()

    record, every = result.recommendations[0], np.r_[np.unique(s), np.inf]
    assert list(record.group_thresholds) == ["north", "south"]
    parts = [(value, region == name) for name, value in record.group_thresholds.items()]
    for threshold, rows in [*parts, (record.threshold, slice(None))]:
        assert cost(threshold, rows) == pytest.approx(min(cost(other, rows) for other in every))
    assert record.value == pytest.approx(
        sum(cost(*part) for part in [*parts, (record.threshold, np.isin(region, ["tiny", ""]))])
    )
    in_south = result.evaluation("test", "m", {"region": "south"}).chosen("p").counts
    assert in_south.fn == pytest.approx(data["w"][(region == "south") & (y == 1) & (s < parts[1][0])].sum())


def test_held_out_rows_show_that_the_split_pays_and_the_trade_is_no_weakness():
    models = {"one": {"score": "s"}, "m": BY_REGION}
    result = review(regions(9000), models=models, tune_on=0.5, priorities=costs(2), gates="cost < baseline")
    assert result.verdict == "pass"
    assert not any("for “one”" in finding.message for finding in result.findings if finding.code == "weak-slice")


def test_frozen_thresholds_match_any_spelling_and_meet_requirements_as_a_whole():
    data = regions()
    frozen = {
        "score": "s",
        "threshold": 0.5,
        "threshold_by": {"column": "region", "thresholds": {"NORTH": 0.2, "west": 0.9}},
    }
    result = review(data, models={"m": frozen}, priorities=costs(4, require="recall >= 0.8"))
    flagged = data["s"] >= np.where(data["region"] == "north", 0.2, 0.5)
    assert result.recommendations[0].requirements[0].value == pytest.approx(flagged[data["y"] == 1].mean())
    assert "exploratory" not in codes(result)
    assert "0.2 for NORTH and 0.9 for west. For any other, it is 0.5." in page_one_row(result, "Rule")


def test_a_stated_threshold_is_the_fall_back_and_min_cases_decides_who_gets_it():
    model = {"score": "s", "threshold": 0.45, "threshold_by": {"column": "region", "min_cases": 300}}
    record = review(regions(), models={"m": model}, priorities=costs(4)).recommendations[0]
    assert (record.threshold, list(record.group_thresholds), record.origin) == (0.45, ["north"], "exploratory")


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ({"priorities": costs(4, require="recall >= 0.8")}, "cannot have `require`"),
        ({"priorities": {"p": {"maximize": "f1"}}}, "cannot have the aim f1"),
        ({"slices": [{"column": "region", "bins": [1]}]}, "a column of their own"),
        ({"models": {"m": {"score": "s", "threshold_by": {"column": "region", "thresholds": {"a": 1}}}}}, "fall-back"),
    ],
)
def test_what_cannot_be_tuned_group_by_group_is_refused(config, words):
    assert words in refusal(review, regions(50), **{"models": {"m": BY_REGION}} | config)
