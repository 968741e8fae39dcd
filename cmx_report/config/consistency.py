"""Rules that span several keys. Each yields where the problem is and what to do about it."""

from collections.abc import Collection, Iterator

from cmx_report import metrics
from cmx_report.config.checks import Check
from cmx_report.config.document import Location
from cmx_report.config.labels import TRUTH, Names, folded, loose, tidy
from cmx_report.config.monitoring import monitoring_problems
from cmx_report.config.multilabel import multilabel_problems
from cmx_report.config.rules import rule_problems
from cmx_report.config.schema import (
    SECTIONS,
    Between,
    Config,
    CostsConfig,
    GateConfig,
    ModelConfig,
    PriorityConfig,
    ReaderOptions,
)
from cmx_report.config.slices import slice_problems
from cmx_report.config.sweeps import is_long, is_template, layout_problems, repeat_column
from cmx_report.support import limits
from cmx_report.support.errors import quoted, suggestion

Problems = Iterator[tuple[Location, str]]
_SPARK_DEFAULTS = (("format", "parquet"), ("match", "id"))


def problems(config: Config, frames: Collection[str]) -> Problems:
    # What these refuse would otherwise also be reported in the terms of a multiclass task.
    if of_labels := list(multilabel_problems(config)):
        yield from of_labels
        return
    yield from _names(config)
    yield from _label(config, ("label",), config.label)
    yield from _tuning(config)
    yield from _datasets(config, frames)
    for name, model in config.models.items():
        yield from _output(config, name)
        yield from _model_file(config, ("models", name), model)
        yield from layout_problems(config, name)
    for name, priority in config.priorities.items():
        yield from _priority(config, ("priorities", name), priority)
    yield from rule_problems(config)
    yield from _gates(config)
    yield from slice_problems(config)
    yield from monitoring_problems(config)
    if config.engine == "spark":
        yield from _spark(config)
    if (mlflow := config.mlflow) and (not mlflow.model_fields_set or (mlflow.experiment and mlflow.run_id)):
        yield ("mlflow",), "give one of `experiment` and `run_id`, to say where to log."
    yield from _report(config)


def _report(config: Config) -> Problems:
    words = config.report.words
    for index, name in enumerate(config.report.slice_metrics or ()):
        yield from _metric(config, ("report", "slice_metrics", index), name, None)
    if config.task.positive is None:
        yield from _classes(config, ("report", "words", "classes"), words.classes)
        for key in sorted(words.model_fields_set & {"positive", "negative"}):
            yield ("report", "words", key), "a multiclass task has no such class. Name its classes in `classes`."
    elif words.classes:
        yield ("report", "words", "classes"), "a binary task names its classes with `positive` and `negative`."
    for index, name in enumerate(config.report.sections or ()):
        if name not in (*SECTIONS, "decision") and not config.report.templates:
            yield ("report", "sections", index), f"{quoted(name)} is not a section. {suggestion(name, SECTIONS)}"
        elif name == "gains" and not (config.task.has_threshold and any(map(config.has_scores, config.models))):
            yield ("report", "sections", index), "`gains` needs the scores of a binary task. Remove it."


def _names(config: Config) -> Problems:
    for key, name in (("baseline", config.baseline), ("candidate", config.candidate)):
        # The names in a sweep are checked once they are known.
        if name in config.models and config.models[name].is_sweep:
            yield (key,), f"{quoted(name)} stands for several models. Name one of them."
        elif name is not None and name not in config.models and not config.has_sweep:
            yield (key,), f"{quoted(name)} is not a model. {suggestion(name, config.models)}"
    seen = set()
    for index, name in enumerate(map(tidy, config.classes or [])):
        if name in seen:
            yield ("classes", index), f"{quoted(name)} is listed twice. Keep one."
        seen.add(name)
    if len(config.class_names or ()) > limits.CLASSES:
        yield ("models",), f"`scores` is over the limit of {limits.CLASSES:,} classes."
    if config.positive is not None and config.class_names:
        yield from _classes(config, ("positive",), [config.positive])
    if config.thresholds and not (config.task.has_threshold or config.task.labels):
        yield ("thresholds",), "a multiclass task has no threshold. Remove it, or set `positive` to one class."


def _classes(config: Config, at: Location, spellings: Collection[str]) -> Problems:
    names = config.class_names or []
    known, seen = Names(names), set()
    for spelling in spellings:
        index = known.find(spelling)
        if index is None:
            yield at, f"{quoted(spelling)} is not one of the classes. {suggestion(spelling, names)}"
        elif index in seen:
            yield at, f"the class {quoted(spelling)} is given twice. Keep one."
        seen.add(index)


