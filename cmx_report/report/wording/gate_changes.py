"""Each gate and exception of a config in a few words, and how they differ between two runs."""

from collections import Counter
from collections.abc import Mapping

from cmx_report import metrics
from cmx_report.config.schema import GateConfig
from cmx_report.report.wording.terms import in_each, sentences
from cmx_report.result import Result


def gate_in_words(gate: GateConfig) -> str:
    """Its check, with whatever else makes it stricter or milder."""
    traits = ["advisory"] if gate.advisory else []
    if gate.evidence == "estimate":
        traits.append("by the value alone")
    if gate.min_cases:
        traits.append(f"from {gate.min_cases:,} cases")
    if "needs_previous" in gate.model_fields_set and gate.check.reference == "previous":
        traits.append("needing a previous run" if gate.needs_previous else "skipped with no previous run")
    return sentences(gate.check.text, _scope(gate), bool(traits) and f"({', '.join(traits)})")


def _scope(gate: GateConfig) -> str:
    return in_each(sorted(gate.slice_columns))


def gates_in_words(result: Result) -> dict[str, str]:
    """Each gate, exception and accepted doubt, under a name that stays the same when its limit changes."""
    found, seen = {}, Counter[str]()
    for gate in map(GateConfig.model_validate, result.config.get("gates", [])):
        check = gate.check
        figure = check.metric if check.of_class is None else metrics.class_key(check.metric, check.of_class)
        name = sentences(figure, _scope(gate), check.reference and f"against {check.reference}")
        seen[name] += 1
        if seen[name] > 1:
            name += f" ({seen[name]})"
        found[name] = gate_in_words(gate)
        if exception := gate.exception:
            found[f"exception for {name}"] = (
                f"the exception {exception.check.text} until {exception.expires}, approved by {exception.approved_by}"
            )
    accepted = result.config.get("accept", {})
    return found | {f"accept {code}": f"the acceptance of {code}" for code in accepted}


def gate_changes(before: Mapping[str, str], after: Mapping[str, str]) -> list[str]:
    """A clause for each one that was added, removed or changed. One that only moved in the list is none of these."""
    gone = {name: words for name, words in before.items() if words not in after.values()}
    new = {name: words for name, words in after.items() if words not in before.values()}
    return [
        *(f"{words} became {new[name]}" if name in new else f"{words} was removed" for name, words in gone.items()),
        *(f"{words} was added" for name, words in new.items() if name not in gone),
    ]
