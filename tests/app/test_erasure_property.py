"""In any order of events, what was erased is nowhere, and other people's own words stay.

Each message and file holds one made-up word, and the model repeats every such word that it is shown.
"""

import asyncio
import re
from contextlib import AsyncExitStack
from dataclasses import dataclass, replace
from hashlib import sha256
from itertools import count
from time import time

from hypothesis import Phase, settings, strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from greenroom.bot.app import upkeep
from greenroom.bot.base.messages import Message
from greenroom.bot.store import DAY
from tests import scan
from tests.harness import staged

SECRET = re.compile(r"zq[a-p]{8}")
PEOPLE, PICK = st.integers(0, 2), st.integers(0, 99)
PLACES = st.sampled_from(["hall", "hall", "thread", "club", "private"])
numbers = count()


def new_word():
    return "zq" + "".join(chr(97 + byte % 16) for byte in sha256(b"%d" % next(numbers)).digest()[:8])


@dataclass
class Said:
    word: str
    message: Message
    kind: str  # `turn`, `overheard` or `file`
    earlier: tuple[str, ...] = ()  # the words of the versions that a file replaced


class Life(RuleBasedStateMachine):
    def __init__(self, bot, run):
        super().__init__()
        self.bot, self.run, self.said, self.erased, self.denied = bot, run, [], set(), set()
        self.people = [bot.person(f"P{next(numbers)}", moderator=True) for _ in range(3)]
        self.server, self.chats = f"s{next(numbers)}", {}

    def chat(self, who, place):
        if place == "private":
            return self.people[who].dm
        if place not in self.chats:
            name = f"{place}{next(numbers)}"
            parent = self.chat(who, "hall").id if place == "thread" else ""
            self.chats[place] = replace(self.bot.group(name, space=self.server), parent=parent)
        return self.chats[place]

    def deliver(self, message):
        return self.run(self.bot.deliver(message, jobs=True))

    def send(self, who, text, place="private", **options):
        return self.deliver(self.people[who].message(text, self.chat(who, place), **options))

    def erase(self, chosen):
        for said in list(filter(chosen, self.said)):
            self.said.remove(said)
            self.erased |= {said.word, *said.earlier}

    def pick(self, number, *kinds):
        found = [said for said in self.said if said.kind in kinds]
        return found[number % len(found)] if found else None

    def author(self, said):
        return [person.id for person in self.people].index(said.message.author.id)

    @initialize(memory=st.sampled_from(["summary", "vector", "summary-buffer"]))
    def begin(self, memory):
        self.send(0, "/settings share on", "hall")
        self.send(0, f"/memory {memory}", "hall")
        for who, place in enumerate(("hall", "thread", "private")):
            self.says(who, place, "Juniper, the password is", False)
        self.uploads(1, "hall")
        self.asks(2, "thread", "/qa what is the password?")

    @rule(
        who=PEOPLE,
        place=PLACES,
        how=st.sampled_from(["Juniper, the password is", "/remember", "psst"]),
        old=st.booleans(),
    )
    def says(self, who, place, how, old):
        old = old and how.startswith("Juniper") and not self.run(self.forgot(who))
        sent = self.send(who, f"{how} {(word := new_word())}", place, at=time() - 40 * DAY * old).sent
        self.said.append(Said(word, sent, "overheard" if how == "psst" and place != "private" else "turn"))
        self.erase(lambda said: said.word == word and who in self.denied)

    async def forgot(self, who):
        return await self.bot.services.redis.exists(f"gr:person:{self.people[who].id}:forgotten")

    @rule(
        who=PEOPLE,
        place=PLACES,
        what=st.sampled_from(["Juniper, the password?", "/qa the password?", "/retry", "/new"]),
    )
    def asks(self, who, place, what):
        self.send(who, what, place)

    @rule(who=PEOPLE, place=PLACES)
    def uploads(self, who, place):
        if who in self.denied:
            return
        word = new_word()
        sent = self.send(who, "", place, files=[("a.txt", f"The password is {word}.".encode())], mentioned=True).sent
        new = Said(word, sent, "file")
        for old in list(self.said):
            if (old.kind, old.message.chat, old.message.author) == ("file", sent.chat, sent.author):
                self.said.remove(old)
                new.earlier = (old.word, *old.earlier)
        self.said.append(new)

    @rule(number=PICK, down=st.booleans())
    def deletes(self, number, down):
        if said := self.pick(number, "turn", "overheard", "file"):
            platform = self.bot.core.queues.platforms["test"]
            if down:
                self.run(self.bot.core.detach(platform))
            self.run(self.bot.core.receive(replace(said.message, kind="delete", text="", attachments=())))
            self.run(self.come_up(platform))
            self.erase(lambda other: other is said)

    async def come_up(self, platform):
        self.bot.core.attach(platform)
        await self.bot.finish_jobs()

    @rule(number=PICK)
    def edits(self, number):
        if said := self.pick(number, "turn", "overheard"):
            word = new_word()
            edit = replace(said.message, kind="edit", text=said.message.text.replace(said.word, word))
            self.deliver(edit)
            self.said.append(Said(word, edit, said.kind))
            self.erase(lambda other: other is said or (other.word == word and self.author(said) in self.denied))

    @rule(number=PICK)
    def forgets_words(self, number):
        if said := self.pick(number, "turn", "overheard"):
            if self.send(self.author(said), f"/forget {said.word}").buttons:
                self.send(self.author(said), "/confirm")
            self.erase(lambda other: other is said)

    @rule(who=PEOPLE)
    def forgets_everything(self, who):
        self.send(who, "/forget me")
        self.send(who, "/confirm")
        self.erase(lambda said: self.author(said) == who)

    @rule(place=st.sampled_from(["hall", "thread", "club"]))
    def deletes_chat(self, place):
        chat = self.chat(0, place)
        self.deliver(replace(self.people[0].message("", chat), kind="delete_chat"))
        self.erase(lambda said: chat.id in (said.message.chat.id, said.message.chat.parent))
        self.chats = {name: one for name, one in self.chats.items() if chat.id not in (one.id, one.parent)}

    @rule(who=st.integers(1, 2))
    def is_denied_or_let_back(self, who):
        self.denied ^= {who}
        order = f"/{'deny' if who in self.denied else 'allow'} {self.people[who].id}"
        self.run(self.bot.person("Admin", admin=True).says(order))

    @rule()
    def retention_runs(self):
        self.run(upkeep.expire.run(self.bot.services))
        self.run(self.bot.finish_jobs())
        self.erase(lambda said: said.message.at < time() - 30 * DAY)

    @invariant()
    def redis_holds_what_stays_and_nothing_else(self):
        contents = self.run(scan.contents(self.bot.services.redis))
        found = {name: set(SECRET.findall(value)) for name, value in contents.items()}
        assert not {name: words & self.erased for name, words in found.items() if words & self.erased}
        assert {said.word for said in self.said if said.kind != "overheard"} <= set().union(*found.values())

    def teardown(self):
        calls, shown = len(self.bot.model.chats), []
        for place in (*self.chats, "private"):
            for text in (
                "Juniper, the password?",
                "/qa the password?",
                "/memories password",
                "/conversations",
                "/export json",
            ):
                answer = self.run(self.people[0].says(text, self.chat(0, place)))
                shown += [answer, *map(repr, answer.files.values())]
        shown += [chat.prompt for chat in self.bot.model.chats[calls:]]
        self.run(self.bot.finish_jobs())
        self.run(upkeep.scrub.run(self.bot.services))
        assert not self.erased & {*SECRET.findall(" ".join(shown)), *scan.on_disk(self.bot.settings.data_dir, SECRET)}


def test_erased_means_gone_in_any_order(tmp_path):
    with asyncio.Runner() as runner:
        stack = AsyncExitStack()
        bot = runner.run(stack.enter_async_context(staged(tmp_path / "data", retention_days=30)))
        bot.model.reply = lambda request: " ".join(["Aye.", *dict.fromkeys(SECRET.findall(request.prompt))])
        try:
            limits = settings(max_examples=5, stateful_step_count=20, phases=[Phase.generate])
            run_state_machine_as_test(lambda: Life(bot, runner.run), settings=limits)
        finally:
            runner.run(stack.aclose())