def _label(config: Config, at: Location, label: str | dict[str, str] | list[str] | None) -> Problems:
    if not isinstance(label, dict):
        return
    if not 2 <= len(label) <= limits.CLASSES:
        yield at, f"one-hot labels take 2 to {limits.CLASSES:,} classes, as in {{cat: y_cat, dog: y_dog}}."
    elif len(set(map(tidy, label.values()))) < len(label):
        yield at, "two classes have the same column. Give each its own."
    elif config.class_names:
        yield from _classes(config, at, label)


def _tuning(config: Config) -> Problems:
    try:
        fraction = config.tuning_fraction
    except ValueError:
        choices = suggestion(config.tune_on or "", config.datasets)
        yield ("tune_on",), f"{quoted(config.tune_on)} is neither a dataset nor a fraction. {choices}"
        return
    if fraction is not None and not 0 < fraction < 1:
        yield ("tune_on",), f"{quoted(config.tune_on)} is neither a dataset nor a fraction between 0 and 1."
    if fraction is not None and (taken := f"{next(iter(config.datasets))} (tuning)") in config.datasets:
        yield ("tune_on",), f"the tuning part would be named {quoted(taken)}. Rename the dataset of that name."
    if fraction is not None and config.fold:
        yield (
            ("tune_on",),
            "with `fold`, each fold is judged at a rule that the others tune. Remove one of them.",
        )
    if config.gates and list(config.datasets) == [config.tune_on]:
        yield ("tune_on",), "this leaves the gates no dataset to judge. Add one, or make tune_on a fraction, like 0.5."


def _datasets(config: Config, frames: Collection[str]) -> Problems:
    for name, dataset in config.datasets.items():
        at = ("datasets", name)
        yield from _label(config, (*at, "label"), dataset.label)
        if name not in frames and [dataset.path, dataset.glob, dataset.sql, dataset.table].count(None) != 3:
            yield at, "give exactly one of `path`, `glob`, `sql` and `table`."
        if dataset.table and config.engine != "spark":
            yield (*at, "table"), "this needs `engine: spark`. For a database, use `sql` and `connection`."
        if (dataset.sql is None) != (dataset.connection is None):
            yield at, "`sql` and `connection` go together. Give both."
        for column, condition in dataset.where.items():
            if not condition or condition == Between():
                yield (*at, "where", column), "give a value, a list of values, or `from` and `before`."


def _spark(config: Config) -> Problems:
    """What rests on the order of rows, or on reading text, is refused rather than done differently."""
    if config.tune_on is not None and config.tune_on not in config.datasets:
        first, otherwise = next(iter(config.datasets), ""), "or make two datasets with `where`"
        if not config.column(first, "cluster") and not config.column(first, "id"):
            yield ("tune_on",), f"Spark's rows have no order to split by. Set `id`, {otherwise}."
        elif not config.column(first, "cluster") and config.column(first, "count"):
            yield ("tune_on",), f"Spark cannot divide a row's `count`. Use the local engine, {otherwise}."
    if config.fold:
        yield ("fold",), "`engine: spark` does not read folds. Use the local engine, or `tune_on` with two datasets."
    for name, model in config.models.items():
        refusals = {
            "`runs`": model.runs,
            "a `path` that stands for several files": is_template(model),
            "a long table as a model's own file": model.path and is_long(model),
        }
        for what in (what for what, applies in refusals.items() if applies):
            yield ("models", name), f"`engine: spark` does not take {what}. Use the local engine."
    for section, entries in (("datasets", config.datasets), ("models", config.models)):
        for name, entry in entries.items():
            refused = entry.model_fields_set & {*ReaderOptions.model_fields, "sql", "match"}
            for key in sorted(key for key in refused if (key, getattr(entry, key)) not in _SPARK_DEFAULTS):
                yield (section, name, key), "Spark reads only Parquet, a `table` or a DataFrame, and joins by id."


