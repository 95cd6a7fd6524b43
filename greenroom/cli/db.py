"""`greenroom db`: the search index."""

import sys
from typing import Annotated

import typer

from greenroom.cli import common
from greenroom.console import console, errors

app = typer.Typer()
db = typer.Typer(no_args_is_help=True, rich_markup_mode=None)
app.add_typer(db, name="db", help="Look at, search, rebuild or delete the search index.")


@db.command()
def info() -> None:
    """Show what the index holds, and what it has yet to take in."""
    from greenroom.db import describe

    console.print(common.with_services(describe))


@db.command()
def query(
    words: Annotated[list[str], typer.Argument(metavar="WORDS...", help="A question, or words to look for.")],
    chat: Annotated[str, typer.Option(help="telegram:ID, discord:ID or terminal. Every chat if left out.")] = "",
    limit: Annotated[int, typer.Option(min=1, max=100, help="The most turns, and the most passages.")] = 10,
) -> None:
    """Search turns and documents, best first."""
    from greenroom.db import search

    console.print(common.with_services(lambda services: search(services, " ".join(words), chat, limit)))


@db.command()
def reindex() -> None:
    """Build the index anew from Redis. A running bot keeps answering."""
    from greenroom.db import rebuild

    with errors.status("Indexing…") as status:
        done = common.with_services(lambda services: rebuild(services, status.update))
    console.print(done)


@db.command()
def delete(yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False) -> None:
    """Delete the index. Conversations and documents stay in Redis, and it is rebuilt when it is next needed."""
    from greenroom.db import delete_index

    if not yes and sys.stdin.isatty():
        typer.confirm("Everything will have to be embedded again. Delete the index?", abort=True)
    console.print(common.run(delete_index(common.settings())))
