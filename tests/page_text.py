"""The words that a reader sees in a section of report.html."""

import re
from html.parser import HTMLParser
from pathlib import Path

BLOCKS = {"br", "caption", "div", "figcaption", "h1", "h2", "h3", "h4", "li", "p", "tr"}
CELLS = {"td", "th"}
# Charts, the contents list and code.
LEFT_OUT = {"svg", "nav", "script", "style"}


class SectionReader(HTMLParser):
    def __init__(self, name):
        super().__init__()
        self.name, self.open_sections, self.open_left_out = name, 0, 0
        self.blocks = [[""]]

    def handle_starttag(self, tag, attrs):
        if tag == "section" and (self.open_sections or ("id", self.name) in attrs):
            self.open_sections += 1
        self.open_left_out += tag in LEFT_OUT
        if tag in BLOCKS:
            self.blocks.append([""])
        elif tag in CELLS:
            self.blocks[-1].append("")

    def handle_endtag(self, tag):
        if tag == "section" and self.open_sections:
            self.open_sections -= 1
        self.open_left_out -= tag in LEFT_OUT
        if tag in BLOCKS:
            self.blocks.append([""])

    def handle_data(self, data):
        if self.open_sections and not self.open_left_out:
            self.blocks[-1][-1] += data


def page_of(result):
    result.write(".", "html")
    return Path("report.html").read_text("utf-8")


def section_lines(result, name):
    """Writes the report, and gives one line for each block of the section. A bar parts the cells of a row."""
    result.write("written", "html")
    reader = SectionReader(name)
    reader.feed(Path("written/report.html").read_text("utf-8"))
    lines = [" | ".join(" ".join(cell.split()) for cell in block if cell.strip()) for block in reader.blocks]
    assert any(lines), f"the report has no section {name}"
    return [line for line in lines if line]


def page_one_row(result, heading):
    """What page one says beside a heading such as Effect, without the link that follows it."""
    (row,) = (line for line in section_lines(result, "decision") if line.startswith(f"{heading} | "))
    return re.sub(r" (Compare the figures|See the trend)$", "", row.removeprefix(f"{heading} | "))
