"""`greenroom run`, `greenroom chat` and `greenroom worker`."""

import typer

from greenroom.cli import common
from greenroom.console import errors

app = typer.Typer()


def start(terminal: bool | None) -> None:
    """With `terminal` None, the terminal opens only if no platform has a token."""
    settings = common.settings()

    from greenroom.logs import set_up_logging
    from greenroom.serve import serve
    from greenroom.wiring import platforms_with_tokens

    platforms = [] if terminal else platforms_with_tokens(settings)
    if not platforms and terminal is False:
        errors.print("Set DISCORD_TOKEN or TELEGRAM_TOKEN (greenroom init asks for them), or use greenroom chat.")
        raise typer.Exit(1)
    set_up_logging(settings, quiet=not platforms)
    common.run(serve(settings, platforms or ["terminal"]))


@app.command()
def run() -> None:
    """Serve every platform that has a token."""
    start(terminal=False)


@app.command()
def chat() -> None:
    """Talk in the terminal. Piped input is one message a line."""
    start(terminal=True)


@app.command()
def worker() -> None:
    """Share the bot's slow jobs: indexing, reading files, imports and summaries. Needs REDIS_URL and QDRANT_URL."""
    from greenroom.serve import take_jobs

    common.run(take_jobs(common.settings(quiet=False)))
