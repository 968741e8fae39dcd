"""Judges each gate: pass, fail, or more data needed."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any

from cmx_report import metrics, result, text
from cmx_report.config.schema import Gate
from cmx_report.review.assess import Assessor, Setting, finite
from cmx_report.review.earlier import Earlier, as_figure
from cmx_report.review.requirements import round_up
from cmx_report.review.study import Study
from cmx_report.stats.figure import Figure, Transformed, Undefined, growth_to_settle
from cmx_report.stats.unpaired import Unpaired


@dataclass(frozen=True)
class Scene:
    """One set of rows that a gate looks at."""

    assessor: Assessor
    dataset: str
    part: result.SliceKey = None
    # How many slices share the chance of a false failure.
    siblings: int = 1


def _beside(gap: Figure, value: float, shift: float) -> Figure:
    """The doubt is about the gap. Moving it to the value's scale lets the bound be read against the limit."""
    return Transformed(gap, lambda bound: bound + shift, value, gap.method, gap.reason)


@dataclass(frozen=True)
class Judge:
    study: Study
    candidate: str
    was_picked: bool
    settings: dict[str, Setting | None]
    earlier: Earlier | None

    def judge(self, gate: Gate, scene: Scene) -> result.Gate:
        key, setting = self.study.key(gate.check), self.settings[self.candidate]
        fields = {
            "check": gate.check.text,
            "metric": key,
            "dataset": scene.dataset,
            "slice": scene.part,
            "model": self.candidate,
            "threshold": setting and setting.threshold,
            "evidence": gate.evidence,
        }
        return result.Gate(**fields | self._outcome(gate, scene, key))

    def _figure(self, scene: Scene, key: str, model: str) -> Figure:
        if self.study.models[model].kind == "prediction" and not metrics.needs_threshold(key):
            return Undefined(f"{model} gives decisions, and no scores")
        return scene.assessor.figure(key, model, self.settings[model], self.study.governing.pricing)

    def _outcome(self, gate: Gate, scene: Scene, key: str) -> dict[str, Any]:
        check, title, cases = gate.check, metrics.lookup(key).title, sum(scene.assessor.class_cases)
        if cases < gate.min_cases:
            return {
                "status": "skipped",
                "reason": f"It has {text.counted(cases, 'case')}, and the gate asks for {gate.min_cases:,}.",
            }
        figure, limit = self._figure(scene, key, self.candidate), check.offset
        if math.isnan(figure.value):
            reason = f"{title} is undefined, since {figure.reason}."
            return {"status": "inconclusive", "reason": reason, "limit": None if check.reference else limit}
        if check.reference == "previous":
            return self._against_previous(gate, scene, key, figure)
        if check.reference:
            reference = self._figure(scene, key, self.study.config.baseline_name)
            if math.isnan(reference.value):
                reason = f"There is nothing to compare with, since {reference.reason}."
                return {"status": "inconclusive", "value": figure.value, "reason": reason}
            limit += check.factor * reference.value
            figure = _beside(self._gap(scene, key, check.factor), figure.value, limit - check.offset)
        return {"value": figure.value, "limit": limit} | self._decided(gate, scene, key, figure, limit)

    def _against_previous(self, gate: Gate, scene: Scene, key: str, figure: Figure) -> dict[str, Any]:
        is_main = scene.dataset == self.study.measured_on
        previous = self.earlier.figure(scene.dataset, scene.part, key, is_main) if self.earlier else None
        if previous is None:
            reason = "The last comparable run has no such figure." if self.earlier else "No earlier run is comparable."
            return {"status": "skipped", "value": figure.value, "reason": reason}
        reference = as_figure(previous.estimate, previous.confidence)
        shift = gate.check.factor * reference.value
        figure, limit = (
            _beside(Unpaired(figure, reference, gate.check.factor), figure.value, shift),
            shift + gate.check.offset,
        )
        fields = {"value": figure.value, "limit": limit, "previous": previous}
        return fields | self._decided(gate, scene, key, figure, limit)

    def _gap(self, scene: Scene, key: str, factor: float) -> Figure:
        baseline, assessor = self.study.config.baseline_name, scene.assessor
        own, base = self.settings[self.candidate], self.settings[baseline]
        if not metrics.needs_threshold(key):
            return assessor.scores.differences(key, [self.candidate], baseline, factor)[0]
        assert own and base
        return assessor.decisions(assessor.table(own, base), self.study.governing.pricing).difference(key, factor)

    def _decided(self, gate: Gate, scene: Scene, key: str, figure: Figure, limit: float) -> dict[str, Any]:
        check, study = gate.check, self.study

        def show(value: float) -> str:
            return text.apart(value, limit, partial(study.governing.show, key))

        is_value = f"{metrics.lookup(key).title} is {show(figure.value)}"
        if gate.evidence == "estimate":
            status = "pass" if check.met_by(figure.value, limit) else "fail"
            return {"status": status, "reason": f"{is_value}; {self._needs(gate, key, limit, [figure.value])}."}
        worst = figure.bounds(study.tail)[0 if check.is_floor else 1]
        best = figure.bounds(study.tail / scene.siblings)[1 if check.is_floor else 0]
        is_failed = not math.isnan(best) and not check.met_by(best, limit)
        bound, sure = best if is_failed else worst, f"with {text.level(study.config.confidence)} confidence"
        fields = {"bound": finite(bound), "method": figure.method}
        needs = self._needs(gate, key, limit, [figure.value, bound])
        if not math.isfinite(bound):
            reason = f"{is_value}, but it has no bound, since {figure.reason or 'there is too little data'}; {needs}."
            return fields | {"status": "inconclusive", "reason": reason}
        if is_failed or check.met_by(worst, limit):
            reason = (
                f"{is_value} and, {sure}, {'at least' if check.is_floor != is_failed else 'at most'} "
                f"{show(bound)}; {needs}."
            )
            if not is_failed and (chosen := self._chosen_here(scene, key)):
                way_out = "Name the `candidate` beforehand, or judge" if chosen == "candidate" else "Judge"
                reason += f" But these rows chose the {chosen}, which flatters it."
                reason += f" {way_out} it on other rows with `tune_on`."
                return fields | {"status": "inconclusive", "reason": reason}
            return fields | {"status": "fail" if is_failed else "pass", "reason": reason}
        is_hopeful = check.met_by(figure.value, limit)
        other = f"could be as {'low' if check.is_floor else 'high'} as {show(worst)}"
        reason = f"{is_value}{', but' if is_hopeful else ' and'} {other}; {needs}."
        growth = growth_to_settle(figure, limit, study.tail / (1 if is_hopeful else scene.siblings))
        cases = sum(scene.assessor.class_cases)
        needed = None if growth is None else round_up(growth * cases)
        reason += "" if is_hopeful else " The shortfall could be chance."
        if needed:
            reason += f" About {needed:,} cases, up from {cases:,}, would likely settle it."
        elif check.reference == "previous":
            reason += " The previous run had too few cases to settle it."
        else:
            reason += " It is too close to the limit for more data to settle."
        return fields | {"status": "inconclusive", "reason": reason, "cases_needed": needed}

    def _needs(self, gate: Gate, key: str, limit: float, beside: list[float]) -> str:
        goal, check = self.study.governing, gate.check
        show = partial(goal.show, key)
        shown = text.limit(limit, metrics.lookup(key).is_percent)
        if check.reference:
            shown = max((text.apart(limit, each, show) for each in beside if math.isfinite(each)), key=len)
            source = self.study.config.baseline_name if check.reference == "baseline" else "the previous run"
            shown += f", {'as in' if check.factor == 1 and not check.offset else 'going by'} {source}"
        return f"it must be {text.COMPARISONS[check.comparison]} {shown}"

    def _chosen_here(self, scene: Scene, key: str) -> str | None:
        if not self.study.helped_choose(scene.dataset):
            return None
        if metrics.needs_threshold(key) and not self.study.is_fixed(self.candidate, self.study.governing):
            return "threshold"
        return "candidate" if self.was_picked else None
