"""Rules that span several keys. Each yields where the problem is and what to do about it."""

from collections.abc import Collection, Iterator

from cmx_report import limits, metrics
from cmx_report.config.checks import Check
from cmx_report.config.document import Location
from cmx_report.config.labels import Names, tidy
from cmx_report.config.schema import SECTIONS, Between, Config, Costs, Model, Priority, ReaderOptions
from cmx_report.errors import quoted, suggestion

Problems = Iterator[tuple[Location, str]]
_SPARK_DEFAULTS = (("format", "parquet"), ("match", "id"))


def problems(config: Config, frames: Collection[str]) -> Problems:
    yield from _names(config)
    yield from _tuning(config)
    yield from _datasets(config, frames)
    for name, model in config.models.items():
        yield from _model(config, ("models", name), model)
    for name, priority in config.priorities.items():
        yield from _priority(config, ("priorities", name), priority)
    yield from _gates(config)
    if config.engine == "spark":
        yield from _spark(config)
    if (mlflow := config.mlflow) and (not mlflow.model_fields_set or (mlflow.experiment and mlflow.run_id)):
        yield ("mlflow",), "give one of `experiment` and `run_id`, to say where to log."
    for index, name in enumerate(config.report.sections or ()):
        if name not in (*SECTIONS, "decision") and not config.report.templates:
            yield ("report", "sections", index), f"{quoted(name)} is not a section. {suggestion(name, SECTIONS)}"


def _names(config: Config) -> Problems:
    for key, name in (("baseline", config.baseline), ("candidate", config.candidate)):
        if name is not None and name not in config.models:
            yield (key,), f"{quoted(name)} is not a model. {suggestion(name, config.models)}"
    for key, names in (("classes", config.classes or []), ("slices", [each.column for each in config.slices])):
        seen = set()
        for index, name in enumerate(map(tidy, names)):
            if name in seen:
                yield (key, index), f"{quoted(name)} is listed twice. Keep one."
            seen.add(name)
    if len(config.class_names or ()) > limits.CLASSES:
        yield ("models",), f"`scores` is over the limit of {limits.CLASSES:,} classes."
    if config.positive is not None and config.class_names:
        yield from _classes(config, ("positive",), [config.positive])
    if config.is_multiclass and config.thresholds:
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
    if config.gates and list(config.datasets) == [config.tune_on]:
        yield ("tune_on",), "this leaves the gates no dataset to judge. Add one, or make tune_on a fraction, like 0.5."


def _datasets(config: Config, frames: Collection[str]) -> Problems:
    for name, dataset in config.datasets.items():
        at = ("datasets", name)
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
        yield ("tune_on",), "Spark's rows have no order to split by. Make two datasets with `where`, and name one."
    for section, entries in (("datasets", config.datasets), ("models", config.models)):
        for name, each in entries.items():
            refused = each.model_fields_set & {*ReaderOptions.model_fields, "sql", "match"}
            for key in sorted(key for key in refused if (key, getattr(each, key)) not in _SPARK_DEFAULTS):
                yield (section, name, key), "Spark reads only Parquet, a `table` or a DataFrame, and joins by id."


def _model(config: Config, at: Location, model: Model) -> Problems:
    given = model.model_fields_set
    if [model.score, model.prediction, model.scores or None].count(None) != 2:
        yield at, "give exactly one of `score`, `prediction` and `scores`, as in {score: p_new}."
    if model.prediction or config.is_multiclass:
        for key in sorted(given & {"threshold", "thresholds", "positive_when"}):
            yield (*at, key), "this applies only to the score of a binary task. Remove it."
    if model.score and config.is_multiclass:
        yield (*at, "score"), "one score cannot choose among classes. Use `scores` or `prediction`, or set `positive`."
    if model.scores and config.class_names:
        yield from _classes(config, (*at, "scores"), model.scores)
    if model.scores and config.is_multiclass:
        bound = Names(list(model.scores))
        for name in config.class_names or []:
            if bound.find(name) is None:
                yield (*at, "scores"), f"the class {quoted(name)} has no score. Give every class a column."
    if model.path is None:
        for key in sorted(given & {*ReaderOptions.model_fields, "match"}):
            yield (*at, key), "this applies only to a model's own `path`. Move it to the dataset."
    elif model.match == "id" and not all(config.column(name, "id") for name in config.datasets):
        yield (*at, "path"), "rows are joined by id: set `id` to that column, or ask for `match: position`."
    elif model.match == "position" and len(config.datasets) > 1 and "{dataset}" not in model.path:
        sources = {(each.path, each.glob, each.sql) for each in config.datasets.values()}
        if len(sources) > 1:
            yield (*at, "path"), "one file cannot match several datasets by position. Put {dataset} in the path."


