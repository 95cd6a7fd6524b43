"""What the pages see of the process that serves them."""

from dataclasses import dataclass, field

from aiohttp import web

from greenroom.bot.reply.services import Services
from greenroom.web.guard import Guard


@dataclass
class Console:
    guard: Guard = field(default_factory=Guard)
    services: Services | None = None  # none while the bot starts, or if it cannot
    flashes: dict[str, str] = field(default_factory=dict)  # by session: what the next page says was done


CONSOLE = web.AppKey("console", Console)


class NotRunning(Exception):
    """The page needs the bot's stores, which are not open."""


def services_of(request: web.Request) -> Services:
    """Ask on each request: the first run replaces them when it saves new settings."""
    if not (services := request.app[CONSOLE].services):
        raise NotRunning
    return services
