"""The console's application: the guard, the pages, their assets, and errors as sentences."""

import asyncio
import logging
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules

from aiohttp import web
from aiohttp.typedefs import Handler
from redis.exceptions import RedisError

from greenroom.bot.base.messages import UserError
from greenroom.bot.store import describe_failure
from greenroom.web import views
from greenroom.web.forms import UPLOAD_MEGABYTES
from greenroom.web.guard import add_headers
from greenroom.web.rendering import render
from greenroom.web.state import CONSOLE, Console, NotRunning

log = logging.getLogger(__name__)

STATIC = Path(__file__).with_name("static")
START_SECONDS = 20


def make_app(console: Console) -> web.Application:
    app = web.Application(
        middlewares=[console.guard.check, _wait_for_start, _explain], client_max_size=UPLOAD_MEGABYTES << 20
    )
    app[CONSOLE] = console
    app.on_response_prepare.extend([_revalidate_assets, add_headers])
    app.router.add_static("/static", STATIC)
    for module in iter_modules(views.__path__):
        app.add_routes(getattr(import_module(f"{views.__name__}.{module.name}"), "routes", ()))
    return app


async def _revalidate_assets(request: web.Request, response: web.StreamResponse) -> None:
    if isinstance(response, web.FileResponse) and request.path.startswith("/static/"):
        response.headers["Cache-Control"] = "private, no-cache"


@web.middleware
async def _wait_for_start(request: web.Request, handler: Handler) -> web.StreamResponse:
    """The link is printed at once, and the stores open a moment later."""
    if not request.path.startswith("/static/"):
        with suppress(TimeoutError):
            async with asyncio.timeout(START_SECONDS):
                await request.app[CONSOLE].ready.wait()
    return await handler(request)


@web.middleware
async def _explain(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except UserError as error:
        return _problem(request, 400, "That did not work", str(error))
    except NotRunning:
        return _problem(request, 503, "Greenroom is not running yet", "The Status page says what it is waiting for.")
    except RedisError as error:
        return _problem(request, 503, "Redis does not answer", describe_failure(error))
    except web.HTTPNotFound:
        return _problem(request, 404, "Nothing is here", "It may have been erased, or the address may be mistyped.")
    except web.HTTPRequestEntityTooLarge:
        return _problem(request, 413, "That is too large", f"The console takes {UPLOAD_MEGABYTES} MB at a time.")
    except (web.HTTPException, ConnectionResetError):
        raise
    except Exception:
        log.exception("The console failed on %s.", getattr(request.match_info.route.resource, "canonical", "a page"))
        return _problem(request, 500, "Something went wrong", "The fault is Greenroom's. The Status page has more.")


def _problem(request: web.Request, status: int, title: str, words: str) -> web.Response:
    """A script's request gets only the sentence, which is shown over the page so that nothing typed is lost."""
    if "HX-Request" in request.headers:
        response = render(request, "toast.html", status=status, words=words)
        response.headers.update({"HX-Retarget": "#toasts", "HX-Reswap": "innerHTML"})
        return response
    return render(request, "problem.html", status=status, title=title, words=words)
