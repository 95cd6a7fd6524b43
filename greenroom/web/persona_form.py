"""A persona as a form, and back. The controls follow from the schema, so a new key has one at once."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin

from pydantic import BaseModel, ValidationError

from greenroom.bot.base.messages import UserError
from greenroom.bot.personas.files import reason_for
from greenroom.bot.personas.lore_keys import split_keys
from greenroom.web.forms import Typed

Model = TypeVar("Model", bound=BaseModel)
Kind = Literal["line", "text", "number", "switch", "choice", "words", "texts", "pairs", "json", "group", "entries"]

ONE_LINE = {"id", "name", "description", "avatar", "voice", "model"}
SHORT_ITEMS = {"aliases", "tools", "keys", "secondary_keys", "groups"}
NOT_TYPED = {"picture"}  # it is uploaded
PAIR = ("name", "text")
LABELS = {
    "greetings": "Other greetings",
    "avatar": "Avatar address",
    "max_tokens": "Longest reply",
    "depth_prompt": "Standing note",
    "card": "Kept from the card",
}


@dataclass(frozen=True)
class Control:
    key: str
    kind: Kind
    hint: str
    model: type[BaseModel] | None = None  # of a group, or of each of its entries
    options: tuple[str, ...] = ()
    optional: bool = False

    @property
    def label(self) -> str:
        return LABELS.get(self.key, self.key.replace("_", " ").capitalize())

    @property
    def parts(self) -> dict[str, "Control"]:
        return controls_of(self.model) if self.model else {}


@cache
def controls_of(model: type[BaseModel]) -> dict[str, Control]:
    fields = {key: field for key, field in model.model_fields.items() if key not in NOT_TYPED}
    return {key: _control(key, field.annotation, field.description or "") for key, field in fields.items()}


def _control(key: str, shape: Any, hint: str, optional: bool = False) -> Control:
    origin, inner = get_origin(shape), get_args(shape)
    if origin is Annotated or (origin in (Union, UnionType) and inner[1:] == (NoneType,)):
        return _control(key, inner[0], hint, optional or origin is not Annotated)
    if origin is Literal:
        return Control(key, "choice", hint, options=inner, optional=optional)
    if isinstance(shape, type) and not origin and issubclass(shape, BaseModel):
        return Control(key, "group", hint, shape, optional=optional)
    if origin is list and (item := _control("", inner[0], "")).kind in ("group", "text"):
        return Control(key, "entries" if item.model else "words" if key in SHORT_ITEMS else "texts", hint, item.model)
    kinds: dict[Any, Kind] = {bool: "switch", int: "number", float: "number", dict[str, str]: "pairs"}
    return Control(key, ("line" if key in ONE_LINE else "text") if shape is str else kinds.get(shape, "json"), hint)


def as_typed(model: type[BaseModel], value: BaseModel | None, prefix: str = "") -> dict[str, str]:
    """The fields of a value, or of a new one. Entries are many, so the caller adds those that it shows."""
    typed: dict[str, str] = {}
    for key, control in controls_of(model).items():
        default = None if (field := model.model_fields[key]).is_required() else field.default
        typed |= _fields(control, getattr(value, key, default), prefix + key)
    return typed


def _fields(control: Control, value: Any, name: str) -> dict[str, str]:
    match control.kind:
        case "group":
            assert control.model
            return as_typed(control.model, value, f"{name}.")
        case "entries":
            return {}
        case "texts":
            return {f"{name}.{row}": text for row, text in enumerate(value)}
        case "pairs":
            rows = enumerate(value.items())
            return {f"{name}.{row}.{part}": text for row, pair in rows for part, text in zip(PAIR, pair, strict=True)}
        case "words":
            return {name: ", ".join(value or ())}
        case "switch":
            return {name: "on" if value else ""}
        case "json":
            return {name: json.dumps(value, ensure_ascii=False, indent=2, default=str) if value else ""}
    return {name: "" if value is None else str(value)}


def rows_in(names: Iterable[str], name: str) -> list[int]:
    """The numbers of a list's rows that the form has."""
    steps = {field.removeprefix(f"{name}.").partition(".")[0] for field in names if field.startswith(f"{name}.")}
    return sorted(int(step) for step in steps if step.isdecimal() and len(step) < 9)


