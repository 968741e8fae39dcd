"""This module finds what was loosened after a run did not pass: a gate, a doubt, a plan or the pooling of groups."""

from collections.abc import Iterator

from cmx_report.config import Config
from cmx_report.config.schema import CrossedSliceConfig, GateConfig, SliceConfig
from cmx_report.data.slicing import column_key
from cmx_report.facts.findings import DoubtAccepted, Finding, GateLoosened, PlanChanged, PoolRaised
from cmx_report.facts.gates import UNMET
from cmx_report.record.history.database import Run
from cmx_report.record.history.previous import PreviousRuns, inputs_of, stored_slices
from cmx_report.result import Dataset, Gate, Result, Severity
from cmx_report.stats.summaries.row_sketch import copied_share

# Each has to be unpacked.
_MOST_RUNS = 30


def loosenings(previous: PreviousRuns, every_run: list[Run], result: Result, config: Config) -> list[Finding]:
    """Gives a finding for each loosening, with the latest run that it would have helped, under any name."""
    found: dict[tuple[str, ...], Finding] = {}
    unmet = [run for run in every_run if run.headline.verdict in UNMET or run.headline.exceptions]
    for recorded in reversed(unmet[-_MOST_RUNS:]):
        run = previous.history.result(recorded.number)
        same = {old.name for old in run.datasets if any(_are_same(old, run, new, result) for new in result.datasets)}
        for gate in _gates_since(run, same, config):
            found.setdefault((gate.before.check.text, *sorted(gate.before.slice_columns)), gate)
        for plan in _plans_since(previous, recorded, run, same, result):
            found.setdefault(("planned_cases", plan.dataset or ""), plan)
        # These two change no gate, so nothing else would show them in the review's next period.
        if same or any(recorded.number == last.number for last in previous.runs[-1:]):
            for code in sorted(config.accept.keys() - run.config.get("accept", {})) if run.verdict in UNMET else ():
                found.setdefault(("accept", code), DoubtAccepted(run.provenance.run_id, code, severity="warning"))
            for pool in _pools_since(run, config):
                found.setdefault(("pool_below", *pool.columns), pool)
    return list(found.values())


def _plans_since(
    previous: PreviousRuns, recorded: Run, run: Result, same: set[str], result: Result
) -> Iterator[PlanChanged]:
    """A later look has more rows, so it is known by those that it shares or, if they cannot tell, by its period."""
    for name, before in (run.plan or {}).items() if run.verdict in UNMET else ():
        now, own = (result.plan or {}).get(name), previous.own_sketch(name)
        if own is None or (now and now.planned_cases == before.planned_cases):
            continue
        # Labels that were pending change their rows' hashes as they come in.
        can_tell = run.config.get("unlabelled") != "pending" and copied_share(own.rows, own.rows)
        is_of_period = run.period == result.period and any(one.number == recorded.number for one in previous.runs)
        if name in same or previous.shares_rows(recorded, name) or (is_of_period and not can_tell):
            yield PlanChanged(
                run.provenance.run_id,
                before.planned_cases,
                now.planned_cases if now else None,
                severity="serious" if run.verdict == "fail" else "warning",
                dataset=name,
            )


def _pools_since(run: Result, config: Config) -> Iterator[PoolRaised]:
    before = _pools(stored_slices(run.config))
    for columns, least in _pools(config.slices).items():
        keys = set(map(column_key, columns))
        unmet = {gate.status for gate in run.gates if gate.blocks and keys & set(map(column_key, gate.slice or ()))}
        if unmet and least > before.get(columns, 0):
            severity: Severity = "serious" if "fail" in unmet else "warning"
            yield PoolRaised(run.provenance.run_id, columns, before.get(columns, 0), least, severity=severity)


def _pools(slices: list[SliceConfig | CrossedSliceConfig]) -> dict[tuple[str, ...], int]:
    """The `pool_below` of each column, and of each set of crossed columns."""
    entries = (one for entry in slices for one in (entry, *entry.columns))
    return {tuple(sorted(spec.column for spec in one.columns)): one.pool_below for one in entries if one.pool_below}


def _gates_since(run: Result, same: set[str], config: Config) -> Iterator[GateLoosened]:
    """`same` names the run's datasets that are judged again."""
    outcomes = [*run.gates, *(gate for exception in run.exceptions for gate in exception.checks)]
    unmet = [gate for gate in outcomes if gate.dataset in same and gate.status in UNMET]
    for gate in map(GateConfig.model_validate, run.config.get("gates", []) if unmet else ()):
        if run.provenance.methods < 4 and "needs_previous" not in gate.model_fields_set:
            gate = gate.model_copy(update={"needs_previous": False})
        alike = [now for now in config.gates if now.check.is_alike(gate.check)]
        alike.sort(key=lambda now: set(now.slice_columns) != set(gate.slice_columns))
        kept = [now for now in alike if _is_as_strict(now, gate)]
        # The limit of an exception can be moved too.
        milder = [now.milder for now in kept if now.milder]
        pairs = [(gate, alike)] + (
            [(gate.milder, milder)] if gate.milder and milder and len(milder) == len(kept) else []
        )
        for before, successors in pairs:
            if before.advisory or not (statuses := {one.status for one in unmet if _is_of(one, before)}):
                continue
            is_kept, has_failed = any(_is_as_strict(now, before) for now in successors), "fail" in statuses
            # A lower confidence narrows the bounds, which can settle an open gate and cannot undo a failure.
            if not is_kept or (config.confidence < run.confidence and not has_failed and before.evidence == "bound"):
                yield GateLoosened(
                    run.provenance.run_id,
                    has_failed,
                    before,
                    next(iter(successors), None),
                    run.confidence if is_kept else None,
                    severity="serious" if has_failed else "warning",
                )


def _are_same(old: Dataset, run: Result, new: Dataset, result: Result) -> bool:
    """A fingerprint holds the candidate's scores, so another model on the same data is known by its files."""
    return (old.fingerprint is not None and old.fingerprint == new.fingerprint) or (
        inputs_of(old, run.config) == inputs_of(new, result.config)
    )


def _is_of(outcome: Gate, gate: GateConfig) -> bool:
    own = (outcome.check, outcome.evidence, set(outcome.slice or ()))
    return not outcome.advisory and own == (gate.check.text, gate.evidence, set(gate.slice_columns))


def _is_as_strict(now: GateConfig, before: GateConfig) -> bool:
    return (
        now.check.implies(before.check)
        and set(now.slice_columns) == set(before.slice_columns)
        and not now.advisory
        and now.min_cases <= before.min_cases
        and (now.needs_previous >= before.needs_previous or now.check.reference != "previous")
        and (now.evidence == "bound" or before.evidence == "estimate")
    )
