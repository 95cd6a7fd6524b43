"""What was spent, by whom, and the daily budgets that stop it."""

import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Literal

import genai_prices

from greenroom.bot.base.language import tr, tr_count
from greenroom.bot.base.messages import UserError
from greenroom.bot.base.settings import Settings
from greenroom.bot.models.helper import Completion
from greenroom.bot.store import DAY, Key, Store, Transaction

DAYS_KEPT = 30
# `person`, `space`, or one id -> a budget as written. Those that a space sets for itself end with ` in SPACE`.
BUDGETS = Key("budgets")
NAMES = Key("names", holds_words=True)  # account id -> the name last seen, for an admin's report
SPENT = Key("usage:{day}", seconds=(DAYS_KEPT + 1) * DAY)  # with fields such as `person telegram:1 tokens`

ADD = """
for name = 7, #ARGV do
  for place, measure in ipairs({'calls', 'tokens', 'microdollars', 'estimated', 'unpriced'}) do
    if ARGV[place] ~= '0' then redis.call('HINCRBY', KEYS[1], ARGV[name] .. ' ' .. measure, ARGV[place]) end
  end
end
redis.call('EXPIRE', KEYS[1], ARGV[6], 'NX')
"""


class OverBudget(UserError):
    pass


@dataclass(frozen=True, slots=True)
class Payer:
    person: str = ""
    space: str = ""
    persona: str = ""

    @property
    def member(self) -> str:
        """The person within one group, which may not learn what they spent elsewhere."""
        return f"{self.person} in {self.space}" if self.person and self.space not in ("", self.person) else ""


@dataclass
class Spent:
    calls: int = 0
    tokens: int = 0
    microdollars: int = 0
    estimated: int = 0  # calls whose server gave no figures
    unpriced: int = 0  # calls to models with no known price

    @property
    def dollars(self) -> float:
        return self.microdollars / 1e6


Figures = dict[str, dict[str, Spent]]  # by kind (person, space, member, persona, model, all), then by name


def _no_figures() -> Figures:
    return defaultdict(lambda: defaultdict(Spent))


@dataclass(frozen=True)
class Budget:
    amount: float
    measure: str

    @classmethod
    def parse(cls, text: str) -> "Budget | None":
        """None for no limit. Raises ValueError."""
        plain = text.strip().lower()
        if plain in ("", "off", "none", "unlimited"):
            return None
        if dollars := re.fullmatch(r"\$ ?(\d*\.?\d+)|(\d*\.?\d+) ?(?:\$|usd|dollars?)|(\d*\.\d{1,2})", plain):
            return cls(float(dollars[dollars.lastindex or 1]) * 1e6, "microdollars")
        if tokens := re.fullmatch(r"(\d+(?:[,_]\d{3})*) ?([km]?)(?: ?tokens?)?", plain):
            return cls(int(re.sub("[,_]", "", tokens[1])) * {"": 1, "k": 1000, "m": 10**6}[tokens[2]], "tokens")
        raise ValueError(tr("A budget is in dollars, such as $0.50, or in tokens, such as 200000."))

    def __str__(self) -> str:
        if self.measure == "tokens":
            return tr_count("{count} token", "{count} tokens", int(self.amount))
        return f"${self.amount / 1e6:,.2f}"


@dataclass(frozen=True)
class Limit:
    """A budget that binds a payer."""

    whose: Literal["person", "space"]
    budget: Budget
    local: bool  # the space set it, so it counts only what is spent there

    def counts(self, payer: Payer) -> str:
        """The field of the day's figures that it is held against."""
        kind = "member" if self.local and self.whose == "person" else self.whose
        return f"{kind} {getattr(payer, kind)} {self.budget.measure}"

    def used_up(self) -> str:
        if self.whose == "space":
            return tr("Sorry, this group's daily budget of {budget} is used up.", budget=self.budget)
        if self.local:
            return tr("Sorry, your daily budget of {budget} is used up in this server or group.", budget=self.budget)
        return tr("Sorry, your daily budget of {budget} is used up.", budget=self.budget)


def price(completion: Completion, base_url: str) -> float | None:
    """In dollars, or None if the model's price is unknown."""
    usage = genai_prices.Usage(
        input_tokens=completion.prompt_tokens,
        cache_read_tokens=min(completion.cached_tokens, completion.prompt_tokens),
        output_tokens=completion.completion_tokens,
    )
    for url in (base_url, None):  # an unknown server is most likely a proxy for the model's maker
        with suppress(LookupError, ValueError):
            return float(genai_prices.calc_price(usage, completion.model, provider_api_url=url).total_price)
    return None


