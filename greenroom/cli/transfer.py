"""`greenroom import` and `greenroom export`."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from greenroom.cli.common import explained, run, settings, with_services
from greenroom.console import console, errors

if TYPE_CHECKING:
    from greenroom.bot.base.settings import Settings
    from greenroom.bot.reply.services import Services

app = typer.Typer()

CHAT = "telegram:ID, discord:ID or terminal."
LINE_EVERY = 5.0  # seconds between progress lines, where there is no terminal to redraw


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

    async def work(services: "Services") -> None:
        from time import monotonic

        from greenroom.transfer import import_files

        shown = monotonic()
        with errors.status("Reading…") as status:

            async def progress(stage: str, done: int, total: int) -> None:
                nonlocal shown
                status.update(line := f"{done:,} of {total:,} turns {stage}…")
                if not errors.is_terminal and monotonic() - shown >= LINE_EVERY:
                    shown = monotonic()
                    errors.print(line)

            async for receipt in import_files(services, files, chat, persona_is, progress):
                status.stop()
                console.print(receipt)
                status.start()

    with_services(work)


@app.command()
def export(
    file: Annotated[Path | None, typer.Argument(help="Where to write; standard output if left out.")] = None,
    chat: Annotated[str, typer.Option(help=f"{CHAT} Every chat if left out.")] = "",
    format: Annotated[
        Format | None, typer.Option(help="By default JSON, or Markdown for a FILE ending in .md.")
    ] = None,
) -> None:
    """Write conversations and notes as JSON, which imports back, or as Markdown."""
    by_name = file is not None and file.suffix.lower() in (".md", ".markdown")
    as_markdown = format is Format.MARKDOWN if format else by_name

    data, summary = run(_exported(settings(), chat, as_markdown))
    if file and str(file) != "-":
        from greenroom.files import written_privately

        with explained(), written_privately(file) as stream:
            stream.write(data)
        console.print(f"Exported {summary} to {file}.")
    else:
        sys.stdout.buffer.write(data)
        sys.stdout.flush()


async def _exported(loaded: "Settings", chat: str, as_markdown: bool) -> tuple[bytes, str]:
    from greenroom.bot.features.transfer.bundle import describe, render
    from greenroom.transfer import held_in, zone_of
    from greenroom.wiring import open_services

    async with open_services(loaded, False) as services:  # with no jobs running, neither index nor embedder loads
        held = await held_in(services, chat)
        zone = await zone_of(services, chat and held[0].chat.id)
    return render(held, "md" if as_markdown else "json", zone), describe(held)