def _priority(config: Config, at: Location, priority: Priority) -> Problems:
    if priority.costs:
        yield from _costs(config, (*at, "costs"), priority.costs)
    if priority.maximize:
        yield from _metric(config, (*at, "maximize"), priority.maximize, None)
        if metrics.ALL[priority.maximize].better != "higher" or not metrics.needs_threshold(priority.maximize):
            yield (*at, "maximize"), "this takes a metric at a threshold for which higher is better, such as recall."
    if config.is_multiclass:
        for key in sorted(priority.model_fields_set & {"prevalence", "search"}):
            yield (*at, key), "this applies only to a binary task. Remove it, or set `positive`."
    elif priority.search == "thresholds":
        for name, model in config.models.items():
            if not model.prediction and model.threshold is None and not config.thresholds_of(name):
                yield (*at, "search"), f"the model {quoted(name)} has no `thresholds` to search. Add some."
    for index, check in enumerate(priority.require):
        yield from _requirement(config, (*at, "require", index), check, priority)


def _costs(config: Config, at: Location, costs: Costs) -> Problems:
    if config.is_multiclass:
        if costs.matrix is None or costs.by_outcome:
            yield at, "a multiclass task takes only {matrix: {actual: {predicted: cost}}}."
        yield from _classes(config, (*at, "matrix"), costs.matrix or {})
        for actual, row in (costs.matrix or {}).items():
            yield from _classes(config, (*at, "matrix", actual), row)
    elif costs.matrix is not None or costs.false_negative is None or costs.false_positive is None:
        yield at, "a binary task takes both `false_negative` and `false_positive`, and no `matrix`."
    elif costs.false_negative == costs.false_positive == 0:
        yield at, "both errors cost nothing, so there is nothing to choose by. Give one of them a cost."


def _requirement(config: Config, at: Location, check: Check, priority: Priority) -> Problems:
    yield from _check(config, at, check, priority)
    if check.reference or not metrics.needs_threshold(check.metric):
        yield at, f"`require` compares a metric at a threshold with a number. Move {quoted(check.text)} to `gates`."
    elif priority.evidence == "bound" and not config.is_multiclass and not metrics.ALL[check.metric].tunable:
        problem = f"{check.metric} has no valid bound while a threshold is being chosen."
        yield at, f"{problem} Set `evidence: estimate`, or make it a gate."


def _gates(config: Config) -> Problems:
    governing = next(iter(config.priorities.values()), Priority())
    for index, gate in enumerate(config.gates):
        at = ("gates", index)
        yield from _check(config, at, gate.check, governing)
        if gate.min_cases and not gate.in_each:
            yield (*at, "min_cases"), "this applies only with `in_each`."
        if gate.check.reference == "previous" and not config.history:
            yield at, "`previous` needs earlier runs. Record them, as in `history: reviews.sqlite`."
        if gate.check.reference == "baseline" and (len(config.models) == 1 or config.candidate == config.baseline_name):
            yield at, "the candidate would be compared with itself. Set `baseline` to another model."


def _check(config: Config, at: Location, check: Check, priority: Priority) -> Problems:
    yield from _metric(config, at, check.metric, check.of_class)
    if check.metric == "cost" and priority.maximize and not priority.costs:
        yield at, "the priority has no `costs`, so there is no cost to check. Add them."


def _metric(config: Config, at: Location, name: str, of_class: str | None) -> Problems:
    if not config.is_multiclass:
        if of_class is not None or name not in metrics.BINARY:
            yield at, "this is a multiclass metric, and the task is binary. Use the plain metric, such as recall."
    elif of_class is not None:
        yield from _classes(config, at, [of_class])
        if name not in metrics.PER_CLASS:
            yield at, f"a class has its own {', '.join(metrics.PER_CLASS)}, and no {name}."
    elif name in metrics.PER_CLASS:
        yield at, f"in a multiclass task, say which: macro_{name}, weighted_{name}, or in a check {name}[class]."
    elif name not in metrics.MULTICLASS:
        yield at, f"{name} needs a binary task. {suggestion(name, metrics.MULTICLASS)}"
