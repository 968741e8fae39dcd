"""The HTML report in a real Chromium and a real Firefox: its tables, links, definitions and printing."""

import base64
import re
from pathlib import Path

import numpy as np
import pypdfium2
import pytest
import shapes
from browsers import DESKTOP, PHONE
from support import EXAMPLES, ROOT, costs, review, scored

pytestmark = pytest.mark.full
SIZES = pytest.mark.parametrize("size", [DESKTOP, PHONE], ids=["desktop", "phone"])


def one_slice():
    """Its table of slices has one item, whose two rows share the cell that names it."""
    data = scored(600, gaps={"s": 1, "t": 2}) | {"g": np.full(600, "all")}
    models = {"old": {"score": "s", "threshold": 0.5}, "new": {"score": "t", "threshold": 0.5}}
    return review(data, models=models, slices="g", priorities=costs(5))


@pytest.fixture
def report(example):
    """The path of an example's report, or of one that a function makes."""

    def path(source):
        if isinstance(source, str):
            return example(source)[1] / "report.html"
        source().write(".", "html")
        return Path("report.html")

    return path


@SIZES
@pytest.mark.parametrize(
    "source",
    [*("cancer", "fraud", "digits", "paintings", "triage", "moderation", "loans"), shapes.odd_names, shapes.long_names],
)
def test_it_is_accessible_and_fits_the_screen(page, report, source, size):
    page.open(report(source), size)
    assert page.run("() => document.documentElement.scrollWidth") <= size[0]
    # What axe finds is in the markup, and it takes seconds.
    if page.driver.name == "chrome":
        assert [found for found in page.violations() if found[1] in ("serious", "critical")] == []


CUT_CELLS = """() => [...document.querySelectorAll(".scroll td")].filter((cell) => {
    const own = cell.getBoundingClientRect(), box = cell.closest(".scroll").getBoundingClientRect();
    return own.width && (own.left < box.left - 1 || own.right > box.right + 1);
}).map((cell) => cell.innerText)"""


@pytest.mark.parametrize("name", ["cancer", "fraud", "digits"])
def test_no_table_cuts_a_number_on_a_phone(page, report, name):
    assert page.open(report(name), PHONE).run(CUT_CELLS) == []


def test_it_reads_fully_with_scripts_off(page, report):
    html = report("cancer").read_text("utf-8")
    Path("plain.html").write_text(re.sub(r"<script\b.*?</script>", "", html, flags=re.DOTALL), "utf-8")
    read = []
    for path, has_scripts in ((report("cancer"), True), (Path("plain.html"), False)):
        read.append(page.open(path).text("section:not(#explorer)"))
        assert bool(page.texts("#explorer-panel")) == has_scripts
    assert read[0] == read[1]


# Goes by where each cell is drawn, so it shares no reasoning about spans with the script that it tests.
SORT_EVERY_TABLE = """() => {
    const boxes = (cells) => [...cells].map((cell) => ({ cell, box: cell.getBoundingClientRect() }));
    const within = (low, high, start, end) => low < end - 1.5 && high > start + 1.5;
    const found = { sorts: 0, moves: 0, faults: [] };
    for (const table of document.querySelectorAll("table.sortable")) {
        const [headings, cells] = [table.querySelectorAll("thead tr > *"), [...table.querySelectorAll("tbody tr > *")]];
        const numbers = new Map([...headings, ...cells].map((cell, index) => [cell, index]));
        const names = (some) => some.map(({ cell }) => numbers.get(cell)).join();
        const places = () => {
            const [above, all, rows] = [boxes(headings), boxes(cells), {}];
            return all.map(({ box: { left, right, top, bottom } }) => [
                names(above.filter(({ box }) => within(left, right, box.left, box.right))),
                rows[[top, bottom]] ??= names(all.filter(({ box }) => within(top, bottom, box.top, box.bottom))),
            ].join(" beside "));
        };
        const before = places();
        for (const button of table.querySelectorAll(".sorter")) for (const turn of [1, 2]) {
            const order = table.textContent;
            button.click();
            found.sorts++;
            found.moves += order !== table.textContent;
            const moved = places().findIndex((place, index) => place !== before[index]);
            if (moved >= 0) found.faults.push([button.textContent, cells[moved].textContent]);
        }
    }
    return found;
}"""


