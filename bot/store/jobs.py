"""Asking for slow work. The request is part of the caller's transaction, so a crash cannot lose it."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from time import time
from typing import Literal

import orjson

from greenroom.bot.store.keys import Key
from greenroom.bot.store.types import Transaction

DUE = Key("jobs:due")
# Each lane has its own slots, so none can starve another. With Edge only its holder works `index`, and only a process
# that has a model works `model`.
JobLane = Literal["index", "model", "jobs"]
Work = Callable[..., Awaitable[object]]


def defer(tx: Transaction, name: str, *arguments: str | int, delay: float = 0) -> None:
    """Have the job `name` run at least once, after `delay` seconds. Equal requests that still wait become one.

    Arguments are ids, never people's words: erasing the record must be enough to erase them from the queue.
    """
    tx.zadd(DUE, {orjson.dumps([name, *arguments]): time() + delay}, lt=True)


@dataclass(frozen=True)
class Job:
    name: str
    lane: JobLane
    run: Work
    gives_up: bool = False


def job(name: str, lane: JobLane = "jobs", gives_up: bool = False) -> Callable[[Work], Job]:
    """Declare `async def work(services, *ids)` as a job. It may run more than once, so it must be idempotent.

    Its name, lane and arguments wait in Redis, so a later release must go on taking them.
    One that `gives_up` is called with `hopeless=True` if it keeps bringing its process down, to tell whoever waits.
    """
    return partial(Job, name, lane, gives_up=gives_up)
