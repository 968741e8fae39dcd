"""How the models stand against each other on the primary priority's objective."""

from dataclasses import dataclass

from cmx_report import metrics
from cmx_report.report.view import ResultView


@dataclass(frozen=True)
class Gap:
    """The candidate's objective minus its rival's, with the interval."""

    value: float
    # None where these rows tuned one of the two rules, so that no interval is valid.
    interval: tuple[float, float] | None
    is_better: bool
    # Set if these rows picked the candidate from many models, and the gap does not survive the correction for that.
    is_luck_of_picking: bool = False

    @property
    def could_be_chance(self) -> bool:
        return self.interval is None or self.is_luck_of_picking or self.interval[0] <= 0 <= self.interval[1]


@dataclass(frozen=True)
class Standings:
    """The best model on the measured rows, and those that differ from the baseline by more than chance."""

    best: str
    value: float
    better_than_baseline: list[str]
    worse_than_baseline: list[str]
    # Whether any model was tested against the baseline.
    is_tested: bool


def _sign(view: ResultView) -> int:
    """Turns the objective into something to make small."""
    return metrics.ALL[view.primary.objective].sign


def rival_of_candidate(view: ResultView) -> str | None:
    """The baseline or, where the candidate is the baseline, the best of the others."""
    if view.result.candidate != view.result.baseline:
        return view.result.baseline
    others = [view.recommendation(name) for name in view.models if name != view.result.candidate]
    best = min(others, key=lambda record: (record.value is None, _sign(view) * (record.value or 0)), default=None)
    return best.model if best else None


def better_third_model(view: ResultView) -> tuple[str, float] | None:
    """The best model besides the rival that beats the candidate on the measured rows, and by how much."""
    key, pair = view.primary.objective, (view.result.candidate, rival_of_candidate(view))
    if (own := view.value(view.result.candidate, key)) is None:
        return None
    values = {name: value for name in view.models if name not in pair and (value := view.value(name, key)) is not None}
    leads = [(name, _sign(view) * (own - value)) for name, value in values.items()]
    return max((lead for lead in leads if lead[1] > 1e-12), key=lambda lead: lead[1], default=None)


def gap_to_rival(view: ResultView) -> Gap | None:
    return gap_to(view, rival_of_candidate(view))


def gap_to(view: ResultView, other: str | None) -> Gap | None:
    """None unless the candidate or the other model is the baseline, since no other pair is compared."""
    is_reversed = view.result.candidate == view.result.baseline
    if not is_reversed and other != view.result.baseline:
        return None
    comparison = view.comparisons.get(other or "" if is_reversed else view.result.candidate)
    gap = comparison.differences.get(view.primary.objective) if comparison else None
    if gap is None or gap.value is None or (gap.valid_for_inference and None in (gap.low, gap.high)):
        return None
    value, interval = -gap.value if is_reversed else gap.value, None
    if gap.low is not None and gap.high is not None:
        interval = (-gap.high, -gap.low) if is_reversed else (gap.low, gap.high)
    is_better, result = _sign(view) * value < 0, view.result
    is_held_out = bool(result.fold_candidates) and metrics.needs_rule(view.primary.objective)
    was_picked_here = result.tuned_on == result.measured_on and "candidate" not in result.config and not is_held_out
    is_doubtful = (gap.p_value or 0) < 1 - result.confidence <= (gap.p_adjusted or 0)
    return Gap(value, interval, is_better, is_better and was_picked_here and is_doubtful)


def standings(view: ResultView) -> Standings | None:
    """None unless two models have a value."""
    key = view.primary.objective
    values = {name: value for name in view.models if (value := view.value(name, key)) is not None}
    if len(values) < 2:
        return None
    best = min(values, key=lambda name: _sign(view) * values[name])
    gaps = {name: comparison.differences.get(key) for name, comparison in view.comparisons.items()}
    tested = {
        name: (gap.p_adjusted, gap.value or 0) for name, gap in gaps.items() if gap and gap.p_adjusted is not None
    }
    clear = {name: _sign(view) * gap < 0 for name, (p, gap) in tested.items() if p < 1 - view.result.confidence}
    better, worse = ([name for name in clear if clear[name] == is_better] for is_better in (True, False))
    return Standings(best, values[best], better, worse, bool(tested))


def erratic_models(view: ResultView) -> list[str]:
    """Those that could be the best only because their repeats differ so much: each is worse than the best can be."""
    first, *others = view.result.leaderboard
    worst = first.estimate.high if _sign(view) > 0 else first.estimate.low
    return [
        row.model
        for row in others
        if row.could_be_best
        and row.repeats
        and worst is not None
        and all(value is not None and _sign(view) * (value - worst) > 0 for value in row.repeats.values())
    ]