def test_sorting_keeps_every_figure_under_its_heading_and_in_its_row(page, report, example):
    paths = [*map(report, [*EXAMPLES, one_slice]), example("fraud")[1] / "cases.html"]
    found = {str(path): page.open(path).run(SORT_EVERY_TABLE) for path in paths}
    assert {path: own["faults"] for path, own in found.items() if own["faults"]} == {}
    assert sum(own["moves"] for own in found.values()) > 100


TABLES = """<!doctype html><meta charset="utf-8"><style>{style}</style><main>
<a href="#row">Row</a> <a href="#item">Item</a><div style="height: 200vh"></div>
<table class="sortable" id="plain"><thead><tr><th colspan="2">Name</th><th>Value</th></tr></thead><tbody>
<tr><td>a<td>9<td>0.2<tr><td colspan="2">b<td>–<tr id="row"><td>c<td>1<td>0.13<small>5</small><tr><td>d<td>2<td>1,200
<tr><td>e<td>3<td>−4<tr><td>f<td>3<td data-sort="0.23">high</tbody></table>
<table class="sortable" id="grouped"><thead><tr><th rowspan="2">Item<th colspan="2">Both<tr><th>One<th>Two</thead>
<tbody id="item"><tr><td rowspan="2">a<td>1<td>9<tr><td>x<td>0</tbody>
<tbody><tr><td rowspan="2">b<td>2<td>3<tr><td>y<td>99</tbody></table>
<table class="sortable" id="spanned"><thead><tr><th>Item<th>One<th>Two</thead>
<tbody><tr><td rowspan="2">a<td>1<td>9<tr><td>x<td>0<tr><td>b<td rowspan="2">2<td>3<tr><td>y<td>99</tbody></table>
<table class="sortable" id="lone"><thead><tr><th>Item<th>One</thead>
<tbody><tr><td rowspan="2">a<td>97<tr><td>13</tbody></table>
<div style="height: 200vh"></div></main><script>{script}</script>"""


@pytest.fixture
def tables(page):
    style, script = ((ROOT / f"templates/tables.{kind}").read_text("utf-8") for kind in ("css", "js"))
    Path("tables.html").write_text(TABLES.format(style=style, script=script), "utf-8")
    return page.open(Path("tables.html"))


def test_tables_sort_by_number_by_column_and_by_item(tables):
    for order in ("e c a f d b", "d f a c e b"):
        tables.find("#plain button", 1).send_keys(" ")
        assert tables.text("#plain td:first-child") == order
    for name in ("grouped", "spanned"):
        assert tables.texts(f"#{name} button") == ["Item", "One", "Two"]
        tables.click(f"#{name} button", 2)
        assert tables.text(f"#{name} td:first-child") == "b y a x"
    assert tables.all("#lone button") == [] and tables.run(SORT_EVERY_TABLE)["faults"] == []


@SIZES
@pytest.mark.parametrize("name", EXAMPLES)
def test_every_link_lands_on_its_target(page, report, name, size):
    followed = page.open(report(name), size).follow_every_link()
    assert len(followed) > 2 and [link for link in followed if link["fault"]] == []


def test_a_linked_row_stays_marked_through_sorting(tables):
    assert tables.follow_every_link() == [{"href": href, "fault": None} for href in ("#row", "#item")]
    assert tables.marked_rows() == ["item"]
    tables.click("#grouped button", 2)
    assert tables.marked_rows() == ["item"]
    assert not any(link["fault"] for link in tables.follow_every_link())
    tables.driver.back()
    tables.wait(lambda: tables.marked_rows() == ["row"])


def point_at(page, element, way):
    from selenium.webdriver import ActionChains
    from selenium.webdriver.common.actions.action_builder import ActionBuilder
    from selenium.webdriver.common.actions.pointer_input import PointerInput

    if way == "focus":
        page.run("(node) => node.focus()", element)
    elif way == "hover":
        ActionChains(page.driver, duration=0).move_to_element(element).perform()
    else:
        finger = ActionBuilder(page.driver, mouse=PointerInput("touch", "finger"), duration=0)
        finger.pointer_action.move_to(element).pointer_down().pointer_up()
        finger.perform()


