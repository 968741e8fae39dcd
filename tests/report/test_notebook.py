"""The inline report in a real JupyterLab, on loopback."""

import json
import os
import secrets
import subprocess
import sys
import time

import pytest
from support import EXAMPLES, ROOT

pytestmark = pytest.mark.full
OFFLINE = [
    "--LabApp.news_url=None",
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    "--LabApp.extension_manager=readonly",
]
SETTINGS = {"@jupyterlab/apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False}}
CELL = f"import cmx_report\ncmx_report.run({str(EXAMPLES['fraud'])!r})"
NOTEBOOK = {
    "nbformat": 4,
    "nbformat_minor": 5,
    "metadata": {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}},
    "cells": [{"id": "a", "cell_type": "code", "metadata": {}, "source": CELL, "outputs": [], "execution_count": None}],
}
# Whatever the report's own links are, one of them leads to a row.
ADD_LINK = """() => {
    const row = [...document.querySelectorAll("table.sortable tbody tr")].at(-1);
    row.id ||= "a-row";
    const link = Object.assign(document.createElement("a"), { id: "to-a-row", textContent: "Evidence" });
    link.setAttribute("href", `#${row.id}`);
    document.querySelector("h1").after(link);
    return row.id;
}"""


@pytest.fixture
def notebook(tmp_path):
    """The address of a notebook on a server that reads no settings but those here."""
    (tmp_path / "review.ipynb").write_text(json.dumps(NOTEBOOK))
    for plugin, values in SETTINGS.items():
        (path := tmp_path / f"config/lab/user-settings/{plugin}.jupyterlab-settings").parent.mkdir(parents=True)
        path.write_text(json.dumps(values))
    folders = {f"JUPYTER_{name.upper()}_DIR": str(tmp_path / name) for name in ("config", "data", "runtime")}
    token = secrets.token_hex()
    variables = os.environ | folders | {"IPYTHONDIR": str(tmp_path), "JUPYTER_TOKEN": token, "PYTHONPATH": str(ROOT)}
    options = ["--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0", "--LabApp.expose_app_in_browser=True"]
    with (tmp_path / "server.log").open("w") as log:
        server = subprocess.Popen([sys.executable, "-m", "jupyterlab", *options, *OFFLINE], env=variables, stderr=log)
    try:
        while not (found := [text for path in tmp_path.glob("runtime/jpserver-*.json") if (text := path.read_text())]):
            assert server.poll() is None, (tmp_path / "server.log").read_text()
            time.sleep(0.2)
        yield f"http://127.0.0.1:{json.loads(found[0])['port']}/lab/tree/review.ipynb?token={token}"
    finally:
        server.terminate()
        server.wait()


def test_links_stay_within_the_inline_report(notebook, page):
    page.open(notebook, (1500, 1200))
    page.wait(lambda: page.run("() => window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status")
              == "idle")  # fmt: skip
    page.run("() => void jupyterapp.commands.execute('notebook:run-all-cells')")
    page.wait(lambda: page.all(".jp-OutputArea iframe") and not page.all("#jupyterlab-splash"))
    address = page.driver.current_url
    page.driver.switch_to.frame(page.find(".jp-OutputArea iframe"))
    page.wait(lambda: page.texts("#explorer-panel") and page.all(".sorter"))
    title, row = page.text("h1"), page.run(ADD_LINK)

    page.click("#to-a-row")
    page.wait(lambda: page.marked_rows() == [row])
    page.run("() => document.querySelectorAll('.sorter').forEach((button) => button.click())")
    followed = page.follow_every_link()
    assert len(followed) > 5 and [link for link in followed if link["fault"]] == []
    assert page.text("h1") == title and page.texts("a[href]:not([href^='#'])") == []
    page.type(".explorer-slider [type=text]", "0.5")
    assert "threshold: 0.5" in page.all("#explorer-command")[0].get_property("textContent")

    page.driver.switch_to.default_content()
    assert page.driver.current_url == address
    # JupyterLab's own errors are not the report's.
    page.driver.get("about:blank")
