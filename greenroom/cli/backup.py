"""`greenroom backup` and `greenroom restore`."""

from pathlib import Path
from typing import Annotated

import typer

from greenroom.cli import common
from greenroom.console import console

app = typer.Typer()


@app.command()
def backup(file: Annotated[Path, typer.Argument(help="The file to write, such as greenroom.jsonl.gz.")]) -> None:
    """Save all data and the personas to one file. The bot may be running."""
    from greenroom.backup.operations import back_up

    console.print(common.run(back_up(common.settings(), file)))


@app.command()
def restore(
    file: Annotated[Path, typer.Argument(help="A file written by greenroom backup.")],
    overwrite: Annotated[bool, typer.Option("--overwrite", "--force", help="Replace the data that is there.")] = False,
) -> None:
    """Put a backup in place. The bot must be stopped."""
    from greenroom.backup import operations

    console.print(common.run(operations.restore(common.settings(), file, overwrite)))