@pytest.mark.parametrize("way", ["hover", "focus", "tap"])
@pytest.mark.parametrize(("size", "owners"), [(PHONE, ".card-label"), ((660, 700), ".sorter:has(.term)")])
def test_a_definition_appears_beside_its_term(page, report, way, size, owners):
    from selenium.webdriver import ActionChains, Keys

    page.open(report("fraud"), size)
    for index in (0, -1):
        owner = page.find(owners, index)
        point_at(page, owner, way)
        page.wait(lambda: page.texts("#definition"))
        word = page.run("(owner) => owner.querySelector('.term') ?? owner", owner)
        box, term = (page.run("(n) => n.getBoundingClientRect()", one) for one in (page.all("#definition")[0], word))
        assert page.text("#definition") == word.get_attribute("data-tip")
        assert box["left"] >= 0 and box["right"] <= size[0] and box["top"] >= 0
        assert min(abs(box["bottom"] - term["top"]), abs(term["bottom"] - box["top"])) < 10
        ActionChains(page.driver).send_keys(Keys.ESCAPE).perform()
        assert not page.texts("#definition")


DEFINED_IN_EACH_TABLE = """() => [...document.querySelectorAll("table")].map((table) => {
    const terms = [...table.querySelectorAll(".term")].filter((term) => term.checkVisibility());
    return [...new Set(terms.map((term) => term.dataset.tip))].sort();
})"""


@pytest.mark.parametrize("name", EXAMPLES)
def test_a_phone_keeps_every_definition_of_every_table(page, report, name):
    wide, narrow = (page.open(report(name), size).run(DEFINED_IN_EACH_TABLE) for size in (DESKTOP, PHONE))
    assert narrow == wide


def printed(page):
    """Prints with the browser's defaults, which leave out backgrounds. Gives each page's text and picture."""
    document = pypdfium2.PdfDocument(base64.b64decode(page.driver.print_page()))
    return [
        ("".join(sheet.get_textpage().get_text_range().split()), np.asarray(sheet.render().to_pil().convert("RGB")))
        for sheet in document
    ]


def test_printing_shows_the_report_and_nothing_that_the_scripts_add(page, report):
    html = report("fraud").read_text("utf-8")
    plain = re.sub(r"<script\b.*?</script>", "", html, flags=re.DOTALL)
    Path("plain.html").write_text(plain.replace("</style>", "html { print-color-adjust: exact }</style>", 1), "utf-8")
    expected = printed(page.open(Path("plain.html")))
    point_at(page, page.open(report("fraud")).find(".sorter:has(.term)"), "focus")
    sheets, headings = printed(page), page.texts("section:not(#explorer) > h2")
    assert [words for words, _ in sheets] == [words for words, _ in expected]
    for (_, picture), (_, wanted) in zip(sheets, expected, strict=True):
        assert (np.abs(picture.astype(int) - wanted).max(axis=2) > 8).mean() < 0.003
    everything = "".join(words for words, _ in sheets)
    assert headings and all("".join(heading.split()) in everything for heading in headings)
    assert "Lowestcost" not in everything


@SIZES
def test_the_list_of_cases_is_filtered_and_accessible(page, report, size):
    def column(heading):
        index = page.texts("th").index(heading) + 1
        return page.texts(f"tbody td:nth-child({index})")

    page.open(report("fraud"), size).click("a[href='cases.html']")
    page.wait(lambda: page.texts("output"))
    assert "Broken (50 of 383)" in page.texts("label") and page.text("output") == "200 of the 200 listed rows"
    amounts = list(map(float, column("amount")))
    filters = {
        "> 200": lambda amount: amount > 200,
        "<=20": lambda amount: amount <= 20,
        "472": lambda amount: amount == 472,
        "20 to 45": lambda amount: 20 <= amount <= 45,
        "1,5": lambda amount: True,
        "": lambda amount: True,
    }
    for typed, is_kept in filters.items():
        page.type("[aria-label='Filter by amount']", typed)
        assert list(map(float, column("amount"))) == list(filter(is_kept, amounts))
        assert bool(page.all("[aria-invalid=true]")) == (typed == "1,5")
    page.click("[value=broken]")
    page.choose("[aria-label='Filter by region']", "west")
    page.type("[type=search]", "APP")
    shown = page.texts("tbody tr")
    assert 10 < len(shown) < 50
    assert [set(column(heading)) for heading in ("Kind", "region", "channel")] == [{"Broken"}, {"west"}, {"app"}]
    for leave in (lambda: (page.driver.back(), page.driver.forward()), page.driver.refresh):
        leave()
        page.wait(lambda: page.texts("tbody tr") == shown)
        assert [page.value(":checked"), page.value("[type=search]")] == ["broken", "APP"]
    assert page.run("() => document.documentElement.scrollWidth") <= size[0] and page.violations() == []
    page.click("[type=reset]")
    page.wait(lambda: len(page.texts("tbody tr")) == 200)
