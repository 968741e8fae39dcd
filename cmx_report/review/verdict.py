"""One verdict, and its reason, from the requirements and the gates."""

from cmx_report import metrics, text
from cmx_report.result import Gate, Recommendation, Status
from cmx_report.review.study import Study


def verdict(study: Study, candidate: Recommendation, gates: list[Gate]) -> tuple[Status | None, str]:
    name = candidate.model
    is_unmet = bool(study.governing.spec.require) and candidate.status != "ok"
    if is_unmet and not candidate.lacks_only_data:
        return "fail", f"{name} cannot meet the requirements of {candidate.priority}. {candidate.reason}"
    if failed := [gate for gate in gates if gate.status == "fail"]:
        return "fail", f"{name} fails {_share(failed, gates)}. {_located(study, failed[0])}"
    if is_unmet:
        return "inconclusive", f"There is too little data to clear {name}. {candidate.reason}"
    if open_gates := [gate for gate in gates if gate.status == "inconclusive"]:
        return (
            "inconclusive",
            f"The data cannot settle {_share(open_gates, gates)} for {name}. {_located(study, open_gates[0])}",
        )
    judged = {(gate.check, gate.dataset, *(gate.slice or ())) for gate in gates if gate.status != "skipped"}
    for gate in gates:
        if gate.slice and (gate.check, gate.dataset, *gate.slice) not in judged and gate.value is None:
            return (
                "inconclusive",
                f"No slice of {next(iter(gate.slice))} in {gate.dataset} is large enough to judge {gate.check}.",
            )
    if not gates:
        return None, "No gates were set, so nothing was judged."
    if not judged:
        return None, "Every gate was skipped, so nothing was judged."
    passed = {(gate.check, *(gate.slice or ())) for gate in gates if gate.status == "pass"}
    every = "its gate" if len(passed) == 1 else "both gates" if len(passed) == 2 else f"all {len(passed)} gates"
    skipped = sum(gate.status == "skipped" for gate in gates)
    aside = f" {text.counted(skipped, 'check was', 'checks were')} skipped." if skipped else ""
    return "pass", f"{name} passes {every} on {text.listed(study.judged)}.{aside}"


def _share(some: list[Gate], every: list[Gate]) -> str:
    part, whole = (len({(gate.check, *(gate.slice or ())) for gate in gates}) for gates in (some, every))
    return "the gate" if whole == 1 else f"{part} of {whole} gates"


def _located(study: Study, gate: Gate) -> str:
    places = [f"on {gate.dataset}"] * (len(study.judged) > 1) + [
        f"where {key} is {value}" for key, value in (gate.slice or {}).items()
    ]
    if not places:
        return gate.reason
    metric = metrics.lookup(gate.metric)
    reason = (
        metric.phrase + gate.reason.removeprefix(metric.title)
        if gate.reason.startswith(metric.title)
        else gate.reason[0].lower() + gate.reason[1:]
    )
    return f"{text.capital(', '.join(places))}, {reason}"
