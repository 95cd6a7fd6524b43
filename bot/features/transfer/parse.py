"""Having files parsed in the process pool."""

from collections.abc import Sequence
from pathlib import Path
from zoneinfo import ZoneInfo

from greenroom.bot.base.language import tr, tr_count, translatable
from greenroom.bot.base.messages import Chat, File, UserError
from greenroom.bot.base.pool import Crashed, Pool
from greenroom.bot.features.transfer.archive import Archive, Thread
from greenroom.bot.features.transfer.limits import Limits


async def parse(pool: Pool, sources: Sequence[File | Path], zone: ZoneInfo, limits: Limits, dates: str = "") -> Archive:
    from greenroom.bot.features.transfer.read import read_files

    try:
        return await pool.run(read_files, sources, zone, limits, dates, timeout=limits.seconds, memory=limits.memory)
    except TimeoutError:
        raise UserError(
            tr("That export took over {most} minutes to read.", most=round(limits.seconds / 60))
            + " "
            + tr(limits.advice)
        ) from None
    except (Crashed, MemoryError):
        raise UserError(tr("There was not enough memory to read that export.") + " " + tr(limits.advice)) from None


def share_of(archive: Archive, chat: Chat) -> Archive:
    """The part of the archive that belongs in the chat.

    A group takes one chat, since its members could recall whatever came with it. A DM takes all of a person's exports,
    but not several chats of Greenroom's, which are other people's.
    """
    guarded = [thread for thread in archive.threads if thread.native or not chat.private]
    chats = {_source(thread) for thread in guarded}
    if len(chats) <= 1 and not any(thread.of_account for thread in guarded):
        return archive
    if not any(thread.is_of(chat.id) for thread in guarded):
        holds = tr_count(
            "That export holds {count} chat, without this chat.",
            "That export holds {count} chats, without this chat.",
            len(chats),
        )
        what = holds if len(chats) > 1 else tr("That export is of a whole account, without this chat.")
        advice = (
            tr("Export the one that you want, or run greenroom import without --chat to put each back where it was.")
            if all(thread.native for thread in guarded)
            else tr(
                "Export the one that you want, or import it in a private chat with me: everyone in a group could "
                "recall all of it."
            )
        )
        raise UserError(f"{what} {advice}")
    own = [thread for thread in archive.threads if thread.is_of(chat.id) or (chat.private and not thread.native)]
    part = Archive(archive.program, own, archive.skipped.copy())
    part.skipped[translatable("{messages:,} of other chats")] = archive.size - part.size
    return part


def _source(thread: Thread) -> str:
    return thread.chat.id if thread.native and thread.chat else thread.origin
