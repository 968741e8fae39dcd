"""The browsers that the tests of the HTML share."""

import os
from functools import cache

import pytest
from browsers import BROWSERS, Page, start
from support import movable_example

import cmx_report

# Selenium may neither fetch a driver nor report its use, and it calls its drivers "localhost".
os.environ |= {"SE_OFFLINE": "true", "SE_AVOID_STATS": "true"}
os.environ |= dict.fromkeys(("NO_PROXY", "no_proxy"), "127.0.0.1,localhost")


@pytest.fixture(scope="session", params=[pytest.param(name, marks=pytest.mark.xdist_group(name)) for name in BROWSERS])
def browser(request):
    driver = start(request.param)
    yield driver
    driver.quit()


@pytest.fixture
def page(browser):
    """A test fails if its last page had an error in a script, or made a request."""
    page = Page(browser)
    yield page
    browser.switch_to.default_content()
    problems = page.run("() => window.problems")
    browser.get("about:blank")
    assert not problems


@pytest.fixture(scope="session")
def example(tmp_path_factory):
    """Gives an example's result, and the folder that has its HTML and a copy of its config."""

    @cache
    def reviewed(name):
        folder, shipped = tmp_path_factory.mktemp(name), movable_example(name)
        (config := folder / f"{name}.yaml").write_text(shipped, "utf-8")
        result = cmx_report.run(config)
        result.write(folder, "html")
        return result, folder

    return reviewed
