"""How far a model's scores have shifted, and from what."""

from datetime import datetime

from cmx_report import metrics
from cmx_report.facts.findings import LARGE_SHIFT, SMALL_SHIFT
from cmx_report.report.wording.terms import named, sentences
from cmx_report.report.wording.vocabulary import Vocabulary
from cmx_report.result import DriftReference, Evaluation
from cmx_report.support import text


def reference_name(reference: DriftReference) -> str:
    if reference.period:
        return f"the period {named(reference.period)}"
    if reference.created:
        return f"the run of {text.long_date(datetime.fromisoformat(reference.created))}"
    return f"the dataset {named(reference.dataset)}"


def alert_rate(evaluation: Evaluation, priority: str) -> float | None:
    """The alert rate as it was observed, and not restated for the priority's prevalence."""
    point = evaluation.chosen(priority)
    return point.metrics["alert_rate"].value if point else None


def shift(evaluation: Evaluation, priority: str, words: Vocabulary) -> str:
    """Says how large the drift is, and what it did to the alert rate."""
    assert evaluation.drift
    reference, index = evaluation.drift.reference, evaluation.metrics["psi"]
    value, low, high = index.value or 0, index.low or 0, index.high or 0
    if high < SMALL_SHIFT:
        verb = "have hardly shifted"
    elif low < SMALL_SHIFT / 2:
        verb = "are not shown to have shifted far"
    else:
        verb = "have shifted a lot" if value >= LARGE_SHIFT else "have shifted somewhat"
    whose = f"{words.in_slice(evaluation.slice)}, the scores" if evaluation.slice else "the scores"
    now, before = alert_rate(evaluation, priority), reference.deciles.alert_rate
    return sentences(
        f"{text.capital(whose)} of {named(evaluation.model)} {verb} from {reference_name(reference)} "
        f"(drift {metrics.ALL['psi'].show(value)}; over {text.typed(LARGE_SHIFT)} is large).",
        now is not None
        and before is not None
        and f"It flags {text.percent(now)}, against {text.percent(before)} there.",
    )
