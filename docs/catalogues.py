"""Bring the catalogues up to date with the code: python -m docs.catalogues [--check | NEW_LANGUAGE]"""

import ast
import re
import sys
from collections.abc import Iterator
from gettext import c2py
from pathlib import Path
from string import Formatter

from babel.messages.catalog import Catalog, Message
from babel.messages.pofile import read_po, write_po

from greenroom.bot.base.language import CATALOGUES
from greenroom.bot.reply.feature import features, menu

ROOT = Path(__file__).parents[1]
FOLDERS = ("bot", "adapters", "workers")
HEADER = """\
# Greenroom's notices, buttons and help in {language}. Model-translated: corrections are welcome.
# docs/languages.md says how to edit this file.
#"""
# What people type or set must stay as it is: commands, settings, and words in backticks.
VERBATIM = re.compile(r"(?<![\w/:.}])/[a-z]+\b|\bGREENROOM_[A-Z_]+|`[^`]+`", re.ASCII)


def sources() -> Iterator[tuple[str, ast.Module]]:
    for path in sorted(path for folder in FOLDERS for path in (ROOT / folder).rglob("*.py")):
        yield path.relative_to(ROOT).as_posix(), ast.parse(path.read_bytes())


def template() -> Catalog:
    """Every marked text, and every word of the commands' and tools' declarations."""
    found = Catalog()
    for path, tree in sources():
        calls = [node for node in ast.walk(tree) if isinstance(node, ast.Call) and node.args]
        for call in sorted(calls, key=lambda call: (call.lineno, call.col_offset)):
            name = called(call)
            if name in ("tr", "translatable"):
                for text in _literals(call.args[0]):
                    found.add(text, locations=[(path, 0)])
            elif name in ("tr_count", "countable") and call.args[1:] and not isinstance(call.args[0], ast.Starred):
                for forms in zip(_literals(call.args[0]), _literals(call.args[1]), strict=True):
                    found.add(forms, locations=[(path, 0)])
            elif name == "require_moderator":  # it looks the whole sentence up
                for what in _literals(call.args[0]):
                    found.add(f"Only a moderator can {what} here.", locations=[(path, 0)])
    for command in menu():
        for text, note in [
            (command.group, "A heading of /help."),
            (command.summary, f"What /{command.name} does. Menus show 100 characters."),
            (command.details, f"More about /{command.name}."),
            (command.argument_words, f"What follows /{command.name}."),
            (command.example, f"An example of what follows /{command.name}. Keep the words that the command reads."),
        ]:
            if text:
                found.add(text, auto_comments=[note])
    for tool in (tool for feature in features() for tool in feature.tools):
        found.add(tool.description, auto_comments=[f"What the tool {tool.name} does, in /tools. No model reads it."])
    return found


def called(call: ast.Call) -> str:
    return getattr(call.func, "id", "") or getattr(call.func, "attr", "")


def _literals(node: ast.expr) -> list[str]:
    if isinstance(node, ast.IfExp):
        return _literals(node.body) + _literals(node.orelse)
    return [node.value] if isinstance(node, ast.Constant) and node.value else []


def read(path: Path) -> Catalog:
    with path.open("rb") as file:
        return read_po(file, abort_invalid=True)


def write(path: Path, catalogue: Catalog) -> None:
    for message in catalogue:
        message.flags.discard("python-format")  # Babel takes `5% of` for one
    with path.open("wb") as file:
        write_po(file, catalogue, width=120, include_lineno=False, ignore_obsolete=True)


def update(path: Path, wanted: Catalog) -> None:
    catalogue = read(path) if path.exists() else _new(path.stem)
    catalogue.update(wanted, no_fuzzy_matching=True, update_creation_date=False)
    write(path, catalogue)


def _new(language: str) -> Catalog:
    about = {
        "project": "Greenroom",
        "version": "1",
        "msgid_bugs_address": "none",
        "last_translator": "a language model",
    }
    new = Catalog(language, language_team="none", fuzzy=False, **about)
    new.header_comment, new.revision_date = HEADER.format(language=new.locale.english_name), new.creation_date
    return new


def faults(catalogue: Catalog, wanted: Catalog) -> Iterator[str]:
    present = {message.id: message for message in catalogue if message.id}
    needed = [message.id for message in wanted if message.id]
    yield from (f"{text!r} is no longer used" for text in sorted(present.keys() - set(needed), key=str))
    for text in needed:
        if fault := fault_of(present[text], catalogue) if text in present else "is missing":
            yield f"{text!r} {fault}"


def fault_of(message: Message, catalogue: Catalog) -> str:
    forms = [message.string] if isinstance(message.string, str) else list(message.string or [""])
    if message.fuzzy or not any(forms):
        return "is not translated"
    if len(forms) != (needed := catalogue.num_plurals if message.pluralizable else 1) or not all(forms):
        return f"needs {needed} plural forms"
    one, many = message.id if message.pluralizable else (message.id, message.id)
    form_for = c2py(catalogue.plural_expr)
    for number, form in enumerate(forms):
        # Only a form that is for 1 alone may do without the number: Russian's is for 21 too.
        singular = message.pluralizable and [n for n in range(200) if form_for(n) == number] == [1]
        try:
            kept = _fixed_parts(form)
        except ValueError:
            return "has a stray brace"
        if lost := (_fixed_parts(one) - {"{count}"} if singular else _fixed_parts(many)) - kept:
            return f"loses {min(lost)}"
        if invented := kept - _fixed_parts(one) - _fixed_parts(many):
            return f"invents {min(invented)}"
    return ""


def _fixed_parts(text: str) -> set[str]:
    fields = [(name, spec) for _, name, spec, _ in Formatter().parse(text) if name is not None]
    return {*(f"{{{name}:{spec}}}" if spec else f"{{{name}}}" for name, spec in fields), *VERBATIM.findall(text)}


def main(arguments: list[str]) -> None:
    wanted, paths = template(), sorted(CATALOGUES.glob("*.po"))
    if arguments != ["--check"]:
        for path in [*paths, *(CATALOGUES / f"{language}.po" for language in arguments)]:
            update(path, wanted)
    elif found := [f"{path.name}: {fault}" for path in paths for fault in faults(read(path), wanted)]:
        advice = f"{len(found)} faults. Run `uv run python -m docs.catalogues`, then translate what is empty."
        sys.exit("\n".join([*found[:50], advice]))


if __name__ == "__main__":
    main(sys.argv[1:])
