"""This module finds out whether a signature's stamp hides anything.

The page is drawn without annotations, and inspected under the stamp.
"""

from collections.abc import Sequence
from contextlib import closing
from typing import Any

import numpy as np
import pypdfium2

from cmx_report.record.verify.geometry import Box

# The words under each signer's lines, in every release.
_LABELS = "Name Signature Date"
# As multiples of those words' height: the room to sign in above them, and the least width of their columns.
_ROOM_TO_SIGN = 2.3
_COLUMN_WIDTH = 5
_LONGER_SIDE_PIXELS = 1700
# The palest fill in a report is 247.
_BLANK = 252


def covers_content(pdf: bytes, index: int, boxes: Sequence[Box], signers: int, blank_counts: bool) -> bool:
    """Tells whether the page shows anything in one of the boxes, outside its signature block of `signers` rows.

    With `blank_counts`, blank paper outside the block counts as well.
    """
    if not (visible := [box for box in boxes if box.right > box.left and box.top > box.bottom]):
        return False
    with closing(pypdfium2.PdfDocument(pdf)) as document:
        page = document[index]
        scale = _LONGER_SIDE_PIXELS / max(page.get_size())
        bitmap = page.render(scale, draw_annots=False, may_draw_forms=False, grayscale=True)
        is_drawn_on, to_pixel = np.asarray(bitmap.to_numpy()) < _BLANK, bitmap.get_posconv(page).to_bitmap
        page_box = Box(*page.get_bbox())

        def pixels(box: Box) -> tuple[slice, slice]:
            across = np.clip([box.left, box.right], page_box.left, page_box.right).tolist()
            up = np.clip([box.bottom, box.top], page_box.bottom, page_box.top).tolist()
            columns, rows = zip(*map(to_pixel, across, up), strict=True)
            return slice(max(0, min(rows)), max(rows)), slice(max(0, min(columns)), max(columns))

        is_drawn_on |= blank_counts
        if block := _signature_block(page, page_box, signers):
            is_drawn_on[pixels(block)] = False
        return any(is_drawn_on[pixels(box)].any() for box in visible)


def _signature_block(page: Any, page_box: Box, signers: int) -> Box | None:
    text, rows = page.get_textpage(), []
    for start, _ in iter(text.search(_LABELS, match_case=True).get_next, None):
        name, signature = (Box(*text.get_charbox(start + at, loose=True)) for at in (0, _LABELS.index("Signature")))
        # The labels stand in columns, and the same words in a title do not.
        if signature.left - name.left > _COLUMN_WIDTH * (name.top - name.bottom):
            rows.append(name)
    if not signers or len(rows) != signers:
        return None
    height = rows[0].top - rows[0].bottom
    return Box(page_box.left, rows[-1].bottom - height / 2, page_box.right, rows[0].top + _ROOM_TO_SIGN * height)
