"""Rules for the keys that ask for a review band or a threshold for each group."""

from collections.abc import Iterator

from cmx_report import metrics
from cmx_report.config.document import Location
from cmx_report.config.labels import value_key
from cmx_report.config.schema import Config, PriorityConfig, ThresholdByConfig
from cmx_report.support.errors import quoted

Problems = Iterator[tuple[Location, str]]


def rule_problems(config: Config) -> Problems:
    for name, model in config.models.items():
        if model.review_from is not None:
            yield from _frozen_band(config, name)
        if model.threshold_by:
            yield from _groups(config, name, model.threshold_by)
        if config.freezes_review(name):
            yield from _unpriced_reviews(config, name)
    for name, priority in config.priorities.items():
        yield from _review(config, ("priorities", name), priority)


def _frozen_band(config: Config, name: str) -> Problems:
    model, at = config.models[name], ("models", name, "review_from")
    assert model.review_from is not None
    if model.threshold_by:
        yield at, "a review band cannot go with `threshold_by`. Keep one."
    elif (threshold := model.frozen_threshold) is None:
        yield at, "this freezes a review band together with `threshold`. Give both, or neither to have them tuned."
    elif (model.review_from - threshold) * (1 if model.positive_when.startswith(">") else -1) > 0:
        yield at, f"under `positive_when: {model.positive_when}`, this lies among the flagged scores. Swap the two."


def _unpriced_reviews(config: Config, name: str) -> Problems:
    for priority in config.priorities.values() or [PriorityConfig()]:
        if priority.has_costs and priority.review_cost is None:
            yield (
                ("models", name),
                "this sends cases to review, so every priority's `costs` must say what `review` costs.",
            )
            return


def _review(config: Config, at: Location, priority: PriorityConfig) -> Problems:
    if priority.review_cost is None:
        for key in {priority.objective, *(check.metric for check in priority.require)} & metrics.OF_REVIEW.keys():
            if not any(map(config.freezes_review, config.models)) or priority.has_costs:
                yield at, f"{key} needs cases to be reviewed. State what `review` costs, among this priority's `costs`."
        return
    is_capped = any(check.metric == "review_rate" and not check.is_floor for check in priority.require)
    if priority.rule_objective not in ("cost", "review_rate") and not is_capped:
        yield (
            at,
            f"reviewing every case would give the best {priority.objective}. "
            "Cap the reviews, as in `require: review_rate <= 0.05`.",
        )
    if priority.search == "smooth":
        yield (*at, "search"), "`smooth` cannot go with a cost for `review`. Use `all`."
    for index, check in enumerate(priority.require):
        if check.metric == "automatic_accuracy" and not check.is_floor:
            yield (*at, "require", index), "automatic_accuracy takes a lowest value, with >= or >."


def _groups(config: Config, name: str, groups: ThresholdByConfig) -> Problems:
    model, at = config.models[name], ("models", name, "threshold_by")
    spec = next(spec for spec in config.all_slices if spec.column == groups.column)
    if spec.bins or spec.by:
        yield at, f"`slices` cuts {quoted(groups.column)} into bins or periods. Give the groups a column of their own."
    if groups.thresholds:
        if model.threshold is None:
            yield at, "frozen thresholds need the model's `threshold` too, as the fall-back for any other group."
        if "min_cases" in groups.model_fields_set:
            yield (*at, "min_cases"), "this applies only while the thresholds are tuned. Remove it."
        if len(set(map(value_key, groups.thresholds))) < len(groups.thresholds):
            yield (*at, "thresholds"), "two of these keys are the same value. Keep one."
        return
    for priority_name, priority in config.priorities.items():
        obstacles = {
            "`require`": priority.require,
            "a cost for `review`": priority.review_cost is not None,
            f"the aim {priority.objective}": priority.rule_objective != "cost",
        }
        if obstacle := next((words for words, is_present in obstacles.items() if is_present), None):
            yield (
                at,
                f"each group's threshold is tuned to the costs alone, so the priority {quoted(priority_name)} "
                f"cannot have {obstacle}. Use `gates`, which judge all groups together, or freeze the `thresholds`.",
            )
