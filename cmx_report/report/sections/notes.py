"""The section of the reviewer's own remarks."""

import re

from cmx_report.report.sections.base import Section

_ITEM = re.compile(r"(?:[-*•]|(?P<number>[0-9]{1,3})[.)])\s+(?P<words>.*)")


class NotesSection(Section):
    """Shows the text of `report.notes`."""

    title = "Reviewer’s notes"

    def applies(self, medium: str) -> bool:
        return bool(self.view.options.notes)

    @property
    def blocks(self) -> list[tuple[str, list[tuple[str, str]]]]:
        """Each paragraph or list, as its HTML tag and its items. An item of a numbered list keeps its number."""
        blocks: list[tuple[str, list[tuple[str, str]]]] = []
        is_open = False
        for line in (self.view.options.notes or "").splitlines():
            item = _ITEM.fullmatch(line.strip())
            tag = "p" if item is None else "ol" if item["number"] else "ul"
            if item:
                if not blocks or blocks[-1][0] != tag:
                    blocks.append((tag, []))
                blocks[-1][1].append((item["number"] or "", item["words"]))
            elif line.strip() and is_open and (blocks[-1][0] == "p" or line[0].isspace()):
                number, words = blocks[-1][1].pop()
                blocks[-1][1].append((number, f"{words} {line.strip()}"))
            elif line.strip():
                blocks.append(("p", [("", line.strip())]))
            is_open = bool(line.strip())
        return blocks
