"""The versioned result: results.json, and the one source of every rendered output.

Stored results must keep opening, so a field is only ever added, and with a default.

A `Prose` field is output only: it is printed whole, and never searched or cut. The review leaves it empty, and
`report.wording.stored` fills it in. A report that needs other words makes them from the typed fields.
"""

import json
from collections.abc import Sequence
from datetime import date
from typing import Any, Literal

from pydantic import Field, ValidationError

from cmx_report import metrics
from cmx_report.config.checks import Check, parse_check
from cmx_report.rules.record import RuleRecord
from cmx_report.support import text
from cmx_report.support.errors import Error
from cmx_report.support.records import Record, absent
from cmx_report.tasks import TaskName

FORMAT = 1
RUN_ID = r"^[\w-]+$"

Status = Literal["pass", "fail", "inconclusive"]
GateStatus = Status | Literal["skipped"]
# Why a `previous` gate has nothing to compare with.
NoPrevious = Literal["no_run", "no_figure", "same_rows"]
ExceptionStatus = Literal["applied", "expired", "not_met", "not_needed"]
DoubtStatus = Literal["open", "accepted"]
Severity = Literal["serious", "warning", "note"]
ChoiceStatus = Literal["ok", "infeasible", "undefined"]
RuleOrigin = Literal["fixed", "tuned", "exploratory"]
# The conditions of a slice, as a value for each of its columns. None is the whole dataset.
SliceKey = dict[str, str] | None
Series = list[float | None]
Prose = str
# The range of a number of cases that a pilot's own error leaves. A null end means that no number may be enough.
CaseRange = tuple[int, int | None]

ChoiceCause = Literal["chosen", "no_labels", "one_class", "requirements_unmet", "objective_undefined"]
# Why a gate could not be put to the test, what settled it, or what kept it open.
Untested = Literal["below_min_cases", "no_labels", "no_rows", "undefined", "undefined_baseline", "withheld"]
Settled = Literal["value", "bound", "identical"]
Unsettled = Literal["no_bound", "too_few_cases", "one_cluster", "previous_too_small", "too_close"]
# Under `planned_cases`, the rest of the plan would likely settle it, may not, would bring it the cases or labels that
# it asks for, or may settle the check of its exception.
AwaitingPlan = Literal["plan_unfinished", "plan_may_fall_short", "plan_to_fill", "plan_for_exception"]
UnsettledByPlan = Literal[AwaitingPlan, "plan_complete"]
GateCause = NoPrevious | Untested | Settled | Unsettled | UnsettledByPlan
# With `matters_jointly`, the sweep does not vary some parameters apart, and at least one of those matters.
ParameterEffect = Literal["matters", "matters_jointly", "not_shown", "confounded", "too_few_models", "names_models"]
VerdictCause = Literal[
    "requirements_unmet", "gates_failed", "requirement_broken", "requirements_unproven", "gates_open",
    "slices_too_small", "no_gates", "all_skipped", "all_advisory", "gates_passed",
]  # fmt: skip


def flat_slice(conditions: SliceKey) -> tuple[str, str] | tuple[None, None]:
    """A slice as one column name and one value, for tables that have room for no more."""
    return (" × ".join(conditions), " × ".join(conditions.values())) if conditions else (None, None)


class Estimate(Record):
    """A value with its two-sided interval. `reason` says why it is undefined, or what it leaves out."""

    value: float | None
    low: float | None = None
    high: float | None = None
    method: str | None = None
    reason: str | None = absent()
    # The most that a grid of scores can have moved the value. The interval allows for it.
    grid_error: float | None = absent()
    # Given for the metrics of scores, and for two-phase intervals. Otherwise that of AUROC is DeLong's.
    standard_error: float | None = absent()


class Difference(Estimate):
    """A model's metric minus the baseline's, with its test. `p_adjusted` is corrected for the number of models."""

    p_value: float | None = None
    p_adjusted: float | None = None
    test: str | None = None
    # False where these rows tuned one of the two rules, which makes the interval and the test too sure.
    valid_for_inference: bool = True


