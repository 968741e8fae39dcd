"""The PDF's pages, at awkward sizes."""

import math
import re
import warnings

import pypdf
import pypdfium2
import pytest
import shapes
from support import EXAMPLES, ROOT, costs, pdf_pages, review, scored

import cmx_report

pytestmark = pytest.mark.slow

MILLIMETRE = 72 / 25.4
SIDE, FOOT = 17 * MILLIMETRE, 17 * MILLIMETRE


def demo():
    return cmx_report.run(EXAMPLES["cancer"])


def smallest_type(path):
    sizes = []

    def note(words, page, line, _font, size):
        if words.strip():
            sizes.append(abs(size) * math.hypot(*page[:2]) * math.hypot(*line[:2]))

    for page in pypdf.PdfReader(path).pages:
        page.extract_text(visitor_text=note)
    return min(sizes)


def word_counts(path):
    """The words of two letters or more on each page. A hash counts as one."""
    return [len(re.findall("[A-Za-z]{2,}", re.sub("[0-9a-f]{8,}", "hash", page))) for page in pdf_pages(path)]


def blank_shares(path):
    """For each page but the last, the share of its height between its last mark and the footer."""
    for page in list(pypdfium2.PdfDocument(path))[:-1]:
        marks = page.render(1, crop=(0, FOOT - 2, 0, 0)).to_pil().convert("L").point(lambda grey: grey < 250)
        yield (marks.height - marks.getbbox()[3]) / page.get_height()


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
    assert smallest_type("report.pdf") > 7.49
    assert re.search(r"[Ii]n (every|these) [\d,]+ ", words[0])
    assert all(role in words[0] for role in result.config.get("report", {}).get("sign_off", []))
    names = [
        *(named.name for named in (*result.models, *result.datasets)),
        *result.classes[: 25 * (len(result.classes) <= 25)],
    ]
    if "since all are too small" not in " ".join(words):
        names += [value for evaluation in result.evaluations for value in (evaluation.slice or {}).values()]
    everything = re.sub(r"[\s\ufffe-]", "", "".join(words))
    assert [name for name in names if name.isascii() and re.sub(r"[\s-]", "", name) not in everything] == []
    assert not re.search(r"\b(None|nan|inf)\b|`", " ".join(words))
    assert shape is not demo or len(pages) <= 8


@pytest.mark.parametrize("config", EXAMPLES)
def test_no_page_of_an_example_is_a_third_blank_or_starts_without_its_sections_name(config):
    result = cmx_report.run(EXAMPLES[config])
    result.write(".", "pdf")
    assert max(blank_shares("report.pdf")) < 1 / 3 and smallest_type("report.pdf") > 7.49
    titles = [item.get_title().casefold() for item in pypdfium2.PdfDocument("report.pdf").get_toc(1)]
    for page in list(pypdfium2.PdfDocument("report.pdf"))[1:]:
        top = page.get_textpage().get_text_bounded(bottom=page.get_height() - 75).casefold()
        assert any(title in top for title in (*titles, "contents")), top


@pytest.mark.parametrize("column", ["a", "the_answer"])
def test_the_rule_on_page_one_breaks_no_name(column):
    model = {"prediction": column, "map": {"unfavourable": "complaint", "good": "praiseworthy"}}
    columns = {"y": ["complaint", "praiseworthy"] * 20, column: ["unfavourable", "good"] * 20}
    review(columns, positive="complaint", models={"m": model}).write("out", "pdf")
    assert "unfavourable as complaint and good as praiseworthy." in pdf_pages("out/report.pdf")[0]


def test_the_smallest_config_gives_a_short_report():
    models = {name: {"score": f"p_{name}"} for name in ("old", "new")}
    config = {"label": "fraud", "models": models, "thresholds": [0.1, 0.3, 0.5], "priorities": costs(10)}
    cmx_report.run(config | {"datasets": {"test": str(ROOT / "examples/data/fraud.csv")}}).write(".", "pdf")
    words = word_counts("report.pdf")
    assert words[0] <= 180 and sum(words) <= 1000 and len(words) <= 5


@pytest.mark.parametrize(
    ("limits", "tune_on", "verdict"),
    [
        ((0.7, 0.6), 0.5, "pass"),
        ((0.99, 0.99), 0.5, "fail"),
        ((0.935, 0.785), 0.5, "inconclusive"),
        ((0.7, 0.6), None, "inconclusive"),
    ],
)
def test_page_one_of_a_sign_off_is_short(limits, tune_on, verdict):
    gates = [f"recall >= {limits[0]}", f"specificity >= {limits[1]}", "auroc >= baseline - 0.02"]
    data, models = scored(4000, gaps={"old": 1.5, "new": 2.5}), {name: {"score": name} for name in ("old", "new")}
    options = {"baseline": "old", "tune_on": tune_on, "priorities": costs(10), "report": {"sign_off": ["A", "B"]}}
    result = review(data, models=models, gates=gates, **options)
    result.write(".", "pdf")
    assert result.verdict == verdict and word_counts("report.pdf")[0] <= 250


def test_page_one_of_the_demo_is_short():
    demo().write(".", "pdf")
    assert word_counts("report.pdf")[0] <= 250
