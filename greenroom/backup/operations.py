"""`greenroom backup` and `greenroom restore`."""

import asyncio
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path
from time import time

from greenroom.backup import archive, record
from greenroom.backup.archive import PersonaFile, Piece
from greenroom.bot.base.bundled import bundled
from greenroom.bot.base.messages import UserError
from greenroom.bot.base.settings import Settings
from greenroom.bot.base.text import listed, plural
from greenroom.bot.chats.state import RESTORED_AT
from greenroom.bot.index.state import queue_stale
from greenroom.bot.memory.transcript import TURNS
from greenroom.bot.personas.files import SUFFIXES
from greenroom.bot.personas.roster import Personas
from greenroom.bot.store import Store
from greenroom.bot.store.connection import FORMAT, FORMAT_KEY
from greenroom.bot.store.lease import in_use
from greenroom.files import written_privately

PERSONA_FILES = (*SUFFIXES, ".png", ".jpg", ".jpeg", ".webp")


@dataclass
class Contents:
    turns: int = 0
    keys: set[bytes] = field(default_factory=set)
    personas: list[PersonaFile] = field(default_factory=list)

    @classmethod
    def of(cls, entries: Iterable[Piece | PersonaFile]) -> "Contents":
        contents = cls()
        for entry in entries:
            if isinstance(entry, PersonaFile):
                contents.personas.append(entry)
            else:
                contents.keys.add(entry.key)
                contents.turns += len(entry.items) // 2 if entry.key == TURNS.encode() else 0
        return contents

    def __str__(self) -> str:
        files = plural(len(self.personas), "persona file")
        return f"{plural(self.turns, 'turn')} among {plural(len(self.keys), 'key')}, and {files}"


async def back_up(settings: Settings, path: Path) -> str:
    """Write the file, and say what it holds."""
    _spare_other_files(path)
    async with record.opened(settings) as redis:
        pieces = await record.snapshot(redis)
    if not pieces:
        # More likely the wrong folder than a wish to replace last night's backup with nothing.
        where = "REDIS_URL" if settings.redis_url else settings.data_dir
        raise UserError(f"There is nothing to back up in {where}. Run this with the same settings as the bot.")
    store_format = next((int(piece.items[0]) for piece in pieces if piece.key == FORMAT_KEY.encode()), FORMAT)
    entries: list[Piece | PersonaFile] = [*pieces, *_personas_in_use(settings)]
    await asyncio.to_thread(archive.write, path, store_format, entries)
    return f"Saved {Contents.of(entries)}, to {path}."


def _spare_other_files(path: Path) -> None:
    if path.is_file() and path.stat().st_size:
        try:
            next(archive.read(path), None)
        except UserError:
            raise UserError(f"{path} exists, and is not a backup that may be replaced. Choose another name.") from None


def _personas_in_use(settings: Settings) -> list[PersonaFile]:
    personas = Personas(settings)
    own = _persona_files(personas.own) if personas.own != personas.folder and personas.own.is_dir() else []
    covered = {Path(file.name).stem for file in own}
    return own + [file for file in _persona_files(personas.folder) if Path(file.name).stem not in covered]


def _persona_files(folder: Path) -> list[PersonaFile]:
    try:
        paths = sorted(path for path in folder.iterdir() if path.suffix.lower() in PERSONA_FILES and path.is_file())
        return [PersonaFile(path.name, path.read_bytes()) for path in paths if not path.name.startswith(".")]
    except OSError as error:
        raise UserError(f"{error.filename} cannot be read: {error.strerror}.") from None


async def restore(settings: Settings, path: Path, overwrite: bool) -> str:
    """Check the whole file, then put it in place of the record in one transaction. Say what was done."""
    contents = await asyncio.to_thread(Contents.of, archive.read(path))
    folder, personas = _personas_to_write(settings, contents.personas, overwrite)
    async with record.opened(settings) as redis:
        await _require_idle(redis)
        if not overwrite and await record.holds_data(redis):
            raise UserError("This store holds data already. Back it up, then add --overwrite to replace all of it.")
        async with _replacing(redis, path):
            _write_personas(folder, personas)
    done = f"Restored {contents}. The index is rebuilt when Greenroom next runs."
    if personas and not settings.personas_dir:
        return f"{done}\nIts personas join the bundled ones. To use them alone, set GREENROOM_PERSONAS_DIR={folder}"
    return done


async def _require_idle(redis: Store) -> None:
    if await in_use(redis):
        raise UserError("Greenroom is running on this data. Stop the bot, its standbys and any chat, then restore.")


@asynccontextmanager
async def _replacing(redis: Store, path: Path) -> AsyncIterator[None]:
    """Load the file beside the record, and swap it in if the block succeeds."""
    try:
        prefix, expiries = await record.stage(redis, (e for e in archive.read(path) if isinstance(e, Piece)))
        await _require_idle(redis)
        yield
        tx = redis.pipeline()
        await record.queue_swap(redis, tx, prefix, expiries)
        queue_stale(tx)
        tx.set(RESTORED_AT, time())
        await tx.execute()
        await record.require_written(redis)
    finally:
        await record.discard_staged(redis)


def _personas_to_write(
    settings: Settings, saved: Sequence[PersonaFile], overwrite: bool
) -> tuple[Path, list[PersonaFile]]:
    folder = settings.personas_dir or settings.data_dir / "personas"
    if not settings.personas_dir and list(saved) == _persona_files(bundled("personas")):
        return folder, []
    present = {file.name: file for file in _persona_files(folder)} if folder.exists() else {}
    changed = [file for file in saved if present.get(file.name) != file]
    if not overwrite and (clashes := [file.name for file in changed if file.name in present]):
        raise UserError(f"{folder} has other versions of {listed(clashes)}. Add --overwrite to replace them.")
    return folder, changed


def _write_personas(folder: Path, personas: Sequence[PersonaFile]) -> None:
    for persona in personas:
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise UserError(f"{folder} cannot be made: {error.strerror}.") from None
        with written_privately(folder / persona.name) as file:
            file.write(persona.data)