class InputFile(Record):
    """One input that was read, with its hash."""

    path: str
    sha256: str
    rows: int
    kind: Literal["file", "query", "frame", "table"] = "file"
    # The `path` or `glob` that led to it.
    source: str | None = absent()
    # The kind of database that answered a query.
    database: str | None = absent()
    # Its own names of the columns that the config writes in another letter case.
    column_names: tuple[str, ...] | None = absent()


class Dataset(Record):
    """What was read, used and left out of one dataset."""

    name: str
    rows_read: int
    rows_used: int
    # Rows by the key that left them out: where, missing or tune_on.
    rows_left_out: dict[str, int]
    files: list[InputFile]
    cases: int
    class_cases: list[int]
    weighted: bool
    clusters: int | None
    # A hash of the labels, the weights and the candidate's outputs, whatever the rows' order. Only a history needs it.
    fingerprint: str | None = absent()
    # Where labels may be pending, the cases that have one. `class_cases` then counts only those.
    labelled: int | None = absent()
    # The slices that occur here and have no evaluation, because they are pools that are themselves below `pool_below`.
    withheld_slices: list[dict[str, str]] | None = absent()


class MatrixCounts(Record):
    """The cells of a binary confusion matrix."""

    tp: int | float
    fp: int | float
    fn: int | float
    tn: int | float


class FoldRule(RuleRecord):
    """The model and rule that decide one fold."""

    model: str


class Point(RuleRecord):
    """One decision rule applied to one set of rows."""

    # The priorities under which the model runs with this rule.
    chosen_for: list[str]
    metrics: dict[str, Estimate]
    priorities: dict[str, dict[str, Estimate]]
    # With pending labels these are estimates for all the rows, and they are left out where too few labels are in.
    counts: MatrixCounts | None = absent()
    classes: list[str] | None = absent()
    matrix: list[list[int | float]] | None = absent()
    # The cases that are sent to review, by class. `counts` and `matrix` have them as decided rightly.
    reviewed: list[int | float] | None = absent()
    label_counts: dict[str, MatrixCounts] | None = absent()
    # Set if the figures are not this rule's own: each fold was decided by the one that the other folds chose.
    folds: dict[str, FoldRule] | None = absent()


# A total by the threshold of a curve that first flags its cases. One more entry holds what none of them flags.
Steps = list[int | float]


class SliceSteps(Record):
    """One slice's counts at the thresholds of its dataset's curve."""

    slice: dict[str, str]
    positive: Steps
    negative: Steps
    varying_costs: dict[str, Steps] | None = absent()


class Curve(Record):
    """Exact figures at a selection of thresholds, from flagging nothing to flagging everything."""

    threshold: list[float]
    tp: list[float]
    fp: list[float]
    fn: list[float]
    tn: list[float]
    recall: Series
    fpr: Series
    precision: Series
    # For each priority, its cost per case or the metric that it maximises.
    objective: dict[str, Series]
    # For each cell whose cost varies by case under the first priority, what the cases of its class would cost there.
    varying_costs: dict[str, Steps] | None = absent()
    # As many of the dataset's slices as there is room for.
    slices: list[SliceSteps] | None = absent()


class Distribution(Record):
    """The share of each class in each bin of scores."""

    edges: list[float]
    positive: list[float]
    negative: list[float]


class CalibrationBin(Record):
    """The mean predicted probability of some cases, and the share of them that is positive."""

    predicted: float
    observed: Estimate


class NetBenefit(Record):
    """A decision curve: the net benefit of the model, and of flagging everything, at each risk."""

    risk: list[float]
    model: list[float]
    flag_all: list[float]


class GainsBand(Record):
    """About a tenth of the cases, from those that the model would flag first. Equal scores are never parted."""

    # The least extreme score in it, on the model's own scale.
    score_from: float
    cases: int | float
    positives: int | float
    event_rate: float
    lift: float
    # The shares of all the cases, and of all the positives, in this band and those before it.
    cumulative_share: float
    cumulative_gain: float


