"""What the outputs say, and how a theme changes them."""

import csv
import html
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest
import shapes
from page_text import page_of
from PIL import Image
from support import EXAMPLES, FROZEN, ROOT, cells, costs, pdf_pages, refusal, review, scored

import cmx_report
from cmx_report.support import text

DATA = cells(16, 10, 30, 144)


def words_of(page):
    return " ".join(html.unescape(re.sub(r"<(script|style)\b.*?</\1>|<[^>]+>", " ", page, flags=re.DOTALL)).split())


def themed(files, **report):
    for name, content in files.items():
        Path("theme", name).parent.mkdir(parents=True, exist_ok=True)
        Path("theme", name).write_text(content)
    return review(DATA, models=FROZEN, report={"templates": "theme", **report})


def test_page_one_states_the_decision_in_the_users_words():
    report = {"words": {"false_negative": "missed fraud", "false_positive": "blocked customer"}, "paper": "Letter"}
    review(DATA, models=FROZEN, priorities=costs(10), gates=["recall >= 0.8"], report=report).write(".", "pdf")
    first = pdf_pages("report.pdf")[0]
    for words in (
        "Fail",
        "Flag each case whose score s is 0.5 or more.",
        "One missed fraud costs as much as 10 blocked customers",
        "In these 200 cases: 30 missed frauds and 10 blocked customers.",
        "Its cost per case is 1.55 (",
    ):
        assert words in first


@pytest.mark.slow
def test_the_html_is_small_stands_alone_and_does_not_grow_with_the_rows():
    page = page_of(cmx_report.run(EXAMPLES["cancer"]))
    assert len(page.encode()) < 1_000_000
    assert not re.findall(r"""(?:src|href)=["'](?!#|data:)|url\((?!#|data:)""", page)
    few, many = (len(page_of(review(scored(rows)))) for rows in (5_000, 100_000))
    assert many < 1.05 * few


def test_users_text_stays_text():
    page = page_of(shapes.odd_names())
    assert "<script>alert" not in page and "<b>&amp;" not in page
    assert all(name in words_of(page) for name in (*shapes.ODD, "{{ 7 * 7 }}"))
    assert ">$1-$4<" in page and ">合格<" in page
    charts = "".join(re.findall(r"<svg.*?</svg>", page_of(shapes.three_classes()), re.DOTALL))
    assert ">$5-$9<" in charts and ">Bär<" in charts


def test_a_character_that_no_font_has_is_named():
    with pytest.warns(UserWarning, match=r"U\+10FFF0.*Install"):
        review(DATA, models=FROZEN, title="A \U0010fff0", report={"sections": ["data"]}).write(".", "pdf")


@pytest.mark.parametrize(
    ("orientation", "heading", "order"),
    [("actual_rows", "Flagged", ["16", "30", "10", "144"]), ("predicted_rows", "Positive", ["16", "10", "30", "144"])],
)
def test_orientation_swaps_the_errors(orientation, heading, order):
    page = page_of(review(DATA, models=FROZEN, report={"orientation": orientation}))
    matrix = re.search(r'<table class="confusion">.*?</table>', page, re.DOTALL)[0]
    assert words_of(matrix).startswith(heading) and re.findall(r"<strong>(\d+)", matrix) == order


@pytest.mark.parametrize(
    ("share", "shown"), [(0, "0%"), (1, "100%"), (0.99996, "99.996%"), (0.0001, "0.01%"), (1e-9, "<0.0001%")]
)
def test_rounding_never_shows_all_or_none(share, shown):
    assert text.percent(share) == shown


def test_of_many_gates_the_worst_are_listed():
    data = cells(2400, 0, 0, 600) | {"r": [f"r{index % 60}" for index in range(3000)]}
    data["s"][7] = 0.1
    page = page_of(review(data, models=FROZEN, gates=[{"check": "recall >= 0.5", "in_each": "r"}]))
    assert re.search(r"Limit Pass recall >= 0.5 test, r = r7 .* 5 of 60 are listed", words_of(page))


def test_sections_are_chosen_and_ordered():
    page = page_of(review(DATA, models=FROZEN, report={"sections": ["data", "notes", "metrics"], "notes": "A\n\nB"}))
    assert re.findall(r'<section id="(\w+)"', page) == ["decision", "data", "notes", "metrics"]
    assert "<p>A</p>" in page


@pytest.mark.slow
def test_a_theme_replaces_a_section_fills_blocks_and_adds_styles():
    base = '{% extends "builtin/base.html.j2" %}{% block head %}<meta name="x">{% endblock %}'
    files = {"base.html.j2": base + "{% block closing %}The end{% endblock %}", "custom.css": "h1 { color: teal }"}
    page = page_of(themed(files | {"sections/glossary.html.j2": "Ask {{ result.candidate }}"}))
    assert all(words in page for words in ('<meta name="x">', "The end", "color: teal", "Ask m", "Data and provenance"))