def _output(config: Config, name: str) -> Problems:
    at, model = ("models", name), config.models[name]
    if model.prediction_score:
        yield from _confidence(config, at, model)
    if [model.score, model.prediction, model.scores or None].count(None) != 2:
        yield at, "give exactly one of `score`, `prediction` and `scores`, as in {score: p_new}."
    if not (config.has_scores(name) and (config.task.has_threshold or config.task.labels)):
        keys = {"thresholds", "positive_when", "review_from", "threshold_by"}
        # The scores of a multiclass model can have a threshold, below which the case is reviewed.
        is_priced = any(priority.review_cost is not None for priority in config.priorities.values())
        keys |= set() if config.has_scores(name) and is_priced else {"threshold"}
        for key in sorted(model.model_fields_set & keys):
            yield (*at, key), "this applies only to the score of a binary task. Remove it."
    if model.map and not model.prediction:
        yield (*at, "map"), "this renames the values of a `prediction`. For a score, use `positive_when` or `scores`."
    if len(set(map(loose, model.map))) < len(set(map(str.casefold, model.map))):
        yield (*at, "map"), "two of these keys are the same value. Keep one."
    if model.score and len(config.task.target_classes) > 1:
        yield (*at, "score"), "one score cannot choose among classes. Use `scores` or `prediction`, or set `positive`."
    if model.scores_by_class and config.class_names:
        yield from _classes(config, (*at, "scores"), model.scores_by_class)
    if model.scores_by_class and len(config.task.target_classes) > 1:
        bound = Names(list(model.scores_by_class))
        for of_class in config.class_names or []:
            if bound.find(of_class) is None:
                yield (*at, "scores"), f"the class {quoted(of_class)} has no score. Give every class a column."
    may_be_flags = not config.class_names and (config.positive is None or loose(config.positive) in TRUTH)
    if model.vector and not (config.stated_classes or may_be_flags):
        yield (*at, "scores"), "nothing says which class each element scores. List `classes` in the vector's order."


def _confidence(config: Config, at: Location, model: ModelConfig) -> Problems:
    here = (*at, "prediction_score")
    if not model.prediction:
        yield here, "this is the confidence in a predicted class. Set `prediction` to the column of those classes."
    elif tidy(model.prediction) == tidy(model.prediction_score or ""):
        yield here, "this is the same column as `prediction`. Name the column of confidences."
    elif config.task.has_threshold and (classes := len(config.class_names or ())) > 2:
        yield (
            here,
            f"among {classes:,} classes, the confidence in another class does not give the probability of "
            f"{quoted(config.positive)}. Remove this to review the decisions alone, or give that class's `score`.",
        )
    elif config.task.has_threshold and model.positive_when.startswith("<"):
        yield (
            (*at, "positive_when"),
            "with `prediction_score`, a high score means positive. To swap classes, use `map`.",
        )


def _model_file(config: Config, at: Location, model: ModelConfig) -> Problems:
    given = model.model_fields_set
    ids = [config.column(name, "id") for name in config.datasets if model.match == "id"]
    needed = set(map(folded, [*model.columns, *ids, model.one_for_each, repeat_column(model)]))
    for column in model.ignore:
        if model.path is None:
            yield (*at, "ignore"), "this applies only to a model's own `path`. A dataset's other columns are not read."
            break
        if folded(column) in needed:
            yield (*at, "ignore"), f"the model needs the column {quoted(column)}, so it cannot be passed over."
    if model.path is None:
        for key in sorted(given & {*ReaderOptions.model_fields, "match"}):
            yield (*at, key), "this applies only to a model's own `path`. Move it to the dataset."
    elif is_long(model):
        return
    elif model.match == "id" and not all(config.column(name, "id") for name in config.datasets):
        yield (*at, "path"), "rows are joined by id: set `id` to that column, or ask for `match: position`."
    elif model.match == "position" and len(config.datasets) > 1 and "{dataset}" not in model.path:
        sources = {(entry.path, entry.glob, entry.sql) for entry in config.datasets.values()}
        if len(sources) > 1:
            yield (*at, "path"), "one file cannot match several datasets by position. Put {dataset} in the path."


def _priority(config: Config, at: Location, priority: PriorityConfig) -> Problems:
    if priority.costs and not config.task.labels:
        yield from _costs(config, (*at, "costs"), priority.costs)
    if priority.maximize and priority.minimize:
        yield at, "give `maximize` or `minimize`, not both."
    elif priority.maximize or priority.minimize:
        key, metric = "maximize" if priority.maximize else "minimize", metrics.ALL[priority.objective]
        yield from _metric(config, (*at, key), metric.name, None)
        if metric.is_of_data:
            yield (*at, key), f"{metric.name} describes the data, and cannot rank models. Make it a gate."
        elif priority.maximize and metric.better != "higher":
            yield (*at, key), "this takes a metric for which higher is better, such as recall or auroc."
        elif priority.minimize and metric.better != "lower" and metric.with_fewer_false_alarms != "falls":
            yield (*at, key), "this takes a metric for which lower is better, such as fpr or log_loss."
    if not (config.task.has_threshold or config.task.labels):
        for key in sorted(priority.model_fields_set & {"prevalence", "search"}):
            yield (*at, key), "this applies only to a binary task. Remove it, or set `positive`."
    elif priority.search == "thresholds":
        for name, model in config.models.items():
            if config.has_scores(name) and model.threshold is None and not config.thresholds_of(name):
                yield (*at, "search"), f"the model {quoted(name)} has no `thresholds` to search. Add some."
    for index, check in enumerate(priority.require):
        yield from _requirement(config, (*at, "require", index), check, priority)