class ClassCurve(Record):
    """The ROC curve of one class against the rest."""

    recall: Series
    fpr: Series


class Deciles(Record):
    """How a model's scores are spread, in bands that run from the least to the most flagged."""

    # Thresholds on the model's own scale, between one band and the next.
    edges: list[float]
    shares: list[float]
    # The number of independent cases that would say as much.
    effective_cases: float
    alert_rate: float | None


class DriftReference(Record):
    """The scores that others are compared with: those of a dataset, in this run or in an earlier one."""

    dataset: str
    deciles: Deciles
    run_id: str | None = absent()
    created: str | None = absent()
    period: str | None = absent()


class Drift(Record):
    """The share of the cases in each of the reference's bands."""

    reference: DriftReference
    shares: list[float]


class RulePart(Record):
    """The counts of the cases that one threshold of a rule decides, from flagging nothing to flagging everything.

    For a rule that abstains, a case is flagged if the model decides it, and positive if the model's class is right.
    Its cost is then under "fp", and that of the right class, which a reviewer would give, under "fn".
    """

    # The group or the label. The part without one has all the other cases.
    name: str | None = absent()
    stops: list[float]
    positive: Steps
    negative: Steps
    varying_costs: dict[str, Steps] | None = absent()


class RuleSetting(Record):
    """One threshold of a rule, and how the rule's totals would change at each of its other values."""

    # Which of the rule's thresholds it is, in its tuner's terms.
    kind: str
    # The group or the label.
    name: str | None = absent()
    chosen: float
    values: list[float]
    changes: dict[str, list[float]]


class RuleSettings(Record):
    """A rule's `fn`, `fp` or `errors`, its `reviewed` and its `cost` per case. The settings' changes add up."""

    totals: dict[str, float]
    weight: float
    settings: list[RuleSetting]


class Evaluation(Record):
    """Every figure of one model on one dataset or slice."""

    dataset: str
    model: str
    slice: SliceKey
    # In a multilabel task, set if these are the figures of one label, as a binary task.
    label: str | None = None
    cases: int
    class_cases: list[int]
    metrics: dict[str, Estimate]
    points: list[Point]
    curve: Curve | None = absent()
    distribution: Distribution | None = absent()
    calibration: list[CalibrationBin] | None = absent()
    net_benefit: NetBenefit | None = absent()
    # Only where `report.sections` lists `gains`.
    gains: list[GainsBand] | None = absent()
    # In a multiclass task, for the classes of lowest AUROC.
    class_curves: dict[str, ClassCurve] | None = absent()
    # A history keeps the candidate's, so that later runs can be compared with them.
    deciles: Deciles | None = absent()
    drift: Drift | None = absent()
    # For the explorer, where `curve` does not give the rule's counts.
    rule_parts: list[RulePart] | None = absent()
    # Only earlier releases wrote it.
    rule_settings: RuleSettings | None = absent()

    def qualified(self, key: str) -> str:
        """A figure's name in a table that has no column for the label."""
        return metrics.class_key(key, self.label) if self.label else key

    def chosen(self, priority: str) -> Point | None:
        return next((point for point in self.points if priority in point.chosen_for), None)

    def estimate(self, key: str, priority: str) -> Estimate | None:
        """A metric at the rule that a priority chose, as that priority restates it."""
        if key == "cases":
            return Estimate(value=self.cases, low=self.cases, high=self.cases)
        if not metrics.needs_rule(key):
            return self.metrics.get(key)
        point = self.chosen(priority)
        return point.priorities[priority].get(key, point.metrics.get(key)) if point else None


class Alternative(Record):
    """Another threshold, and how much better its objective is on the tuning rows."""

    threshold: float
    value: float
    gain: float | None


