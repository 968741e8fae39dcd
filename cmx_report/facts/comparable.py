"""Which figures of two runs can be compared. A changed model or threshold ends no comparison."""

import json

from cmx_report import metrics
from cmx_report.result import Basis

# The parts of a basis that every figure rests on.
ENDING = ("labels", "weighting")


def obstacles(old: Basis, new: Basis) -> list[str]:
    """The changes that end every comparison."""
    return [part for part in new.differences(old) if part in ENDING]


def is_comparable(old: Basis, new: Basis, key: str) -> bool:
    """Whether one metric means the same in both runs."""
    (old_costs, _, old_prevalence, _), (costs, _, prevalence, _) = (json.loads(one.priority) for one in (old, new))
    metric = metrics.lookup(key)
    is_restated = metric.needs_rule and not metric.ignores_prevalence
    return not (
        obstacles(old, new) or (key == "cost" and old_costs != costs) or (is_restated and old_prevalence != prevalence)
    )


def has_same_scores(old: Basis, new: Basis) -> bool:
    """Whether both runs read one model's scores, whatever their thresholds."""
    return bool(json.loads(old.rule)[:3] == json.loads(new.rule)[:3])
