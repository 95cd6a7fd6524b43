from collections.abc import Sequence

from greenroom.bot.features.transfer.commands import export, import_
from greenroom.bot.features.transfer.importing import import_upload
from greenroom.bot.features.transfer.pending import cancel_imports
from greenroom.bot.reply import Feature, Found, PersonalData, Services, Wanted
from greenroom.bot.store import Transaction


class WaitingImports(PersonalData[str]):
    async def find(self, services: Services, wanted: Wanted) -> list[Found[str]]:
        return [Found(account) for account in wanted.accounts if not wanted.words]

    async def erase(self, services: Services, tx: Transaction, items: Sequence[str]) -> None:
        """At once, so that no import stores a turn after the core has looked for them."""
        for account in items:
            await cancel_imports(services.redis, account)


feature = Feature(commands=[export, import_], jobs=[import_upload], data=[WaitingImports()])
