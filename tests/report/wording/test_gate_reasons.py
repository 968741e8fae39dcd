"""Which side of its bound, and of its limit, a gate's reason names."""

import pytest
from scipy import optimize, stats
from statsmodels.stats.proportion import proportion_confint
from support import FROZEN, cells, costs, review

# Recall is 80 of 100, and the false positive rate 20 of 100.
ROWS = cells(80, 20, 20, 80)
LOW_RECALL, HIGH_RECALL = (f"{end:.1%}" for end in proportion_confint(80, 100, 0.1, "beta"))
LOW_FPR, HIGH_FPR = (f"{end:.1%}" for end in proportion_confint(20, 100, 0.1, "beta"))


def judged(gate):
    return review(ROWS, models=FROZEN, gates=[gate]).gates[0]


@pytest.mark.parametrize(
    ("check", "status", "value", "bound", "limit"),
    [
        ("recall >= 0.6", "pass", "80.0%", f"at least {LOW_RECALL}", "at least 60%"),
        ("recall >= 0.95", "fail", "80.0%", f"at most {HIGH_RECALL}", "at least 95%"),
        ("recall > 0.6", "pass", "80.0%", f"at least {LOW_RECALL}", "above 60%"),
        ("recall > 0.95", "fail", "80.0%", f"at most {HIGH_RECALL}", "above 95%"),
        ("fpr <= 0.4", "pass", "20.0%", f"at most {HIGH_FPR}", "at most 40%"),
        ("fpr <= 0.05", "fail", "20.0%", f"at least {LOW_FPR}", "at most 5%"),
        ("fpr < 0.4", "pass", "20.0%", f"at most {HIGH_FPR}", "below 40%"),
        ("fpr < 0.05", "fail", "20.0%", f"at least {LOW_FPR}", "below 5%"),
    ],
)
def test_a_settled_gate_names_the_side_of_its_bound_and_of_its_limit(check, status, value, bound, limit):
    gate = judged(check)
    assert gate.status == status
    assert gate.reason.endswith(f" ({value}). This must be {limit}. With 95% confidence, the true figure is {bound}.")


@pytest.mark.parametrize(
    ("check", "words"),
    [
        ("recall >= 0.78", f"(80.0%). This must be at least 78%. But the true figure could be as low as {LOW_RECALL}."),
        ("fpr <= 0.22", f"(20.0%). This must be at most 22%. But the true figure could be as high as {HIGH_FPR}."),
    ],
)
def test_an_open_gate_names_the_side_on_which_it_is_in_doubt(check, words):
    gate = judged(check)
    assert gate.status == "inconclusive"
    assert words in gate.reason


@pytest.mark.parametrize(
    ("check", "status", "words"),
    [
        ("recall >= 0.78", "pass", "(80.0%). This must be at least 78%."),
        ("recall >= 0.82", "fail", "(80.0%). This must be at least 82%."),
        ("fpr <= 0.22", "pass", "(20.0%). This must be at most 22%."),
        ("fpr <= 0.18", "fail", "(20.0%). This must be at most 18%."),
    ],
)
def test_a_gate_on_the_value_alone_names_its_limit_and_no_bound(check, status, words):
    gate = judged({"check": check, "evidence": "estimate"})
    assert gate.status == status
    assert gate.reason.endswith(words)


@pytest.mark.parametrize(
    ("check", "words"),
    [
        ("recall >= baseline", "It must not be below “old”, which scores 70.0%."),
        ("recall > baseline", "It must be above “old”, which scores 70.0%."),
        ("recall >= baseline - 0.02", "It may be at most 2 points below “old”, which scores 70.0%."),
        ("recall > baseline - 0.02", "It must be less than 2 points below “old”, which scores 70.0%."),
        ("recall >= baseline + 0.01", "It must be at least 1 point above “old”, which scores 70.0%."),
        ("fpr <= baseline + 0.05", "It may be at most 5 points above “old”, which scores 20.0%."),
        ("fpr < baseline - 0.05", "It must be more than 5 points below “old”, which scores 20.0%."),
        ("cost <= baseline", "0.400 (where one false alarm costs 1). It must not be above “old”, which costs 0.550."),
        ("cost <= baseline * 1.1", "It must be at most 1.1 times the figure of “old”, which costs 0.550."),
    ],
)
def test_a_gate_against_the_baseline_says_how_the_two_must_stand(check, words):
    rows, models = ROWS | {"d": [0] * 10 + [1] * 90 + [0] * 100}, {"old": {"prediction": "d"}, **FROZEN}
    assert words in review(rows, models=models, candidate="m", priorities=costs(3), gates=[check]).gates[0].reason


@pytest.mark.parametrize(
    ("check", "status", "words"),
    [
        ("recall >= baseline", "pass", "With 95% confidence, it is at least {low:.1f} points above “old”."),
        ("recall >= baseline + 0.3", "fail", "With 95% confidence, it is at most {high:.1f} points above “old”."),
        ("recall >= baseline + 0.08", "inconclusive", "could be as little as {low:.1f} points above “old”."),
        ("fnr <= baseline", "pass", "With 95% confidence, it is at least {low:.1f} points below “old”."),
        ("fnr <= baseline - 0.3", "fail", "With 95% confidence, it is at most {high:.1f} points below “old”."),
        ("fpr <= baseline + 0.05", "pass", "With 95% confidence, it is at most {unseen:.1f} points above “old”."),
        ("fpr <= baseline", "inconclusive", "could be as much as {unseen:.1f} points above “old”."),
    ],
)
def test_a_gate_against_the_baseline_bounds_the_gap_and_not_the_figure(check, status, words):
    rows, models = ROWS | {"d": [0] * 10 + [1] * 90 + [0] * 100}, {"old": {"prediction": "d"}, **FROZEN}
    gate = review(rows, models=models, candidate="m", gates=[check]).gates[0]
    # With no case that only the baseline gets right, Tango's upper bound is Wilson's. The lower one is solved here.
    high, unseen = (100 * proportion_confint(gained, 100, 0.1, "wilson")[1] for gained in (10, 0))
    low = 100 * optimize.brentq(lambda gap: tango_score(10, 100, gap) - stats.norm.ppf(0.95), 0.001, 0.099)
    assert gate.status == status
    assert words.format(low=low, high=high, unseen=unseen) in gate.reason


def tango_score(gained, cases, gap):
    """Tango's (1998) statistic where no case was lost."""
    lost = max(0, (gained - 2 * cases * gap + gained * gap) / (2 * cases))
    return (gained - cases * gap) / (cases * (2 * lost + gap * (1 - gap))) ** 0.5


def test_a_gate_with_a_factor_bounds_the_gap_to_its_limit():
    rows, models = ROWS | {"d": [0] * 10 + [1] * 90 + [0] * 100}, {"old": {"prediction": "d"}, **FROZEN}
    gate = review(rows, models=models, candidate="m", gates=["recall >= baseline * 0.9"]).gates[0]
    assert gate.reason.endswith(f"it is at least {100 * (gate.bound - 0.63):.1f} points above the limit.")
