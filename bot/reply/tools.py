"""What a model may call: how a tool is declared, and what it may return."""

import inspect
import re
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, TypeAlias, get_args, get_origin, get_type_hints

from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model
from pydantic.json_schema import GenerateJsonSchema

from greenroom.bot.base.messages import Notice, Source, UserError
from greenroom.bot.base.settings import Settings
from greenroom.bot.reply.request import Request

NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")  # what model servers take


@dataclass(frozen=True)
class ToolResult:
    """A tool may also return just the `text`, the `sources` or the `receipt`. UserError tells the model what failed."""

    text: str = ""  # for the model, which is told the receipt if there is neither this nor a source
    sources: Sequence[Source] = ()  # numbered for the model, and cited under the reply by code
    receipt: Notice | None = None  # shown under the reply whatever the model says, with its files and buttons
    final: bool = False  # no words need follow. If the persona said none, `text` is remembered as its turn
    turns: Sequence[int] = ()  # stored turns that it drew on, besides its sources', so that erasure reaches the reply
    documents: Sequence[str] = ()  # and stored files
    work: str = ""  # how it was found, for /why

    @classmethod
    def of(cls, returned: "Returned") -> "ToolResult":
        if isinstance(returned, ToolResult):
            return returned
        if isinstance(returned, Notice):
            return cls(receipt=returned)
        if isinstance(returned, list | tuple) and all(isinstance(item, Source) for item in returned):
            return cls("" if returned else "Nothing was found.", returned)
        return cls("" if returned is None else str(returned))


Returned: TypeAlias = ToolResult | str | Notice | Sequence[Source] | None
Run: TypeAlias = Callable[..., Awaitable[Returned]]


@dataclass(frozen=True, kw_only=True)
class tool:  # a decorator, and so in lower case
    """Declare `async def name(request, ...)`. The model is shown the docstring, and a schema made from the signature.

    `Annotated[str, "words"]` describes an argument. A tool that `stores`, `changes`, `spends` or `sends` runs alone and
    once for the same arguments, and waits for Confirm when outside text is in the turn.
    """

    name: str = ""
    stores: bool = False  # it changes data, and only through `request.tx`, which commits with the turn
    changes: bool = False  # it changes something by itself, at once
    spends: bool = False  # it costs money
    sends: bool = False  # its arguments go to someone else's program
    confirm: bool = False  # it always waits for Confirm
    outside: bool = True  # its result may hold words that neither code nor the asker wrote
    # Given the same arguments: what Confirm shows under them. It changes nothing, and may raise UserError.
    preview: Callable[..., Awaitable[str]] | None = None
    needs: Callable[[Settings], str] | None = None  # what the operator has yet to set for it, if anything
    available: Callable[[Request], bool] | None = None  # whether this asker may have it in this chat
    does: str = ""  # such as "set reminders": without the tool, the persona is told that it cannot
    command: str = ""  # such as "/remind": what the persona then points to
    progress: str = ""  # the status line while it runs
    seconds: float = 60

    def __call__(self, run: Run) -> "Tool":
        if not inspect.iscoroutinefunction(run) or not run.__doc__:
            raise TypeError(f"The tool {run.__name__} must be an async function with a docstring.")
        shape = _shape(run)
        schema = shape.model_json_schema(schema_generator=_WithoutTitles)
        del schema["title"], schema["additionalProperties"]  # each word here is paid for in every prompt
        named = replace(self, name=self.name or run.__name__)
        return Tool(**vars(named), run=run, description=" ".join(run.__doc__.split()), schema=schema, shape=shape)

    def with_schema(self, description: str, schema: Mapping[str, Any], run: Run) -> "Tool":
        """A tool that is known only at run time. `run(request, arguments)` gets them as a dict, unchecked."""
        schema = {"type": "object", "properties": {}, **schema}
        return Tool(**vars(self), run=run, description=description, schema=schema, shape=None)


@dataclass(frozen=True, kw_only=True)
class Tool(tool):
    run: Run
    description: str
    schema: Mapping[str, Any]
    shape: type[BaseModel] | None

    def __post_init__(self) -> None:
        if not NAME.fullmatch(self.name):
            raise ValueError(f"A tool's name is up to 64 letters, digits, _ and -, which {self.name!r} is not.")

    @property
    def acts_at_once(self) -> bool:
        """What it does stays done, even if the turn is never committed."""
        return self.changes or self.spends or self.sends

    @property
    def has_effects(self) -> bool:
        return self.stores or self.confirm or self.acts_at_once

    @property
    def definition(self) -> dict[str, Any]:
        function = {"name": self.name, "description": self.description, "parameters": self.schema}
        return {"type": "function", "function": function}

    def checked(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """The arguments as JSON values, in one form for one meaning. UserError says what is wrong with them."""
        if not self.shape:
            return dict(arguments)
        fields = self.shape.model_fields
        # Models write null for an argument that they mean to leave out.
        given = {name: value for name, value in arguments.items() if value is not None or name not in fields}
        try:
            return self.shape.model_validate(given).model_dump(mode="json", exclude_defaults=True)
        except ValidationError as error:
            faults = [f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors()[:5]]
            raise UserError(f"Wrong arguments. {'; '.join(faults)}.") from None  # for the model

    def apply(self, function: Callable[..., Awaitable[Any]], request: Request, arguments: Mapping[str, Any]) -> Any:
        """Call `run` or `preview` with checked arguments."""
        if not self.shape:
            return function(request, dict(arguments))
        return function(request, **dict(self.shape.model_validate(arguments)))


class _WithoutTitles(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def _shape(run: Run) -> type[BaseModel]:
    hints, fields = get_type_hints(run, include_extras=True), dict[str, Any]()
    for name, parameter in list(inspect.signature(run).parameters.items())[1:]:
        kind = hints.get(name, str)
        notes = [note for note in get_args(kind)[1:] if isinstance(note, str)] if get_origin(kind) is Annotated else []
        default: Any = ... if parameter.default is parameter.empty else parameter.default
        fields[name] = (kind, Field(default, description=notes[0]) if notes else default)
    config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, str_strip_whitespace=True)
    return create_model(run.__name__, __config__=config, **fields)
