"""`greenroom web`."""

from typing import Annotated

import typer

from greenroom.cli import common

app = typer.Typer()


@app.command()
def web(
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, help="The port on loopback; 8470, or any that is free, if unset.")
    ] = None,
    no_open: Annotated[bool, typer.Option("--no-open", help="Only print the link, and open no browser.")] = False,
) -> None:
    """Open the console in a browser. It joins a running bot's data, or else runs the bot too."""
    settings = common.settings(quiet=False)

    from greenroom.serve_console import serve_console

    common.run(serve_console(settings, port, not no_open))
