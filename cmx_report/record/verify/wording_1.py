"""What page one says in version 1 of the wording.

Stored PDFs hold these very strings, so they never change. It calls nothing that words today's reports.
"""

import math
from decimal import Decimal

from cmx_report.result import Model, Point, Result

_VERDICTS = {"pass": "Pass", "fail": "Fail", "inconclusive": "Inconclusive", None: "Not judged"}


def page_one_facts(result: Result) -> list[str]:
    """Returns the run id, the verdict and its reason, and the candidate's rule and counts."""
    facts = [result.provenance.run_id, _VERDICTS[result.verdict], result.verdict_reason]
    if point := result.measured(result.candidate).chosen(result.priorities[0].name):
        facts.append(_rule(next(model for model in result.models if model.name == result.candidate), point))
        counts = point.counts
        facts += map(count, (counts.tp, counts.fp, counts.fn, counts.tn) if counts else ())
    return facts


def _rule(model: Model, point: Point) -> str:
    if point.threshold is not None:
        return f"flag when {model.columns[0]} {model.positive_when} {_exact(point.threshold)}"
    if model.kind == "scores":
        return f"name the class of {'least expected cost' if point.rule == 'least_cost' else 'highest score'}"
    renames = [f"{old} as {new}" for old, new in (model.map or {}).items()]
    renames = renames if len(renames) <= 10 else [*renames[:9], f"{len(renames) - 9} more"]
    listed = " and ".join(filter(None, [", ".join(renames[:-1]), *renames[-1:]]))
    return f"decide as {model.columns[0]} says" + (f", reading {listed}" if renames else "")


def _exact(value: float) -> str:
    if value != 0 and not 1e-9 <= abs(value) < 1e16:
        return repr(float(value))
    return format(Decimal(repr(float(value) + 0.0)).normalize(), "f")


def count(value: float) -> str:
    if value == round(value):
        return f"{value:,.0f}"
    if not 1e-6 <= value < 1e15:
        return f"{value:.2e}".replace("-", "−")
    decimals = max(2 - math.floor(math.log10(value)), 0)
    while value < 1 and float(f"{value:.{decimals}f}") == 1 and decimals < 9:
        decimals += 1
    return f"{value:,.{decimals}f}"
