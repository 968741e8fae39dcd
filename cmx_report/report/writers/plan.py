"""Words the outcome of the `plan` command, as text for a terminal or as JSON."""

import math

from cmx_report import metrics
from cmx_report.config import Config
from cmx_report.facts.plan import GatePlan, Plan
from cmx_report.report.wording.gates import case_range
from cmx_report.report.wording.terms import named, sentences, slice_name
from cmx_report.report.writers.columns import aligned
from cmx_report.result import Noun
from cmx_report.support import text


def plan_json(plan: Plan) -> str:
    gates = [gate.with_fields(reason=_reason(gate)) for gate in plan.gates]
    return plan.with_fields(gates=gates).model_dump_json(indent=2, ensure_ascii=True)


def plan_lines(plan: Plan, config: Config) -> list[str]:
    case = Noun.of(config.report.words.case)
    cases = sentences(config.has_pending_labels and "labelled", case.many)
    has_several = len(config.datasets.keys() - {config.tune_on}) > 1
    gates = [["Gate", "Expected", f"{text.capital(cases)} needed", ""]]
    gates += [_gate_row(plan, index, has_several) for index in range(len(plan.gates))]
    chances = [[text.capital(cases), "Chance of passing", "With early looks"]]
    chances += [[f"{row.cases:,}", *map(_chance, (row.chance, row.chance_with_looks))] for row in plan.chances]
    parts: list[list[str]] = [
        _summary(plan, config, f"{cases} for each judged dataset" if has_several else cases),
        aligned(gates),
        aligned(chances) if plan.chances else [],
        [remark for remark in _remarks(plan, config, case.many) if isinstance(remark, str)],
    ]
    return [line for part in parts if part for line in ["", *part]][1:]


def _chance(chance: float) -> str:
    return "over 99%" if chance > 0.99 else f"{chance:.0%}"


def _summary(plan: Plan, config: Config, cases: str) -> list[str]:
    odds = f"an {text.level(plan.power)} chance of passing"
    pilot = f"The pilot has only {plan.pilot_cases or 0:,}, so"
    if plan.cases is None:
        lacks_figures = any(gate.cause in ("needs_pilot", "undefined") and not gate.advisory for gate in plan.gates)
        verdict = "Not every gate can be planned for." if lacks_figures else f"No number of {cases} would give {odds}."
        hope = (
            plan.cases_range
            and f"{pilot} the model may be better than it looks. At best, it needs {plan.cases_range[0]:,}."
        )
        return list(filter(None, [verdict, hope]))
    lines = [f"Collect {plan.cases:,} {cases} for {odds}."]
    if fraction := config.tuning_fraction:
        lines.append(f"That includes the {text.level(fraction)} that `tune_on` sets aside.")
    if plan.cases_range:
        lines.append(f"A pilot of {plan.pilot_cases:,} is uncertain, so it could take {case_range(plan.cases_range)}.")
    return lines


def _gate_row(plan: Plan, index: int, names_dataset: bool) -> list[str]:
    gate = plan.gates[index]
    scope = sentences(bool(gate.in_each) and f"in each {' × '.join(gate.in_each)}", gate.advisory and "(advisory)")
    place = sentences(
        names_dataset and gate.dataset and f"on {named(gate.dataset)}",
        bool(gate.slice) and f"in {slice_name(gate.slice)}",
    )
    is_neediest = index == plan.neediest and gate.cases is not None and len(plan.gates) > 1
    return [
        sentences(gate.check, scope),
        "–" if gate.expected is None else metrics.lookup(gate.metric).show(gate.expected),
        sentences(f"{gate.cases:,}", gate.cases_range and f"({case_range(gate.cases_range)})") if gate.cases else "–",
        sentences(is_neediest and "It needs the most.", place and f"It is hardest {place}.", _reason(gate)),
    ]


def _reason(gate: GatePlan) -> str:
    return {
        None: "",
        "misses_limit": "The expected figure misses its limit.",
        "too_close": "The expected figure is too close to its limit.",
        "undefined": f"The pilot has no figure for it, since {gate.undefined_reason}.",
        "needs_pilot": "It needs a pilot: run `plan` on some data, without --expect.",
        "not_of_size": "It is not about the number of labels, and is left out.",
    }[gate.cause]


def _remarks(plan: Plan, config: Config, cases: str) -> list[str | bool]:
    can_keep = 0 < (plan.pilot_cases or 0) < (plan.planned_cases or 0)
    early = f"look early, or to keep the pilot’s {cases}" if can_keep else "look early"
    has_clusters = any(config.column(name, "cluster") for name in config.datasets)
    return [
        (plan.pilot_cases or 0) >= (plan.cases or math.inf) and "The pilot already has that many.",
        has_clusters and not plan.pilot_cases and "Each dataset and judged slice also needs at least 30 clusters.",
        bool(plan.planned_cases)
        and (
            "The numbers allow for early looks, since the config has `planned_cases`."
            if config.has_plan
            else f"That is for one look. To {early}, set `planned_cases: {plan.planned_cases}` and collect that many."
        ),
        plan.is_exploratory
        and f"The judged {cases} also choose the rule, which flatters it and blocks a pass. Set `tune_on`.",
        any(priority.require for priority in list(config.priorities.values())[:1])
        and "It does not count what `require` needs on the rows that choose the rule.",
    ]