def test_the_example_theme():
    page = page_of(cmx_report.run(EXAMPLES["themed"]))
    assert all(words in page for words in ("These signatures hold", "Checklist", "#5b2a86", "data:image/svg+xml"))


@pytest.mark.parametrize(
    "template", ["{{ result.__class__.__mro__ }}", "{{ result.write('x') }}", "{{ nothing }}", "{% if %}"]
)
def test_a_template_that_oversteps_or_is_wrong_is_refused_with_its_line(template):
    message = refusal(themed({"sections/data.html.j2": "\n" + template}).write, "out", "html")
    assert "data.html.j2, line 2" in message
    assert not Path("out/results.json").exists() and not Path("x").exists()


def test_drawing_the_pdf_opens_no_file():
    logo = (ROOT / "examples/theme/logo.svg").as_uri()
    with pytest.warns(UserWarning, match="image is left out"):
        themed({"sections/data.html.j2": f'<img src="{logo}">'}, sections=["data"]).write(".", "pdf")


def test_a_logo_that_would_spoil_the_archival_pdf_is_refused():
    Image.new("CMYK", (9, 9)).save("logo.jpg")
    assert "Save it as RGB" in refusal(review, DATA, report={"logo": "logo.jpg"})


def test_the_csv_the_summary_and_junit():
    gates = ["accuracy >= 0.7", "recall >= 0.8", "precision >= 0.6"]
    review(DATA, models={"=A1|*b*": FROZEN["m"]}, gates=gates).write(".", "csv,md,junit")
    rows = {row["metric"]: row for row in csv.DictReader(Path("metrics.csv").read_text("utf-8").splitlines())}
    assert (rows["tp"]["value"], float(rows["recall"]["value"]), rows["tp"]["model"]) == ("16", 16 / 46, "'=A1|*b*")
    summary = Path("summary.md").read_text("utf-8")
    assert summary.startswith("## Fail") and r"| =A1\|\*b\* |" in summary
    cases = list(ElementTree.parse("junit.xml").iter("testcase"))
    assert all(case[0].text and case[0].text == case[0].get("message") for case in cases[1:])
    assert {case.get("name"): case[0].tag for case in cases} == dict(
        zip(gates, ["system-out", "failure", "error"], strict=True)
    )


def changes_in_summary(**config):
    # The score `t` catches 20 more of the 100 positives.
    data = cells(60, 10, 40, 90) | {"t": [0.9] * 90 + [0.1] * 110}
    result = review(data, report={"metrics": ["recall", "fpr"]}, **config)
    result.write(".", "md")
    return result, Path("summary.md").read_text("utf-8").partition("| Change from ")[2].splitlines()


def test_the_summary_gives_the_change_from_the_baseline():
    result, lines = changes_in_summary(models={"o|d": FROZEN["m"], "new": {"score": "t", "threshold": 0.5}})
    gap = result.comparisons[0].differences["recall"]
    assert lines[0] == r"o\|d | Recall | False positive rate |"
    assert lines[2].startswith(f"| new | +20.0 points (+{100 * gap.low:.1f} to +{100 * gap.high:.1f}) | 0 points (")
    assert changes_in_summary(models=FROZEN)[1] == []


def test_the_summary_gives_no_interval_for_a_change_that_the_same_rows_chose():
    _, lines = changes_in_summary(models={"old": {"score": "s"}, "new": {"score": "t"}})
    assert lines[2] == "| new | +20.0 points | 0 points |" and "has no interval" in lines[4]


@pytest.mark.parametrize("value", ["x\r=1+1", "x\n=1+1", "x\r\n=1+1", 'x",=1+1'])
def test_a_slices_name_stays_in_one_cell_of_the_csv(value):
    review(DATA | {"r": [value, "z"] * 100}, models=FROZEN, slices=["r"]).write(".", "csv")
    with Path("metrics.csv").open(newline="", encoding="utf-8") as file:
        assert {row["slice_value"] for row in csv.DictReader(file)} == {"", value, "z"}


def test_the_missing_font_warning_prints_no_control_character():
    result = review(DATA | {"r": ["a\x1b[2J\x07"] * 200}, models=FROZEN, slices=["r"], report={"sections": ["slices"]})
    with pytest.warns(UserWarning, match="U\\+001B") as caught:
        result.write(".", "pdf")
    assert all(str(warning.message).isprintable() for warning in caught)


def test_an_empty_class_has_no_share_of_itself():
    result = review({"y": list("aab"), "d": list("acb")}, classes=list("abc"), models={"m": {"prediction": "d"}})
    chart = re.search(r"<svg.*?</svg>", page_of(result), re.DOTALL)[0]
    assert (chart.count("empty class"), chart.count("of class")) == (3, 6)
