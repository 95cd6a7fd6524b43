"""Importing an export that was sent to a chat."""

import logging
from contextlib import suppress
from dataclasses import dataclass, field, replace
from time import monotonic

from redis.exceptions import RedisError

from greenroom.bot.base.language import speaking, tr, translatable
from greenroom.bot.base.messages import UserError
from greenroom.bot.base.text import time_zone
from greenroom.bot.features.transfer import pending as uploads
from greenroom.bot.features.transfer.limits import FROM_CHAT
from greenroom.bot.features.transfer.parse import parse, share_of
from greenroom.bot.features.transfer.pending import Cancelled, Pending
from greenroom.bot.features.transfer.searchable import until_searchable
from greenroom.bot.features.transfer.store import store_archives
from greenroom.bot.reply import Services
from greenroom.bot.store import Transaction, job

log = logging.getLogger(__name__)

PROGRESS_EVERY = 5.0
PROGRESS = {
    "stored": translatable("Importing: {done:,} of {total:,} turns stored…"),
    "searchable": translatable("Importing: {done:,} of {total:,} turns searchable…"),
}
HOW_TO_CHOOSE = translatable("If one is the persona, send the file again with /import and their name.")
WENT_WRONG = translatable("Sorry, that import failed on my side. Sending the file again adds whatever is missing.")


@job("import_upload", gives_up=True)
async def import_upload(services: Services, import_id: str, hopeless: bool = False) -> None:
    if pending := await uploads.find(services.redis, import_id):
        with suppress(Cancelled), speaking(pending.message.locale):
            await Import(services, pending).run(hopeless)


@dataclass
class Import:
    services: Services
    pending: Pending
    shown: float = field(default_factory=monotonic)

    async def run(self, hopeless: bool) -> None:
        try:
            if hopeless:
                raise UserError(tr("That file kept bringing me down, so I have given up on it."))
            if not self.pending.receipt:
                await self._store()
            shortfall = await until_searchable(self.services.index, self.pending.turns, self._progress)
            text = f"{self.pending.receipt}{shortfall}"
        except UserError as error:
            text = f"{self.pending.receipt or tr('Nothing was imported.')} {error}"
        except (RedisError, Cancelled):
            raise
        except Exception:
            log.exception("An import into %s failed", self.pending.order.chat.id)
            text = tr(WENT_WRONG)
        await self._show(
            uploads.drop(self.services.redis.pipeline(), self.pending.id, self.pending.order.importer), text
        )

    async def _store(self) -> None:
        services, order = self.services, self.pending.order
        zone = time_zone(order.zone)
        files = await uploads.files_of(services.redis, self.pending)
        archive = share_of(await parse(services.pool, files, zone, FROM_CHAT, order.dates), order.chat)
        del files
        [receipt] = await store_archives(services, [(archive, order)], self._progress, self._commit)
        text = receipt.text(archive, zone, tr(HOW_TO_CHOOSE)) + (
            " " + tr("See /conversations.") if receipt.conversations else ""
        )
        self.pending = replace(self.pending, receipt=text, turns=tuple(receipt.turns))
        uploads.mark_stored(tx := services.redis.pipeline(), self.pending)
        await self._commit(tx)

    async def _progress(self, stage: str, done: int, total: int) -> None:
        if monotonic() - self.shown >= PROGRESS_EVERY:
            self.shown = monotonic()
            await self._show(self.services.redis.pipeline(), tr(PROGRESS[stage], done=done, total=total))

    async def _show(self, tx: Transaction, text: str) -> None:
        self.services.inbox.status(tx, self.pending.message, f"import {self.pending.id}", text)
        await self._commit(tx)

    async def _commit(self, tx: Transaction) -> None:
        await uploads.commit_unless_cancelled(self.services.redis, self.pending, tx)
