"""This module finds the gates that a review's usual number of cases can seldom settle."""

from collections.abc import Iterator
from statistics import median

from scipy import special

from cmx_report.config.checks import parse_check
from cmx_report.facts.findings import SeldomSettled
from cmx_report.record.history.previous import PreviousRuns
from cmx_report.result import Gate, Result
from cmx_report.stats.power import needed_z

# Each earlier run has to be unpacked.
_FEWEST_PERIODS, _MOST_RUNS = 4, 8
_SELDOM = 0.7


def seldom_settled(previous: PreviousRuns, result: Result) -> list[SeldomSettled]:
    """Gives one finding for each such gate that is open now, from the place in which it is settled least often.

    It is a warning once, and a note while one of the recent runs has already had it.
    """
    causes = ("too_few_cases", "previous_too_small", "too_close")
    open_gates = [gate for gate in result.gates if gate.cause in causes and not (gate.doubts or gate.excepted)]
    runs = previous.earlier(result.basis, previous.runs)[-_MOST_RUNS:] if open_gates else []
    alike, said = dict[object, list[Gate]](), set[str]()
    for run in map(previous.result, runs):
        said |= {finding.check for finding in run.findings if finding.check}
        # A look before the end of a plan has wider bounds.
        if run.confidence == result.confidence and not run.plan:
            for gate in run.gates:
                alike.setdefault(_key(gate), []).append(gate)
    found = (
        one for gate in open_gates for one in _of_gate(result, gate, alike.get(_key(gate), []), gate.check in said)
    )
    least_often_last = sorted(found, key=lambda one: -one.chance)
    return list({(one.check.text, *(one.slice or ())): one for one in least_often_last}.values())


def _key(gate: Gate) -> object:
    return gate.check, gate.dataset, *(gate.slice or {}).items()


def _of_gate(result: Result, gate: Gate, earlier: list[Gate], was_said: bool) -> Iterator[SeldomSettled]:
    """A model is taken to be steady, so against `previous` the room is the check's own margin.

    Otherwise the room is the median distance from the value to the limit, over this run and the earlier ones. The
    standard error comes from their median distance from the value to its bound.
    """
    check, alpha = parse_check(gate.check), 1 - result.confidence
    judged = [
        (one.value, one.bound, one.limit)
        for one in (*earlier, gate)
        if one.value is not None and one.bound is not None and one.limit is not None
    ]
    if check.reference == "previous":
        room = abs(median(value for value, _, _ in judged) * (1 - check.factor) - check.offset)
    elif result.period and len(judged) >= _FEWEST_PERIODS:
        room = abs(median(value - limit for value, _, limit in judged))
    else:
        return
    z = -float(special.ndtri(alpha))
    error = median(abs(value - bound) for value, bound, _ in judged) / z
    if error and (chance := float(special.ndtr(room / error - z) + special.ndtr(-room / error - z))) < _SELDOM:
        yield SeldomSettled(
            check,
            gate.metric,
            chance,
            room,
            error * needed_z(alpha),
            severity="note" if gate.advisory or was_said else "warning",
            dataset=gate.dataset,
            slice=gate.slice,
        )