class Requirement(Record):
    """How the chosen threshold meets a check or, if none does, the closest that any comes."""

    check: str
    metric: str
    limit: float
    value: float | None
    bound: float | None
    confidence: float | None
    met: bool
    cases_needed: int | None = None
    # The class that the metric is a share of, if any. `cases` and `cases_needed` are of that class, or else of all.
    counted_class: int | None = absent()
    cases: int | None = absent()

    @property
    def parsed_check(self) -> Check:
        return parse_check(self.check)

    @property
    def met_by_value(self) -> bool:
        return self.value is not None and bool(self.parsed_check.met_by(self.value, self.limit))


class ReviewCurve(Record):
    """The lowest cost per case on the tuning rows, as more and more cases may be reviewed."""

    review_rate: list[float]
    cost: list[float]


class Recommendation(RuleRecord):
    """What one model offers under one priority, in all or for one label."""

    priority: str
    model: str
    label: str | None = None
    status: ChoiceStatus
    best: bool
    origin: RuleOrigin
    # Set if a person picked the rule by looking at the data, and nothing was searched. Its origin is then exploratory.
    explored: bool | None = absent()
    dataset: str
    value: float | None
    reason: Prose = ""
    cause: ChoiceCause | None = absent()
    # Why the objective or the labels are lacking, if that is the cause.
    undefined_reason: str | None = absent()
    # How many thresholds were on offer, if not all were.
    listed_thresholds: int | None = absent()
    requirements: list[Requirement] = []
    lacks_only_data: bool = False
    best_of_all: Alternative | None = None
    by_estimate: Alternative | None = None
    out_of_bag: float | None = None
    review_curve: ReviewCurve | None = absent()


class Winner(Record):
    """The cheapest model and threshold if the costs had another ratio."""

    ratio: float
    model: str
    threshold: float | None
    # The share by which the recommended rule would then cost more. It is null if the winner costs nothing.
    excess: float | None


class Stability(Record):
    """The ratios of a miss's cost to a false alarm's over which the choice holds. A null end is open."""

    rule_from: float | None
    rule_to: float | None
    model_from: float | None
    model_to: float | None
    ratios: list[float]
    # The share by which cost exceeds the lowest: for each model tuned again at each ratio, and for the rule as it is.
    retuned: dict[str, Series]
    kept: Series
    summary: Prose = ""
    winners: list[Winner] = []
    # Set if only some rules were on offer, and not every threshold.
    among_listed: bool | None = absent()


class PriorityRecord(Record):
    """One priority of the config, and what it led to."""

    name: str
    objective: str
    assumed: bool
    has_costs: bool
    # A miss's cost over a false alarm's, taking the mean of a cost that varies.
    cost_ratio: float | None
    unit: str | None
    prevalence: float | None
    statement: Prose = ""
    summary: Prose = ""
    stability: Stability | None = None
    runner_up: str | None = absent()
    # What one outcome costs on average in the tuning rows, by its cell. Earlier releases did not store it.
    mean_costs: dict[str, float] | None = absent()


class Comparison(Record):
    """One model against the baseline, on the same cases."""

    dataset: str
    model: str
    baseline: str
    priority: str
    differences: dict[str, Difference]
    # Cases that the baseline gets wrong and the model right, and the reverse.
    fixed: int | None
    broken: int | None


class Disparity(Record):
    """One model's rates in a group, against those in the reference group. Both are at the first priority's rule."""

    dataset: str
    model: str
    slice: dict[str, str]
    reference: str
    # A ratio to 0 has no value, and can still have a lower bound.
    ratios: dict[str, Estimate]
    differences: dict[str, Estimate]


class NewSite(Record):
    """The prediction interval for a metric's true value at a site that is not among those measured."""

    low: float
    high: float
    method: str


class SiteSummary(Record):
    """The random-effects meta-analysis of one model's metric over the sites, under the first priority."""

    model: str
    metric: str
    # The dataset whose column names the sites. It is left out where the sites are datasets.
    dataset: str | None = absent()
    scale: Literal["logit", "log", "identity"]
    # The value at a typical site.
    estimate: Estimate
    # The standard deviation of the sites' true values, on `scale`.
    spread: float | None
    new_site: NewSite | None
    by_site: dict[str, Estimate]
    # Why each other site is left out.
    left_out: dict[str, str]


