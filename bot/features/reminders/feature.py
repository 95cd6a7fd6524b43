from greenroom.bot.features.reminders.checkins import PLAN, SENT, cancel
from greenroom.bot.features.reminders.commands import checkin, checkin_due
from greenroom.bot.features.reminders.waking import check_in
from greenroom.bot.reply import Feature, WholeKeys

plans = WholeKeys(lambda wanted: [key(chat) for chat in wanted.private_chats for key in (PLAN, SENT)])
feature = Feature(commands=[checkin, checkin_due], jobs=[check_in], data=[plans], chat_closed=cancel)
