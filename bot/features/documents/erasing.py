"""Files as personal data."""

from collections.abc import Sequence
from dataclasses import replace

from greenroom.bot.base.language import countable
from greenroom.bot.base.messages import Chat
from greenroom.bot.features.documents import library
from greenroom.bot.features.documents.intake import display_name
from greenroom.bot.features.documents.library import LIBRARY, OF_PERSON, Document
from greenroom.bot.memory import erasures
from greenroom.bot.memory.erase import (
    LAZY_SCRUB,
    Reach,
    drop_takes_from_documents,
    replies_after_gone_answers,
    replies_to,
    scrub_disk,
)
from greenroom.bot.memory.erasures import Erasure
from greenroom.bot.memory.lineage import GONE_ANSWERS
from greenroom.bot.memory.turns import Turn
from greenroom.bot.memory.words import pieces
from greenroom.bot.reply import Found, PersonalData, Request, Services, Wanted, erase_turns
from greenroom.bot.store import Transaction


async def replies_from(services: Services, documents: Sequence[Document], tx: Transaction | None = None) -> list[Turn]:
    """The replies, in any chat, that drew on any version of the documents, and those that repeat them from there.

    `tx` is the transaction that will erase them.
    """
    ids = tuple(version for document in documents for version in (document.id, *document.replaces))
    if tx is not None:
        await erasures.announce(services.redis, tx, Erasure(documents=ids))
    transcript = services.transcript
    answers = list({*await transcript.replies_from(ids), *await replies_after_gone_answers(transcript, ids)})
    own_wording = {word for answer in answers for word in pieces(answer.text)}
    current = {document.id for document in documents}
    for document in {id for answer in answers for id in answer.documents} & current:
        async for chunk in library.chunks_of(services.redis, document):
            own_wording.difference_update(pieces(chunk.text))

    def from_the_file(answer: Turn) -> Turn:
        """An earlier version's text is gone, so all that was answered from one counts."""
        left_out = own_wording if current.intersection(answer.documents) else set()
        return replace(answer, text=" ".join(word for word in pieces(answer.text) if word not in left_out))

    return [*answers, *await replies_to(transcript, list(map(from_the_file, answers)), Reach(), tx)]


class Files(PersonalData[Document | Turn]):
    async def find(self, services: Services, wanted: Wanted) -> list[Found[Document | Turn]]:
        accounts = () if wanted.words else wanted.accounts
        files = [one for who in accounts for one in await library.owned_by(services.redis, who)]
        items: list[Document | Turn] = [*files, *await replies_from(services, files)]
        return [
            Found(
                one,
                countable("{count} reply", "{count} replies")
                if isinstance(one, Turn)
                else countable("{count} file", "{count} files"),
            )
            for one in items
        ]

    async def erase(self, services: Services, tx: Transaction, items: Sequence[Document | Turn]) -> None:
        documents = [item for item in items if isinstance(item, Document)]
        await erase_turns(services, tx, await replies_from(services, documents, tx))
        for document in documents:
            library.remove(tx, document)
            await drop_takes_from_documents(services.redis, tx, (document.id, *document.replaces))
            tx.delete(*map(GONE_ANSWERS, (document.id, *document.replaces)))
            if not document.ready:
                services.inbox.release(tx, document.ticket)

    async def expired(self, services: Services, before: float) -> list[Document | Turn]:
        """The operator's library is kept."""
        return [document for document in await library.older_than(services.redis, before) if document.chat != LIBRARY]

    async def follow(self, request: Request, text: str) -> None:
        services, message = request.services, request.message
        sent = await library.sent_in(services.redis, message.chat.id, message.id)
        left = {display_name(file.name) for file in message.attachments if message.kind == "edit"}
        # An edit can take files off a message. One that is left may be stored under other names, as a zip's files are.
        if left < {document.name for document in sent}:
            await self.erase(services, request.tx, [document for document in sent if document.name not in left])
            scrub_disk(request.tx, LAZY_SCRUB)

    async def chat_gone(self, services: Services, tx: Transaction, chat: Chat) -> None:
        if documents := await library.in_chats(services.redis, [chat.id]):
            await self.erase(services, tx, documents)

    async def knows(self, services: Services, account: str) -> bool:
        return bool(await services.redis.exists(OF_PERSON(account)))
