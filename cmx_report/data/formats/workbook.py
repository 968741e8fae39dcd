"""Reads Excel and OpenDocument workbooks, with their merged cells and headers of several rows."""

import itertools
from collections.abc import Iterator
from typing import IO, Any

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum

from cmx_report.config.labels import Names
from cmx_report.config.schema import ReaderOptions
from cmx_report.data.chunks import HEADER_SEARCH_ROWS, ColumnSelection, RawChunk, cell_text, numbered_places, text_frame
from cmx_report.data.formats import headers
from cmx_report.data.formats.merged_cells import Sheet, as_shown, read_sheet, refuse_gaps_of_ods_merges
from cmx_report.data.formats.stacked_headers import SheetHeader, row_texts, stacked_headers
from cmx_report.support.errors import Error, examples, quoted, suggestion

_Sheets = dict[str, Sheet]


def read_workbook(
    stream: IO[bytes], source: str, selection: ColumnSelection, options: ReaderOptions
) -> Iterator[RawChunk]:
    """Reads the sheet that the options name, or else the one that holds the selected columns."""
    try:
        book = CalamineWorkbook.from_filelike(stream)
        names = [sheet.name for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        if options.sheet is not None:
            if (index := Names(names).find(options.sheet)) is None:
                raise Error(f"{source}: there is no sheet {quoted(options.sheet)}. {suggestion(options.sheet, names)}")
            names = [names[index]]
        sheets = {name: read_sheet(book, name) for name in names}
    except CalamineError as error:
        raise Error(f"{source}: cannot be read as a workbook ({error}).") from None
    if not selection.reads_merges:
        sheets = {name: Sheet(sheet.cells, []) for name, sheet in sheets.items()}
    if options.column_names:
        name, header = _given_header(sheets, options.column_names, options.skip_rows, source)
    else:
        name, header = _found_header(sheets, selection, options.skip_rows, source)
    source = f"{source}, sheet {quoted(name)}"
    rows = enumerate(as_shown(sheets[name])[header.end :], header.end + 1)
    body = {number: row for number, row in rows if any(row_texts(row))}

    def convert(value: Any) -> str | None:
        written = cell_text(value)
        return (
            written.replace(".", options.decimal) if written and options.decimal and type(value) is float else written
        )

    positions = selection.positions(header.all_names if selection.required else header.names, source)
    frame = text_frame(list(body.values()), {key: header.column(at) for key, at in positions.items()}, convert)
    if sheets[name].merges is None:
        refuse_gaps_of_ods_merges(stream, frame, source)
    yield RawChunk(frame, numbered_places(source, "row", list(body)))


def _found_header(
    sheets: _Sheets, selection: ColumnSelection, skip: int | None, source: str
) -> tuple[str, SheetHeader]:
    """Returns the sheet that holds the selected columns, and its header."""
    found = {name: header for name, sheet in sheets.items() if (header := _header(sheet, selection, skip))}
    if not found:
        raise Error(f"{source}: the workbook is empty.")
    complete = [name for name, header in found.items() if not selection.absent(header.all_names)]
    if len(complete) > 1 and selection.required:
        raise Error(f"{source}: the sheets {examples(complete)} all hold these columns. Name one with `sheet`.")
    name = max(found, key=lambda sheet: (selection.count_present(found[sheet].all_names), len(sheets[sheet].cells)))
    header = found[name]
    if not complete and header.names == row_texts(sheets[name].cells[header.end - 1]):
        _, (first, *rows) = _sample(sheets[name].cells[header.end - 1 :])
        headers.check_has_header(selection, first, rows, f"{source}, sheet {quoted(name)}, row {header.end}")
    return name, header


def _given_header(sheets: _Sheets, names: list[str], skip: int | None, source: str) -> tuple[str, SheetHeader]:
    """Returns the only sheet that has rows, and `column_names` as its header."""
    filled = [name for name, sheet in sheets.items() if any(any(row_texts(row)) for row in sheet.cells[skip:])]
    if not filled:
        raise Error(f"{source}: the workbook is empty.")
    if len(filled) > 1:
        raise Error(f"{source}: the sheets {examples(filled)} all hold rows. Name one with `sheet`.")
    cells = sheets[filled[0]].cells
    start = next(index for index in range(skip or 0, len(cells)) if any(row_texts(cells[index])))
    margin, (first, *rows) = _sample(cells[start:])
    place = f"{source}, sheet {quoted(filled[0])}, row {start + 1}"
    if skip != 0:
        headers.check_no_header(names, first, rows, place)
    headers.check_width(names, len(first), place)
    return filled[0], SheetHeader(start, [""] * margin + names)


def _sample(rows: list[list[Any]]) -> tuple[int, list[list[str]]]:
    """Returns the number of empty columns to the left of a table, and its first rows with no empty margins."""
    used = [index for index in range(len(rows[0])) if any(row[index] != "" for row in rows)]
    filled = (cells for cells in map(row_texts, rows) if any(cells))
    return used[0], [cells[used[0] : used[-1] + 1] for cells in itertools.islice(filled, headers.SAMPLE_ROWS)]


def _header(sheet: Sheet, selection: ColumnSelection, skip: int | None) -> SheetHeader | None:
    """Returns the header of one or more rows that has the most selected columns, or None if the sheet is empty."""
    head = enumerate(map(row_texts, sheet.cells[skip or 0 : (skip or 0) + HEADER_SEARCH_ROWS]), skip or 0)
    filled = [(index, cells) for index, cells in head if any(cells)][: None if skip is None else 1]
    if not filled:
        return None
    widest = max(sum(map(bool, cells)) for _, cells in filled)
    index, names = max(filled, key=lambda row: (selection.count_present(row[1]), sum(map(bool, row[1])) > widest / 2))
    # With no names to go by, the best single row may be the first of the data, just below the real header.
    tops = [top for top, _ in filled if top <= index] if selection.reads_merges else []
    stacked = (header for header in stacked_headers(sheet, tops) if header.end >= index)
    return max([*stacked, SheetHeader(index + 1, names)], key=lambda header: selection.count_present(header.all_names))
