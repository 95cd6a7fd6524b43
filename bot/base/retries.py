"""Retries through tenacity, for calls that are made often and nearly always succeed."""

from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from tenacity import AsyncRetrying, RetryCallState, retry_if_exception_type, stop_after_attempt, stop_never

T = TypeVar("T")


async def with_retries(
    call: Callable[[], Awaitable[T]],
    on: type[Exception] | tuple[type[Exception], ...],
    wait: Callable[[RetryCallState], float],
    tries: int = 0,
    report: Callable[[Any], None] | None = None,
    report_at: int = 1,
) -> T:
    """Repeat `call` while it raises `on`, without end unless `tries` is given. Failure `report_at` is reported."""
    try:
        return await call()  # outside tenacity, which costs more than many of these calls
    except on as error:
        first = [error]

    async def attempt() -> T:
        if first:
            raise first.pop()
        return await call()

    return await AsyncRetrying(
        retry=retry_if_exception_type(on),
        wait=wait,
        stop=stop_after_attempt(tries) if tries else stop_never,
        before_sleep=lambda state: report(outcome(state)) if report and state.attempt_number == report_at else None,
        reraise=True,
    )(attempt)


def outcome(state: RetryCallState) -> Any:
    """What the last attempt raised or returned."""
    assert state.outcome
    return state.outcome.exception() or state.outcome.result()
