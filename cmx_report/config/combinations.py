"""The table of features that cannot be combined. The refusals and the table in docs/limits.md both come from it.

To refuse another pair, add a row to `CONFLICTS` and run scripts/reference.py.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from itertools import product
from operator import eq
from typing import Any, NamedTuple

from cmx_report import metrics
from cmx_report.config.document import Location, Problems
from cmx_report.config.labels import folded, tidy
from cmx_report.config.schema import CaseCost, Config, ModelConfig, ReaderOptions
from cmx_report.config.sweeps import is_long, is_template, naming_keys, repeat_placeholder
from cmx_report.support.errors import quoted


class Use(NamedTuple):
    """A place where a config uses a feature, with the values of any {fields} in a message about it."""

    at: Location
    fields: Mapping[str, str] = {}


Finder = Callable[[Config], Iterable[Use]]


class Feature(NamedTuple):
    """A feature's name in the manual, and the function that finds its uses in a config."""

    name: str
    find: Finder


class Conflict(NamedTuple):
    """Two features that cannot be combined. The message is reported at the line of the second."""

    first: Feature
    second: Feature
    message: str


def _key(path: str, is_used: Callable[[Any], object] | None = None) -> Finder:
    """Finds a key such as `fold` or `models.*.runs`, where * is any entry of that section.

    `is_used` takes that entry, or the config if the path has no *. By default, a key is used if it is given.
    """
    section, *keys = path.split(".")

    def find(config: Config) -> Iterator[Use]:
        entries: dict[Location, Any] = {(section,): config}
        if keys:
            listed = getattr(config, section)
            named = listed.items() if isinstance(listed, dict) else enumerate(listed)
            entries = {(section, name, *keys[1:]): entry for name, entry in named}
        for at, entry in entries.items():
            if is_used(entry) if is_used else at[-1] in entry.model_fields_set:
                yield Use(at)

    return find


def _models_without_binary_score(config: Config) -> Iterator[Use]:
    for name in config.models:
        if not config.has_scores(name) or config.task.name == "multiclass":
            yield Use(("models", name))


def _models_without_threshold(config: Config) -> Iterator[Use]:
    # The scores of a multiclass model can have a threshold, below which the case is reviewed.
    for name in config.models:
        if not config.has_scores(name) or (config.task.name == "multiclass" and not config.has_review_cost):
            yield Use(("models", name))


def _has_confidence(model: ModelConfig) -> bool:
    return bool(model.prediction and model.prediction_score and tidy(model.columns[0]) != tidy(model.prediction_score))


def _one_against_rest(config: Config) -> Iterator[Use]:
    if config.positive_class and config.task.has_threshold and (classes := len(config.class_names or ())) > 2:
        yield Use(("positive",), {"number": f"{classes:,}", "positive": quoted(config.positive_class)})


def _one_hot_labels(config: Config) -> list[Use]:
    labels = [config.label, *(dataset.label for dataset in config.datasets.values())]
    return [Use(("label",))] if dict in map(type, labels) else []


def _confidences_as_scores(config: Config) -> Iterable[Use]:
    has_two_classes = config.task.has_threshold and len(config.class_names or ()) <= 2
    return CONFIDENCE.find(config) if has_two_classes else ()


def _second_sweeps(config: Config) -> Iterator[Use]:
    for name, model in config.models.items():
        if len(keys := naming_keys(model)) > 1:
            yield Use(("models", name), {"one": keys[0], "another": keys[1]})


def _is_long_table(model: ModelConfig) -> bool:
    """Leaves out an entry whose layout is already refused, since it may not be meant as a long table."""
    return is_long(model) and not repeat_placeholder(model) and len(naming_keys(model)) < 2


def _long_datasets(config: Config) -> list[Use]:
    return [Use(("datasets",)) for model in config.models.values() if _is_long_table(model) and not model.path]


