"""Writes junit.xml, which has a test case for each gate.

What the data cannot settle is an error, so that CI does not show it as a pass.
"""

import re
from xml.etree import ElementTree

from cmx_report.facts.gates import UNMET
from cmx_report.report.sections.decision import DecisionSection
from cmx_report.report.view import ResultView
from cmx_report.report.wording.exceptions import exception_in_full, status_in_words
from cmx_report.report.wording.terms import sentences, slice_name
from cmx_report.result import Gate, Result
from cmx_report.support import text

_ELEMENTS = {"fail": "failure", "inconclusive": "error", "skipped": "skipped"}
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def _outcome(result: Result, gate: Gate) -> tuple[str, str]:
    """A gate's status and reason. An unmet gate that does not block is skipped, and shows neither green nor red."""
    exception = next((one for one in result.exceptions if one.belongs_to(gate)), None)
    reason = sentences(gate.reason, exception_in_full(exception))
    if gate.status in UNMET and not gate.blocks:
        return "skipped", f"{text.capital(status_in_words(gate))}. {reason}"
    return gate.status, reason


def junit_xml(result: Result) -> bytes:
    cases = [
        (
            f"{gate.model}.{gate.dataset}",
            gate.check + (f" where {slice_name(gate.slice)}" if gate.slice else ""),
            *_outcome(result, gate),
        )
        for gate in result.gates
    ]
    view = ResultView(result)
    chosen = view.recommendation(result.candidate)
    if chosen.requirements:
        status = "pass" if chosen.status == "ok" else "inconclusive" if chosen.lacks_only_data else "fail"
        cases.insert(
            0, (f"{chosen.model}.{chosen.dataset}", f"requirements of {chosen.priority}", status, chosen.reason)
        )
    accepted = DecisionSection(view).accepted
    cases += [(result.candidate, f"doubt {doubt.code}", "skipped", doubt.in_full) for doubt in accepted]
    if result.verdict != "pass" and not any(case[2] == result.verdict for case in cases):
        cases.append((result.candidate, "verdict", result.verdict or "skipped", result.verdict_reason))
    totals = {
        name: str(sum(case[2] == status for case in cases))
        for name, status in zip(("failures", "errors", "skipped"), _ELEMENTS, strict=True)
    }
    root = ElementTree.Element("testsuites", name=result.provenance.run_id)
    stamp = result.provenance.created.removesuffix("Z")
    suite = ElementTree.SubElement(root, "testsuite", totals, name=result.title, tests=str(len(cases)), timestamp=stamp)
    for group, name, status, reason in cases:
        case = ElementTree.SubElement(suite, "testcase", classname=group, name=name)
        if status in _ELEMENTS:
            # Some viewers show the message, and GitLab shows the body.
            ElementTree.SubElement(case, _ELEMENTS[status], message=reason).text = reason
        ElementTree.SubElement(case, "system-out").text = reason
    ElementTree.indent(root)
    return _NOT_XML.sub("\ufffd", ElementTree.tostring(root, "unicode", xml_declaration=True) + "\n").encode()
