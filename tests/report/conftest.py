"""The browser that the tests of the HTML share."""

import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest

OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.fixture(scope="module")
def opened():
    from playwright.sync_api import sync_playwright

    @contextmanager
    def open_report(result, **options):
        result.write(".", "html")
        with browser.new_context(**options) as context:
            page, problems, address = context.new_page(), [], Path("report.html").absolute().as_uri()
            cases = Path("cases.html").absolute().as_uri()
            page.on("console", lambda message: problems.append(message.text))
            page.on("pageerror", lambda error: problems.append(str(error)))
            page.on(
                "request", lambda asked: asked.url.startswith((address, cases, "data:")) or problems.append(asked.url)
            )
            page.goto(address)
            yield page
        assert problems == []

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)
        yield open_report
        browser.close()
