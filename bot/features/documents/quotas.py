"""How much each person, and each chat, may keep. The operator's own files are neither limited nor counted."""

from collections.abc import Callable, Sequence

from greenroom.bot.base.language import tr, tr_count
from greenroom.bot.features.documents import library
from greenroom.bot.features.documents.library import Document
from greenroom.bot.features.documents.limits import MEGABYTE, Unreadable
from greenroom.bot.reply import Services


async def admit(
    services: Services, new: Document, beside: Sequence[Document] = (), instead_of: Sequence[Document] = ()
) -> None:
    """Before a file is read, while those that wait count too. Raises Unreadable.

    It may yet prove to be a new version, so its namesake's room counts as free. `confirm` has the last word.
    """

    def counted(stored: list[Document]) -> list[Document]:
        others = [one for one in stored if one.id not in {gone.id for gone in instead_of}]
        namesakes = [one for one in others if one.is_namesake_of(new) and not (new.pasted or new.quoted)]
        freed = namesakes[-1:] if all(one.ready for one in namesakes) else []
        return [one for one in others if one not in freed]

    await _check(services, new, counted, beside)


async def confirm(services: Services, new: Document, instead_of: Sequence[Document]) -> None:
    """Once its text and the versions that it replaces are known. Raises Unreadable."""
    await _check(services, new, lambda stored: [one for one in stored if one.ready and one not in instead_of])


async def _check(
    services: Services,
    new: Document,
    counted: Callable[[list[Document]], list[Document]],
    beside: Sequence[Document] = (),
) -> None:
    if not new.owner:
        return
    settings = services.settings

    def passed(stored: Sequence[Document], files: int, megabytes: int) -> str:
        kept = [*counted(list({one.id: one for one in stored}.values())), new]
        if 0 < files < len(kept):
            return tr_count("{count} file", "{count} files", files)
        return (
            tr("{megabytes:,} MB of files", megabytes=megabytes)
            if 0 < megabytes * MEGABYTE < sum(one.weight for one in kept)
            else ""
        )

    own = [*await library.owned_by(services.redis, new.owner), *(one for one in beside if one.owner == new.owner)]
    if not new.anonymous and (limit := passed(own, settings.person_files, settings.person_megabytes)):
        raise Unreadable(
            tr(
                "One person may keep {limit} over all chats. To make room, list the files with /docs and delete some "
                "with /docs delete NAME, in any chat that has them.",
                limit=limit,
            )
        )
    here = [one for one in [*await library.in_chats(services.redis, [new.chat]), *beside] if one.owner]
    if limit := passed(here, settings.chat_files, settings.chat_megabytes):
        raise Unreadable(
            tr(
                "One chat may keep {limit}. To make room, list the files with /docs and delete some with /docs "
                "delete NAME.",
                limit=limit,
            )
        )
