import regex

from greenroom.bot.base.messages import UserError
from greenroom.bot.reply import Feature, Request, ToolResult, tool

# One character as people see it: a picture, a flag or a keycap.
EMOJI = regex.compile(r"(?=\p{Extended_Pictographic}|\p{Regional_Indicator}{2}|[0-9#*]\ufe0f?\u20e3)\X")
LONGEST = 16  # code points


@tool(outside=False)
async def react(request: Request, emoji: str) -> ToolResult:
    """Put one emoji on their message, with a reply or in place of one."""
    if len(emoji) > LONGEST or not EMOJI.fullmatch(emoji):
        raise UserError("Give exactly one emoji character, such as 👍, and not its name.")  # for the model
    if not await request.screen.out.react(emoji):
        # Not an error, which the person would be shown: they did not ask for a reaction.
        return ToolResult(f"This chat does not take {emoji} as a reaction, so none was made. Answer in words.")
    return ToolResult(f"reacted with {emoji}", final=True)


feature = Feature(tools=[react])
