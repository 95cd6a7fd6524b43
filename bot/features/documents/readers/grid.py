"""One sheet's cells: the values that calamine reads, and then how the file says to show them."""

import math
import re
from datetime import date, datetime, time, timedelta
from typing import Any

from greenroom.bot.features.documents.readers.marks import Look, written
from greenroom.bot.features.documents.readers.number_formats import formatted, general
from greenroom.bot.features.documents.tidy import one_line
from greenroom.bot.features.documents.values import Shown, shown

_DURATION = re.compile(r"PT(\d{1,7})H(\d\d)M(\d\d(?:\.\d+)?)S")  # as an ODS has a day or more


class Grid:
    """Rows and columns count from 0 at cell A1."""

    def __init__(self, sheet: Any) -> None:
        start: tuple[int, int] = sheet.start or (0, 0)
        self.top, self.left = start
        self.cells: list[list[Any]] = sheet.to_python()
        for row in self.cells:
            row[:] = map(_cell, row)
        self.bottom, self.right = self.top + len(self.cells), self.left + max(map(len, self.cells), default=0)
        self.merged = sheet.merged_cell_ranges or []
        self.hidden_rows: set[int] = set()
        self.hidden_columns: set[int] = set()

    def get(self, row: int, column: int) -> str | None:
        inside = self.top <= row < self.bottom and self.left <= column < self.right
        return self.cells[row - self.top][column - self.left] if inside else None

    def show(self, row: int, column: int, code: str = "", struck: bool = False, text: str | None = None) -> None:
        """A number by its format `code`, or any cell as `text`. A date stays as it is, which nobody can misread."""
        if (cell := self.get(row, column)) is None:
            return
        if not isinstance(cell, Shown):
            cell = cell if text is None else text
        elif isinstance(cell.value, int | float) and ":" not in cell and (text or code):
            cell = shown(one_line(text or formatted(cell.value, code)), cell.value)
        if struck and "~~" not in cell:
            cell = written([(one_line(cell), Look.STRUCK)])
        self.cells[row - self.top][column - self.left] = cell

    def visible(self) -> list[list[str]]:
        """Hidden cells are emptied, so that the rows keep their numbers."""
        for (top, left), (bottom, right) in self.merged:  # a label beside several rows belongs to each
            if left == right and (label := self.get(top, left)) and not isinstance(label, Shown):
                for row in range(top + 1, min(bottom + 1, self.bottom)):
                    self.show(row, left, text=label)
        columns = [at - self.left for at in range(self.left, self.right) if at not in self.hidden_columns]
        rows = [[row[at] for at in columns] for row in self.cells] if self.hidden_columns else self.cells
        empty: list[list[str]] = [[]] * self.top
        return empty + [[] if at in self.hidden_rows else row for at, row in enumerate(rows, self.top)]

    def hidden(self) -> tuple[int, int]:
        """How many rows and columns that hold anything are hidden."""
        rows = sum(any(row) for at, row in enumerate(self.cells, self.top) if at in self.hidden_rows)
        columns = self.hidden_columns.intersection(range(self.left, self.right))
        return rows, sum(any(row[at - self.left] for row in self.cells) for at in columns)


def _cell(value: object) -> str:
    if isinstance(value, str) and value.startswith("PT") and (found := _DURATION.fullmatch(value)):
        value = timedelta(hours=int(found[1]), minutes=int(found[2]), seconds=float(found[3]))
    if isinstance(value, str | bool):
        return value if isinstance(value, str) else str(value).upper()
    if isinstance(value, int | float) and math.isfinite(value):
        text = general(value)
        return shown(text, int(text) if text.lstrip("-").isdecimal() else value)
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(abs(value).total_seconds()), 60)
        text = f"{'-' * (value.days < 0)}{minutes // 60}:{minutes % 60:02}" + (f":{seconds:02}" if seconds else "")
        return shown(text, value / timedelta(hours=1))
    if isinstance(value, datetime) and value.time() == time():
        value = value.date()
    return shown(str(value), str(value)) if isinstance(value, date | time) else str(value)
