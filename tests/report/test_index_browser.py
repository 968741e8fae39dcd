"""The index in a real Chromium and a real Firefox."""

from pathlib import Path

import pytest
from browsers import DESKTOP, PHONE
from team import HISTORY, exception, record, site

pytestmark = pytest.mark.full


@pytest.fixture
def failed():
    """Writes a site that has every kind of row, and gives the review that failed."""
    for period, caught in enumerate([190, 163, 120]):
        record("a_review_" * 9, caught, period=period)
    record("excepted", 120, gates=exception("2099-01-01"))
    record("stopped", period="2020-W01", days_ago=30)
    record("not judged", gates=[])
    return site(HISTORY, "lost.sqlite").reviews[0]


def test_it_is_accessible_and_fits_the_screen(page, failed):
    for path in (Path("site/index.html"), Path("site", failed.folder, "index.html")):
        for size in (DESKTOP, PHONE):
            page.open(path, size)
            assert page.run("() => document.documentElement.scrollWidth") <= size[0]
            assert [found for found in page.violations() if found[1] in ("serious", "critical")] == []
            assert not page.run("() => window.problems")


def test_the_keyboard_leads_from_the_index_to_a_report(page, failed):
    from selenium.webdriver import ActionChains, Keys

    page.open(Path("site/index.html"))
    for tabs, ending in [(1, f"{failed.folder}/index.html"), (2, f"{failed.result.provenance.run_id}.html")]:
        ActionChains(page.driver).send_keys(*[Keys.TAB] * tabs, Keys.ENTER).perform()
        page.wait(lambda ending=ending: page.driver.current_url.endswith(ending))
    assert page.text("#decision .outcome") == "Fail"
