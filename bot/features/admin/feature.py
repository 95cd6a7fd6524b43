from greenroom.bot.features.admin import tools
from greenroom.bot.features.admin.access import allow, claim, deny
from greenroom.bot.features.admin.help import help_, start
from greenroom.bot.features.admin.settings import model, settings, tell_threads_of_zone
from greenroom.bot.features.admin.usage import usage
from greenroom.bot.reply import Feature

feature = Feature(
    commands=[claim, allow, deny, usage, help_, start, settings, model],
    tools=[tools.set_timezone],
    jobs=[tell_threads_of_zone],
)