class Previous(Record):
    """The earlier run's figure that a gate compared with."""

    run_id: str
    estimate: Estimate
    confidence: float
    # The SHA-256 of each input behind it.
    inputs: list[str]
    # The figure reweighted to all rows, if that run's labels were selective.
    reweighted: Estimate | None = absent()
    # That run's model and its rule in words, if either differs from this run's.
    model: str | None = absent()
    rule: str | None = absent()


class Precedent(Record):
    """What a recorded run shows about one of this run's datasets."""

    # It tuned the frozen threshold on these rows, it read them for an earlier period, or it judged a slice they lack.
    kind: Literal["tuned", "repeated", "judged"]
    dataset: str
    run_id: str
    period: str | None = absent()
    slice: SliceKey = absent()


class Reweighted(Record):
    """A gate judged again, with the labelled rows reweighted to stand for all rows."""

    status: GateStatus
    estimate: Estimate
    bound: float | None
    confidence: float | None
    limit: float | None


class Gate(Record):
    """One gate on one dataset or slice."""

    check: str
    metric: str
    dataset: str
    slice: SliceKey
    model: str
    threshold: float | None
    value: float | None = None
    bound: float | None = None
    # The one-sided level of `bound`. It is above the run's where a failure is corrected for the number of slices.
    # Under a plan, it holds for all the looks together.
    confidence: float | None = absent()
    limit: float | None = None
    evidence: Literal["bound", "estimate"]
    reason: Prose = ""
    status: GateStatus
    cause: GateCause | None = absent()
    method: str | None = None
    cases_needed: int | None = None
    cases_needed_range: CaseRange | None = absent()
    previous: Previous | None = absent()
    no_previous: NoPrevious | None = absent()
    reweighted: Reweighted | None = absent()
    # Where the model has repeats, the one that does worst, whose figures these are.
    repeat: str | None = absent()
    advisory: bool | None = absent()
    # Set if it does not pass, and an exception lets it through.
    excepted: bool | None = absent()
    # The codes of the doubts that keep it from passing.
    doubts: list[str] | None = absent()

    @property
    def blocks(self) -> bool:
        """Whether it keeps the verdict from being a pass."""
        return self.status in ("fail", "inconclusive") and not (self.advisory or self.excepted)


class GateException(Record):
    """An exception of the config, and what became of it."""

    # The check and the slice columns of the gate that it belongs to.
    gate: str
    in_each: list[str]
    check: str
    approved_by: str
    reason: str
    expires: date
    # The day that `expires` was compared with.
    judged_on: date
    status: ExceptionStatus
    # Its own check, on each dataset or slice in which the gate does not pass.
    checks: list[Gate]

    def belongs_to(self, gate: Gate) -> bool:
        return not gate.advisory and (gate.check, set(gate.slice or ())) == (self.gate, set(self.in_each))


class FindingRecord(Record):
    """Something that a reviewer should know, under a stable code."""

    code: str
    severity: Severity
    message: Prose = ""
    dataset: str | None = None
    model: str | None = None
    slice: SliceKey = None
    label: str | None = absent()
    # What it adds to the dataset's total cost under the first priority, where that can be said.
    excess_cost: float | None = absent()
    # Where probabilities are too high or too low, what to add to their logits.
    intercept_shift: float | None = absent()
    # For `seldom-settled`, the check of the gate that it is about.
    check: str | None = absent()
    # Set if it is a doubt that touches a gate which has not failed.
    doubt: DoubtStatus | None = absent()
    # Set if the verdict's grounds give its message.
    in_verdict: bool | None = absent()


