"""What a browser sends: a form's fields and files, and the number of a page in a list."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Self, TypeVar

from aiohttp import web

from greenroom.bot.base.messages import File, UserError

T = TypeVar("T")

UPLOAD_MEGABYTES = 512


@dataclass
class Typed:
    """A form's values, and what is wrong with them, so that it can be shown again as it was typed."""

    values: dict[str, str] = field(default_factory=dict)
    errors: dict[str, str] = field(default_factory=dict)  # by field; "" is the form as a whole
    files: dict[str, list[File]] = field(default_factory=dict)

    @classmethod
    async def read(cls, request: web.Request) -> Self:
        typed = cls()
        try:
            posted = await request.post()
        except (ValueError, LookupError):
            raise UserError("That form could not be read. Reload the page and send it again.") from None
        for name, value in posted.items():
            if isinstance(value, str):
                typed.values[name] = value.replace("\r\n", "\n")
            elif isinstance(value, web.FileField):
                with value.file:
                    data = await asyncio.to_thread(value.file.read)
                filename = value.filename.replace("%22", '"')  # as browsers write it
                typed.files.setdefault(name, []).append(File(filename, data))
        return typed

    def __getitem__(self, name: str) -> str:
        return self.values.get(name, "")

    @contextmanager
    def checking(self, name: str = "") -> Iterator[None]:
        """Put a UserError beside this field, and carry on."""
        try:
            yield
        except UserError as error:
            self.errors[name] = str(error)


@dataclass(frozen=True)
class Paging:
    """One page of a list of `total` things."""

    number: int
    size: int
    total: int
    parameter: str = "page"

    @classmethod
    def of(cls, request: web.Request, total: int, size: int = 25, parameter: str = "page") -> Self:
        """The page that the address asks for, or the nearest that exists."""
        asked = whole_number(request.query.get(parameter, ""), 1)
        return cls(max(1, min(asked, -(-total // size))), size, total, parameter)

    @property
    def start(self) -> int:
        return (self.number - 1) * self.size

    @property
    def stop(self) -> int:
        return min(self.start + self.size, self.total)

    def slice(self, things: Sequence[T]) -> Sequence[T]:
        return things[self.start : self.stop]


def whole_number(text: str, default: int = 0) -> int:
    return int(text) if text.isdecimal() and len(text) < 19 else default
