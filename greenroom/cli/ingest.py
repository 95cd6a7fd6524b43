"""`greenroom ingest`."""

from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def ingest(
    paths: Annotated[list[Path], typer.Argument(help="Files and folders.", metavar="PATH...")],
    chat: Annotated[
        str, typer.Option(help="telegram:ID, discord:ID or terminal. Without it, every chat can ask about them.")
    ] = "",
) -> None:
    """Read files into the operator's library, or into one chat. What is unchanged is skipped."""
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

    from greenroom.bot.features.documents.folders import Outcome, chat_named, find_files, ingest_files
    from greenroom.bot.reply.services import Services
    from greenroom.cli.common import explained, with_services
    from greenroom.console import console

    with explained():
        files = find_files(paths)
    columns = (BarColumn(20), MofNCompleteColumn(), TextColumn("{task.description}", markup=False))

    async def work(services: Services) -> list[Outcome]:
        place = await chat_named(services, chat)
        outcomes: list[Outcome] = []
        with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress:
            bar = progress.add_task("", total=len(files))
            async for outcome, text in ingest_files(services, files, place):
                if outcome == "reading":
                    progress.update(bar, description=text)
                    continue
                outcomes.append(outcome)
                console.print(text, style="red" if outcome == "failed" else None)
                progress.update(bar, advance=1, description="")
        return outcomes

    outcomes = with_services(work)
    kinds: tuple[Outcome, ...] = ("read", "unchanged", "skipped", "failed")
    console.print(", ".join(f"{outcomes.count(kind):,} {kind}" for kind in kinds if kind in outcomes) + ".")
    if "failed" in outcomes:
        raise typer.Exit(1)
