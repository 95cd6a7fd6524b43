"""Keeps this process on the one index that Redis vouches for, and starts a new one when there is none."""

import asyncio
import fcntl
import logging
from contextlib import suppress
from pathlib import Path
from secrets import token_hex
from typing import IO

from redis.exceptions import RedisError

from greenroom.bot.base.settings import Settings
from greenroom.bot.base.tasks import stop
from greenroom.bot.index.borrowed import BorrowedVectors, lend
from greenroom.bot.index.embedder import BATCHES_AT_ONCE, Embedder
from greenroom.bot.index.points import TURNS
from greenroom.bot.index.server import ServerVectors
from greenroom.bot.index.state import LAYOUT, NO_KEYWORDS, NO_MEANING, STATE, State, mark_stale, read_state, wake_jobs
from greenroom.bot.index.vectors import IndexDown, OwnVectors, Vectors
from greenroom.bot.memory import transcript
from greenroom.bot.store import Key, Store, defer

log = logging.getLogger(__name__)

CHECK_EVERY = 2.0
LEASE_SECONDS = 15
# The data folder whose Edge index is in use, among those that share this Redis.
HOLDER = Key("index:holder", seconds=LEASE_SECONDS)
RENEWING = Key("index:renewing", seconds=LEASE_SECONDS)
EMBEDDER_IN_USE = Key("index:embedder", seconds=LEASE_SECONDS)

_HOLD = """
if (redis.call('GET', KEYS[1]) or ARGV[1]) ~= ARGV[1] then return 0 end
redis.call('SET', KEYS[1], ARGV[1], 'EX', ARGV[2])
return 1
"""
_RELEASE = "if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('DEL', KEYS[1]) end"


