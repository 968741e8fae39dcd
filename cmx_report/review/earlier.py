"""What makes two runs comparable, and what a `previous` gate asks of the last such run."""

import json
import math
from collections.abc import Callable
from typing import Any, Protocol

from cmx_report.config.labels import loose
from cmx_report.result import Basis, Estimate, Previous, SliceKey
from cmx_report.review.assess import Setting
from cmx_report.review.study import Study
from cmx_report.stats.unpaired import Stored


class Earlier(Protocol):
    """The last comparable run."""

    def figure(self, dataset: str, part: SliceKey, key: str, is_main: bool) -> Previous | None:
        """`is_main` marks the dataset on page one, which has a counterpart there whatever its name."""


Recall = Callable[[Basis], Earlier | None]


def basis_of(study: Study, candidate: str, setting: Setting | None) -> Basis:
    config, model, priority = study.config, study.models[candidate], study.governing.spec
    dataset = study.measured_on if study.measured_on in config.datasets else next(iter(config.datasets))

    def written(*facts: Any) -> str:
        return json.dumps(facts, sort_keys=True, ensure_ascii=False)

    # Files of their own often share a column name, so there the model's name tells them apart.
    owner = candidate if config.models[candidate].path else None
    classes = sorted(map(loose, study.classes[1:] if study.is_binary else study.classes))
    required = sorted((study.key(each), each.comparison, each.offset) for each in priority.require)
    costs = priority.costs and priority.costs.model_dump()
    return Basis(
        labels=written(config.column(dataset, "label"), classes),
        rule=written(owner, sorted(model.columns), model.positive_when, setting and (setting.threshold, setting.rule)),
        priority=written(costs, priority.maximize, priority.prevalence, required),
        weighting=written(config.column(dataset, "weight"), config.column(dataset, "cluster")),
    )


def as_figure(estimate: Estimate, confidence: float) -> Stored:
    value, low, high = (math.nan if each is None else each for each in (estimate.value, estimate.low, estimate.high))
    return Stored(value, low, high, (1 - confidence) / 2)
