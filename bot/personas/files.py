"""Reading a persona's YAML, with errors that name the file, the line and the field."""

import re
from pathlib import PurePath
from typing import Any

import yaml
from pydantic import ValidationError

from greenroom.bot.base.messages import UserError
from greenroom.bot.base.text import NotText, decode_text, did_you_mean
from greenroom.bot.personas.schema import Persona

SUFFIXES = (".yaml", ".yml")
MOST_VALUES = 200_000
PASTED_SPACES = re.compile(r"^[ \xa0-]*(?:[\w-]+:[ \xa0]+)?", re.M)  # web pages indent with no-break spaces


class _Loader(yaml.SafeLoader):
    """Reads `no`, `12:30` and `2024-01-01` as the words they are; the schema converts what it needs."""


_Loader.yaml_implicit_resolvers = {
    first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith((":null", ":merge"))]
    for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
}


def text_of(data: bytes) -> str:
    return PASTED_SPACES.sub(lambda found: found[0].replace("\xa0", " "), decode_text(data))


def parse_persona(data: bytes, filename: str) -> Persona:
    """Raises UserError. The id is the file's name, unless the file gives one."""
    try:
        loader = _Loader(text_of(data))
        root = loader.get_single_node()
        if not isinstance(root, yaml.MappingNode):
            raise UserError(f"{filename}, line 1: a persona needs at least the keys name and instructions.")
        _check(root, filename)
        fields = loader.construct_document(root)
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        line = mark.line + 1 if mark else 1
        hint = " Indent with spaces, not tabs." if "\\t" in str(error.problem) else ""
        hint = " Put quotes around text that holds a colon." if "mapping values" in str(error.problem) else hint
        raise UserError(f"{filename}, line {line}: this is not valid YAML ({error.problem}).{hint}") from None
    except (yaml.YAMLError, RecursionError, ValueError, NotText):
        raise UserError(f"{filename} is not valid YAML.") from None
    given = {str(name).strip().lower(): value for name, value in fields.items() if value is not None}
    try:
        return Persona.model_validate({"id": PurePath(filename).stem.lower()} | given)
    except ValidationError as error:
        problems = sorted(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
        raise UserError(_describe(problems[0], root, filename)) from None


def _check(root: yaml.MappingNode, filename: str) -> None:
    """Refuse a key given twice, which YAML would settle silently, and aliases that multiply without end."""
    pending: list[Any] = [root]
    for _ in range(MOST_VALUES):
        if not pending:
            return
        node = pending.pop()
        if isinstance(node, yaml.SequenceNode):
            pending += node.value
        elif isinstance(node, yaml.MappingNode):
            seen = set()
            for name, value in node.value:
                if str(name.value) in seen:
                    raise UserError(f"{filename}, line {name.start_mark.line + 1}, {name.value}: it is given twice.")
                seen.add(str(name.value))
                pending.append(value)
    raise UserError(f"{filename} holds more than {MOST_VALUES:,} values.")


def _describe(problem: Any, root: yaml.MappingNode, filename: str) -> str:
    path = problem["loc"]
    return f"{filename}, line {_line(root, path)}, {'.'.join(map(str, path))}: {reason_for(problem)}"


def reason_for(problem: Any) -> str:
    """One of pydantic's errors, as the end of a sentence about its key."""
    path = problem["loc"]
    if problem["type"] == "extra_forbidden":
        return "there is no such key." + (did_you_mean(str(path[0]), Persona.model_fields) if len(path) == 1 else "")
    if problem["type"] in ("missing", "string_too_short"):
        return "it is needed, and missing or empty."
    if problem["type"] in ("int_parsing", "float_parsing"):
        return f"it should be a {'whole ' * (problem['type'] == 'int_parsing')}number."
    said = problem["msg"].removeprefix("Value error, ").replace("Input should", "it should").rstrip(".")
    return f"{said[0].lower()}{said[1:]}."


def _line(node: Any, path: tuple[Any, ...]) -> int:
    line = node.start_mark.line
    for step in path:
        if isinstance(node, yaml.MappingNode):
            for name, value in node.value:
                if str(name.value).strip().lower() == str(step).lower():
                    line, node = name.start_mark.line, value
                    break
        elif isinstance(node, yaml.SequenceNode) and isinstance(step, int) and step < len(node.value):
            node = node.value[step]
            line = node.start_mark.line
    return int(line) + 1
