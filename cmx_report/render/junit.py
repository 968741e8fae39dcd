"""junit.xml: one test case a gate. What the data cannot settle is an error, so that it never shows green."""

import re
from xml.etree import ElementTree

from cmx_report.render.decision import Decision, slice_name
from cmx_report.result import Result

_ELEMENTS = {"fail": "failure", "inconclusive": "error", "skipped": "skipped"}
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def junit_xml(result: Result) -> bytes:
    cases = [
        (
            f"{gate.model}.{gate.dataset}",
            gate.check + (f" where {slice_name(gate)}" if gate.slice else ""),
            str(gate.status),
            gate.reason,
        )
        for gate in result.gates
    ]
    chosen = Decision(result).recommendation(result.candidate)
    if chosen.requirements:
        status = "pass" if chosen.status == "ok" else "inconclusive" if chosen.lacks_only_data else "fail"
        cases.insert(
            0, (f"{chosen.model}.{chosen.dataset}", f"requirements of {chosen.priority}", status, chosen.reason)
        )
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
            ElementTree.SubElement(case, _ELEMENTS[status], message=reason)
        ElementTree.SubElement(case, "system-out").text = reason
    ElementTree.indent(root)
    return _NOT_XML.sub("\ufffd", ElementTree.tostring(root, "unicode", xml_declaration=True) + "\n").encode()