class IndexKeeper:
    def __init__(self, settings: Settings, redis: Store, embedder: Embedder) -> None:
        self.state = State()
        self.problem = ""  # why the store cannot be used just now
        self.own: OwnVectors | None = None  # None while another process holds the Edge index
        self.owning = asyncio.Event()
        self._settings, self._redis, self._embedder = settings, redis, embedder
        self._borrowed = BorrowedVectors(redis)
        self._checking = asyncio.Lock()
        self._checked = asyncio.Event()
        self._lock_file: IO[str] | None = None
        self._leases: dict[str, str] = {}
        self._lending: asyncio.Task[None] | None = None
        self._running: asyncio.Task[None] | None = None
        self._counted = False
        self._loads_seen = -1
        self._outvoted = False

    @property
    def vectors(self) -> Vectors:
        return self.own or self._borrowed

    @property
    def space(self) -> str:
        """The dense vector that this process can read and write, if any."""
        return self.state.space if self.state.space == self._embedder.space else ""

    @property
    def lanes(self) -> int:
        """How many jobs may embed a large backlog at once."""
        return NO_MEANING.lanes if self._settings.qdrant_url else BATCHES_AT_ONCE

    @property
    def behind_embedder(self) -> bool:
        return self._embedder.loads != self._loads_seen

    def start(self) -> None:
        """Not before the index is wanted, so that a command such as `export` never takes Edge from a starting bot."""
        if self._running is None:
            self._running = asyncio.create_task(self._run(), name="keep the index")

    async def checked(self) -> None:
        self.start()
        await self._checked.wait()

    async def check(self) -> None:
        """Catch up with Redis, the store and the embedder. If the store fails, `problem` says why."""
        self.start()
        async with self._checking:
            try:
                await self._check()
            except IndexDown as error:
                self.failed(error)
            finally:
                self._checked.set()

    async def follow(self) -> None:
        """Before a write: make sure that it goes to the generation and the vector that are in use."""
        await self.checked()
        state = await read_state(self._redis)
        if self.problem or self.behind_embedder or not state.trusted or state != self.state:
            await self.check()
        if self.problem:
            raise IndexDown(self.problem)

    def failed(self, error: IndexDown) -> None:
        if not self.problem:
            log.warning("The index is down (%s). Chat goes on without recall until it is back.", error.reason)
        self.problem = error.reason or "it failed"

    async def delete(self) -> bool:
        """Drop the index, for good as far as this process goes. False if that is left to the one that holds it."""
        if self._running:
            await stop(self._running)
        await mark_stale(self._redis)
        if self.own:
            await self.own.drop(self.state.generation)
        return self.own is not None

    async def close(self) -> None:
        if self._running:
            await stop(self._running)
        await self._let_go()
        with suppress(RedisError, OSError):
            for lease, value in self._leases.items():
                await self._redis.eval(_RELEASE, 1, lease, value)
        if self._lock_file:
            self._lock_file.close()

    async def _run(self) -> None:
        while True:
            try:
                await self.check()
            except (RedisError, OSError):
                pass  # others report a Redis outage
            except Exception:
                log.exception("The index could not be checked.")
            await asyncio.sleep(CHECK_EVERY)

    async def _check(self) -> None:
        loads = self._embedder.loads
        own = self._connect() if self._settings.qdrant_url else await self._hold_edge()
        if own is None:
            await self._await_holder()
            self.state = await read_state(self._redis)
        else:
            await self._open(own)
            await self._adopt_embedder(own)
            await self._lend(own)
            self.owning.set()
        if self.problem:
            log.info("The index is back, and is catching up.")
        if self.problem or (own and loads != self._loads_seen):
            await wake_jobs(self._redis, self.lanes)
        self.problem, self._loads_seen = "", loads

    def _connect(self) -> OwnVectors:
        if self.own is None:
            self.own = ServerVectors(self._settings.qdrant_url, self._settings.qdrant_api_key.get_secret_value())
        return self.own

    async def _hold_edge(self) -> OwnVectors | None:
        folder = self._settings.data_dir / "index"
        name = self._lock(folder)
        if not (name and await self._hold(HOLDER, name)):
            await self._let_go()
        elif self.own is None:
            from greenroom.bot.index.edge import EdgeVectors

            self.own = EdgeVectors(folder)
        return self.own

    def _lock(self, folder: Path) -> str:
        """The folder's name for itself, if this process has or can get its lock."""
        try:
            if self._lock_file is None:
                folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                # Beside the folder, so that deleting the index does not let a second process in.
                self._lock_file = folder.with_suffix(".lock").open("a+")
            fcntl.flock(self._lock_file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            self._lock_file.seek(0)
            if not (name := self._lock_file.read()):
                self._lock_file.write(name := token_hex(8))
                self._lock_file.flush()
        except BlockingIOError:
            return ""
        except OSError as error:
            raise IndexDown(f"{folder.parent} cannot be written: {error.strerror}") from None
        return name

    async def _hold(self, lease: str, value: str) -> bool:
        if held := bool(await self._redis.eval(_HOLD, 1, lease, value, LEASE_SECONDS)):
            self._leases[lease] = value
        return held

    async def _await_holder(self) -> None:
        """It may have started a moment before this process, and still be loading."""
        for _ in range(1 if self._checked.is_set() else 50):
            if await self._borrowed.is_served():
                return
            await asyncio.sleep(0.1)
        raise IndexDown("the process that holds the index does not answer")

    async def _open(self, own: OwnVectors) -> None:
        self.state = await read_state(self._redis)
        if self.state.trusted and await own.open(self.state.generation):
            if await self._is_complete(own):
                return
            await mark_stale(self._redis)
        async with self._redis.lock(RENEWING, timeout=LEASE_SECONDS, raise_on_release_error=False):
            # Another process may have renewed it meanwhile.
            state = await read_state(self._redis)
            if not (state.trusted and state.generation != self.state.generation and await own.open(state.generation)):
                await self._renew(own, state)
        self.state, self._counted = await read_state(self._redis), True

    async def _is_complete(self, own: OwnVectors) -> bool:
        """Once, at a quiet moment: a power cut or an old copy of either store leaves the two counts different."""
        if self._counted or (before := await self._settled_turns()) is None:
            return True
        indexed = await own.count(TURNS)
        self._counted = await self._settled_turns() == before
        return indexed == before or not self._counted

    async def _settled_turns(self) -> int | None:
        turns = int(await self._redis.hlen(transcript.TURNS))
        rebuilding = await self._redis.hexists(STATE, "rebuilding")
        return None if rebuilding or await NO_KEYWORDS.size(self._redis) else turns

    async def _renew(self, own: OwnVectors, old: State) -> None:
        if not self._settings.qdrant_url:
            self._checked.clear()  # searches wait out the moment in which there is no index
        if not self.problem and (old.generation or await self._redis.exists(transcript.TURNS)):
            log.info("The index is missing or out of date. It is being rebuilt while chat goes on.")
        if old.generation:
            await own.drop(old.generation)
        await own.create(generation := token_hex(6))
        tx = self._redis.pipeline().delete(STATE, *map(NO_MEANING.claimed, range(NO_MEANING.lanes)))
        tx.hset(STATE, mapping={"generation": generation, "layout": LAYOUT, "rebuilding": 1})
        defer(tx, "rebuild_index")
        await tx.execute()

    async def _adopt_embedder(self, own: OwnVectors) -> None:
        space, size, name = self._embedder.space, self._embedder.size, self._embedder.name
        if not self._embedder.working:
            return
        # Processes that share a server may disagree, as in a rolling restart. The embedder in use wins while it runs.
        if self._settings.qdrant_url and not await self._hold(EMBEDDER_IN_USE, space):
            if not self._outvoted:
                log.warning(
                    "Other processes embed with %s. This one uses keywords until they stop.", self.state.embedder
                )
            self._outvoted = True
        elif space != self.state.space:
            if self.state.space:
                log.info("The embedder is now %s. Everything is being embedded again while chat goes on.", name)
            await own.replace_space(self.state.space, space, size)
            tx = self._redis.pipeline().hset(STATE, mapping={"space": space, "size": size, "embedder": name})
            defer(tx, "rebuild_index")
            await tx.execute()
            self.state = await read_state(self._redis)

    async def _lend(self, own: OwnVectors) -> None:
        if self._lending is None and not self._settings.qdrant_url:
            listening = asyncio.Event()
            self._lending = asyncio.create_task(lend(self._redis, own, listening.set, self.checked))
            await listening.wait()

    async def _let_go(self) -> None:
        self.owning.clear()
        if self._lending:
            await stop(self._lending)
        if self.own:
            await self.own.close()
        self.own, self._lending, self._counted = None, None, False
