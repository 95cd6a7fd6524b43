"""What the commands share: the console, the settings, and errors as sentences."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Coroutine, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TypeVar

import typer

from greenroom.console import errors

if TYPE_CHECKING:
    from greenroom.bot.base.settings import Settings
    from greenroom.bot.reply.services import Services

T = TypeVar("T")


@contextmanager
def explained() -> Iterator[None]:
    """End with a sentence and status 1, not a traceback, for whatever the operator can mend."""
    from redis.exceptions import RedisError

    from greenroom.bot.base.messages import UserError
    from greenroom.bot.store import describe_failure

    try:
        yield
    except UserError as error:
        errors.print(str(error), style="red")
        raise typer.Exit(1) from None
    except RedisError as error:
        errors.print(describe_failure(error), style="red")
        raise typer.Exit(1) from None
    except BrokenPipeError:
        raise
    except OSError as error:
        if not error.strerror:
            raise
        errors.print(f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}.", style="red")
        raise typer.Exit(1) from None


def settings(quiet: bool = True) -> Settings:
    """Read the settings, warn of misspelt ones, and set up logging."""
    from greenroom.bot.base.settings import load_settings, misspelt, read_environment
    from greenroom.logs import set_up_logging

    with explained():
        environment = read_environment()
        for warning in misspelt(environment):
            errors.print(warning, style="yellow")
        loaded = load_settings(environment)
    set_up_logging(loaded, quiet)
    return loaded


def run(work: Coroutine[Any, Any, T]) -> T:
    import uvloop

    from greenroom.signals import interruptible

    with explained():
        return uvloop.run(interruptible(work))


def with_services(work: Callable[[Services], Awaitable[T]], model: bool = False) -> T:
    """Run `work` with the stores open and jobs running. Ask for `model` if it calls one."""
    loaded = settings()

    async def opened() -> T:
        from greenroom.wiring import open_services
        from greenroom.workers.runner import running_jobs

        async with open_services(loaded, model) as services, running_jobs(services):
            return await work(services)

    return run(opened())
