"""Write the references from the code: python -m docs.generate [--check]"""

import sys
import textwrap
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

from pydantic import SecretStr
from typer.main import get_command

from greenroom.bot.base.settings import FIELDS, Settings
from greenroom.bot.reply.feature import menu
from greenroom.cli import build_app

NOTE = "Written from the code by `uv run python -m docs.generate`."


def cell(text: str) -> str:
    return " ".join(text.split()).replace("|", "\\|")


def chat_commands() -> Iterator[str]:
    yield "# Chat commands\n"
    yield "They are the same on Discord (slash or typed), on Telegram (captions too) and in the terminal. `<this>` is"
    yield "needed, and `[this]` is optional. [Access](access.md) says who may use which.\n"
    for group, commands in groupby(menu(), lambda command: command.group):
        yield f"## {group}\n\n| Command | What it does |\n|---|---|"
        for command in commands:
            example = f"Example: `/{command.name} {command.example}`" if command.example else ""
            prefix = f"Also `{command.name}:` at the start of a message." if command.prefix else ""
            yield f"| `{command.usage}` | {cell(f'{command.summary} {command.details} {prefix} {example}')} |"
        yield ""


def settings() -> Iterator[str]:
    yield "# Settings\n"
    yield "Set these in the environment, or in a file called `.env` in the folder where you start Greenroom; the"
    yield "environment wins. Lists are separated by commas. `greenroom init` writes a first `.env`, and"
    yield "[`.env.example`](../.env.example) is one to copy.\n"
    yield "| Name | Default | Meaning |\n|---|---|---|"
    for variable, name in FIELDS.items():
        default = _default(name) and f"`{_default(name)}`"
        yield f"| `{variable}` | {default} | {cell(Settings.model_fields[name].description or '')} |"
    yield ""


def env_example() -> Iterator[str]:
    yield "# Copy this file to .env, and remove the # before each setting that you change. Defaults are filled in.\n"
    for variable, name in FIELDS.items():
        meaning = Settings.model_fields[name].description or ""
        yield textwrap.fill(meaning, 120, initial_indent="# ", subsequent_indent="# ")
        yield f"#{variable}={_default(name)}\n"


def _default(name: str) -> str:
    field = Settings.model_fields[name]
    unset = field.default_factory or isinstance(field.default, SecretStr) or field.default in ("", None, [], {})
    written = ",".join(field.default) if isinstance(field.default, list) else str(field.default).lower()
    return "" if unset else written


def command_line() -> Iterator[str]:
    yield "# Command line\n"
    yield "`greenroom` alone serves every platform that has a token, or else opens the terminal chat. A CHAT is"
    yield "`telegram:ID`, `discord:ID` (the channel's) or `terminal`. Commands work whether or not the bot runs.\n"
    yield from _described(get_command(build_app()), "greenroom")


def _described(group: Any, path: str) -> Iterator[str]:
    for name, command in sorted(group.commands.items()):
        if not getattr(command, "commands", None) or command.invoke_without_command:
            arguments = [_usage(one) for one in command.params if one.param_type_name == "argument"]
            yield f"## `{' '.join([path, name, *arguments])}`\n\n{command.help or ''}\n"
            if rows := [f"| `{_usage(one)}` | {cell(one.help)} |" for one in command.params if one.help]:
                yield "\n".join(["| | |", "|---|---|", *rows, ""])
        if getattr(command, "commands", None):
            yield from _described(command, f"{path} {name}")


def _usage(parameter: Any) -> str:
    value = parameter.metavar or parameter.name.upper()
    if parameter.param_type_name == "option":
        return ", ".join(parameter.opts) + ("" if parameter.is_flag else f" {value}")
    value += "..." if parameter.nargs == -1 and not value.endswith("...") else ""
    return value if parameter.required or value.startswith("[") else f"[{value}]"


def main() -> None:
    pages = {"commands": chat_commands, "settings": settings, "command-line": command_line}
    files = {f"docs/{name}.md": [f"<!-- {NOTE} -->", *lines()] for name, lines in pages.items()}
    for name, lines in (files | {".env.example": [f"# {NOTE}", *env_example()]}).items():
        page, text = Path(__file__).parents[1] / name, "\n".join(lines)
        if "--check" not in sys.argv:
            page.write_text(text, "utf-8")
        elif not page.exists() or page.read_text("utf-8") != text:
            sys.exit(f"{name} is out of date. Run: uv run python -m docs.generate")


if __name__ == "__main__":
    main()