def _binned_groups(config: Config) -> Iterator[Use]:
    binned = {spec.column for spec in config.all_slices if spec.bins or spec.by}
    for name, model in config.models.items():
        if model.threshold_by and model.threshold_by.column in binned:
            yield Use(("models", name), {"column": quoted(model.threshold_by.column)})


def _aims_besides_cost(config: Config) -> Iterator[Use]:
    for name, priority in config.priorities.items():
        if priority.require:
            setting = "`require`"
        elif priority.review_cost is not None:
            setting = "a cost for `review`"
        elif priority.rule_objective != "cost":
            setting = f"the aim {priority.objective}"
        else:
            continue
        yield Use(("priorities", name), {"name": quoted(name), "setting": setting})


def _needs_period(config: Config) -> bool:
    return config.period is None and any(gate.check.reference == "previous" for gate in config.all_gates)


def _has_fraction(config: Config) -> bool:
    try:
        return config.tuning_fraction is not None
    except ValueError:
        return False


def _splits_rows(config: Config) -> bool:
    """Whether `tune_on` divides the first dataset by its rows, and not by its clusters."""
    return config.tune_on not in (None, *config.datasets) and not config.column(next(iter(config.datasets)), "cluster")


def _splits_without_id(config: Config) -> bool:
    return _splits_rows(config) and not (config.decide_per or config.column(next(iter(config.datasets)), "id"))


def _splits_counts(config: Config) -> bool:
    first = next(iter(config.datasets))
    return _splits_rows(config) and bool(config.column(first, "id") and config.column(first, "count"))


def _counts(config: Config) -> Iterator[Use]:
    yield from _key("count")(config)
    yield from _key("datasets.*.count")(config)


def _has_sites_as_clusters(config: Config) -> bool:
    clusters = filter(None, (config.column(name, "cluster") for name in config.datasets))
    return folded(config.site_column or "") in map(folded, clusters)


def _entity_as_id(config: Config) -> bool:
    return any(config.column(name, "id") and not config.row_id(name) for name in config.datasets)


def _is_joined_by_id(model: ModelConfig) -> bool:
    return is_long(model) or bool(model.path and model.match == "id")


def _local_reading(config: Config) -> Iterator[Use]:
    for section, entries in (("datasets", config.datasets), ("models", config.models)):
        for name, entry in entries.items():
            for key in sorted(entry.model_fields_set & {*ReaderOptions.model_fields, "sql", "match"}):
                if (key, getattr(entry, key)) not in (("format", "parquet"), ("match", "id")):
                    yield Use((section, name, key))


def _gated_prevalence(config: Config) -> list[Use]:
    return [use for use in PREVALENCE.find(config) if use.at[1] == next(iter(config.priorities))]


def _gains_sections(config: Config) -> list[Use]:
    sections = enumerate(config.report.sections or ())
    return [Use(("report", "sections", index)) for index, name in sections if name == "gains"]


# Tasks and classes.
MULTILABEL = Feature("a multilabel task", _key("label", lambda config: config.is_multilabel))
LABEL_COLUMNS = Feature("a list as `label`", _key("label", lambda config: isinstance(config.label, list)))
ONE_HOT = Feature("one-hot labels", _one_hot_labels)
LABEL_CUT = Feature("`positive.from`", _key("positive", lambda config: config.label_cut is not None))
LABEL_LISTS = Feature("`multilabel`", _key("multilabel", lambda config: config.multilabel))
MULTICLASS = Feature("a multiclass task", _key("classes", lambda config: config.task.name == "multiclass"))
NOT_BINARY = Feature("a multiclass or multilabel task", _key("label", lambda config: not config.task.has_threshold))
ONE_AGAINST_REST = Feature("one `positive` among three or more classes", _one_against_rest)
POSITIVE = Feature("`positive`", _key("positive"))
CLASSES = Feature("`classes`", _key("classes"))

