"""The look-ups that a persona may choose by itself. They do the work of /math, /wiki and /google."""

from greenroom.bot.base.language import tr, translatable
from greenroom.bot.base.messages import Notice
from greenroom.bot.base.settings import Settings
from greenroom.bot.reply import Request, ToolResult, tool

RESEARCH_SECONDS = 240  # a look-up keeps its own, shorter time for the model that helps it


@tool(
    outside=False,
    does="use a calculator",
    command="/math",
    progress=translatable("Calculating…"),
    seconds=RESEARCH_SECONDS,
)
async def calculate(request: Request, expression: str) -> Notice:
    """Work out arithmetic, equations, calculus, unit conversions or a plot exactly, as in `15% of 80`."""
    worked = await request.services.tools.calculate(expression, request.helper(), request.screen.progress)
    return Notice(worked.caveat, block=worked.text, files=worked.files)


@tool(does="read Wikipedia", command="/wiki", progress=translatable("Looking in Wikipedia…"), seconds=RESEARCH_SECONDS)
async def wikipedia(request: Request, question: str) -> ToolResult:
    """Look up facts about people, places, things and history in Wikipedia."""
    research = await request.services.tools.research(question, request.helper(), request.screen.progress)
    remarks = "\n".join(
        [*research.caveats, *research.calculations, *(tr("Nothing found for: {gap}", gap=gap) for gap in research.gaps)]
    )
    return ToolResult(remarks, research.sources, Notice(remarks) if remarks else None, work=research.work)


def _search_engine(settings: Settings) -> str:
    return "" if settings.serpapi_api_key or settings.searxng_url else tr("SERPAPI_API_KEY or GREENROOM_SEARXNG_URL")


@tool(needs=_search_engine, does="search the web", command="/google", progress=translatable("Searching the web…"))
async def web_search(request: Request, query: str) -> ToolResult:
    """Search the web for news, prices, weather and other current facts."""
    searched = await request.services.tools.search_once(query, request.helper(), request.screen.progress)
    return ToolResult("\n".join(searched.gaps), searched.sources)
