"""The PDF's pages, at awkward sizes."""

import re
import warnings
from pathlib import Path

import pypdfium2
import pytest
import shapes
from support import FROZEN, ROOT, cells, pdf_pages, review

import cmx_report

MILLIMETRE = 72 / 25.4
SIDE, FOOT = 17 * MILLIMETRE, 17 * MILLIMETRE


def demo():
    return cmx_report.run(ROOT / "configs/cancer.yaml")


def text_boxes(page):
    text = page.get_textpage()
    return [text.get_rect(index) for index in range(text.count_rects())]


def test_arabic_in_a_chart_runs_as_it_does_in_a_table():
    shapes.three_classes().write(".", "pdf")
    chart, *later = (re.findall("[\u0600-\u06ff]+", page) for page in pdf_pages("report.pdf"))
    assert chart and len({*chart, *(word for page in later for word in page)}) == 1


@pytest.mark.parametrize("shape", [demo, *shapes.SHAPES])
def test_pages_hold_all_their_text_and_every_name(shape):
    result = shape()
    with warnings.catch_warnings():
        # The full tests install the fonts of other scripts, and check that nothing lacks one.
        warnings.filterwarnings("ignore", "no installed font")
        result.write(".", "pdf")
    pages, words = list(pypdfium2.PdfDocument("report.pdf")), pdf_pages("report.pdf")
    for number, page in enumerate(pages, 1):
        (width, height), boxes = page.get_size(), text_boxes(page)
        assert min(box[0] for box in boxes) > SIDE - 2, number
        assert max(box[2] for box in boxes) < width - SIDE + 2, number
        assert result.provenance.run_id in words[number - 1]
        if 1 < number < len(pages):
            assert min(box[1] for box in boxes if box[1] > FOOT - 2) < height * 0.45, f"page {number} is half empty"
    assert "In every 10,000 " in words[0]
    assert all(role in words[0] for role in result.config.get("report", {}).get("sign_off", []))
    names = [
        *(named.name for named in (*result.models, *result.datasets)),
        *result.classes[: 25 * (len(result.classes) <= 25)],
    ]
    names += [value for evaluation in result.evaluations for value in (evaluation.slice or {}).values()]
    everything = re.sub(r"[\s\ufffe-]", "", "".join(words))
    assert [name for name in names if name.isascii() and re.sub(r"[\s-]", "", name) not in everything] == []
    assert not re.search(r"\b(None|nan|inf)\b|`", " ".join(words))
    assert shape is not demo or len(pages) <= 10


@pytest.mark.parametrize("room", range(216, 244, 4))
def test_the_key_to_the_matrices_is_drawn_once_at_the_foot_of_a_page(room):
    Path("theme").mkdir()
    Path("theme/custom.css").write_text(f"#priorities {{ break-before: page; height: {room}mm; }}")
    options = {"sections": ["priorities", "matrices"], "templates": "theme"}
    review(cells(40, 3, 2, 55), models=FROZEN, thresholds=[0.3, 0.5], report=options).write(".", "pdf")
    assert " ".join(" ".join(pdf_pages("report.pdf")).split()).count("negative cases rightly left alone") == 1