# Data and engines.
SPARK = Feature("`engine: spark`", _key("engine", lambda config: config.engine == "spark"))
LOCAL_ENGINE = Feature("the local engine", _key("engine", lambda config: config.engine == "local"))
LOCAL_READING = Feature("a `format` other than Parquet, other reader options, `sql`, `match: position`", _local_reading)
TABLE = Feature("a dataset's `table`", _key("datasets.*.table"))
OWN_LABEL = Feature("a dataset's own `label`", _key("datasets.*.label", lambda dataset: dataset.label))
PENDING = Feature("`unlabelled: pending`", _key("unlabelled", lambda config: config.has_pending_labels))
COUNT = Feature("`count`", _counts)
CLUSTER = Feature(
    "`cluster`", _key("cluster", lambda config: any(config.column(name, "cluster") for name in config.datasets))
)
SITES_AS_CLUSTERS = Feature("the same column as `sites`", _key("sites", _has_sites_as_clusters))
DECIDE_PER = Feature("`decide_per`", _key("decide_per"))
ENTITY_AS_ID = Feature("the column of `decide_per` as `id`", _key("decide_per", _entity_as_id))
MEAN_SCORE = Feature(
    "`score: mean` in `decide_per`",
    _key("decide_per", lambda config: config.decide_per and config.decide_per.score == "mean"),
)
FOLD = Feature("`fold`", _key("fold"))
PLAN = Feature("`planned_cases`", _key("planned_cases", lambda config: config.has_plan))
PREVIOUS_WITHOUT_PERIOD = Feature("a gate on `previous` with no `period`", _key("gates", _needs_period))
FRACTION = Feature("a fraction as `tune_on`", _key("tune_on", _has_fraction))
FRACTION_WITHOUT_ID = Feature("a fraction as `tune_on` with no `id` or `cluster`", _key("tune_on", _splits_without_id))
FRACTION_OF_COUNTS = Feature("a fraction as `tune_on` with `count` and no `cluster`", _key("tune_on", _splits_counts))

# The outputs of models, and their layouts.
SCORE = Feature("`score`", _key("models.*.score"))
EXTRACT = Feature("`extract`", _key("models.*.extract"))
UNREADABLE = Feature("`unreadable`", _key("models.*.unreadable"))
UNREADABLE_IS_WRONG = Feature(
    "`unreadable: wrong`", _key("models.*.unreadable", lambda model: model.unreadable == "wrong")
)
CONFIDENCE = Feature("`prediction_score`", _key("models.*.prediction_score", _has_confidence))
CONFIDENCE_AS_SCORE = Feature("`prediction_score` with two classes", _confidences_as_scores)
NO_BINARY_SCORE = Feature("a model without scores, or a multiclass task", _models_without_binary_score)
NO_THRESHOLD = Feature("a model without scores, or a multiclass task with no `review` cost", _models_without_threshold)
SWEEP = Feature("`runs`, `one_for_each` or `{model}` in `path`", _key("models.*", lambda model: model.is_sweep))
SECOND_SWEEP = Feature("another of these three", _second_sweeps)
RUNS = Feature("`runs`", _key("models.*", lambda model: model.runs))
PATH_TEMPLATE = Feature("a `path` that stands for several files", _key("models.*", is_template))
ONE_FOR_EACH = Feature("`one_for_each`", _key("models.*.one_for_each"))
REPEATS = Feature("`repeats`", _key("models.*.repeats"))
LONG_TABLE = Feature("a long table", _key("models.*", _is_long_table))
LONG_DATASET = Feature("a dataset that is a long table", _long_datasets)
LONG_FILE = Feature("a long table as a model's own file", _key("models.*", lambda model: model.path and is_long(model)))
JOINED_BY_ID = Feature("a long table, or a model's file that is joined by id", _key("models.*", _is_joined_by_id))
BY_POSITION = Feature("`match: position`", _key("models.*.match", lambda model: model.match == "position"))
FILE_BY_POSITION = Feature(
    "another model's file with `match: position`",
    _key("models.*.match", lambda model: model.path and model.match == "position"),
)

