"""Every example's PDF passes veraPDF as PDF/A-3a, and its charts have text alternatives."""

import shutil
import subprocess
import warnings
from pathlib import Path

import pypdf
import pytest
import shapes
from PIL import Image
from support import EXAMPLES, ROOT, command

pytestmark = pytest.mark.full


def figures(element):
    """The figures in a PDF's structure tree."""
    element = element.get_object()
    if isinstance(element, list):
        for child in element:
            yield from figures(child)
    elif isinstance(element, dict):
        if element.get("/S") == "/Figure":
            yield element
        if "/K" in element:
            yield from figures(element["/K"])


def test_every_example_is_pdf_a():
    Image.new("RGBA", (60, 30), (90, 40, 130, 128)).save("logo.png")
    Image.new("RGB", (60, 30), "navy").save("logo.jpg")
    shutil.copy(ROOT / "examples/theme/logo.svg", ".")
    for index, config in enumerate(EXAMPLES.values()):
        logo = Path(f"logo.{('png', 'jpg', 'svg')[index % 3]}").absolute()
        settings = ("--set", f"report.logo={logo}", "--set", f"history={Path('h.sqlite').absolute()}")
        done = command("run", config, "--format", "pdf", *settings)
        assert done.returncode in (0, 1) and "left out of the PDF" not in done.stderr, done.stderr
    with warnings.catch_warnings(action="error", category=UserWarning):
        for shape in (shapes.odd_names, shapes.many_classes):
            shape().write(f"reports/{shape.__name__}", "pdf")
    assert command("index", "h.sqlite", "--format", "pdf").returncode == 0
    files = sorted(Path("reports").glob("*/*.pdf"))
    checked = subprocess.run(
        ["verapdf", "--flavour", "3a", "--format", "text", "-v", *files], capture_output=True, text=True
    )
    assert [line.split()[0] for line in checked.stdout.splitlines()] == ["PASS"] * (len(EXAMPLES) + 3), checked.stdout
    described = {
        file.parent.name: [
            figure.get("/Alt") for figure in figures(pypdf.PdfReader(file).root_object["/StructTreeRoot"])
        ]
        for file in files
    }
    assert all(texts and all(texts) for texts in described.values()), described
    assert any("ROC curves on test" in words for words in described["cancer"])
