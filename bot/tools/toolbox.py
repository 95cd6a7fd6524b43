"""The tools, wired to the settings."""

from aiohttp import ClientSession

from greenroom.bot.base.settings import Settings
from greenroom.bot.models.helper import Helper
from greenroom.bot.store import Store
from greenroom.bot.tools import image_prompt, websearch
from greenroom.bot.tools.allowance import Allowance, Embed, Progress
from greenroom.bot.tools.maths.calculator import Calculator
from greenroom.bot.tools.maths.results import Worked
from greenroom.bot.tools.wiki.api import Wikipedia
from greenroom.bot.tools.wiki.findings import Research
from greenroom.bot.tools.wiki.research import Researcher

MODEL_SECONDS, LOCAL_MODEL_SECONDS = 60, 180
RESEARCH_CALLS = 40


class Tools:
    """All raise UserError when a look-up fails."""

    def __init__(self, settings: Settings, redis: Store, http: ClientSession, embed: Embed) -> None:
        self._settings, self._http, self._embed = settings, http, embed
        self.calculator, self.wikipedia = Calculator(), Wikipedia(settings, redis, http)

    def allow(self, helper: Helper, calls: int) -> Allowance:
        return Allowance(helper, calls, LOCAL_MODEL_SECONDS if self._settings.local_model else MODEL_SECONDS)

    async def calculate(self, problem: str, helper: Helper, progress: Progress, earlier: str = "") -> Worked:
        """`earlier` is the last exchanges, in which each line of a result begins with `Calculator: `."""
        return await self.calculator.solve(problem, self.allow(helper, 2), progress, earlier)

    async def research(self, question: str, helper: Helper, progress: Progress) -> Research:
        model = self.allow(helper, RESEARCH_CALLS)
        researcher = Researcher(self.wikipedia, self.calculator, self._embed, model, progress)
        return await researcher.research(question, self._settings.wikipedia_language)

    async def search_web(self, question: str, helper: Helper, progress: Progress) -> websearch.Searched:
        model = self.allow(helper, 2 * self._settings.search_steps)
        return await websearch.search(self._settings, self._http, question, model, progress)

    async def search_once(self, query: str, helper: Helper, progress: Progress) -> websearch.Searched:
        """For a model that words its own searches."""
        return await websearch.search(self._settings, self._http, query, self.allow(helper, 0), progress)

    async def image_prompt(self, idea: str, helper: Helper, progress: Progress) -> str:
        return await image_prompt.compose(idea, self.allow(helper, 2), progress)
