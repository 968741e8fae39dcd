"""The HTML report in a real Chromium."""

import pytest
import shapes
from support import ROOT

import cmx_report

pytestmark = [pytest.mark.full, pytest.mark.xdist_group("browser")]
AXE = ROOT / ".tools/axe/node_modules/axe-core/axe.min.js"
PHONE = {"width": 375, "height": 700}
# The text of each cell that reaches beyond the box that its table scrolls in.
CUT_CELLS = """[...document.querySelectorAll(".scroll td")].filter((cell) => {
    const own = cell.getBoundingClientRect(), box = cell.closest(".scroll").getBoundingClientRect();
    return own.width && (own.left < box.left - 1 || own.right > box.right + 1);
}).map((cell) => cell.innerText)"""


def example(name):
    return lambda: cmx_report.run(ROOT / f"configs/{name}.yaml")


@pytest.mark.parametrize("viewport", [{"width": 1300, "height": 900}, PHONE], ids=["desktop", "phone"])
@pytest.mark.parametrize(
    "make",
    [
        *map(example, ("cancer", "fraud", "digits", "paintings", "triage", "moderation", "loans")),
        shapes.odd_names,
        shapes.long_names,
    ],
)
def test_it_is_accessible_and_fits_the_screen(opened, make, viewport):
    with opened(make(), viewport=viewport) as page:
        assert page.evaluate("document.documentElement.scrollWidth") <= viewport["width"]
        page.evaluate(AXE.read_text())
        violations = page.evaluate("axe.run({preload: false, resultTypes: ['violations']})")["violations"]
        serious = [violation for violation in violations if violation["impact"] in ("serious", "critical")]
        assert [(violation["id"], violation["nodes"][0]["html"][:200]) for violation in serious] == []


@pytest.mark.parametrize("name", ["cancer", "fraud", "digits"])
def test_no_table_cuts_a_number_on_a_phone(opened, name):
    with opened(example(name)(), viewport=PHONE) as page:
        assert page.evaluate(CUT_CELLS) == []


def test_it_reads_fully_with_scripts_off(opened):
    result, read = example("cancer")(), []
    for has_scripts in (True, False):
        with opened(result, java_script_enabled=has_scripts) as page:
            read.append("".join(page.locator("section:not(#explorer)").all_inner_texts()).split())
            assert page.is_visible("#explorer-panel") == has_scripts
    assert read[0] == read[1]


@pytest.mark.parametrize("viewport", [{"width": 1300, "height": 900}, PHONE], ids=["desktop", "phone"])
def test_the_list_of_cases_is_filtered_and_accessible(opened, viewport):
    with opened(example("fraud")(), viewport=viewport) as page:
        page.click("text=List of cases")
        page.select_option("select", "broken")
        assert page.inner_text("output") == "50 of 200 rows"
        page.fill("input", "EAST shop")
        shown = page.locator("tbody tr:visible").all_inner_texts()
        assert len(shown) < 10 and all("Broken" in row and "east" in row and "shop" in row for row in shown)
        page.fill("input", "west app")
        assert page.locator("tbody tr:visible").count() > 30
        page.evaluate(AXE.read_text())
        assert page.evaluate("axe.run({preload: false, resultTypes: ['violations']})")["violations"] == []