class Model(Record):
    """One model of the config: where its output is, and how it is read."""

    name: str
    kind: Literal["score", "prediction", "scores"]
    columns: list[str]
    positive_when: str
    frozen_threshold: float | None
    about: dict[str, str]
    map: dict[str, str] | None = absent()
    # The column of the confidence in the class that `columns[0]` predicts. In a binary task the two give the score.
    prediction_score: str | None = absent()
    # What its saved scores are, if they were turned into probabilities. `columns` then has all that this takes.
    scale: Literal["logit", "log_probability"] | None = absent()
    # Set if its answers are free text, which is read by `extract` or else by its first line.
    reads_text: bool | None = absent()
    extract: str | None = absent()
    # How an answer that names no class is counted. With `treat_as`, it gets the class `unreadable_as`.
    unreadable: Literal["wrong", "treat_as"] | None = absent()
    unreadable_as: str | None = absent()
    # The column of each of its measures.
    measures: dict[str, str] | None = absent()
    # Set if its scores were saved with 32 bits. A threshold is then rounded to as many before it is compared.
    float32: bool | None = absent()
    # Otherwise, the columns that had 32 bits in some of the data. Such a score counts as the decimal that it prints as.
    float32_columns: list[str] | None = absent()
    # The class that each value in its column of predictions was read as, and the group for each in `threshold_by`.
    prediction_values: dict[str, str] | None = absent()
    group_values: dict[str, str] | None = absent()
    # For a model of a sweep, the config's entry that it was found in, and its own file.
    sweep: str | None = absent()
    path: str | None = absent()
    # Its figures are the mean over these.
    repeats: list[str] | None = absent()
    repeats_differ_in: str | None = absent()
    run_ids: list[str] | None = absent()


class SkippedRun(Record):
    """An MLflow run that matches a sweep, and could not be used."""

    sweep: str
    run_id: str
    name: str
    cause: str


class Standing(Record):
    """One model's place under the first priority, on the rows that chose among the models."""

    model: str
    rank: int
    # With folds, each is decided by the rule that the other folds chose for this model.
    estimate: Estimate
    # How much worse it is than the best. Each end is a one-sided bound. It is undefined if the model is not `ok`.
    gap_to_best: Estimate
    could_be_best: bool
    repeats: dict[str, float | None] = {}
    folds: dict[str, float | None] = {}


class Parameter(Record):
    """A key of `about` whose value varies among the ranked models of a sweep, and whether it moves the objective."""

    # The entry of `models`. It is None for the models that were written out singly.
    sweep: str | None
    name: str
    # Its distinct values, with any numbers first and in rising order.
    values: list[str]
    is_numeric: bool
    effect: ParameterEffect
    # The share of the variance of the models' ranks that it explains beyond the other parameters.
    share: float | None = absent()
    # Corrected for the number of tests. It is of the parameter alone.
    p_adjusted: float | None = absent()


class Noun(Record):
    """A word in the singular and the plural."""

    one: str
    many: str

    @classmethod
    def of(cls, forms: Sequence[str]) -> "Noun":
        """From the singular and, if it is irregular, the plural."""
        return cls(one=forms[0], many=forms[1] if len(forms) > 1 else text.plural(forms[0]))

    def counted(self, amount: float) -> str:
        return text.counted(amount, self.one, self.many)


class Words(Record):
    """The user's own names for things."""

    false_negative: Noun
    false_positive: Noun


class Basis(Record):
    """What a run's figures rest on. Each is canonical JSON, which later versions must write alike."""

    labels: str
    rule: str
    priority: str
    weighting: str

    def differences(self, other: "Basis") -> list[str]:
        return [name for name, value in self if value != getattr(other, name)]


class PointRef(Record):
    """Names one point of a trend."""

    run_id: str
    created: str
    period: str | None
    title: str | None


class TrendPoint(Record):
    """The candidate's main figures in one run, or in one period of a date slice."""

    run_id: str
    created: str
    verdict: Status | None
    confidence: float
    # The parts of the basis that differ from the run before.
    changed: list[str]
    metrics: dict[str, Estimate]
    period: str | None = None
    title: str | None = absent()
    # Each gate and exception of the run in words, under a name that survives a change of its limit.
    gates: dict[str, str] | None = absent()
    # How those differ from the run before.
    gate_changes: list[str] | None = absent()
    # How many exceptions were applied, and how many advisory gates did not pass.
    exceptions: int | None = absent()
    advisories: int | None = absent()
    accepted: dict[str, str] | None = absent()

    @property
    def ref(self) -> PointRef:
        return PointRef(run_id=self.run_id, created=self.created, period=self.period, title=self.title)


