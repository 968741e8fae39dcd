"""The findings of a result, grouped and chosen as the reports list them."""

from cmx_report.facts.findings import WORST_FIRST
from cmx_report.result import FindingRecord, Result

_EACH_ITS_OWN = (
    "requirement-broken", "heavy-tailed-cost", "gate-loosened", "exception-expired", "exception-expiring",
    "exception-unneeded", "reversed-gate", "class-left-out", "dominant-weights",
)  # fmt: skip


def finding_groups(result: Result) -> list[list[FindingRecord]]:
    """The same finding about several models or datasets is one group. Each slice has its own.

    A group is led by its worst finding and, among those as bad, by the candidate's.
    """
    groups: dict[object, list[FindingRecord]] = {}
    for index, finding in enumerate(result.findings):
        is_unique = finding.slice is not None or finding.label or finding.code in _EACH_ITS_OWN
        groups.setdefault(index if is_unique else finding.code, []).append(finding)
    return [
        sorted(group, key=lambda one: (WORST_FIRST.index(one.severity), one.model != result.candidate))
        for group in groups.values()
    ]


def finding_for_page_one(result: Result) -> FindingRecord | None:
    """The worst finding that says more than the verdict and the gates' own lines do."""
    failed = [(gate.dataset, gate.slice) for gate in result.gates if gate.status == "fail" and gate.slice]
    news = (
        finding
        for finding in result.findings
        if finding.code not in ("same-data-as-previous", "exception-expired", "gate-loosened")
        and finding.doubt != "accepted"
        and finding.message not in result.verdict_reason
        and (finding.code != "score-drift" or finding.slice or finding.dataset != result.measured_on)
        and (finding.code != "weak-slice" or (finding.dataset, finding.slice) not in failed)
    )
    return next((finding for finding in news if finding.severity != "note"), None)
