"""`greenroom personas` and `greenroom voices`: the operator's personas, and how they sound."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from greenroom.cli.common import explained, run, settings
from greenroom.console import console, errors

app = typer.Typer()
personas = typer.Typer(rich_markup_mode=None)
app.add_typer(personas, name="personas", help="List, check and import persona files.")


@personas.callback(invoke_without_command=True)
def _list_by_default(context: typer.Context) -> None:
    logging.getLogger("greenroom.bot.personas.roster").disabled = True  # these commands print broken files themselves
    if context.invoked_subcommand is None:
        list_personas()


@personas.command("list")
def list_personas() -> None:
    """List the personas in the folder, the default first."""
    from greenroom.bot.base.text import plural, shorten
    from greenroom.bot.features.cast.cards.folder import survey

    chosen = settings()
    with explained():
        folder, found, problems = survey(chosen)
    console.print(f"{plural(len(found), 'persona')} in {folder}")
    for persona in found:
        aliases = f" ({', '.join(persona.aliases)})" if persona.aliases else ""
        console.print(f"  {persona.name}{aliases}: {shorten(persona.description or persona.instructions, 90)}")
    for problem in problems:
        errors.print(problem, style="red")


@personas.command()
def check(files: Annotated[list[Path] | None, typer.Argument(help="Persona files, cards or folders.")] = None) -> None:
    """Check the given files, or the whole folder. Ends with status 1 if one is broken."""
    from greenroom.bot.features.cast.cards.folder import check_path

    chosen = settings()
    with explained():
        findings = [found for path in files for found in check_path(chosen, path)] if files else check_path(chosen)
    for sound, text in findings:
        (console if sound else errors).print(text, style=None if sound else "red")
    raise typer.Exit(0 if all(sound for sound, _ in findings) else 1)


@personas.command("import")
def import_files(
    files: Annotated[list[Path], typer.Argument(help="Cards (PNG, JSON, CHARX), persona YAML or world files.")],
    into: Annotated[str, typer.Option(help="The persona that a world file's lore is added to.")] = "",
    name: Annotated[str, typer.Option(help="A name in place of the card's own.")] = "",
    replace: Annotated[bool, typer.Option("--replace", help="Overwrite a persona of the same name.")] = False,
) -> None:
    """Write cards into the folder as YAML, each with its picture beside it. A running bot picks them up."""
    from greenroom.bot.base.messages import UserError
    from greenroom.bot.features.cast.cards.folder import import_file, naming

    chosen, failed = settings(), False
    with explained():
        for path in files:
            try:
                console.print("\n  ".join(import_file(chosen, path, into=into, name=name, replace=replace)))
            except UserError as error:
                errors.print(naming(path, error), style="red")
                failed = True
    raise typer.Exit(int(failed))


@app.command()
def voices() -> None:
    """List the speaking engine's voices, and which persona has each."""
    from greenroom.voices import list_voices

    run(list_voices(settings()))
