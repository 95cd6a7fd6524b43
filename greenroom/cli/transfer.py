"""`greenroom import` and `greenroom export`."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from greenroom.cli.common import explained, run, settings, with_services
from greenroom.console import console

app = typer.Typer()

CHAT = "telegram:ID, discord:ID or terminal."


class Format(StrEnum):
    JSON = "json"
    MARKDOWN = "markdown"


@app.command("import")
def import_(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="JSON, JSON Lines, a zip or a folder.")],
    chat: Annotated[str, typer.Option(help=f"{CHAT} Without it, Greenroom's own JSON goes back where it was.")] = "",
    persona_is: Annotated[str, typer.Option(metavar="SENDER", help="The persona's name or id there, or nobody.")] = "",
) -> None:
    """Bring in an export as past conversations.

    It reads those of Greenroom, ChatGPT, Telegram Desktop, DiscordChatExporter, SillyTavern and PippaGPT. What the chat
    has already is not added again, so an interrupted import is finished by running it again.
    """

    from greenroom.transfer import import_showing_progress

    with_services(lambda services: import_showing_progress(services, files, chat, persona_is))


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
    from greenroom.transfer import exported

    by_name = file is not None and file.suffix.lower() in (".md", ".markdown")
    as_markdown = format is Format.MARKDOWN if format else by_name

    data, summary = run(exported(settings(), chat, as_markdown))
    if file and str(file) != "-":
        with explained(), written_privately(file) as stream:
            stream.write(data)
        console.print(f"Exported {summary} to {file}.")
    else:
        sys.stdout.buffer.write(data)
        sys.stdout.flush()
