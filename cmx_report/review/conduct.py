"""The review from first step to last."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from cmx_report import result
from cmx_report.config import Config
from cmx_report.data.inputs import Progress
from cmx_report.data.parts import Data
from cmx_report.review import findings, priorities
from cmx_report.review.assess import Assessor
from cmx_report.review.compare import compare
from cmx_report.review.earlier import Recall, basis_of
from cmx_report.review.evaluate import evaluate
from cmx_report.review.gates import Judge, Scene
from cmx_report.review.recommend import choose_candidate, recommend
from cmx_report.review.robustness import out_of_bag_cost
from cmx_report.review.study import Study
from cmx_report.review.verdict import verdict
from cmx_report.review.weak_slices import SliceWatch
from cmx_report.stats.threads import in_threads


def conduct(
    config: Config, data: Data, progress: Progress = lambda step, done: None, recall: Recall = lambda basis: None
) -> dict[str, Any]:
    """Every field of a Result that follows from the data."""
    study = Study(config, data)
    progress("Choosing thresholds", None)
    options = {goal.name: recommend(study, goal) for goal in study.goals}
    settings = {name: {model: option.setting for model, option in each.items()} for name, each in options.items()}
    running = settings[study.governing.name]
    candidate, was_picked = choose_candidate(study, options[study.governing.name])
    for goal in study.goals:
        for name, option in options[goal.name].items():
            if option.record.origin == "exploratory" and (option.record.best or name == candidate):
                option.record = option.record.model_copy(update={"out_of_bag": out_of_bag_cost(study, goal, option)})
    described = [priorities.describe(study, goal, options[goal.name]) for goal in study.goals]
    records = {name: {model: option.record for model, option in each.items()} for name, each in options.items()}
    del options

    slices = {
        name: {each.column: part.sample.slice_values(each.column) for each in config.all_slices}
        for name, part in data.parts.items()
    }
    sizes = {name: sum(map(len, by_column.values())) for name, by_column in slices.items()}
    basis = basis_of(study, candidate, running[candidate])
    judge = Judge(study, candidate, was_picked, running, recall(basis))
    watched = study.judged or [data.tuning]
    watch = SliceWatch(study, running[candidate], running[config.baseline_name], sum(sizes[name] for name in watched))
    evaluations, weak = [], list[result.Finding]()
    gates: list[list[result.Gate]] = [[] for _ in config.gates]
    for done, scene in enumerate(_scenes(study, slices)):
        progress(f"Measuring {scene.dataset}", done / (len(sizes) + sum(sizes.values())))
        measure = partial(evaluate, study, settings, scene.assessor, scene.dataset, part=scene.part)
        evaluations += in_threads(measure, list(study.models), scene.assessor.sample.rows)
        for gate, outcomes in zip(config.gates, gates, strict=True):
            if scene.dataset in study.judged and gate.in_each == next(iter(scene.part or ()), None):
                outcomes.append(judge.judge(gate, scene))
        if scene.part and scene.dataset in watched:
            weak += watch.findings(scene)
    progress("Comparing models", None)
    comparisons = [each for name in data.parts for each in compare(study, settings, name)]

    outcomes, chosen = [each for of_gate in gates for each in of_gate], records[study.governing.name][candidate]
    found = list[result.Finding]()
    for evaluation in evaluations:
        if evaluation.dataset in watched and evaluation.slice is None:
            found += findings.of_model(study, evaluation, running[evaluation.model], evaluation.model == candidate)
    found += [
        *findings.of_requirements(judge, chosen),
        *weak,
        *findings.of_choice(study, chosen, was_picked, outcomes),
        *findings.of_data(study),
    ]
    found += [*findings.of_history(study, outcomes), *findings.of_grids(study, evaluations)]
    status, reason = verdict(study, chosen, outcomes)
    return {
        "title": config.title,
        "verdict": status,
        "verdict_reason": reason,
        "task": "binary" if study.is_binary else "multiclass",
        "classes": study.classes,
        "words": study.words,
        "confidence": config.confidence,
        "baseline": config.baseline_name,
        "candidate": candidate,
        "tuned_on": data.tuning,
        "measured_on": study.measured_on,
        "basis": basis,
        "models": list(study.models.values()),
        "datasets": [_dataset(study, name) for name in data.parts],
        "priorities": described,
        "recommendations": [record for each in records.values() for record in each.values()],
        "gates": outcomes,
        "findings": findings.worst_first(found),
        "comparisons": comparisons,
        "evaluations": evaluations,
    }


def _scenes(study: Study, slices: dict[str, dict[str, list[str]]]) -> Iterator[Scene]:
    """Each dataset and then its slices. A slice may be a copy of rows, so each is seen once and let go."""
    for name, assessor in study.assessors.items():
        yield Scene(assessor, name)
        for column, values in slices[name].items():
            for value, sample in zip(values, assessor.sample.slices(column), strict=True):
                yield Scene(Assessor(sample, study.classes, study.config.seed), name, {column: value}, len(values))


def _dataset(study: Study, name: str) -> result.Dataset:
    part, cases = study.data.parts[name], study.assessors[name].class_cases
    return result.Dataset(
        name=name,
        rows_read=part.rows_read,
        rows_used=part.rows_read - sum(part.left_out.values()),
        rows_left_out=part.left_out,
        files=[
            result.InputFile(path=each.name, sha256=each.sha256, rows=each.rows, kind=each.kind, source=each.source)
            for each in part.origins
        ],
        cases=sum(cases),
        class_cases=cases,
        weighted=part.is_weighted,
        clusters=part.clusters,
    )
