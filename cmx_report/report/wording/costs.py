"""What costs are counted in."""

from typing import NamedTuple

from cmx_report.config.schema import CostsConfig
from cmx_report.report.wording.vocabulary import Vocabulary
from cmx_report.result import Noun
from cmx_report.support import text

ERROR = Noun(one="error", many="errors")
REVIEW = Noun(one="review", many="reviews")
ORDINARY_ERROR = Noun(one="ordinary error", many="ordinary errors")


class Yardstick(NamedTuple):
    """An error with a fixed cost, in which other costs can be counted."""

    noun: Noun
    cost: float


def yardstick(costs: CostsConfig | None, words: Vocabulary) -> Yardstick | None:
    """The cheapest error with a fixed cost, or None if the costs have a unit of their own."""
    if costs is None:
        return Yardstick(ERROR, 1.0)
    if costs.unit:
        return None
    if not (costs.by_outcome or costs.labels):
        return Yardstick(ERROR if costs.matrix is None else ORDINARY_ERROR, 1.0)
    # An error that some label prices otherwise cannot be a unit.
    varied = {key for own in (costs.labels or {}).values() for key in own.model_fields_set}
    nouns = {"false_positive": words.false_alarm, "false_negative": words.miss}
    stated = ((noun, getattr(costs, key)) for key, noun in nouns.items() if key not in varied)
    fixed = [Yardstick(noun, cost) for noun, cost in stated if isinstance(cost, float) and cost > 0]
    return min(fixed, key=lambda error: error.cost, default=None)


def counted_in(costs: CostsConfig | None, words: Vocabulary) -> str | None:
    """For costs without a unit, a clause such as "scaled so that one needless referral costs 1"."""
    return (scale := cost_scale(costs, words)) and f"scaled so that {scale}"


def cost_scale(costs: CostsConfig | None, words: Vocabulary) -> str | None:
    """As in "one needless referral costs 1". To call the error a unit would make a cost read as a count."""
    error = yardstick(costs, words)
    return error and f"one {error.noun.one} costs {text.typed(error.cost)}"


def as_many(times: float, noun: Noun) -> str:
    """A ratio of two costs as a number of the cheaper error, as in "20 needless referrals"."""
    if abs(times - round(times)) < 1e-9:
        return noun.counted(round(times))
    return f"{text.typed(float(f'{times:.3g}'))} {noun.many}"
