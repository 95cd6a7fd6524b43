from greenroom.bot.features.reminders import checkins
from greenroom.bot.features.reminders.checkins import PLAN, SENT
from greenroom.bot.features.reminders.commands import checkin, checkin_due, take_place
from greenroom.bot.features.reminders.delivering import reminder_due
from greenroom.bot.features.reminders.erasing import Reminders
from greenroom.bot.features.reminders.record import CHATS_WITH, LAST_NUMBER, REMINDERS
from greenroom.bot.features.reminders.reminding import cancel_reminder, list_reminders, remind, reminders, set_reminder
from greenroom.bot.features.reminders.waking import look_again, wake
from greenroom.bot.reply import Feature, Wanted, WholeKeys
from greenroom.bot.store import Transaction


def _own_keys(wanted: Wanted) -> list[str]:
    in_private = [key(chat) for chat in wanted.private_chats for key in (PLAN, SENT, LAST_NUMBER)]
    return [*in_private, *map(CHATS_WITH, wanted.accounts)]


def _close(tx: Transaction, chat: str) -> None:
    checkins.cancel(tx, chat)
    tx.delete(REMINDERS(chat))


feature = Feature(
    commands=[remind, reminders, reminder_due, checkin, checkin_due],
    tools=[set_reminder, list_reminders, cancel_reminder],
    jobs=[wake],
    data=[Reminders(), WholeKeys(_own_keys)],
    answer_talk=take_place,
    chat_closed=_close,
    zone_changed=look_again,
)
