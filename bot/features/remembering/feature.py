from greenroom.bot.features.remembering import tools
from greenroom.bot.features.remembering.commands import link, memory, remember
from greenroom.bot.features.remembering.forget import forget
from greenroom.bot.features.remembering.memories import memories
from greenroom.bot.features.remembering.summarising import summarise
from greenroom.bot.features.remembering.why import why
from greenroom.bot.reply import Feature

feature = Feature(
    commands=[forget, memory, remember, memories, link, why],
    tools=[tools.search_memory, tools.remember, tools.forget],
    jobs=[summarise],
)
