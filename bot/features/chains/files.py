"""Reading the files that authors write, and naming their mistakes by file and key."""

import re
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ValidationError

from greenroom.bot.base.messages import UserError
from greenroom.bot.base.text import decode_text

Shape = TypeVar("Shape", bound=BaseModel)
MOST_BYTES = 5 << 20
MOST_PROBLEMS = 10
# What pasting leaves in a file, where YAML's own message would not tell.
HINTS = {
    r"^ *\t": " Indent with spaces, not tabs.",
    r"^```": " Remove the ``` lines.",
    r"(^ *|:)\xa0": " Replace the file's no-break spaces with ordinary ones.",
}


class _AsWritten(yaml.SafeLoader):
    """YAML 1.1 would read `no`, `1.10`, `007` and `12:30` as something else, and let a key be given twice."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for name, _ in node.value:
            if isinstance(name, yaml.ScalarNode):
                if name.value in seen:
                    raise yaml.MarkedYAMLError(problem=f"{name.value} is given twice", problem_mark=name.start_mark)
                seen.add(name.value)
        return super().construct_mapping(node, deep)

    def scalar(self, node: yaml.ScalarNode) -> Any:
        return {"true": True, "false": False}.get(node.value, node.value)


for _kind in ("bool", "int", "float", "timestamp", "value"):
    _AsWritten.add_constructor(f"tag:yaml.org,2002:{_kind}", _AsWritten.scalar)


def read_text(path: Path) -> str:
    """Raises UserError."""
    try:
        if path.stat().st_size > MOST_BYTES:
            raise UserError(f"it is over {MOST_BYTES >> 20} MB.")
        return decode_text(path.read_bytes())
    except (OSError, ValueError, UserError) as error:
        reason = f"{error.strerror}." if isinstance(error, OSError) else str(error)
        raise UserError(f"{path} cannot be read: {reason[:1].lower()}{reason[1:]}") from None


def read_yaml(path: Path, shape: type[Shape]) -> Shape:
    """Numbers and dates arrive as text, for `shape` to convert. Raises UserError."""
    text = read_text(path)
    try:
        data = yaml.load(text, _AsWritten)
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        problem = getattr(error, "problem", None) or "it is not YAML"
        hint = next((hint for sign, hint in HINTS.items() if re.search(sign, text, re.M)), "")
        raise UserError(f"{path}{f', line {mark.line + 1}' if mark else ''}: {problem}.{hint}") from None
    if not isinstance(data, dict):
        raise UserError(f"{path}: it should hold keys and their values, such as `name: value`.")
    try:
        return shape.model_validate(data)
    except ValidationError as error:
        raise mistakes(
            path, [_problem(found["loc"], found["type"], found["msg"]) for found in error.errors()]
        ) from None


def mistakes(path: Path, problems: list[str]) -> UserError:
    lines = [f"{path}: {problem}" for problem in dict.fromkeys(problems)]
    more = [f"And {len(lines) - MOST_PROBLEMS} more."] if len(lines) > MOST_PROBLEMS else []
    return UserError("\n".join(lines[:MOST_PROBLEMS] + more))


def _problem(place: tuple[int | str, ...], kind: str, message: str) -> str:
    where = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in place).lstrip(".")
    said = {"missing": "it is missing", "model_type": "it should hold keys and their values"}.get(kind, message)
    said = re.sub(r"^(Input|String|List)\b", "it", said.removeprefix("Value error, ")).replace(" after validation", "")
    return f"{where}{': ' if where else ''}{said}{'' if said.endswith(('.', '?')) else '.'}"
