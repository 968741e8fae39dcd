"""Edits to a report PDF, as a signer or a forger would make them."""

import json
from pathlib import Path

import pypdf
from pypdf.generic import ArrayObject, DictionaryObject, FloatObject, NameObject, NumberObject, StreamObject

from cmx_report.report.report import Report
from cmx_report.report.writers.html import Pages
from cmx_report.report.writers.pdf import write_pdf
from cmx_report.result import parse_result


def draw_pdf(tree, attached=None):
    """A PDF of these results, with a seal that fits it."""
    stored, path = json.dumps(tree).encode(), Path("report.pdf")
    path.write_bytes(write_pdf(Pages(Report(parse_result(stored, "forged"), attached or stored), None)))
    return path


def pdf_object(value):
    if isinstance(value, dict):
        return DictionaryObject({NameObject(f"/{key}"): pdf_object(item) for key, item in value.items()})
    if isinstance(value, list | tuple):
        return ArrayObject(map(pdf_object, value))
    kinds = {str: lambda name: NameObject(f"/{name}"), int: NumberObject, float: FloatObject}
    return kinds.get(type(value), lambda same: same)(value)


def annotated(source, page, **entries):
    writer = pypdf.PdfWriter(clone_from=source)
    if entries.get("FT") == "Sig":
        opaque = StreamObject()
        opaque.update(pdf_object({"Subtype": "Form", "BBox": [0, 0, 1, 1]}))
        opaque.set_data(b"1 g 0 0 1 1 re f")
        entries["AP"] = {"N": writer._add_object(opaque)}
    writer.add_annotation(page, pdf_object({"Type": "Annot", **entries}))
    writer.write("annotated.pdf")
    return Path("annotated.pdf")


def stamped(source, box, page=0, **entries):
    return annotated(source, page, Subtype="Widget", FT="Sig", Rect=box, **entries)
