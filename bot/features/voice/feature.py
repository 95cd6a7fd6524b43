from greenroom.bot.features.voice.commands import read_aloud, speak, voice
from greenroom.bot.features.voice.hooks import listen, speak_later
from greenroom.bot.reply import Feature

feature = Feature(commands=[voice, speak, read_aloud], prepare=listen, after_reply=speak_later)