def _costs(config: Config, at: Location, costs: CostsConfig) -> Problems:
    if config.task.positive is None:
        if (costs.matrix is None and costs.review is None) or costs.by_outcome:
            yield at, "a multiclass task takes only {matrix: {actual: {predicted: cost}}}, and a cost for `review`."
        yield from _classes(config, (*at, "matrix"), costs.matrix or {})
        for actual, row in (costs.matrix or {}).items():
            yield from _classes(config, (*at, "matrix", actual), row)
    elif costs.matrix is not None or costs.false_negative is None or costs.false_positive is None:
        yield at, "a binary task takes both `false_negative` and `false_positive`, and no `matrix`."
    elif costs.false_negative == costs.false_positive == 0:
        yield at, "both errors cost nothing, so there is nothing to choose by. Give one of them a cost."


def _requirement(config: Config, at: Location, check: Check, priority: PriorityConfig) -> Problems:
    yield from _check(config, at, check, priority)
    is_tuned = config.task.has_threshold or config.task.labels
    if check.reference or not metrics.needs_rule(check.metric):
        yield at, f"`require` compares a metric at a threshold with a number. Move {quoted(check.text)} to `gates`."
    elif priority.evidence == "bound" and is_tuned and not metrics.ALL[check.metric].is_tunable:
        problem = f"{check.metric} has no valid bound while a threshold is being chosen."
        yield at, f"{problem} Set `evidence: estimate`, or make it a gate."


def _gates(config: Config) -> Problems:
    for index, gate in enumerate(config.gates):
        at = ("gates", index)
        yield from _gated_check(config, at, gate.check)
        if gate.min_cases and not gate.in_each:
            yield (*at, "min_cases"), "this applies only with `in_each`."
        if gate.needs_previous and "needs_previous" in gate.model_fields_set and gate.check.reference != "previous":
            yield (*at, "needs_previous"), "this applies only to a check that compares with `previous`."
        if gate.exception:
            yield from _exception(config, (*at, "exception"), gate, gate.exception.check)


def _exception(config: Config, at: Location, gate: GateConfig, milder: Check) -> Problems:
    if gate.advisory:
        yield at, "an advisory gate blocks nothing, so it needs no exception. Remove one of the two."
    elif not milder.is_alike(gate.check):
        yield (*at, "check"), f"this has to be a milder limit on the same figure as {quoted(gate.check.text)}."
    elif milder.implies(gate.check):
        yield (*at, "check"), f"this is no milder than {quoted(gate.check.text)}, so it could let nothing through."
    elif milder.reference not in (None, gate.check.reference):
        yield (*at, "check"), "this has to compare with a number, or with what the gate compares with."
    else:
        yield from _gated_check(config, (*at, "check"), milder)


def _gated_check(config: Config, at: Location, check: Check) -> Problems:
    yield from _check(config, at, check, next(iter(config.priorities.values()), PriorityConfig()))
    if check.reference == "previous" and not config.history:
        yield at, "`previous` needs earlier runs. Record them, as in `history: reviews.sqlite`."
    if check.reference != "baseline":
        return
    is_alone = len(config.models) == 1 and not config.has_sweep
    if config.baseline_name is None:
        yield at, "there is no baseline, as every model belongs to a sweep. Set `baseline` to one of them."
    elif is_alone or config.candidate == config.baseline_name:
        yield at, "the candidate would be compared with itself. Set `baseline` to another model."


def _check(config: Config, at: Location, check: Check, priority: PriorityConfig) -> Problems:
    yield from _metric(config, at, check.metric, check.of_class)
    if check.metric == "cost" and not priority.has_costs:
        yield at, "the priority has no `costs`, so there is no cost to check. Add them."


def _metric(config: Config, at: Location, name: str, of_class: str | None) -> Problems:
    if of_class is not None and config.task.classes:
        yield from _classes(config, at, [of_class])
    if name in metrics.OF_DATA and of_class is None and (name != "psi" or config.task.has_threshold):
        return
    if name in metrics.OF_REVIEW and of_class is None:
        if not config.has_review:
            yield at, f"{name} needs cases to be reviewed. State what `review` costs, among a priority's `costs`."
    elif problem := config.task.metric_problem(name, of_class):
        yield at, problem