class Move(Record):
    """A change in a metric that is more than chance explains."""

    metric: str
    before: float
    after: float


class Change(Record):
    """What has moved since one earlier run or period."""

    since: PointRef
    moves: list[Move]
    # Metrics that could not be compared, since one of the two has no value for them.
    undefined: list[str] = []


class Decline(Record):
    """A trend for the worse over the recent periods, with what else moved between its first and last."""

    since: PointRef
    # The last period in which the declining figure is known.
    until: PointRef
    moves: list[Move]
    # The error rates within a true class that got worse. The share of positives does not affect them.
    errors: list[Move]
    # For the alert rate and the prevalence, the move, or null if there is no clear one.
    drifts: dict[str, Move | None]


class Cusum(Record):
    """The cumulative sum of each watched metric's standardised drops, by period. Over `limit`, it is declining."""

    limit: float
    sums: dict[str, dict[str, float]]


class TrendTests(Record):
    """What the tests for change found."""

    # Set if every comparable run read the same rows as this one.
    same_rows: bool = False
    since_previous: Change | None = None
    # What has moved since the first comparable run, in steps too small to show since the previous one.
    gradual: Change | None = None
    decline: Decline | None = None
    cusum: Cusum | None = absent()


class Trend(Record):
    """The candidate in the latest runs or periods, ending with this one."""

    points: list[TrendPoint]
    summary: Prose = ""
    # Set if the points are this run's own slices by a column of dates, and not runs from the history.
    column: str | None = absent()
    # Earlier releases stored only the summary.
    tests: TrendTests | None = absent()


class MoreCases(Record):
    """About how many more cases, of all kinds together, would settle everything that is open."""

    total: int
    # How many of them have to come from slices in which a gate is open, and which those are.
    in_slices: int = 0
    slices: list[dict[str, str]] = []
    total_range: CaseRange | None = absent()
    # What to set as each dataset's `planned_cases`. It is left out if there is a plan, of which `total` is the rest.
    planned_cases: dict[str, int] | None = absent()


class PlanProgress(Record):
    """How far a dataset is through its `planned_cases`."""

    planned_cases: int
    # Those that have a label, with any that `tune_on` sets aside.
    cases: int
    # The one-sided level at which a gate's bound is taken at this look.
    alpha: float

    @property
    def share(self) -> float:
        return self.cases / self.planned_cases

    @property
    def is_exceeded(self) -> bool:
        """Whether it is more than a tenth past the plan, so that the bounds no longer hold over all looks."""
        return 10 * self.cases > 11 * self.planned_cases


class Provenance(Record):
    """When a result was made, and by which software."""

    run_id: str = Field(pattern=RUN_ID)
    created: str
    config_sha256: str
    git_commit: str | None
    versions: dict[str, str]
    seed: int
    methods: int = 1
    # The name of the config, if it was a file.
    config_file: str | None = absent()


class JudgeFigure(Record):
    """What the judge does to one of the candidate's metrics."""

    metric: str
    # The value if the judge's verdicts were the true labels, on the rows that have one.
    if_true: float | None
    # How many true labels, drawn at random and with no judge, would give as narrow an interval.
    worth: int | None


class Judge(Record):
    """The column of `proxy_label` on the dataset of page one. Its verdicts are the classes, and then none."""

    column: str
    # False if true labels seem to have been copied into it.
    is_used: bool
    # All cases by verdict, and the labelled ones by true class and then verdict. Neither is weighted.
    verdicts: list[int]
    matrix: list[list[int]]
    # The share of its verdicts that are right, estimated for all cases.
    agreement: Estimate
    figures: list[JudgeFigure]