def read(model: type[Model], base: Model | None, form: Typed, prefix: str = "") -> Model | None:
    """`base` with what was changed in the form, or None with the form's errors set.

    What the form leaves out or leaves as it was stays exactly as it is, even where a field could not spell it.
    """
    values, errors = {} if base is None else dict(vars(base)), len(form.errors)
    for key, control in controls_of(model).items():
        name, before = prefix + key, getattr(base, key, None)
        if not any(field == name or field.startswith(f"{name}.") for field in form.values):
            continue
        with form.checking(name):
            if control.model:
                values[key] = _read_models(control, before, form, name)
                continue
            typed = _value(control, form.values, name)
            if base is None or typed != _value(control, _fields(control, before, name), name):
                values[key] = typed
    try:
        valid = model.model_validate({key: value for key, value in values.items() if value is not None})
    except ValidationError as error:
        for problem in error.errors():
            reason = reason_for(problem)
            form.errors.setdefault(prefix + str(problem["loc"][0]) if problem["loc"] else "", _sentence(reason))
        return None
    return valid if len(form.errors) == errors else None


def _read_models(control: Control, before: Any, form: Typed, name: str) -> Any:
    assert control.model
    if control.kind == "group":
        blank = control.optional and is_blank(control, form, name)
        return None if blank else read(control.model, before, form, f"{name}.")
    entries = dict(enumerate(before or ()))
    for row in rows_in(form.values, name):
        if form[f"{name}.{row}.remove"] or (row not in entries and is_blank(control, form, f"{name}.{row}")):
            entries.pop(row, None)
        else:
            entries[row] = read(control.model, entries.get(row), form, f"{name}.{row}.")
    return [entry for entry in entries.values() if entry]


def is_blank(control: Control, form: Typed, name: str) -> bool:
    worded = (key for key, part in control.parts.items() if part.kind in ("line", "text", "words"))
    return not any(form[f"{name}.{key}"].strip() for key in worded)


def _value(control: Control, typed: Mapping[str, str], name: str) -> Any:
    """What the schema is given, or None for the key's default."""
    text = typed.get(name, "").strip()
    match control.kind:
        case "switch":
            return text.lower() not in ("", "false", "off")
        case "texts":
            return [text for row in rows_in(typed, name) if (text := typed.get(f"{name}.{row}", "").strip())] or None
        case "pairs":
            return _pairs(typed, name) or None
        case "words" if control.key == "aliases":  # the others' own validators split them
            return [word.strip() for word in split_keys(text)] or None
        case "number" if text.startswith(("0,", "1,", "2,")) and control.key == "temperature":
            return text.replace(",", ".")
        case "json" if text:
            try:
                return json.loads(text)
            except (ValueError, RecursionError) as error:
                raise UserError(f"This is not valid JSON: {error}.") from None
    return text or None


def _pairs(typed: Mapping[str, str], name: str) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for row in rows_in(typed, name):
        key, text = (typed.get(f"{name}.{row}.{part}", "").strip() for part in PAIR)
        if text and not key:
            raise UserError("Each of these needs a name.")
        if key in pairs:
            raise UserError(f"{key} is given twice.")
        if key:
            pairs[key] = text
    return pairs


def place_of(name: str) -> str:
    """A field's name in words, for an error that is not shown beside it."""
    rows_counted = re.sub(r"\.entries\.(\d{1,8})", lambda row: f" entry {int(row[1]) + 1}", name)
    return _sentence(rows_counted.replace(".", ", ").replace("_", " "))


def _sentence(reason: str) -> str:
    return reason[0].upper() + reason[1:]
