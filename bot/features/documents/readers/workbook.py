"""Excel and OpenDocument workbooks."""

from io import BytesIO

from python_calamine import CalamineError, CalamineWorkbook, PasswordError, SheetTypeEnum, SheetVisibleEnum

from greenroom.bot.base.language import tr, translatable
from greenroom.bot.features.documents.amounts import amount
from greenroom.bot.features.documents.chunks import Contents
from greenroom.bot.features.documents.limits import ENCRYPTED, Unreadable, check_characters
from greenroom.bot.features.documents.readers.cell_looks import looks_of
from greenroom.bot.features.documents.readers.grid import Grid
from greenroom.bot.features.documents.tables import Found, table
from greenroom.bot.features.documents.tidy import one_line


def read_workbook(data: bytes) -> Contents:
    try:
        book = CalamineWorkbook.from_filelike(BytesIO(data))
    except PasswordError:
        raise Unreadable(tr(ENCRYPTED)) from None
    worksheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in worksheets if sheet.visible == SheetVisibleEnum.Visible]
    dress, whole = looks_of(data), Found()
    sheets = rows = size = hidden_rows = hidden_columns = 0
    for name in names:
        dress(name, grid := _grid(book, name))
        cells, unseen = grid.visible(), grid.hidden()
        check_characters(size := size + sum(len(cell) for row in cells for cell in row))
        title = one_line(name)
        whole.add(found := table(cells, f"sheet {title}{_without(0, *unseen)}", heading=title))
        sheets += bool(found.chunks)
        rows += sum(map(any, cells))
        hidden_rows, hidden_columns = hidden_rows + unseen[0], hidden_columns + unseen[1]
    without = _without(len(worksheets) - len(names), hidden_rows, hidden_columns)
    extent = f"{amount(sheets, 'sheet')}, {amount(rows, 'row')}{without}"
    return Contents(translatable("spreadsheet"), extent, whole.chunks, tables=whole.tables)


def _grid(book: CalamineWorkbook, name: str) -> Grid:
    try:
        return Grid(book.get_sheet_by_name(name))
    except CalamineError as error:
        if "limit exceeded" in str(error):
            raise Unreadable(
                tr("A sheet of it spans too many cells. Clear any stray cell far from the data.")
            ) from None
        raise


def _without(sheets: int, rows: int, columns: int) -> str:
    counts = {"sheet": sheets, "row": rows, "column": columns}
    hidden = [amount(count, f"hidden {unit}") for unit, count in counts.items() if count]
    return f" (without {' and '.join(hidden)})" if hidden else ""