# Decision rules.
THRESHOLD = Feature("`threshold`", _key("models.*.threshold"))
THRESHOLDS = Feature("`thresholds`", _key("thresholds", lambda config: config.thresholds))
OWN_THRESHOLDS = Feature("a model's `thresholds`", _key("models.*.thresholds"))
POSITIVE_WHEN = Feature("`positive_when`", _key("models.*.positive_when"))
LOW_IS_POSITIVE = Feature(
    "`positive_when` of `<` or `<=`", _key("models.*.positive_when", lambda model: model.positive_when.startswith("<"))
)
FROZEN_BAND = Feature("`review_from`", _key("models.*.review_from"))
THRESHOLD_BY = Feature("`threshold_by`", _key("models.*.threshold_by"))
TUNED_GROUPS = Feature("`threshold_by` that is tuned", _key("models.*.threshold_by", lambda model: model.tunes_groups))
BINNED_GROUPS = Feature("a slice with `bins` or `by` on the column of groups", _binned_groups)

# Priorities.
PREVALENCE = Feature("`prevalence`", _key("priorities.*.prevalence"))
SEARCH = Feature("`search`", _key("priorities.*.search"))
SMOOTH = Feature("`search: smooth`", _key("priorities.*.search", lambda priority: priority.search == "smooth"))
AIM_BESIDES_COST = Feature("`require`, a `review` cost, or an objective that sets the threshold", _aims_besides_cost)
REVIEW_COST = Feature("a `review` cost", _key("priorities.*.costs.review", lambda own: own.review_cost is not None))
COST_MATRIX = Feature(
    "a `matrix` of costs", _key("priorities.*.costs.matrix", lambda own: own.costs and own.costs.matrix is not None)
)
CASE_COST = Feature(
    "a cost from a column",
    _key("priorities.*.costs", lambda own: own.costs and CaseCost in map(type, own.costs.by_outcome.values())),
)

# Gates and the report.
GATED_PREVALENCE = Feature("`prevalence` in the first priority", _gated_prevalence)
MEASURE_GATE = Feature(
    "a gate on a measure, or on `unreadable_rate`",
    _key("gates.*", lambda gate: metrics.is_of_measure(gate.check.metric)),
)
ADVISORY = Feature("an `advisory` gate", _key("gates.*.advisory", lambda gate: gate.advisory))
EXCEPTION = Feature("an `exception`", _key("gates.*.exception"))
DRIFT = Feature("`drift_from`", _key("drift_from"))
CASES_WITHOUT_ID = Feature(
    "`case_list` with no `id`",
    _key("case_list", lambda config: config.case_list and not (config.has_ids or config.decide_per)),
)
GAINS = Feature("the section `gains`", _gains_sections)
NO_BINARY_SCORES = Feature(
    "a task that is not binary, or has no model with scores",
    _key("models", lambda config: not (config.task.has_threshold and any(map(config.has_scores, config.models)))),
)

_NOT_WITH_LABELS = "this cannot go with several labels. Remove it, or review one label as a binary task."
_NEEDS_BINARY_SCORE = "this applies only to the score of a binary task. Remove it."
_NEEDS_BINARY_TASK = "this applies only to a binary task. Remove it, or set `positive`."
_OR_TWO_DATASETS = "or make two datasets with `where`."

