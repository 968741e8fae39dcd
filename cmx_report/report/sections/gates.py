"""This module has the section on gates and findings."""

from functools import cached_property

from cmx_report.facts.gates import UNMET, WORST_FIRST
from cmx_report.report.facts.finding_groups import finding_groups
from cmx_report.report.facts.gate_groups import urgency
from cmx_report.report.sections.base import Section
from cmx_report.report.wording.sections.gates import GatesWording
from cmx_report.result import FindingRecord, Gate

_MOST_GATES = 40
_MOST_FINDINGS = 30


class GatesSection(Section[GatesWording]):
    """This section shows each gate with its bound, and the findings."""

    name = "gates"
    title = "Conditions and findings"
    wording = GatesWording

    def applies(self, medium: str) -> bool:
        return bool(self.result.gates or self.result.findings)

    @property
    def gates(self) -> list[Gate]:
        """Gives every gate or, if there are too many, those that decide and then the slices nearest their limit.

        The checks of exceptions come last.
        """
        gates, milder = self.result.gates, [gate for exception in self.result.exceptions for gate in exception.checks]
        if len(gates) <= _MOST_GATES:
            return [*sorted(gates, key=lambda gate: (not gate.blocks, WORST_FIRST.index(gate.status))), *milder]
        ranked = sorted(gates, key=lambda gate: (gate.status != "fail", bool(gate.slice), urgency(gate)))
        pressing = sum(not gate.slice or gate.status in UNMET for gate in gates)
        return [*ranked[: min(_MOST_GATES, pressing + 5)], *sorted(milder, key=urgency)[:_MOST_GATES]]

    def is_of_exception(self, gate: Gate) -> bool:
        return any(gate is milder for exception in self.result.exceptions for milder in exception.checks)

    @cached_property
    def finding_groups(self) -> list[list[FindingRecord]]:
        return finding_groups(self.result)

    @property
    def findings(self) -> list[list[FindingRecord]]:
        return self.finding_groups[:_MOST_FINDINGS]
