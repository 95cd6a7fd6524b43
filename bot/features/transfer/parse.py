"""Having files parsed in the process pool."""

from collections.abc import Sequence
from pathlib import Path
from zoneinfo import ZoneInfo

from greenroom.bot.base.messages import File, UserError
from greenroom.bot.base.pool import Crashed, Pool
from greenroom.bot.features.transfer.archive import Archive
from greenroom.bot.features.transfer.limits import Limits


async def parse(pool: Pool, sources: Sequence[File | Path], zone: ZoneInfo, limits: Limits) -> Archive:
    from greenroom.bot.features.transfer.read import read_files

    try:
        return await pool.run(read_files, sources, zone, limits, timeout=limits.seconds)
    except TimeoutError:
        raise UserError(f"That export took over {limits.seconds / 60:.0f} minutes to read. {limits.advice}") from None
    except (Crashed, MemoryError):
        raise UserError(f"There was not enough memory to read that export. {limits.advice}") from None


def share_of(archive: Archive, chat: str) -> Archive:
    """The part of the archive that belongs in the chat. Several chats of Greenroom's are never poured into one."""
    chats = {thread.chat.id for thread in archive.threads if thread.native and thread.chat}
    if len(chats) <= 1:
        return archive
    if chat not in chats:
        raise UserError(
            f"That export holds {len(chats):,} chats, and this is not one of them. Export the one that you want, "
            "or run greenroom import without --chat to put each back where it was."
        )
    own = [thread for thread in archive.threads if not (thread.native and thread.chat) or thread.chat.id == chat]
    part = Archive(archive.program, own, archive.skipped.copy())
    part.skipped["of other chats"] = archive.size - part.size
    return part