class ReviewContent(Record):
    """The fields of a result that follow from the config and the data alone."""

    format: int = FORMAT
    title: str
    # What the data covers, as it was typed.
    period: str | None = absent()
    verdict: Status | None
    # What to do and then why, which are `headline` and `grounds`. Earlier releases lack one or both of those.
    verdict_reason: Prose = ""
    headline: Prose | None = absent()
    grounds: Prose | None = absent()
    verdict_cause: VerdictCause | None = absent()
    more_cases: MoreCases | None = absent()
    # By dataset, for those that have `planned_cases`.
    plan: dict[str, PlanProgress] | None = absent()
    task: TaskName
    # In a binary task, the negative class and then the positive one. In a multilabel task, the labels.
    classes: list[str]
    words: Words
    confidence: float
    baseline: str
    candidate: str
    tuned_on: str
    measured_on: str
    basis: Basis
    models: list[Model]
    datasets: list[Dataset]
    priorities: list[PriorityRecord]
    recommendations: list[Recommendation]
    gates: list[Gate]
    findings: list[FindingRecord]
    comparisons: list[Comparison]
    evaluations: list[Evaluation]
    leaderboard: list[Standing] = []
    parameters: list[Parameter] | None = absent()
    # Where there are many models, those that the report shows in detail. Only they have curves and findings.
    featured: list[str] | None = absent()
    # Where the rows have folds, the model that the other folds chose as the candidate for each.
    fold_candidates: dict[str, str] | None = absent()
    skipped_runs: list[SkippedRun] | None = absent()
    disparities: list[Disparity] = []
    sites: list[SiteSummary] | None = absent()
    exceptions: list[GateException] = []
    # The reason for each doubt that was raised and let through, by its code.
    accepted: dict[str, str] | None = absent()
    precedents: list[Precedent] | None = absent()
    judge: Judge | None = absent()

    def recommendations_of(self, priority: str) -> dict[str, Recommendation]:
        """Each model's under a priority, without those of single labels."""
        return {one.model: one for one in self.recommendations if one.priority == priority and not one.label}


class Result(ReviewContent):
    """Everything in results.json."""

    # What the history calls the review.
    name: str | None = absent()
    trend: Trend | None = None
    # As a data URL, so that a report can be drawn again from its results alone.
    logo: str | None = Field(None, pattern=r"^data:image/(png|jpeg|svg\+xml);base64,[A-Za-z0-9+/=]+$")
    config: dict[str, Any]
    provenance: Provenance

    def evaluation(
        self, dataset: str, model: str, part: SliceKey = None, label: str | None = None
    ) -> Evaluation | None:
        place = (dataset, model, part, label)
        return next((one for one in self.evaluations if (one.dataset, one.model, one.slice, one.label) == place), None)

    def measured(self, model: str) -> Evaluation:
        """On the dataset that page one reports."""
        found = self.evaluation(self.measured_on, model)
        assert found
        return found

    def to_json(self) -> bytes:
        return self.model_dump_json().encode() + b"\n"

    @property
    def exit_code(self) -> int:
        return {None: 0, "pass": 0, "fail": 1, "inconclusive": 3}[self.verdict]


class NewerFormat(Error):
    """The results were written by a later version, in a format that this one does not read."""


def parse_result(content: bytes, name: str) -> Result:
    """Reads a results.json of any release. `name` stands for it in errors."""
    try:
        tree = json.loads(content)
        stored = tree.get("format") if isinstance(tree, dict) else None
        if isinstance(stored, int) and stored > FORMAT:
            raise NewerFormat(
                f"{name}: format {stored} is newer than this version reads ({FORMAT}). Upgrade cmx-report."
            )
        return Result.model_validate(tree)
    except ValidationError as error:
        first = error.errors()[0]
        problem = f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
        raise Error(f"{name}: not a results file of cmx-report ({problem}).") from None
    except (ValueError, RecursionError):
        raise Error(f"{name}: not JSON. Give the results.json that a run wrote.") from None
