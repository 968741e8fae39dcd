"""The headline and a priority's summary say where a model did best, and agree with the result's figures."""

import re
from collections import Counter

import numpy as np
import polars as pl
import pytest
from support import costs, review, review_sweep, sweep_scores

import cmx_report


def erring(**errors):
    """Of 1,000 cases, of which 300 are positive, each model misses so many."""
    return {"y": [1] * 300 + [0] * 700} | {
        name: [0] * misses + [1] * (300 - misses) + [0] * 700 for name, misses in errors.items()
    }


def predicting(names):
    return {name: {"prediction": name} for name in names}


def tuned_then_tested(tuning, test, **config):
    data = {"tuning": pl.DataFrame(erring(**tuning)), "test": pl.DataFrame(erring(**test))}
    return cmx_report.run({"label": "y", "models": predicting(tuning), "tune_on": "tuning"} | config, data=data)


def test_a_winner_of_tuning_that_is_last_on_held_out_rows_is_not_said_to_do_best_there():
    result = tuned_then_tested({"lr": 30, "rf": 10, "gb": 20}, {"lr": 20, "rf": 30, "gb": 10})
    assert result.headline == "“rf” does best in tuning, but “gb” does better on the dataset “test”."
    assert result.priorities[0].summary == (
        "On the dataset “tuning”, “rf” has the lowest cost per case: 0.0100, against 0.0200 for “gb”. "
        "But “gb” does better on the dataset “test”."
    )


@pytest.mark.parametrize(
    ("errors", "config", "headline"),
    [
        ({"old": 20, "new": 10}, {}, "“new” does best on this data."),
        ({"old": 20, "new": 10, "twin": 10}, {}, "“new” ties for best on this data."),
        ({"old": 10, "new": 20}, {}, "Keep “old”: no model beats it on this data."),
        ({"old": 10, "new": 10}, {}, "Keep “old”: no model beats it on this data."),
        ({"new": 20, "old": 10}, {"baseline": "old"}, "Keep “old”: “new” does not beat it on this data."),
        ({"new": 10, "old": 20}, {"candidate": "new"}, "“new” does best on this data."),
        ({"old": 30, "new": 20, "third": 10}, {"candidate": "new"}, "“new” has not been judged."),
        ({"new": 10, "old": 20}, {"gates": ["recall >= 0.9"], "candidate": "new"}, "Release “new”."),
        ({"old": 90, "new": 99}, {"gates": ["recall >= 0.9"]}, "“old” is not fit for use."),
        ({"old": 99, "new": 90}, {"gates": ["recall >= 0.9"]}, "Do not release “new”."),
        ({"only": 10}, {"gates": ["recall >= 0.9"]}, "“only” is fit for use."),
        ({"only": 90}, {"gates": ["recall >= 0.9"]}, "“only” is not fit for use."),
    ],
)
def test_the_baseline_is_kept_and_any_other_model_released(errors, config, headline):
    assert review(erring(**errors), models=predicting(errors), **config).headline == headline


@pytest.mark.parametrize(("old", "new", "headline"), [(10, 15, "Keep “old”."), (15, 10, "Release “new”.")])
def test_a_first_model_that_wins_and_passes_is_kept_though_it_was_not_named_the_baseline(old, new, headline):
    errors = {"old": old, "new": new}
    result = tuned_then_tested(errors, {name: misses + 1 for name, misses in errors.items()}, gates=["recall >= 0.9"])
    assert result.headline == headline


def test_a_baseline_that_wins_only_in_tuning_is_not_kept():
    result = tuned_then_tested({"old": 10, "new": 20}, {"old": 20, "new": 10})
    assert result.headline == "“old” does best in tuning, but “new” does better on the dataset “test”."


def test_a_model_of_a_sweep_is_not_kept_for_standing_in_as_the_baseline():
    result = review_sweep(*sweep_scores(600, {"weak": 0.5, "strong": 3}), candidate="weak")
    assert (result.baseline, result.headline) == ("strong", "“weak” has not been judged.")


def test_a_claim_to_be_best_is_narrowed_where_a_cheaper_model_breaks_a_requirement():
    rows = erring(cheap=60, fair=0, worse=0)
    rows |= {name: [1] * flagged + [0] * (1000 - flagged) for name, flagged in {"fair": 400, "worse": 500}.items()}
    result = review(rows, models=predicting(["cheap", "fair", "worse"]), priorities=costs(1, require=["recall >= 0.9"]))
    assert result.headline == "“fair” does best of those that qualify on this data."
    assert "“fair” has the lowest cost per case of those that qualify: 0.100" in result.priorities[0].summary


