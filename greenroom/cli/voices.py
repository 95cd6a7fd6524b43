"""`greenroom voices`."""

import typer

from greenroom.cli import common

app = typer.Typer()


@app.command()
def voices() -> None:
    """List the speaking engine's voices, and which persona has each."""
    from greenroom.voices import list_voices

    common.run(list_voices(common.settings()))
