"""The line of fixed form at the foot of page one, which `verify` reads in a PDF that it cannot draw again.

Stored PDFs hold it, so it never changes, and it calls nothing that words today's reports. It is plain ASCII, since
other text does not always come out of a PDF as it went in.
"""

import math
from decimal import Decimal

from cmx_report.result import Result

RECORD = "Record: "
_VERDICTS = {"pass": "Pass", "fail": "Fail", "inconclusive": "Inconclusive", None: "Not judged"}
_MOST_THRESHOLDS = 6


def record_line(result: Result) -> str:
    """As in "Record: 20250305-1a2b; Pass; rule 0.13; TP 102 FN 4 FP 20 TN 159." Reviewed cases follow, if any."""
    point = result.measured(result.candidate).chosen(result.priorities[0].name)
    fields = [result.provenance.run_id, verdict(result)]
    if found := thresholds(result):
        fields.append(f"rule {' '.join(found)}")
    if point and (counts := point.counts):
        negatives, positives = point.reviewed or (0, 0)
        cells = {"TP": _less(counts.tp, positives), "FN": counts.fn, "FP": counts.fp, "TN": _less(counts.tn, negatives)}
        fields.append(" ".join(f"{name} {_count(count)}" for name, count in cells.items()))
        fields += [f"reviewed {_count(positives)} {_count(negatives)}"] if point.reviewed else []
    elif point and (matrix := point.matrix):
        right, total = math.fsum(row[at] for at, row in enumerate(matrix)), math.fsum(map(math.fsum, matrix))
        fields.append(f"right {_count(right)} of {_count(total)}")
    return f"{RECORD}{'; '.join(fields)}."


def verdict(result: Result) -> str:
    return _VERDICTS[result.verdict]


def thresholds(result: Result) -> list[str]:
    """The thresholds of the candidate's rule, in full. Those of its groups or labels are left out if they are many."""
    if (point := result.measured(result.candidate).chosen(result.priorities[0].name)) is None:
        return []
    parts = list((point.group_thresholds or point.label_thresholds or {}).values())
    values = [point.threshold, point.review_from, *(parts if len(parts) <= _MOST_THRESHOLDS else ())]
    return [_in_full(float(value)) for value in values if value is not None]


def _in_full(value: float) -> str:
    is_plain = value == 0 or 1e-9 <= abs(value) < 1e16
    return format(Decimal(repr(value + 0.0)).normalize(), "f") if is_plain else repr(value)


def _less(total: float, part: float) -> float:
    return 0 if total - part < 1e-12 * total else total - part


def _count(value: float) -> str:
    return f"{value:.0f}" if value == round(value) or value >= 1e5 else f"{value:.5g}"
