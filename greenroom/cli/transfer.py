"""`greenroom import` and `greenroom export`."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Literal

import typer

from greenroom.cli.common import explained, run, settings, with_services
from greenroom.console import console

app = typer.Typer()

CHAT = "telegram:ID, discord:ID or terminal."


class Format(StrEnum):
    JSON = "json"
    MARKDOWN = "markdown"


class Dates(StrEnum):
    DAY = "day-first"
    MONTH = "month-first"
    YEAR = "year-first"


@app.command("import")
def import_(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="JSON, JSON Lines, text, a zip or a folder.")],
    chat: Annotated[str, typer.Option(help=f"{CHAT} Without it, Greenroom's own JSON goes back where it was.")] = "",
    persona_is: Annotated[str, typer.Option(metavar="SENDER", help="The persona's name or id there, or nobody.")] = "",
    dates: Annotated[Dates | None, typer.Option(help="For WhatsApp's dates, if the file does not show it.")] = None,
) -> None:
    """Bring in an export as past conversations.

    It reads those of Greenroom, ChatGPT, Claude, WhatsApp, Telegram Desktop, DiscordChatExporter, SillyTavern and
    PippaGPT. What the chat has already is not added again, so an interrupted import is finished by running it again.
    """

    from greenroom.transfer import import_showing_progress

    with_services(
        lambda services: import_showing_progress(services, files, chat, persona_is, dates.value if dates else "")
    )


@app.command()
def export(
    file: Annotated[Path | None, typer.Argument(help="Where to write; standard output if left out.")] = None,
    chat: Annotated[str, typer.Option(help=f"{CHAT} Every chat if left out.")] = "",
    format: Annotated[
        Format | None, typer.Option(help="By default JSON, or Markdown for a FILE ending in .md.")
    ] = None,
) -> None:
    """Write conversations and notes as JSON, which imports back, or as Markdown."""
    from greenroom.files import written_privately
    from greenroom.transfer import write_export

    by_name = file is not None and file.suffix.lower() in (".md", ".markdown")
    as_markdown = format is Format.MARKDOWN if format else by_name
    kind: Literal["json", "md"] = "md" if as_markdown else "json"

    if file and str(file) != "-":
        with explained(), written_privately(file) as stream:
            summary = run(write_export(settings(), chat, kind, stream))
        console.print(f"Exported {summary} to {file}.")
    else:
        run(write_export(settings(), chat, kind, sys.stdout.buffer))
        sys.stdout.flush()
