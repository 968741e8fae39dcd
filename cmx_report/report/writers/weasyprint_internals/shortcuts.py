"""This module spares WeasyPrint work that it repeats, and leaves every byte of a built-in report as it was.

Only the process that draws one PDF and then ends may use it, since the changes are never undone. They also assume the
built-in styles: no logical properties such as `margin-inline`, no `::first-line`, and page numbers that move no text.
"""

from typing import Any

from weasyprint import layout
from weasyprint.css import AnonymousStyle, ComputedStyle
from weasyprint.css.properties import INHERITED, INITIAL_NOT_COMPUTED, INITIAL_VALUES
from weasyprint.layout import inline, preferred
from weasyprint.text.ffi import ffi, gobject, pango
from weasyprint.text.line_break import Layout, _font_style_cache_key, split_first_line

# These depend on the parent, or on each other, in ways of their own.
_SPECIAL = ("text_decoration_", "page", "position", "float", "display")


def take_shortcuts() -> None:
    _default_styles_directly()
    _set_up_each_font_once()
    _measure_each_text_once()
    _number_the_contents_in_one_pass()


def _default_styles_directly() -> None:
    """No rule sets most of an element's properties, and those need none of the checks that a set value gets."""
    plain = ComputedStyle.__missing__
    ordinary = {name for name in INITIAL_VALUES if not name.startswith(_SPECIAL)}
    inherited, initial = ordinary & INHERITED, ordinary - INHERITED - INITIAL_NOT_COMPUTED

    def missing(style: Any, name: str) -> Any:
        if name in style.cascaded or style.is_root_element:
            return plain(style, name)
        if name in initial:
            return style.setdefault(name, INITIAL_VALUES[name])
        if name in inherited:
            return style.setdefault(name, style.parent_style[name])
        return plain(style, name)

    ComputedStyle.__missing__ = missing


def _set_up_each_font_once() -> None:
    """Each piece of text gets an empty Pango layout, which is quicker to copy than to build."""
    ffi.cdef("PangoLayout *pango_layout_copy(PangoLayout *source);")
    plain, empty_layouts = Layout.setup, dict[tuple[Any, ...], Any]()

    def setup(line: Any, style: Any) -> None:
        font = _font_style_cache_key(style), style["font_size"], style["font_kerning"]
        key = *font, style["direction"], style["text_decoration_line"] == "none"
        if key not in empty_layouts:
            plain(empty_layouts.setdefault(key, Layout.__new__(Layout)), style)
        empty = empty_layouts[key]
        copy = ffi.gc(pango.pango_layout_copy(empty.layout), gobject.g_object_unref)
        vars(line).update(vars(empty), style=style, layout=copy)

    Layout.setup = setup


def _measure_each_text_once() -> None:
    """A cell's text is measured for its column's least and greatest width, and again whenever its page is laid out."""
    # Each value holds on to its style, so that no other can be given the same id.
    measured: dict[tuple[Any, ...], tuple[Any, ...]] = {}

    def split(text: str, style: Any, context: Any, max_width: float | None, *more: Any, **named: Any) -> Any:
        element_style = style.parent_style if isinstance(style, AnonymousStyle) else style
        wrapping = style["white_space"]
        key = text, id(element_style), wrapping, None if wrapping == "nowrap" else max_width, *more, *named.items()
        if key not in measured:
            measured[key] = element_style, *split_first_line(text, style, context, max_width, *more, **named)
        _, line, *sizes = measured[key]
        # Drawing changes a line, so each box gets its own.
        own = Layout.__new__(Layout)
        vars(own).update(vars(line), max_width=max_width)
        return own, *sizes

    inline.split_first_line = preferred.split_first_line = split


def _number_the_contents_in_one_pass() -> None:
    """WeasyPrint lays the contents' page out a second time before it fills in the numbers, and then a third time."""
    plain = layout.make_all_pages

    def make_all_pages(context: Any, root: Any, html: Any, earlier_pages: list[Any]) -> Any:
        for (_, css_property), lookup in context.target_collector.counter_lookup_items.items():
            if earlier_pages and css_property == "content":
                lookup.parse_again(lookup.cached_page_counter_values)
                lookup.missing_counters.clear()
        return plain(context, root, html, earlier_pages)

    layout.make_all_pages = make_all_pages
