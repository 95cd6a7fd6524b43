"""A Redis client whose callers share round trips.

Lending a connection for each command costs redis-py several times what the command does. Here, whatever is asked for
at the same moment goes out together on one connection, and the answers come back in that order.
"""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from hiredis import pack_command
from redis.asyncio import Redis
from redis.asyncio.client import Pipeline
from redis.asyncio.connection import AbstractConnection
from redis.client import EMPTY_RESPONSE, NEVER_DECODE
from redis.exceptions import ConnectionError as RedisUnreachable, ResponseError, WatchError

Command = tuple[tuple[Any, ...], dict[str, Any]]  # its words, and redis-py's options for reading the answer

LONGEST_SHARED = 300  # commands in a pipeline


def _goes_apart(words: Sequence[Any], options: dict[str, Any]) -> bool:
    """Whether it needs a connection of its own, since it would hold up the others or is read in a special way."""
    return words[0] == "BLPOP" or EMPTY_RESPONSE in options or NEVER_DECODE in options


class _Errand(NamedTuple):
    packed: bytes
    commands: int
    answers: asyncio.Future[list[Any]]


class MergingRedis(Redis):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._line: AbstractConnection = self.connection_pool.make_connection()  # type: ignore[no-untyped-call]
        self._waiting: list[_Errand] = []
        self._carrier: asyncio.Task[None] | None = None

    async def execute_command(self, *words: Any, **options: Any) -> Any:
        if _goes_apart(words, options):
            return await super().execute_command(*words, **options)  # type: ignore[no-untyped-call]
        return self.read([(words, options)], await self.exchange([words]))[0]

    def pipeline(self, transaction: bool = True, shard_hint: str | None = None) -> "MergedPipeline":
        return MergedPipeline(self, transaction)

    async def aclose(self, close_connection_pool: bool | None = None) -> None:
        if self._carrier:
            self._carrier.cancel()
            await asyncio.wait([self._carrier])
        await self._line.disconnect()
        await super().aclose(close_connection_pool)

    def exchange(self, commands: Sequence[Sequence[Any]]) -> asyncio.Future[list[Any]]:
        """Redis's bare answers, errors among them. Nobody else's commands come between these."""
        packed = b"".join([pack_command((*name.split(), *words)) for name, *words in commands])
        errand = _Errand(packed, len(commands), asyncio.get_running_loop().create_future())
        self._waiting.append(errand)
        if not self._carrier or self._carrier.done():
            self._carrier = asyncio.create_task(self._carry())
        return errand.answers

    def read(self, commands: Sequence[Command], answers: Sequence[Any]) -> list[Any]:
        """The answers as redis-py gives them, or the first error."""
        results = []
        for (words, options), answer in zip(commands, answers, strict=True):
            if isinstance(answer, ResponseError):
                raise answer
            reader: Any = self.response_callbacks.get(words[0])
            options.pop("keys", None)  # a hint for its cache, which the readers do not take
            results.append(reader(answer, **options) if reader else answer)
        return results

    async def _carry(self) -> None:
        while self._waiting:
            errands, self._waiting = self._waiting, []
            try:
                await self._round_trip(errands)
            except asyncio.CancelledError:
                _fail([*errands, *self._waiting], RedisUnreachable("The connection was closed."))
                raise
            except Exception as error:
                await self._line.disconnect(nowait=True)  # or the next errand would get what is left of these answers
                _fail(errands, error)

    async def _round_trip(self, errands: list[_Errand]) -> None:
        await self.connection_pool.ensure_connection(self._line)
        wanted = [errand for errand in errands if not errand.answers.cancelled()]
        await self._line.send_packed_command([errand.packed for errand in wanted])
        for errand in wanted:
            answers = []
            for _ in range(errand.commands):
                try:
                    answers.append(await self._line.read_response())
                except ResponseError as error:
                    answers.append(error)
            if not errand.answers.cancelled():
                errand.answers.set_result(answers)


def _fail(errands: Sequence[_Errand], error: Exception) -> None:
    for errand in errands:
        with suppress(asyncio.InvalidStateError):
            errand.answers.set_exception(error)


class MergedPipeline(Pipeline):
    def __init__(self, client: MergingRedis, transaction: bool) -> None:
        super().__init__(client.connection_pool, client.response_callbacks, transaction, None)
        self._client = client

    async def execute(self, raise_on_error: bool = True) -> list[Any]:
        commands: Any = self.command_stack
        apart = len(commands) > LONGEST_SHARED or any(_goes_apart(*command) for command in commands)
        if apart or self.connection or not (commands and raise_on_error):  # one that watches keys has a connection
            return await super().execute(raise_on_error)
        if self.is_transaction:
            return await self.execute_after()
        self.command_stack = []
        return self._client.read(commands, await self._client.exchange([words for words, _ in commands]))

    async def execute_after(self, *preamble: Sequence[Any]) -> list[Any]:
        """Run it as a transaction, straight after these commands. If they watch a key and change it, WatchError."""
        commands: Any = self.command_stack
        self.command_stack = []
        *queued, answers = await self._client.exchange([*preamble, ["MULTI"], *(w for w, _ in commands), ["EXEC"]])
        if answers is None:
            raise WatchError
        if isinstance(answers, ResponseError):  # which only says that an earlier one was refused
            raise next((one for one in queued[len(preamble) :] if isinstance(one, ResponseError)), answers)
        return self._client.read(commands, answers)
