"""In any order of events, what was erased is nowhere, and other people's own words stay.

Each message and file holds one made-up word, and the model repeats every such word that it is shown.
"""

import re
from dataclasses import dataclass, replace
from random import Random
from time import time

import pytest

from greenroom.bot.app import upkeep
from greenroom.bot.base.messages import Message
from greenroom.bot.memory.erasures import FORGOTTEN
from greenroom.bot.store import DAY
from tests import scan

SECRET = re.compile(r"zq[a-p]{8}")
SEEDS = range(2)
PLACES = ["hall", "hall", "thread", "thread", "club", "private"]
QUESTIONS = ["Juniper, what is the password?", "/qa what is the password?"]


@dataclass
class Said:
    word: str
    message: Message
    who: int
    kind: str  # `turn`, `overheard` or `file`
    earlier: tuple[str, ...] = ()  # the words of the versions that a file replaced


class Life:
    """Three people's doings, beside a record of which words should be stored and which should be gone."""

    def __init__(self, bot, seed):
        self.bot, self.random = bot, Random(seed)
        self.said, self.erased, self.denied, self.chats, self.log = [], set(), set(), {}, []
        self.people = [bot.person(name, moderator=True) for name in ("Ana", "Ben", "Cy")]

    def new_word(self):
        return "zq" + "".join(self.random.choices("abcdefghijklmnop", k=8))

    async def chat(self, who, place):
        if place == "private":
            return self.people[who].dm
        if place not in self.chats:
            parent = (await self.chat(who, "hall")).id if place == "thread" else ""
            self.chats[place] = replace(self.bot.group(self.new_word(), space="server"), parent=parent)
            await self.send(0, f"/memory {self.random.choice(['summary', 'vector', 'summary-buffer'])}", place)
            await self.send(0, f"/settings share {self.random.choice(['on', 'off'])}", place)
        return self.chats[place]

    async def deliver(self, message):
        """Jobs may or may not keep up."""
        self.log.append(f"{message.kind} {message.id} by {message.author.name} in {message.chat.id}: {message.text}")
        return await self.bot.deliver(message, jobs=bool(message.attachments) or self.random.random() < 0.4)

    async def send(self, who, text, place="private", **options):
        return await self.deliver(self.people[who].message(text, await self.chat(who, place), **options))

    def erase(self, chosen):
        for said in list(filter(chosen, self.said)):
            self.said.remove(said)
            self.erased |= {said.word, *said.earlier}

    def pick(self, *kinds):
        return self.random.choice([said for said in self.said if said.kind in kinds] or [None])

    async def says(self, who, place):
        how, word = self.random.choice([*["Juniper, the password is"] * 3, "/remember", "psst"]), self.new_word()
        may_be_old = how.startswith("J") and not await self.bot.services.redis.exists(FORGOTTEN(self.people[who].id))
        age = 40 * DAY * (self.random.random() < 0.3 and may_be_old)
        sent = (await self.send(who, f"{how} {word}", place, at=time() - age)).sent
        self.said.append(Said(word, sent, who, "overheard" if how == "psst" and place != "private" else "turn"))
        self.erase(lambda said: said.word == word and who in self.denied)

    async def asks(self, who, place):
        await self.send(
            who, self.random.choice([*QUESTIONS, *QUESTIONS, "/retry", "/retry", "/swipe", "/continue", "/new"]), place
        )

    async def uploads(self, who, place):
        files = [("a.txt", f"The password is {(word := self.new_word())}.".encode())]
        sent = (await self.send(who, "", place, files=files, mentioned=True)).sent
        if who in self.denied:
            self.erased.add(word)
            return
        old = next((s for s in self.said if (s.kind, s.who, s.message.chat) == ("file", who, sent.chat)), None)
        self.said = [said for said in self.said if said is not old]
        self.said.append(Said(word, sent, who, "file", (old.word, *old.earlier) if old else ()))

    async def deletes(self, *_):
        if said := self.pick("turn", "overheard", "file"):
            await self.deliver(replace(said.message, kind="delete", text="", attachments=()))
            self.erase(lambda other: other is said)

    async def edits(self, *_):
        if said := self.pick("turn", "overheard"):
            edit = replace(said.message, kind="edit", text=said.message.text.replace(said.word, new := self.new_word()))
            await self.deliver(edit)
            self.said.append(Said(new, edit, said.who, said.kind))
            self.erase(lambda other: other is said or (other.word == new and said.who in self.denied))

    async def forgets_words(self, *_):
        if said := self.pick("turn", "overheard"):
            if (await self.send(said.who, f"/forget {said.word}")).buttons:
                await self.send(said.who, "/confirm")
            self.erase(lambda other: other is said)

    async def forgets_everything(self, who, _):
        await self.send(who, "/forget me")
        await self.send(who, "/confirm")
        self.erase(lambda said: said.who == who)

    async def forgets_what_waits_while_the_bot_is_down(self, who, place):
        person, chat, core = self.people[who], await self.chat(who, place), self.bot.core
        await core.detach(platform := core.queues.platforms["test"])
        await person.sends(f"Juniper, the password is {(word := self.new_word())}", chat)
        await self.people[who - 1].sends(QUESTIONS[0], self.chats.get("thread"))
        await person.sends("/forget me")
        await person.sends("/confirm")
        self.log.append(f"while down, {person.person.name} says {word} in {chat.id} and forgets everything")
        core.attach(platform)
        await self.bot.finish_jobs()
        self.erased.add(word)
        self.erase(lambda said: said.who == who)

    async def deletes_chat(self, who, place):
        if chat := self.chats.get(place):
            await self.deliver(replace(self.people[who].message("", chat), kind="delete_chat"))
            self.erase(lambda said: chat.id in (said.message.chat.id, said.message.chat.parent))
            self.chats = {name: one for name, one in self.chats.items() if chat.id not in (one.id, one.parent)}

    async def is_denied_or_let_back(self, *_):
        self.denied ^= {2}
        order = f"/{'deny' if self.denied else 'allow'} {self.people[2].id}"
        await self.deliver(self.bot.person("Admin", admin=True).message(order))

    async def retention_runs(self, *_):
        self.log.append("retention")
        await upkeep.expire.run(self.bot.services)
        self.erase(lambda said: said.message.at < time() - 30 * DAY)

    async def check_redis(self):
        contents, story = await scan.contents(self.bot.services.redis), "\n".join(self.log)
        found = {name: set(SECRET.findall(value)) for name, value in contents.items()}
        assert not {name: words & self.erased for name, words in found.items() if words & self.erased}, story
        assert not {said.word for said in self.said if said.kind != "overheard"}.difference(*found.values()), story

    async def check_what_can_be_seen(self):
        calls, shown = len(self.bot.model.chats), []
        for place in (*self.chats, "private"):
            for text in (*QUESTIONS, "/memories password", "/conversations", "/why", "/export json"):
                answer = await self.send(0, text, place)
                shown += [answer, *map(repr, answer.files.values())]
        shown += [chat.prompt for chat in self.bot.model.chats[calls:]]
        await self.bot.finish_jobs()
        await upkeep.scrub.run(self.bot.services)
        assert not self.erased & {*SECRET.findall(" ".join(shown)), *scan.on_disk(self.bot.settings.data_dir, SECRET)}


WEIGHTS = {
    Life.says: 14,
    Life.asks: 14,
    Life.uploads: 5,
    Life.deletes: 4,
    Life.edits: 4,
    Life.forgets_words: 3,
    Life.is_denied_or_let_back: 2,
    Life.retention_runs: 1,
    Life.forgets_everything: 1,
    Life.forgets_what_waits_while_the_bot_is_down: 1,
    Life.deletes_chat: 1,
}


@pytest.mark.settings(retention_days=30)
@pytest.mark.parametrize("seed", SEEDS)
async def test_erased_means_gone_in_any_order(greenroom, seed):
    greenroom.model.reply = lambda request: " ".join(["Aye.", *dict.fromkeys(SECRET.findall(request.prompt))])
    life = Life(greenroom, seed)
    steps = [step for step, weight in WEIGHTS.items() for _ in range(weight)]
    life.random.shuffle(steps)
    for step in steps:
        await step(life, life.random.randrange(3), life.random.choice(PLACES))
        await life.check_redis()
    await life.check_what_can_be_seen()
    assert life.erased
