"""The gates of a result, grouped and ranked as the reports list them."""

from dataclasses import dataclass

from cmx_report.config.checks import parse_check
from cmx_report.facts.gates import WORST_FIRST
from cmx_report.result import Gate, GateStatus, Result


@dataclass(frozen=True)
class GateGroup:
    """One gate on one dataset. Over several slices, the worst speaks for them all."""

    gates: list[Gate]

    @property
    def worst(self) -> Gate:
        return min(self.gates, key=urgency)

    @property
    def status_counts(self) -> dict[GateStatus, int]:
        return {status: count for status in WORST_FIRST if (count := sum(gate.status == status for gate in self.gates))}


def gate_groups(result: Result) -> list[GateGroup]:
    groups: dict[tuple[object, ...], list[Gate]] = {}
    for gate in result.gates:
        groups.setdefault((gate.check, gate.evidence, gate.advisory, gate.dataset, *(gate.slice or ())), []).append(
            gate
        )
    return list(map(GateGroup, groups.values()))


def urgency(gate: Gate) -> tuple[int, float]:
    """A sort key: the worst status first, and then the least room to the limit."""
    value, limit = (
        (gate.reweighted.estimate.value, gate.reweighted.limit) if gate.reweighted else (gate.value, gate.limit)
    )
    margin = 0.0 if value is None or limit is None else value - limit
    return WORST_FIRST.index(gate.status), margin if parse_check(gate.check).is_floor else -margin
