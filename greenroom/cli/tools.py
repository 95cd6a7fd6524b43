"""`greenroom tools`."""

import typer

from greenroom.cli import common

app = typer.Typer()


@app.command()
def tools() -> None:
    """List the tools, the MCP servers and the plugins, and say why any is off."""
    for line in common.run(_lines()):
        print(line)


async def _lines() -> list[str]:
    from greenroom.bot.base.settings import load_settings
    from greenroom.bot.base.text import shorten
    from greenroom.bot.reply import plugins
    from greenroom.bot.reply.feature import all_tools, features, running_features
    from greenroom.bot.reply.offering import unknown_names, why_off
    from greenroom.wiring import open_services

    settings = load_settings()
    async with open_services(settings, model=False) as services, running_features(services):
        status = [line for one in features() if one.tool_status for line in await one.tool_status(services)]
        known = list(all_tools(services).values())
    lines = []
    for tool in known:
        state = f"off: {why}" if (why := why_off(settings, tool)) else "on, with Confirm" if tool.confirm else "on"
        lines.append(f"{tool.name} ({state}): {shorten(tool.description, 100)}")
    lines += [f"GREENROOM_TOOLS names {name}, which is no tool." for name in unknown_names(settings.tools, known)]
    if settings.local_model and not settings.model:
        lines.append(
            "The demo model cannot use tools. GREENROOM_MODEL=HuggingFaceTB/SmolLM3-3B is a local one that can."
        )
    return [*lines, *status, *(f"Plugin {name}: {state}" for name, state in plugins.report.items())]
