"""The versioned result: results.json, and the one source of every rendered output.

Stored results must keep opening, so a field is only ever added, and with a default.
"""

import json
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from cmx_report import metrics, text
from cmx_report.errors import Error

FORMAT = 1

Status = Literal["pass", "fail", "inconclusive"]
SliceKey = dict[str, str] | None
Series = list[float | None]


def _absent() -> Any:
    """A field that is left out of the JSON when it does not apply."""
    return Field(None, exclude_if=lambda value: value is None)


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)


class Estimate(Record):
    """A value with its two-sided interval. `reason` says why it is undefined, or what it leaves out."""

    value: float | None
    low: float | None = None
    high: float | None = None
    method: str | None = None
    reason: str | None = _absent()
    # The most that a grid of scores can have moved the value. The interval allows for it.
    grid_error: float | None = _absent()


class Difference(Estimate):
    p_value: float | None = None
    p_adjusted: float | None = None
    test: str | None = None


class InputFile(Record):
    path: str
    sha256: str
    rows: int
    kind: Literal["file", "query", "frame", "table"] = "file"
    # The `path` or `glob` that led to it.
    source: str | None = _absent()


class Dataset(Record):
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


class Counts(Record):
    tp: int | float
    fp: int | float
    fn: int | float
    tn: int | float


class Point(Record):
    """One decision rule applied to one set of rows."""

    threshold: float | None
    # The priorities under which the model runs with this rule.
    chosen_for: list[str]
    metrics: dict[str, Estimate]
    priorities: dict[str, dict[str, Estimate]]
    counts: Counts | None = _absent()
    classes: list[str] | None = _absent()
    matrix: list[list[int | float]] | None = _absent()
    rule: Literal["given", "highest_score", "least_cost"] | None = _absent()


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


class Distribution(Record):
    """The share of each class in each bin of scores."""

    edges: list[float]
    positive: list[float]
    negative: list[float]


class CalibrationBin(Record):
    predicted: float
    observed: Estimate


class NetBenefit(Record):
    risk: list[float]
    model: list[float]
    flag_all: list[float]


class Evaluation(Record):
    dataset: str
    model: str
    slice: SliceKey
    cases: int
    class_cases: list[int]
    metrics: dict[str, Estimate]
    points: list[Point]
    curve: Curve | None = _absent()
    distribution: Distribution | None = _absent()
    calibration: list[CalibrationBin] | None = _absent()
    net_benefit: NetBenefit | None = _absent()

    def chosen(self, priority: str) -> Point | None:
        return next((point for point in self.points if priority in point.chosen_for), None)

    def estimate(self, key: str, priority: str) -> Estimate | None:
        """A metric at the rule that a priority chose, as that priority restates it."""
        if not metrics.needs_threshold(key):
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


class Recommendation(Record):
    priority: str
    model: str
    status: Literal["ok", "infeasible", "undefined"]
    threshold: float | None
    best: bool
    origin: Literal["fixed", "tuned", "exploratory"]
    dataset: str
    value: float | None
    reason: str
    requirements: list[Requirement] = []
    lacks_only_data: bool = False
    best_of_all: Alternative | None = None
    by_estimate: Alternative | None = None
    out_of_bag: float | None = None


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
    summary: str


class Priority(Record):
    name: str
    objective: str
    assumed: bool
    has_costs: bool
    # A miss's cost over a false alarm's, taking the mean of a cost that varies.
    cost_ratio: float | None
    unit: str | None
    prevalence: float | None
    statement: str
    summary: str
    stability: Stability | None = None


class Comparison(Record):
    dataset: str
    model: str
    baseline: str
    priority: str
    differences: dict[str, Difference]
    # Cases that the baseline gets wrong and the model right, and the reverse.
    fixed: int | None
    broken: int | None


class Previous(Record):
    """The earlier run's figure that a gate compared with."""

    run_id: str
    estimate: Estimate
    confidence: float
    # The SHA-256 of each input behind it.
    inputs: list[str]


class Gate(Record):
    check: str
    metric: str
    dataset: str
    slice: SliceKey
    model: str
    threshold: float | None
    value: float | None = None
    bound: float | None = None
    limit: float | None = None
    evidence: Literal["bound", "estimate"]
    reason: str
    status: Status | Literal["skipped"]
    method: str | None = None
    cases_needed: int | None = None
    previous: Previous | None = _absent()


class Finding(Record):
    code: str
    severity: Literal["serious", "warning", "note"]
    message: str
    dataset: str | None = None
    model: str | None = None
    slice: SliceKey = None


class Model(Record):
    name: str
    kind: Literal["score", "prediction", "scores"]
    columns: list[str]
    positive_when: str
    frozen_threshold: float | None
    about: dict[str, str]

    def rule(self, point: Point) -> str:
        """The decision rule, exactly enough to apply it."""
        if point.threshold is not None:
            return f"flag when {self.columns[0]} {self.positive_when} {text.exact(point.threshold)}"
        if point.rule == "least_cost":
            return "name the class of least expected cost"
        return "name the class of highest score" if self.kind == "scores" else f"decide as {self.columns[0]} says"


class Noun(Record):
    one: str
    many: str

    def counted(self, amount: float) -> str:
        return text.counted(amount, self.one, self.many)


class Words(Record):
    false_negative: Noun
    false_positive: Noun


class Basis(Record):
    """Two runs are comparable if these are equal. Each is canonical JSON, which later versions must write alike."""

    labels: str
    rule: str
    priority: str
    weighting: str

    def differences(self, other: "Basis") -> list[str]:
        return [name for name, value in self if value != getattr(other, name)]


class TrendPoint(Record):
    run_id: str
    created: str
    verdict: Status | None
    confidence: float
    # What differs from the run before, so that the two cannot be compared.
    changed: list[str]
    metrics: dict[str, Estimate]


class Trend(Record):
    """The candidate in the latest recorded runs, ending with this one."""

    points: list[TrendPoint]
    summary: str


class Provenance(Record):
    run_id: str = Field(pattern=r"^[\w-]+$")
    created: str
    config_sha256: str
    git_commit: str | None
    versions: dict[str, str]
    seed: int


class Result(Record):
    format: int = FORMAT
    title: str
    verdict: Status | None
    verdict_reason: str
    task: Literal["binary", "multiclass"]
    # In a binary task, the negative class and then the positive one.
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
    priorities: list[Priority]
    recommendations: list[Recommendation]
    gates: list[Gate]
    findings: list[Finding]
    comparisons: list[Comparison]
    evaluations: list[Evaluation]
    trend: Trend | None = None
    # As a data URL, so that a report can be drawn again from its results alone.
    logo: str | None = Field(None, pattern=r"^data:image/(png|jpeg|svg\+xml);base64,[A-Za-z0-9+/=]+$")
    config: dict[str, Any]
    provenance: Provenance

    def evaluation(self, dataset: str, model: str, part: SliceKey = None) -> Evaluation | None:
        place = (dataset, model, part)
        return next((each for each in self.evaluations if (each.dataset, each.model, each.slice) == place), None)

    def measured(self, model: str) -> Evaluation:
        """On the dataset that page one reports."""
        return next(
            each
            for each in self.evaluations
            if (each.dataset, each.model, each.slice) == (self.measured_on, model, None)
        )

    def to_json(self) -> bytes:
        return self.model_dump_json().encode() + b"\n"

    @property
    def exit_code(self) -> int:
        return {None: 0, "pass": 0, "fail": 1, "inconclusive": 3}[self.verdict]


class NewerFormat(Error):
    pass


def parse_result(content: bytes, name: str) -> Result:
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
