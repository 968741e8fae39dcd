"""The HTML report in a real Chromium."""

import shutil
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
import shapes
import yaml
from support import ROOT, counts, point, review, scored

import cmx_report
from cmx_report import metrics, text

pytestmark = [pytest.mark.full, pytest.mark.xdist_group("browser")]
AXE = ROOT / ".tools/axe/node_modules/axe-core/axe.min.js"
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
PHONE = {"width": 375, "height": 700}


def example(name):
    return lambda: cmx_report.run(ROOT / f"configs/{name}.yaml")


@pytest.fixture(scope="module")
def opened():
    from playwright.sync_api import sync_playwright

    @contextmanager
    def open_report(result, **options):
        result.write(".", "html")
        with browser.new_context(**options) as context:
            page, problems, address = context.new_page(), [], Path("report.html").absolute().as_uri()
            page.on("console", lambda message: problems.append(message.text))
            page.on("pageerror", lambda error: problems.append(str(error)))
            page.on("request", lambda asked: asked.url.startswith((address, "data:")) or problems.append(asked.url))
            page.goto(address)
            yield page
        assert problems == []

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)
        yield open_report
        browser.close()


@pytest.mark.parametrize(("when", "weight"), [(">=", None), ("<", "w")])
def test_the_explorers_yaml_gives_the_explorers_numbers(opened, when, weight):
    data = scored(3000, gaps={"s": 1.5, "t": 2}) | {"w": np.random.default_rng(0).lognormal(size=3000)}
    data["t"] = data["t"] * (1 if when == ">=" else -1e-7)
    result = review(data, weight=weight, models={"m": {"score": "s"}, "n: 2": {"score": "t", "positive_when": when}})
    with opened(result) as page:
        verdict = page.inner_text(".verdict")
        page.select_option("#explorer-model", "n: 2")
        last = int(page.get_attribute("#explorer-threshold", "max"))
        for step, ratio in ((0, 3), (last // 3, 20), (last // 2, 25), (last, 16)):
            page.fill("#explorer-threshold", str(step))
            page.fill("#explorer-ratio", str(ratio))
            offered = yaml.load(page.inner_text("#explorer-yaml"), yaml.BaseLoader)
            again, place = (
                review(data, weight=weight, **offered),
                (float(offered["models"]["n: 2"]["threshold"]), "n: 2"),
            )
            cells = [page.inner_text(f"[data-cell={name}] strong") for name in ("tp", "fp", "fn", "tn")]
            assert cells == list(map(text.count, counts(again, *place)))
            for key in ("recall", "precision", "fpr", "alert_rate", "accuracy", "f1"):
                value = point(again, *place).metrics[key].value
                assert page.inner_text(f"[data-metric={key}]") == metrics.lookup(key).show(value)
            cost = point(again, *place).priorities["what-if"]["cost"].value
            unit = float(offered["priorities"]["what-if"]["costs"]["false_positive"])
            assert page.inner_text("[data-metric=cost]") == text.number(cost / unit)
        assert page.inner_text(".verdict") == verdict


def test_it_works_by_keyboard(opened):
    with opened(example("cancer")()) as page:
        assert page.inner_text("#explorer-rule") == "Flag when p_logistic >= 0.13"
        page.focus("#explorer-threshold")
        page.keyboard.press("ArrowRight")
        assert float(page.inner_text("#explorer-rule").split()[-1]) > 0.13
        table = page.locator("#models table").first
        header = table.get_by_role("button", name="Cost per case")
        header.press("Enter")
        assert table.locator("tbody bdi").all_inner_texts() == ["forest", "logistic", "current"]
        assert metrics.lookup("cost").meaning in header.evaluate("each => getComputedStyle(each, '::after').content")


@pytest.mark.parametrize("viewport", [{"width": 1300, "height": 900}, PHONE], ids=["desktop", "phone"])
@pytest.mark.parametrize(
    "make", [*map(example, ("cancer", "fraud", "digits", "paintings")), shapes.odd_names, shapes.long_names]
)
def test_it_is_accessible_and_fits_the_screen(opened, make, viewport):
    with opened(make(), viewport=viewport) as page:
        assert page.evaluate("document.documentElement.scrollWidth") <= viewport["width"]
        page.evaluate(AXE.read_text())
        violations = page.evaluate("axe.run({preload: false, resultTypes: ['violations']})")["violations"]
        serious = [each for each in violations if each["impact"] in ("serious", "critical")]
        assert [(each["id"], each["nodes"][0]["html"][:200]) for each in serious] == []


def test_it_reads_fully_with_scripts_off(opened):
    result, read = example("cancer")(), []
    for has_scripts in (True, False):
        with opened(result, java_script_enabled=has_scripts) as page:
            read.append("".join(page.locator("section:not(#explorer)").all_inner_texts()).split())
            assert page.is_visible("#explorer-panel") == has_scripts
    assert read[0] == read[1]
