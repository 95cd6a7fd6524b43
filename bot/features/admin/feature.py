from greenroom.bot.chats.members import MEMBER
from greenroom.bot.features.admin import tools
from greenroom.bot.features.admin.access import allow, claim, deny
from greenroom.bot.features.admin.help import help_, start
from greenroom.bot.features.admin.mutes import mute, unmute
from greenroom.bot.features.admin.naming import note_member
from greenroom.bot.features.admin.settings import model, settings, tell_threads_of_zone
from greenroom.bot.features.admin.usage import usage
from greenroom.bot.reply import Feature, WholeKeys

feature = Feature(
    commands=[claim, allow, deny, mute, unmute, usage, help_, start, settings, model],
    tools=[tools.set_timezone],
    data=[WholeKeys(lambda wanted: [MEMBER("*", account) for account in wanted.accounts])],
    prepare=note_member,
    jobs=[tell_threads_of_zone],
)
