"""The command line. Each module here with an `app` adds its commands, and imports heavy things only when they run."""

import sys
from importlib import import_module
from io import TextIOWrapper
from pkgutil import iter_modules
from typing import Annotated

import typer

from greenroom import _prepare_libraries


def _front_door(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Print the version and exit.")] = False,
) -> None:
    """A cast of named personas for Discord and Telegram.

    Alone, it serves every platform that has a token, or else opens the terminal chat.
    """
    if version:
        from importlib.metadata import version as installed

        print(f"greenroom {installed('greenroom-bot')}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        import_module(f"{__name__}.bot").start(terminal=None)


def build_app() -> typer.Typer:
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.callback(invoke_without_command=True)(_front_door)
    for module in iter_modules(__path__):
        if commands := getattr(import_module(f"{__name__}.{module.name}"), "app", None):
            app.add_typer(commands)
    return app


def main() -> None:
    _prepare_libraries()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, TextIOWrapper):
            stream.reconfigure(errors="replace")  # a terminal may lack a letter of someone's name
    build_app()(prog_name="greenroom")
