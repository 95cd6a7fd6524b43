"""Seeing which tools are on offer, and running the calls that were confirmed."""

from dataclasses import replace

import orjson

from greenroom.bot.base.language import tr
from greenroom.bot.base.messages import Notice, Source
from greenroom.bot.base.text import shorten
from greenroom.bot.reply import Ask, Request, Result, calling, command, features
from greenroom.bot.reply.feature import all_tools
from greenroom.bot.reply.linking import cite
from greenroom.bot.reply.offering import as_persona, usable_by, why_not
from greenroom.bot.reply.respond import respond

GO_ON = "The person has confirmed your tool calls, and the sources are their results. Answer their request from them."


@command("Tools", menu="help", lane="quick", private=True)
async def tools(request: Request) -> Notice:
    """List what the persona can do here when you ask in your own words."""
    services, name = request.services, request.persona.name
    reasons = [(tool, why_not(request, tool)) for tool in all_tools(services).values()]
    allowed = [tool for tool, reason in reasons if not reason]
    offer, cause = usable_by(services, request.setup.model(request.persona), allowed)
    usable = offer.tools.values()
    lines = [
        tr(
            "Ask {name} in your own words. These tools are on offer:" if usable else "{name} has no tools here.",
            name=name,
        )
    ]
    for tool in usable:
        lines.append(f"• {tool.name}: {shorten(tr(tool.description), 100)}" + f" ({tool.command})" * bool(tool.command))
    if cause or not request.state.tools:
        lines.append((cause or tr("/settings tools on turns them on.")) + " " + tr("The commands in /help still work."))
    # What is closed to someone is not named to them.
    elif off := [(tool, why) for tool, why in reasons if why and (not tool.available or tool.available(request))]:
        lines += ["", tr("Off:"), *(f"• {tool.name}: {why}" for tool, why in off)]
    for feature in features() if request.admin and request.chat.private else ():
        lines += await feature.tool_status(services) if feature.tool_status else []
    return Notice("\n".join(lines))


@command(None, name=calling.CONFIRMED)
async def confirmed_tools(request: Request, calls: str) -> Result:
    """Run the calls that Confirm showed, if the asker may still have them."""
    known, receipts, sources, speaker = all_tools(request.services), list[Notice](), list[Source](), request.persona
    request.effects.keep()  # the button is used up, whatever follows
    for persona_id, name, arguments in orjson.loads(calls):
        speaker = next((persona for persona in request.roster if persona.id == persona_id), request.persona)
        if speaker not in request.cast and request.chat.private:
            request.intent = replace(request.intent, cast=[*request.cast, speaker])
        asking, tool = as_persona(request, speaker), known.get(name)
        if not tool or why_not(asking, tool):
            receipts.append(Notice(tr("{name} is no longer on offer here, so it was not run.", name=name)))
            continue
        outcome = await calling.run(asking, tool, arguments)
        result = outcome.result
        if outcome.error:
            receipts.append(Notice(tr("{name} failed: {reason}", name=name, reason=outcome.error)))
        else:
            receipts.append(result.receipt or Notice(tr("{name}: done.", name=name)))
        if not (result.receipt or result.final):
            sources += [*result.sources, *([Source(name, result.text)] if result.text else [])]
    await request.screen.notify(calling.together(receipts) or Notice())
    if sources and speaker in request.cast:
        ask = Ask("", sources, GO_ON, conclude=lambda words, fitted: cite(words, fitted, ""), tools=True)
        await respond(request, ask, [speaker])
    return None