class Usage:
    def __init__(self, settings: Settings, redis: Store) -> None:
        self._settings, self._redis = settings, redis
        self._add = redis.register_script(ADD)

    async def add(
        self, payer: Payer, model: str, *, tokens: int = 0, cost: float | None = None, estimated: bool = False
    ) -> None:
        """Count one call. `cost` is in dollars, and None if unknown."""
        names = {"person": payer.person, "space": payer.space, "persona": payer.persona, "member": payer.member}
        names |= {"model": model, "all": "all"}
        amounts = [1, tokens, round((cost or 0) * 1e6), int(estimated), int(cost is None)]
        accounts = [f"{kind} {name}" for kind, name in names.items() if name]
        await self._add([self._day()], [*amounts, SPENT.seconds, *accounts])

    async def limits(self, payer: Payer) -> list[Limit]:
        """All that bind the payer. A space's own stand beside the operator's, so they can never lift those."""
        here = f" in {payer.space}"
        names = [payer.person, "person", payer.space, "space", payer.person + here, f"person{here}", f"space{here}"]
        own, person, this_space, space, own_here, person_here, space_here = await self._redis.hmget(BUDGETS, names)
        written: list[tuple[Literal["person", "space"], bytes | None, bool]] = []
        if payer.person:
            written.append(("person", own or person or self._settings.person_budget.encode(), False))
        if payer.member:
            written.append(("person", own_here or person_here, True))
        if payer.space and payer.space != payer.person:
            written.append(("space", this_space or space or self._settings.space_budget.encode(), False))
            written.append(("space", space_here, True))
        return [
            Limit(whose, budget, local)
            for whose, text, local in written
            if text and (budget := Budget.parse(text.decode()))
        ]

    async def check(self, payer: Payer, share: float = 1) -> None:
        """Raise OverBudget if the person or the space has used up today's budget, or that share of it."""
        if not (limits := await self.limits(payer)):
            return
        spent = await self._redis.hmget(self._day(), [limit.counts(payer) for limit in limits])
        for limit, amount in zip(limits, spent, strict=True):
            if int(amount or 0) >= limit.budget.amount * share:
                again = tr("It starts again at midnight ({zone}).", zone=self._settings.zone.key)
                raise OverBudget(f"{limit.used_up()} {again}")

    def set_budget(self, tx: Transaction, who: str, written: str, space: str = "") -> None:
        """For `person`, `space` or one id: the operator's budget, or that space's own. `reset` removes it."""
        name = f"{who} in {space}" if space else who
        if written.strip().lower() == "reset":
            tx.hdel(BUDGETS, name)
            return
        try:
            Budget.parse(written)
        except ValueError as error:
            raise UserError(str(error)) from None
        tx.hset(BUDGETS, name, written.strip() or "off")

    async def all_budgets(self) -> dict[str, dict[str, str]]:
        """As written, by the space that set them (empty for the operator), then by whom they bind."""
        found: dict[str, dict[str, str]] = defaultdict(dict)
        for name, written in (await self._redis.hgetall(BUDGETS)).items():
            who, _, space = name.decode().partition(" in ")
            found[space][who] = written.decode()
        return found

    async def lift_budgets(self, tx: Transaction, space: str) -> None:
        """Remove all that the space has set for itself."""
        for who in (await self.all_budgets())[space]:
            self.set_budget(tx, who, "reset", space)

    async def totals(self, days: int, kind: str = "*") -> Figures:
        """Over the last `days`, including today."""
        found = _no_figures()
        for back in range(days):
            await self._read(back, kind, found)
        return found

    async def overall_by_day(self, days: int) -> dict[date, Spent]:
        read = self._redis.pipeline(transaction=False)
        for back in range(days):
            read.hmget(self._day(back), [f"all all {measure}" for measure in vars(Spent())])
        rows = enumerate(await read.execute())
        return {self._date(back): Spent(*(int(amount or 0) for amount in row)) for back, row in rows}

    async def by_day(self, days: int, kind: str) -> dict[date, Figures]:
        return {self._date(back): await self._read(back, kind, _no_figures()) for back in range(days)}

    async def _read(self, back: int, wanted: str, found: Figures) -> Figures:
        """Add one day's figures to those found."""
        async for field, amount in self._redis.hscan_iter(self._day(back), f"{wanted} *", count=1000):
            kind, _, rest = field.decode().partition(" ")
            name, _, measure = rest.rpartition(" ")
            spent = found[kind][name]
            setattr(spent, measure, getattr(spent, measure) + int(amount))
        return found

    async def forget(self, tx: Transaction, account: str) -> None:
        """Today's figures stay, or erasing would be a way round the budget."""
        tx.hdel(NAMES, account)
        for day in map(self._day, range(1, DAYS_KEPT + 2)):
            async for field, _ in self._redis.hscan_iter(day, f"* {account} *", count=1000):
                tx.hdel(day, field)

    def _day(self, back: int = 0) -> str:
        return SPENT(self._date(back))

    def _date(self, back: int) -> date:
        return (datetime.now(self._settings.zone) - timedelta(days=back)).date()
