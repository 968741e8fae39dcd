"""Finds a sheet's merged cells. A workbook stores the value of each only in its top left corner."""

import re
import zipfile
from typing import IO, Any, NamedTuple

import polars as pl
from python_calamine import CalamineWorkbook, MergedCellsNotSupported

from cmx_report.support.errors import Error, quoted

_ODS_ROW_SPAN = re.compile(rb"""number-rows-spanned=["'](?![01]["'])""")


class Merge(NamedTuple):
    """A merge is a range of merged cells. Its rows and columns count from 0."""

    rows: range
    columns: range


class Sheet(NamedTuple):
    """A sheet holds its cells as [row][column], with "" for an empty one. `merges` is None if they are unknown."""

    cells: list[list[Any]]
    merges: list[Merge] | None


def read_sheet(book: CalamineWorkbook, name: str) -> Sheet:
    """Reads a sheet, and cuts each merge off where the stored cells end."""
    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
    except MergedCellsNotSupported:
        return Sheet(book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False), None)
    cells = sheet.to_python(skip_empty_area=False)
    height, width = len(cells), len(cells[0]) if cells else 0
    merges = (
        Merge(range(height)[top : bottom + 1], range(width)[left : right + 1])
        for (top, left), (bottom, right) in sheet.merged_cell_ranges
    )
    return Sheet(cells, [merge for merge in merges if merge.rows and merge.columns])


def as_shown(sheet: Sheet) -> list[list[Any]]:
    """Returns the rows with each merge's value copied into all of its cells.

    This adds no case: a row that stores nothing stays empty, and a heading across a row stays one cell.
    """
    if not sheet.merges:
        return sheet.cells
    shown = list(map(list, sheet.cells))
    stored = [len(row) - row.count("") for row in sheet.cells]
    for rows, columns in sheet.merges:
        value = sheet.cells[rows[0]][columns[0]]
        for row in (shown[index] for index in rows if stored[index] > (1 if index == rows[0] else 0)):
            for column in columns:
                row[column] = value if row[column] == "" else row[column]
    return shown


def refuse_gaps_of_ods_merges(stream: IO[bytes], frame: pl.DataFrame, source: str) -> None:
    """Refuses empty cells in an .ods file that has merged rows, since Calamine does not report where those lie."""
    if gappy := next((column.name for column in frame if column.eq_missing("").any()), None):
        with zipfile.ZipFile(stream) as archive:
            if _ODS_ROW_SPAN.search(archive.read("content.xml")):
                raise Error(
                    f"{source}: the column {quoted(gappy)} has empty cells, and this .ods file has merged rows, which "
                    "cannot be told from them. Save it as .xlsx, or from pandas with merge_cells=False."
                )
