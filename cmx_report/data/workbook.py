"""Excel workbooks."""

from collections.abc import Iterator
from typing import IO, Any

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum

from cmx_report.config.labels import Names
from cmx_report.config.schema import ReaderOptions
from cmx_report.data.piece import HEADER_SEARCH_ROWS, Piece, Wanted, cell_text, numbered, text_frame
from cmx_report.errors import Error, examples, quoted, suggestion


def read_workbook(stream: IO[bytes], source: str, wanted: Wanted, options: ReaderOptions) -> Iterator[Piece]:
    try:
        book = CalamineWorkbook.from_filelike(stream)
        names = [sheet.name for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        if options.sheet is not None:
            if (index := Names(names).find(options.sheet)) is None:
                raise Error(f"{source}: there is no sheet {quoted(options.sheet)}. {suggestion(options.sheet, names)}")
            names = [names[index]]
        sheets = {name: book.get_sheet_by_name(name).to_python(skip_empty_area=False) for name in names}
    except CalamineError as error:
        raise Error(f"{source}: cannot be read as a workbook ({error}).") from None
    headers = {name: found for name, rows in sheets.items() if (found := _header(rows, wanted, options.skip_rows))}
    if not headers:
        raise Error(f"{source}: the workbook is empty.")
    complete = [name for name, (_, header) in headers.items() if wanted.score(header) == len(wanted.required)]
    if len(complete) > 1 and wanted.required:
        raise Error(f"{source}: the sheets {examples(complete)} all hold these columns. Name one with `sheet`.")
    name = max(headers, key=lambda each: (wanted.score(headers[each][1]), len(sheets[each])))
    (start, header), source = headers[name], f"{source}, sheet {quoted(name)}"
    body = {number: row for number, row in enumerate(sheets[name], 1) if number > start + 1 and any(_texts(row))}

    def convert(value: Any) -> str | None:
        written = cell_text(value)
        return (
            written.replace(".", options.decimal) if written and options.decimal and type(value) is float else written
        )

    frame = text_frame(list(body.values()), wanted.positions(header, source), convert)
    yield Piece(frame, numbered(source, "row", list(body)))


def _texts(row: list[Any]) -> list[str]:
    return [(cell_text(value) or "").strip() for value in row]


def _header(rows: list[list[Any]], wanted: Wanted, skip: int | None) -> tuple[int, list[str]] | None:
    head = enumerate(map(_texts, rows[skip or 0 : (skip or 0) + HEADER_SEARCH_ROWS]), skip or 0)
    filled = [(index, cells) for index, cells in head if any(cells)][: None if skip is None else 1]
    widest = max((sum(map(bool, cells)) for _, cells in filled), default=0)
    return max(filled, key=lambda each: (wanted.score(each[1]), sum(map(bool, each[1])) > widest / 2), default=None)
