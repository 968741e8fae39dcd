"""Drives the system's own Chromium and Firefox through WebDriver. Neither may look up a host."""

import shutil
from pathlib import Path

from support import ROOT

BROWSERS = ("chromium", "firefox")
DESKTOP, PHONE = (1300, 900), (375, 700)
AXE = ROOT / ".tools/axe/node_modules/axe-core/axe.min.js"
# A request that the page's policy blocks is a problem too.
_COLLECT_PROBLEMS = """() => {
    window.problems = [];
    addEventListener("error", (event) => window.problems.push(event.message));
    addEventListener("unhandledrejection", (event) => window.problems.push(String(event.reason)));
    addEventListener("securitypolicyviolation", (event) => window.problems.push(event.blockedURI));
}"""

_MARKED_ROWS = """() => [...document.querySelectorAll("tr[id], tbody[id]")]
    .filter((row) => getComputedStyle(row).outlineStyle === "solid").map((row) => row.id)"""
_FOLLOW_EVERY_LINK = """async () => {
    const found = [];
    for (const link of document.querySelectorAll("a[href^='#']")) {
        const href = link.getAttribute("href"), target = document.getElementById(decodeURIComponent(href.slice(1)));
        if (!link.checkVisibility()) continue;
        const fault = () => {
            const box = target?.getBoundingClientRect();
            const onTop = box && document.elementFromPoint(Math.max(box.left, 0) + 4, box.top + 4);
            const isSeen = box && box.height > 0 && onTop && !onTop.closest("nav");
            const marked = (MARKED)().join(), wanted = target?.matches("tr, tbody") ? target.id : "";
            return !target ? "no target" : !isSeen ? "not in view" : marked !== wanted ? `marks [${marked}]` : null;
        };
        link.click();
        // Firefox follows a link a little later, and on a busy machine much later.
        for (let waits = 0; waits < 250 && (!waits || fault() || !target.matches(":target")); waits++) {
            await new Promise((resolve) => setTimeout(resolve, 20));
        }
        found.push({ href, fault: fault() });
    }
    return found;
}""".replace("MARKED", _MARKED_ROWS)


def start(name):
    from selenium import webdriver

    if name == "chromium":
        options, service = webdriver.ChromeOptions(), webdriver.ChromeService(shutil.which("chromedriver"))
        options.binary_location = shutil.which("chromium")
        for flag in (
            "headless",
            "hide-scrollbars",
            "no-sandbox",
            "disable-background-networking",
            "disable-component-update",
        ):
            options.add_argument(f"--{flag}")
        options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
        options.add_argument("--no-proxy-server")
    else:
        options = webdriver.FirefoxOptions()
        service = webdriver.FirefoxService(str(ROOT / ".tools/geckodriver/bin/geckodriver"))
        options.binary_location = shutil.which("firefox-esr") or shutil.which("firefox")
        options.add_argument("-headless")
        # As on a phone, a scroll bar takes no room.
        options.set_preference("ui.useOverlayScrollbars", 1)
        options.set_preference("network.dns.disabled", True)
        options.set_preference("network.proxy.type", 0)
    options.enable_bidi = True
    driver = (webdriver.Chrome if name == "chromium" else webdriver.Firefox)(options=options, service=service)
    driver.script.add_preload_script(_COLLECT_PROBLEMS)
    return driver


class Page:
    """The browser's one tab. Elements are named by CSS selectors."""

    def __init__(self, driver):
        self.driver = driver

    def open(self, place, size=DESKTOP):
        viewport = dict(zip(("width", "height"), size, strict=True))
        self.driver.browsing_context.set_viewport(context=self.driver.current_window_handle, viewport=viewport)
        self.driver.get(place.absolute().as_uri() if isinstance(place, Path) else place)
        return self

    def run(self, script, *arguments):
        """Calls a JavaScript function, and waits for it if it is async."""
        return self.driver.execute_script(f"return ({script})(...arguments)", *arguments)

    def all(self, selector):
        return self.driver.find_elements("css selector", selector)

    def find(self, selector, index=0):
        found = self.all(selector)[index]
        # The sticky bar could cover an element that lies at the top of the window.
        self.run("(node) => node.scrollIntoView({block: 'center'})", found)
        return found

    def texts(self, selector):
        """The text of each such element that is displayed."""
        script = "(s) => [...document.querySelectorAll(s)].filter((n) => n.checkVisibility()).map((n) => n.innerText)"
        return [" ".join(found.split()) for found in self.run(script, selector)]

    def text(self, selector):
        return " ".join(self.texts(selector))

    def value(self, selector, index=0):
        return self.all(selector)[index].get_property("value")

    def click(self, selector, index=0):
        self.find(selector, index).click()

    def type(self, selector, typed, index=0):
        """Replaces a box's text, one key at a time, and then presses Enter."""
        from selenium.webdriver import Keys

        box = self.find(selector, index)
        self.run("(box) => { box.focus(); box.select(); }", box)
        self.driver.switch_to.active_element.send_keys((typed or Keys.BACKSPACE) + Keys.ENTER)

    def choose(self, selector, label):
        from selenium.webdriver.support.select import Select

        menu = Select(self.find(selector))
        menu.select_by_index([option.get_property("text") for option in menu.options].index(label))

    def wait(self, condition):
        from selenium.webdriver.support.wait import WebDriverWait

        return WebDriverWait(self.driver, 120, 0.1).until(lambda _: condition())

    def follow_every_link(self):
        """Each link within the page, with its `fault` if its target is not in view or, if a row, not the marked one."""
        return self.run(_FOLLOW_EVERY_LINK)

    def marked_rows(self):
        return self.run(_MARKED_ROWS)

    def violations(self, selector="html"):
        """What axe finds, as each rule's name, its impact and its first element."""
        self.driver.execute_script(AXE.read_text("utf-8"))
        found = self.run("(s) => axe.run(s, {preload: false, resultTypes: ['violations']})", selector)["violations"]
        return [(one["id"], one["impact"], one["nodes"][0]["html"][:200]) for one in found]
