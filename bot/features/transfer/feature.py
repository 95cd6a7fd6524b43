from collections.abc import Sequence

from greenroom.bot.base.messages import Chat
from greenroom.bot.features.transfer.commands import export, import_
from greenroom.bot.features.transfer.erased import mark_erased
from greenroom.bot.features.transfer.importing import import_upload
from greenroom.bot.features.transfer.pending import cancel_imports, cancel_imports_into
from greenroom.bot.memory.turns import Turn
from greenroom.bot.reply import Feature, Found, PersonalData, Services, Wanted
from greenroom.bot.store import Transaction


class Imports(PersonalData[str]):
    first = True

    async def find(self, services: Services, wanted: Wanted) -> list[Found[str]]:
        return [Found(account) for account in wanted.accounts if not wanted.words]

    async def erase(self, services: Services, tx: Transaction, items: Sequence[str]) -> None:
        """At once, so that no import stores a turn after the core has looked for them."""
        for account in items:
            await cancel_imports(services.redis, account)

    async def chat_gone(self, services: Services, tx: Transaction, chat: Chat) -> None:
        await cancel_imports_into(services.redis, chat.id)

    def turns_erased(self, tx: Transaction, turns: Sequence[Turn]) -> None:
        mark_erased(tx, turns)


feature = Feature(commands=[export, import_], jobs=[import_upload], data=[Imports()])
