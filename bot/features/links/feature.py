import re
from collections.abc import Sequence
from functools import partial

from greenroom.bot.base.language import tr, translatable
from greenroom.bot.base.messages import Notice, Source, UserError
from greenroom.bot.features.links.reading import Reading, read_page
from greenroom.bot.reply import Ask, Feature, Request, ToolResult, command, known_address, tool
from greenroom.bot.reply.addresses import addresses_in
from greenroom.bot.reply.citations import conclude

FROM_PAGE = (
    "The numbered sources are from the page that they linked to. Answer their question from these alone, in its "
    "language; if they ask none, say briefly what the page says. Cite by number, like [1], and write no links. "
    "Where the page does not answer, say so."
)
IN_PART = translatable("The page is long, so only parts of it were read.")
READING = translatable("Reading the page…")
HOW = translatable("Write it as /read https://example.com/page, with a question after it if you like.")


@tool(does="open links", command="/read", progress=READING)
async def read_link(request: Request, url: str) -> ToolResult:
    """Read a web page or PDF, at an address that they wrote or a search found."""
    if not (link := await known_address(request, url)):
        raise UserError(tr("Only an address that a person wrote or a search returned can be read. Give it unchanged."))
    reading = await read_page(request, link, _without_links(request.intent.text))
    return ToolResult(sources=reading.sources, receipt=None if reading.whole else Notice(tr(IN_PART)))


@command("Tools", menu="help", example="https://example.com/terms How do I cancel?")
async def read(request: Request, link_and_question: str = "") -> Ask:
    """Read a web page or a PDF, and sum it up or answer a question from it.

    In reply to a message that holds a link, the link can be left out.
    """
    text, quoted = link_and_question, request.message.reply_to
    if not _link_in(text) and quoted and not quoted.ours:
        text = f"{_link_in(quoted.text)} {text}".strip()
    if not (link := _link_in(text)):
        raise UserError(tr("I read http and https links, and see none there.") + " " + tr(HOW))
    await request.services.usage.check(request.payer)
    request.screen.progress(tr(READING))
    question = _without_links(text)
    reading = await read_page(request, link if "://" in link[:8] else f"https://{link}", question)
    return Ask(text, reading.sources, FROM_PAGE, conclude=partial(_cited, reading, question))


def _link_in(text: str) -> str:
    """The first, with the closing brackets that are its own. A full address goes before one such as `node.js`."""
    whole = [one for one in addresses_in(text) if one.count("(") <= one.count(")")] or [*addresses_in(text), ""]
    return next((one for one in whole if "://" in one[:8]), whole[0])


def _without_links(text: str) -> str:
    return re.sub(r"\S*https?://\S+", "", text).strip()


def _cited(reading: Reading, question: str, words: str, sources: Sequence[Source]) -> tuple[str, Notice]:
    words, quotations = conclude(words, sources, question, asked=False)
    page, whole = reading.sources[0], reading.whole and list(sources) == reading.sources
    lines = [
        quotations.text if quotations else "",
        tr("Read: {title}: {url}", title=page.title, url=page.url),
        "" if whole else tr(IN_PART),
    ]
    return words, Notice("\n".join(filter(None, lines)))


feature = Feature(commands=[read], tools=[read_link])
