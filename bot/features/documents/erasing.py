"""Files as personal data."""

from collections.abc import Sequence

from greenroom.bot.features.documents import library
from greenroom.bot.features.documents.library import LIBRARY, Document
from greenroom.bot.memory.turns import Turn
from greenroom.bot.reply import Found, PersonalData, Services, Wanted, erase_turns
from greenroom.bot.store import Transaction


async def replies_from(services: Services, documents: Sequence[Document]) -> list[Turn]:
    """The replies in the documents' own chats that drew on them, and so may repeat their words."""
    ids, transcript = {document.id for document in documents}, services.transcript
    chats = {document.chat for document in documents} - {LIBRARY}
    numbers = [conversation.number for chat in chats for conversation in await transcript.conversations(chat)]
    return [turn for number in numbers async for turn in transcript.whole(number) if ids.intersection(turn.documents)]


class Files(PersonalData[Document]):
    async def find(self, services: Services, wanted: Wanted) -> list[Found[Document]]:
        accounts = () if wanted.words else wanted.accounts
        return [
            Found(one, ("file", "files")) for who in accounts for one in await library.owned_by(services.redis, who)
        ]

    async def erase(self, services: Services, tx: Transaction, items: Sequence[Document]) -> None:
        await erase_turns(services, tx, await replies_from(services, items))
        for document in items:
            library.remove(tx, document)
            if not document.ready:
                services.inbox.release(tx, document.ticket)

    async def expired(self, services: Services, before: float) -> list[Document]:
        """The operator's library is kept."""
        return [document for document in await library.older_than(services.redis, before) if document.chat != LIBRARY]