@pytest.mark.parametrize("seed", [1, 14])
def test_no_model_leads_on_folds_where_the_tables_and_the_leaderboard_disagree(seed):
    labels, scores = sweep_scores(240, dict.fromkeys("abc", 1.8), seed)
    models = {name: {"score": name} for name in scores}
    result = review({"y": labels, "k": np.arange(240) % 3, **scores}, models=models, priorities=costs(3), fold="k")
    assert result.leaderboard[0].model != min(
        models, key=lambda name: result.measured(name).estimate("cost", "p").value
    )
    assert result.headline == "“b” does best in tuning, but no model clearly leads on the held-out folds."
    assert result.priorities[0].summary.endswith(" But no model clearly leads on the held-out folds.")


def random_review(seed):
    random = np.random.default_rng(seed)
    names = ["a", "b", "c"][: random.integers(2, 4)]
    labels, scores = sweep_scores(240, dict.fromkeys(names, 1.8), seed)
    models = {name: {"score": name} | ({"threshold": 0.4} if random.random() < 0.3 else {}) for name in names}
    priority = [
        costs(3)["p"],
        costs(3, require=["recall >= 0.75"], evidence="estimate")["p"],
        costs(3, search="smooth")["p"],
        {"maximize": "f1"},
        costs(3, maximize="auroc")["p"],
    ][random.integers(5)]
    config = [{}, {"tune_on": 0.5}, {"fold": "k"}][random.integers(3)]
    config |= {key: str(random.choice(names)) for key in ("baseline", "candidate") if random.random() < 0.25}
    return review({"y": labels, "k": np.arange(240) % 3, **scores}, models=models, priorities={"p": priority}, **config)


def check_claims(result):
    """Checks each claim against the figures, and yields its kind."""
    priority, choices = result.priorities[0], result.recommendations_of("p")
    sign = 1 if priority.objective == "cost" else -1
    estimates = {name: result.measured(name).estimate(priority.objective, "p") for name in choices}
    measured = {name: round(sign * one.value, 10) for name, one in estimates.items() if one and one.value is not None}
    tuned = {name: round(sign * one.value, 10) for name, one in choices.items() if one.status == "ok"}
    place = "the held-out folds" if result.fold_candidates else "this data"
    place = "the dataset “test”" if len(result.datasets) > 1 else place
    said = f"{result.headline} {priority.summary}"

    def others(name, narrowed):
        return [loss for model, loss in measured.items() if model != name and (model in tuned or not narrowed)]

    if found := re.match(r"“(.)” (does|ties for) best( of those that qualify)? on (.*?)\.", said):
        name, least = found[1], min(others(found[1], found[3]), default=np.inf)
        assert (name, found[4]) == (result.candidate, place)
        assert measured[name] < least if found[2] == "does" else measured[name] == least
        assert not result.fold_candidates or result.leaderboard[0].model == name or found[2] != "does"
        yield "best"
    elif found := re.match(
        r"Keep “(.)”: (?:no model( of those that qualify)? beats|“(.)” does not beat) it on (.*?)\.", said
    ):
        rivals = [measured[found[3]]] if found[3] else others(found[1], found[2])
        assert (found[1], found[4]) == (result.baseline, place) and all(measured[found[1]] <= loss for loss in rivals)
        yield "keep"
    elif found := re.match(r"“(.)” does best( of those that qualify)? in tuning", said):
        assert choices[found[1]].best and found[1] == result.candidate
        yield "in tuning"
    else:
        assert "best" not in result.headline and "Keep" not in result.headline
    best = next((name for name, choice in choices.items() if choice.best), None)
    for name, where in re.findall(r"“(.)” does better on (.*?)\.", said):
        assert where == place and measured[name] < measured[best]
        yield "upset"
    if found := re.search(r"“(.)” has the (lowest|highest)", priority.summary):
        assert tuned[found[1]] == min(tuned.values()) and (found[2] == "lowest") == (sign > 0)
        if min(others(best, narrowed=True)) < measured[best]:
            assert priority.summary.endswith(f" on {place}.") and " But " in priority.summary


@pytest.mark.slow
def test_the_headline_and_the_summary_agree_with_the_figures_of_random_reviews():
    kinds = Counter(kind for seed in range(60) for kind in check_claims(random_review(seed)))
    assert kinds.keys() == {"best", "keep", "in tuning", "upset"}, kinds
