"""From a request to a persona's words, and all that a feature is built with."""

from greenroom.bot.reply.addresses import known_address
from greenroom.bot.reply.commands import Ask, Result, command, reads_when_bare
from greenroom.bot.reply.confirming import ask_first
from greenroom.bot.reply.erasing import accounts_and_chats, erase_turns, find_or_erase, in_erasing_order
from greenroom.bot.reply.feature import Feature, all_commands, all_personal_data, features, menu
from greenroom.bot.reply.personal_data import Found, PersonalData, Wanted, WholeKeys
from greenroom.bot.reply.request import Request
from greenroom.bot.reply.services import Services
from greenroom.bot.reply.tools import Tool, ToolResult, tool