# Refusals are reported in this order.
CONFLICTS = (
    Conflict(MULTILABEL, PENDING, _NOT_WITH_LABELS),
    Conflict(MULTILABEL, SPARK, _NOT_WITH_LABELS),
    Conflict(MULTILABEL, POSITIVE, _NOT_WITH_LABELS),
    Conflict(MULTILABEL, EXTRACT, _NOT_WITH_LABELS),
    Conflict(MULTILABEL, UNREADABLE, _NOT_WITH_LABELS),
    Conflict(MULTILABEL, CONFIDENCE, _NOT_WITH_LABELS),
    Conflict(MULTILABEL, FOLD, _NOT_WITH_LABELS),
    Conflict(MULTILABEL, DECIDE_PER, _NOT_WITH_LABELS),
    Conflict(MULTILABEL, DRIFT, _NOT_WITH_LABELS),
    Conflict(MULTILABEL, OWN_LABEL, _NOT_WITH_LABELS),
    Conflict(MULTILABEL, ONE_FOR_EACH, _NOT_WITH_LABELS),
    Conflict(MULTILABEL, REPEATS, _NOT_WITH_LABELS),
    Conflict(MULTILABEL, FROZEN_BAND, _NOT_WITH_LABELS),
    Conflict(MULTILABEL, THRESHOLD_BY, _NOT_WITH_LABELS),
    Conflict(MULTILABEL, PREVALENCE, _NOT_WITH_LABELS),
    Conflict(MULTILABEL, COST_MATRIX, _NOT_WITH_LABELS),
    Conflict(MULTILABEL, REVIEW_COST, _NOT_WITH_LABELS),
    Conflict(MULTILABEL, CASE_COST, "with several labels, a cost is one number, and cannot come from a column."),
    Conflict(LABEL_COLUMNS, CLASSES, _NOT_WITH_LABELS),
    Conflict(
        ONE_HOT, LABEL_LISTS, "this reads one column of lists. For a column for each label, list them in `label`."
    ),
    Conflict(ONE_HOT, LABEL_CUT, "a cut needs one column of numbers as `label`."),
    Conflict(LABEL_CUT, CLASSES, "a cut makes the classes 0 and 1. Remove this, and name them in `report.words`."),
    Conflict(
        PENDING,
        UNREADABLE_IS_WRONG,
        "no answer is known to be wrong until its label is in. Say what production does, with {{treat_as: CLASS}}.",
    ),
    Conflict(MULTICLASS, THRESHOLDS, "a multiclass task has no threshold. Remove it, or set `positive` to one class."),
    Conflict(MULTICLASS, DECIDE_PER, "no class outranks the others when rows are combined. Set `positive` to one."),
    Conflict(CLUSTER, SITES_AS_CLUSTERS, "each site would be one `cluster`, and so have no interval. Keep one."),
    Conflict(DECIDE_PER, COUNT, "with `decide_per`, this could count rows or whole entities. Give each its own row."),
    Conflict(
        DECIDE_PER,
        UNREADABLE_IS_WRONG,
        "with `decide_per`, one row's wrong answer can make the entity's decision right. "
        "Say what production does, with {{treat_as: CLASS}}.",
    ),
    Conflict(
        ENTITY_AS_ID,
        JOINED_BY_ID,
        "rows are joined before `decide_per` combines them. Set `id` to a column that names each row.",
    ),
    Conflict(NO_BINARY_SCORES, MEAN_SCORE, "no model has a binary score to average. Remove `score: mean`."),
    Conflict(FOLD, FRACTION, "with `fold`, each fold is judged at a rule that the others tune. Remove one of them."),
    Conflict(LOCAL_ENGINE, TABLE, "this needs `engine: spark`. For a database, use `sql` and `connection`."),
    Conflict(
        ONE_AGAINST_REST,
        CONFIDENCE,
        "among {number} classes, the confidence in another class does not give the probability of {positive}. "
        "Remove this to review the decisions alone, or give that class's `score`.",
    ),
    Conflict(
        CONFIDENCE_AS_SCORE,
        LOW_IS_POSITIVE,
        "with `prediction_score`, a high score means positive. To swap classes, use `map`.",
    ),
    Conflict(NO_BINARY_SCORE, POSITIVE_WHEN, _NEEDS_BINARY_SCORE),
    Conflict(NO_BINARY_SCORE, FROZEN_BAND, _NEEDS_BINARY_SCORE),
    Conflict(NO_THRESHOLD, THRESHOLD, _NEEDS_BINARY_SCORE),
    Conflict(NO_BINARY_SCORE, THRESHOLD_BY, _NEEDS_BINARY_SCORE),
    Conflict(NO_BINARY_SCORE, OWN_THRESHOLDS, _NEEDS_BINARY_SCORE),
    Conflict(
        NOT_BINARY, SCORE, "one score cannot choose among classes. Use `scores` or `prediction`, or set `positive`."
    ),
    Conflict(SWEEP, SECOND_SWEEP, "{one} and {another} would each name the models. Keep one."),
    Conflict(LONG_TABLE, BY_POSITION, "the rows of a long table are joined by id. Remove this."),
    Conflict(LONG_DATASET, FILE_BY_POSITION, "the dataset is a long table, so its rows have to be joined by id."),
    Conflict(MULTICLASS, PREVALENCE, _NEEDS_BINARY_TASK),
    Conflict(MULTICLASS, SEARCH, _NEEDS_BINARY_TASK),
    Conflict(THRESHOLD_BY, FROZEN_BAND, "a review band cannot go with `threshold_by`. Keep one."),
    Conflict(
        BINNED_GROUPS,
        THRESHOLD_BY,
        "`slices` cuts {column} into bins or periods. Give the groups a column of their own.",
    ),
    Conflict(
        AIM_BESIDES_COST,
        TUNED_GROUPS,
        "each group's threshold is tuned to the costs alone, so the priority {name} cannot have {setting}. "
        "Use `gates`, which judge all groups together, or freeze the `thresholds`.",
    ),
    Conflict(REVIEW_COST, SMOOTH, "`smooth` cannot go with a cost for `review`. Use `all`."),
    Conflict(
        GATED_PREVALENCE,
        MEASURE_GATE,
        "this figure is not restated for `prevalence`. Give the classes their mix with `weight` instead.",
    ),
    Conflict(ADVISORY, EXCEPTION, "an advisory gate blocks nothing, so it needs no exception. Remove one of the two."),
    Conflict(SPARK, CASES_WITHOUT_ID, "Spark's rows have no numbers, so the cases need an `id`."),
    Conflict(FOLD, PENDING, "`pending` cannot go with `fold`, since out-of-fold scores come from labelled rows."),
    Conflict(PLAN, PREVIOUS_WITHOUT_PERIOD, "set `period`, or else an early look would be the next one's `previous`."),
    Conflict(MULTICLASS, DRIFT, "drift is measured on the one score of a binary task. Remove it, or set `positive`."),
    # What rests on the order of rows, or on reading text, is refused rather than done differently.
    Conflict(SPARK, FRACTION_WITHOUT_ID, f"Spark's rows have no order to split by. Set `id`, {_OR_TWO_DATASETS}"),
    Conflict(
        SPARK, FRACTION_OF_COUNTS, f"Spark cannot divide a row's `count`. Use the local engine, {_OR_TWO_DATASETS}"
    ),
    Conflict(SPARK, FOLD, "`engine: spark` does not read folds. Use the local engine, or `tune_on` with two datasets."),
    Conflict(SPARK, RUNS, "`engine: spark` does not take `runs`. Use the local engine."),
    Conflict(SPARK, PATH_TEMPLATE, f"`engine: spark` does not take {PATH_TEMPLATE.name}. Use the local engine."),
    Conflict(SPARK, LONG_FILE, f"`engine: spark` does not take {LONG_FILE.name}. Use the local engine."),
    Conflict(SPARK, LOCAL_READING, "Spark reads only Parquet, a `table` or a DataFrame, and joins by id."),
    Conflict(NO_BINARY_SCORES, GAINS, "`gains` needs the scores of a binary task. Remove it."),
)


def refusals(config: Config, only: Collection[Feature] = ()) -> Problems:
    """Yields each conflict in a config. `only` keeps to the rows that start with one of those features."""
    for row in CONFLICTS:
        if only and row.first not in only:
            continue
        for first, second in product(row.first.find(config), row.second.find(config)):
            # Two keys of one section, such as `models`, conflict only within one of its entries.
            if first.at[0] != second.at[0] or all(map(eq, first.at[:2], second.at[:2])):
                yield second.at, row.message.format(**first.fields, **second.fields)
