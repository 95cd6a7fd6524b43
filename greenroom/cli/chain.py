"""`greenroom chain run`."""

from pathlib import Path
from typing import Annotated

import typer

from greenroom.cli import common

app = typer.Typer()
chain = typer.Typer(help="Run prompt chains.", no_args_is_help=True)
app.add_typer(chain, name="chain")


@chain.command()
def run(
    project: Annotated[Path, typer.Argument(help="A project file, its folder, or an installed chain's name.")],
    block: Annotated[str, typer.Option("--block", "-b", metavar="ID", help="Only this block or execution.")] = "",
    model: Annotated[str, typer.Option(metavar="NAME", help="A model in place of the project's.")] = "",
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Check the project and show its prompts.")] = False,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="The output folder; output/NAME if unset.")] = None,
) -> None:
    """Run a project's blocks and executions. If one fails, the others go on and the status is 1."""
    from greenroom.chain import run_project

    finished = common.run(run_project(common.settings(), project, block, model, dry_run, out))
    raise typer.Exit(0 if finished else 1)
