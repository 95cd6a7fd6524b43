from greenroom.bot.features.world.characters import Characters, iam
from greenroom.bot.features.world.note import note
from greenroom.bot.reply import Feature

feature = Feature(commands=[iam, note], data=[Characters()])
