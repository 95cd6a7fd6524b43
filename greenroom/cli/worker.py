"""`greenroom worker`."""

import typer

from greenroom.cli import common

app = typer.Typer()


@app.command()
def worker() -> None:
    """Share the bot's slow jobs: indexing, reading files, imports and summaries. Needs REDIS_URL and QDRANT_URL."""
    from greenroom.serve import take_jobs

    common.run(take_jobs(common.settings(quiet=False)))
