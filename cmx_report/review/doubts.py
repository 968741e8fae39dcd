"""Lets the doubts among the findings hold back the gates that they touch."""

from collections.abc import Collection
from dataclasses import replace

from cmx_report.facts.doubts import Doubt
from cmx_report.facts.findings import Finding
from cmx_report.facts.gates import GateOutcome


def apply_doubts(
    found: list[Finding], gates: list[GateOutcome], accepted: Collection[str]
) -> tuple[list[Finding], list[GateOutcome]]:
    """Gives each doubt its status, and each gate and exception's check the doubts that touch it."""
    standing = [one for gate in gates for one in (gate, gate.is_unmet and gate.milder) if one and not one.has_failed]

    def with_status(finding: Finding) -> Finding:
        if not isinstance(finding, Doubt) or not any(map(finding.touches, standing)):
            return finding
        if finding.code in accepted:
            return replace(finding, status="accepted")
        return replace(finding, status="open", severity="serious")

    found = list(map(with_status, found))
    doubts = [finding for finding in found if isinstance(finding, Doubt)]

    def doubted(gate: GateOutcome) -> GateOutcome:
        own = tuple(doubt for doubt in doubts if doubt.touches(gate))
        return replace(gate, doubts=own, milder=gate.milder and doubted(gate.milder))

    # A doubt about one slice is news only for the gate that it touches.
    listed = [one for one in found if not (isinstance(one, Doubt) and one.slice and not one.status)]
    return listed, list(map(doubted, gates))
