"""Which tools a persona is offered, and what it is told about the rest."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from greenroom.bot.base.language import ENGLISH, speaking, tr
from greenroom.bot.base.settings import Settings
from greenroom.bot.base.text import listed
from greenroom.bot.models.quirks import NoTools
from greenroom.bot.personas.schema import Persona
from greenroom.bot.reply.feature import all_tools
from greenroom.bot.reply.request import Request
from greenroom.bot.reply.services import Services
from greenroom.bot.reply.tools import Tool

log = logging.getLogger(__name__)

LIST_SHARE = 0.5  # of a prompt's budget: the most that the list of tools may take
CANNOT = "{model}, or its server, cannot use tools. Choose one that can, or set GREENROOM_TOOLS=none."
REFUSED = "The server of {model} refused a request for one of its tools. GREENROOM_TOOLS can leave that one out."
WITH_TOOLS = "Use a tool only when the message needs one. Never say that you did something unless a tool did it."


@dataclass(frozen=True)
class Offer:
    tools: Mapping[str, Tool] = field(default_factory=dict)
    tokens: int = 0
    advice: Sequence[str] = ()  # for the prompt: the fullest wording first

    @property
    def definitions(self) -> list[dict[str, Any]]:
        return [tool.definition for tool in self.tools.values()]


def offer_for(request: Request, persona: Persona, model: str, refused: bool = False) -> Offer:
    """It does not depend on the message, so that the beginning of the prompt stays the same, and caches hit."""
    services, request = request.services, as_persona(request, persona)
    known = all_tools(services).values()
    offer, cause = usable_by(services, model, [tool for tool in known if not (refused or why_not(request, tool))])
    _tell_operator(services, model, cause)
    missing = [tool for tool in known if tool.does and tool.name not in offer.tools]
    return replace(offer, advice=_advice(services.settings, bool(offer.tools), missing))


def note_refusal(services: Services, model: str, refusal: NoTools) -> None:
    """The model has answered without the tools that were refused, so they were the cause."""
    services.models.quirks(model).toolless |= refusal.lasting
    _tell_operator(services, model, (CANNOT if refusal.lasting else REFUSED).format(model=model))


def _tell_operator(services: Services, model: str, cause: str) -> None:
    told = services.models.quirks(model).told_without_tools
    if cause and cause not in told:
        told.add(cause)
        log.warning("%s Without tools, personas talk on and point to the commands.", cause)


def as_persona(request: Request, persona: Persona) -> Request:
    return replace(request, intent=replace(request.intent, persona=persona))


def usable_by(services: Services, model: str, tools: list[Tool]) -> tuple[Offer, str]:
    """The tools, or none of them and why."""
    models = services.models
    if tools and models.quirks(model).toolless:
        return Offer(), CANNOT.format(model=model)
    tokens = models.measure_tools([tool.definition for tool in tools])
    if tokens > LIST_SHARE * models.budget(model):
        return Offer(), (
            f"The list of tools is too long for the window of {model}. "
            "Raise GREENROOM_CONTEXT_TOKENS, or name fewer tools in GREENROOM_TOOLS."
        )
    return Offer({tool.name: tool for tool in tools}, tokens), ""


def why_off(settings: Settings, tool: Tool) -> str:
    """What keeps it from every chat, if anything."""
    if not is_named(tool, settings.tools):
        return tr("not in GREENROOM_TOOLS")
    return tr("needs {needed}", needed=needed) if tool.needs and (needed := tool.needs(settings)) else ""


def why_not(request: Request, tool: Tool) -> str:
    """What keeps it from this persona, asker or chat, if anything."""
    if reason := why_off(request.services.settings, tool):
        return reason
    if not request.state.tools:
        return tr("off in this chat")
    if request.persona.tools is not None and not is_named(tool, request.persona.tools):
        return tr("not among {name}'s tools", name=request.persona.name)
    return tr("not open to you here") if tool.available and not tool.available(request) else ""


def is_named(tool: Tool, names: Iterable[str]) -> bool:
    """A name that ends in `*` stands for all that begin so, such as one MCP server's."""
    own = tool.name.lower()
    return any(
        name in ("all", own) or (name.endswith("*") and own.startswith(name[:-1])) for name in map(str.lower, names)
    )


def unknown_names(names: Iterable[str], tools: Sequence[Tool]) -> list[str]:
    return [name for name in names if name.lower() != "none" and not any(is_named(tool, [name]) for tool in tools)]


def _advice(settings: Settings, has_tools: bool, missing: Sequence[Tool]) -> list[str]:
    by_command = [tool for tool in missing if tool.command and not (tool.needs and tool.needs(settings))]
    pointers = dict.fromkeys(f"{tool.does} ({tool.command})" for tool in by_command)
    impossible = dict.fromkeys(tool.does for tool in missing if tool not in by_command)
    sentences = [WITH_TOOLS] if has_tools else []
    with speaking(ENGLISH):  # the prompt is the same for every asker
        commanded, never = listed(list(pointers), "or"), listed(list(impossible), "or")
    if pointers:
        sentences.append(f"You cannot {commanded} yourself: if asked to, name that command.")
    if impossible:
        sentences.append(f"You cannot {never} here: if asked to, say so.")
    briefly = WITH_TOOLS if has_tools else "You cannot look up, save or schedule anything: if asked to, name /help."
    return [" ".join(sentences), briefly]
