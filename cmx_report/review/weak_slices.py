"""Finds slices where the candidate does worse than elsewhere, or worse than the baseline does there."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from cmx_report import metrics
from cmx_report.result import Finding
from cmx_report.review.assess import Assessor, Setting
from cmx_report.review.gates import Scene
from cmx_report.review.study import Study
from cmx_report.stats.pricing import Pricing

# With many rows any gap is significant. One is reported if it means this many times the errors.
_MATERIAL = 1.25
_AS_OBSERVED = Pricing()


@dataclass(frozen=True)
class SliceWatch:
    study: Study
    own: Setting | None
    base: Setting | None
    # The slices of every column and dataset that are looked at.
    slices: int

    def findings(self, scene: Scene) -> Iterator[Finding]:
        keys = ("recall", "specificity") if self.study.is_binary else ("accuracy",)
        has_base = self.base is not None and self.own is not None and self.base.model != self.own.model
        tail = self.study.tail / (self.slices * len(keys) * (1 + has_base))
        for key in keys if self.own else ():
            assert self.own and scene.part
            whole = self.study.assessors[scene.dataset]
            clauses = [self._against_rest(key, scene.assessor, whole, tail)]
            clauses += [self._against_baseline(key, scene.assessor, whole, tail)] if has_base else []
            if any(clauses):
                ((column, value),), metric = scene.part.items(), metrics.ALL[key]
                shown = metric.show(scene.assessor.figure(key, self.own.model, self.own, _AS_OBSERVED).value)
                yield Finding(
                    code="weak-slice",
                    severity="warning" if key == "specificity" else "serious",
                    message=f"Where {column} is {value} in {scene.dataset}, {self.own.model} has {metric.phrase} "
                    f"{shown}, against {' and '.join(filter(None, clauses))}.",
                    dataset=scene.dataset,
                    model=self.own.model,
                    slice=scene.part,
                )

    def _against_rest(self, key: str, part: Assessor, whole: Assessor, tail: float) -> str | None:
        assert self.own
        figure, overall = (each.figure(key, self.own.model, self.own, _AS_OBSERVED) for each in (part, whole))
        if math.isnan(figure.value) or (share := _share_of(key, part, whole)) > 1 - 1e-9:
            return None
        rest = min(1.0, max(0.0, (overall.value - share * figure.value) / (1 - share)))
        # The slice is part of the whole, so the two differ by less than independent samples would.
        is_lower = figure.bounds(tail, 1 / (1 - min(share, 0.5)))[1] < overall.value
        return (
            f"{metrics.ALL[key].show(rest)} elsewhere"
            if is_lower and 1 - figure.value >= _MATERIAL * (1 - rest)
            else None
        )

    def _against_baseline(self, key: str, part: Assessor, whole: Assessor, tail: float) -> str | None:
        assert self.own and self.base
        gap, overall = (
            each.decisions(each.table(self.own, self.base), _AS_OBSERVED).difference(key) for each in (part, whole)
        )
        base = part.figure(key, self.base.model, self.base, _AS_OBSERVED).value
        # A gap that the whole dataset shares comes from the threshold, and is not the slice's.
        expected = min(0.0, overall.value)
        if (
            expected - gap.value >= (_MATERIAL - 1) * (1 - base)
            and gap.value < expected
            and gap.bounds(tail)[1] < expected
        ):
            return f"{metrics.ALL[key].show(base)} for {self.base.model} there"
        return None


def _share_of(key: str, part: Assessor, whole: Assessor) -> float:
    """The slice's share of the cases that the metric counts."""
    own, every = (each.scores.labels.by_class(each.scores.labels.weight.total) for each in (part, whole))
    return float(
        own.sum() / every.sum() if key == "accuracy" else own[int(key == "recall")] / every[int(key == "recall")]
    )
