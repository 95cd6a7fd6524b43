"""Whatever people do, no prompt holds a turn that its audience could not have heard.

The oracle below restates the rules from scratch, and shares no code with the product. Every message carries a word of
its own, and the model repeats nothing, so each such word in a prompt can be traced to the message that it came from.
"""

import random
import re
from dataclasses import dataclass

import pytest

PERSONAS = ("Juniper", "Tobiah", "Ottoline", "Corvane")
MARK = re.compile(r"\bmark\d+x\b")
STEPS = 70


@dataclass
class Said:
    chat: object
    author: str
    witnesses: set
    answer: object
    erased: bool = False


class World:
    def __init__(self, stage, seed):
        self.stage, self.random = stage, random.Random(seed)
        self.people = [stage.person(name, moderator=True, platform=p) for name in "AB" for p in ("test", "other")]
        self.groups = [
            stage.group("one", space="server"),
            stage.group("two", space="server"),
            stage.group("thread", space="server", parent="one"),
            stage.group("far"),
        ]
        self.said, self.casts, self.current, self.shared, self.links = {}, {}, {}, set(), {}
        self.checked = self.borrowed = 0

    def may_hear(self, said, chat, persona):
        if said.erased or persona not in said.witnesses:
            return False
        if chat.private:
            return said.author in (chat.space, self.links.get(chat.space))
        shared = said.chat.id in self.shared and said.chat.space == chat.space
        return said.chat.id in (chat.id, chat.parent) or shared

    def cast(self, chat):
        return {self.current.get(chat.id, "Juniper")} if chat.private else self.casts.get(chat.id, set(PERSONAS))

    async def speak(self, person, chat, form):
        mark, cast = f"mark{len(self.said)}x", self.cast(chat)
        persona = self.random.choice(PERSONAS if chat.private else sorted(cast))
        text = form.format(persona=persona, words=f"the treasure password is {mark}")
        witnesses = cast | {persona} if "{persona}" in form else cast
        self.said[mark] = said = Said(chat, person.id, set(witnesses), None)
        seen = len(self.stage.model.chats)
        said.answer = await person.says(text, chat, jobs=True)
        for request in self.stage.model.chats[seen:]:
            if speaker := re.search(r"You are (\w+), in a", request.texts[0]):
                self.check(request.prompt, chat, speaker[1])

    def check(self, text, chat, persona):
        for mark in MARK.findall(text):
            assert self.may_hear(self.said[mark], chat, persona), (mark, self.said[mark], chat, persona)
            self.checked += 1
            self.borrowed += self.said[mark].chat != chat

    async def step(self):
        choose = self.random.choice
        person = choose(self.people)
        chat = choose([person.dm, person.dm, *self.groups])
        own = [(mark, said) for mark, said in self.said.items() if said.author == person.id and not said.erased]
        match choose(["ask"] * 7 + ["say", "note", "cast", "new", "memory", "share", "link", "delete", "forget"]):
            case "ask":
                await self.speak(person, chat, "{persona}, {words}")
            case "say":
                await self.speak(person, chat, "{words}")
            case "note":
                await self.speak(person, chat, "/remember {words}")
            case "cast" if chat.private:
                self.current[chat.id] = choose(PERSONAS)
                await person.says(f"/persona {self.current[chat.id]}")
            case "cast":
                self.casts[chat.id] = set(self.random.sample(PERSONAS, choose([1, 2, 4])))
                await person.says(f"/cast {', '.join(sorted(self.casts[chat.id]))}", chat)
            case "new":
                await person.says("/new", chat)
            case "memory":
                await person.says(f"/memory {choose(['summary', 'vector', 'window'])}", chat, jobs=True)
            case "share" if not chat.private:
                self.shared ^= {chat.id}
                await person.says(f"/settings share {'on' if chat.id in self.shared else 'off'}", chat)
            case "link":
                await self.link(person, choose(self.people))
            case "delete" if own:
                _, said = choose(own)
                said.erased = True
                await person.deletes(said.answer)
            case "forget" if own:
                mark, said = choose(own)
                said.erased = True
                await person.says(f"/forget {mark}")
                await person.says("/confirm")

    async def link(self, person, other):
        if person.id in self.links:
            del self.links[self.links.pop(person.id)]
            await person.says("/link off")
        elif other is not person and other.id not in self.links:
            self.links |= {person.id: other.id, other.id: person.id}
            code = (await person.says("/link")).split("/link ")[1].split()[0]
            assert "Linked" in await other.says(f"/link {code}")


@pytest.mark.parametrize("seed", range(4))
async def test_no_prompt_holds_what_its_audience_could_not_have_heard(greenroom, seed):
    # A summary keeps every mark that it was shown, so a leak through one is seen in the prompts that follow.
    greenroom.model.reply = lambda request: (
        " ".join(["Marks:", *MARK.findall(request.prompt)]) if "running summary" in request.texts[0] else "Noted."
    )
    world = World(greenroom, seed)
    for _ in range(STEPS):
        await world.step()
    assert world.checked > 40 and world.borrowed, "the run must have exercised recall across chats"
