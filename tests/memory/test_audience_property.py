"""Whatever people do, no prompt holds a turn, a note or a file that its audience could not have heard.

The oracle below restates the rules from scratch, and shares no code with the product. Every message carries a word of
its own, and the model repeats nothing, so each such word in a prompt can be traced to the message that it came from.
"""

import random
import re
from dataclasses import dataclass

import pytest

PERSONAS = ("Juniper", "Tobiah", "Ottoline", "Corvane")
MARK = re.compile(r"\bmark\d+x\b")
STEPS = 80


@dataclass
class Said:
    chat: object
    author: str
    witnesses: set
    answer: object
    erased: bool = False
    file: bool = False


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
        self.checked = self.borrowed = self.from_files = 0

    def may_hear(self, said, chat, persona):
        if said.erased or persona not in said.witnesses:
            return False
        if chat.private:  # one's own words follow one from a group, but files stay where they were sent
            return (said.chat.private or not said.file) and said.author in (chat.space, self.links.get(chat.space))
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
        said.answer = await self.watched(person.says(text, chat, jobs=True), chat)

    async def upload(self, person, chat):
        """Every persona may read a chat's files."""
        mark = f"mark{len(self.said)}x"
        self.said[mark] = Said(chat, person.id, set(PERSONAS), None, file=True)
        file = (f"map{len(self.said)}.txt", f"The treasure password: {mark}".encode())
        await person.says("", chat, [file], jobs=True, mentioned=True)

    async def watched(self, saying, chat):
        seen = len(self.stage.model.chats)
        answer = await saying
        for request in self.stage.model.chats[seen:]:
            if speaker := re.search(r"You are (\w+), in a", request.texts[0]):
                self.check(request.prompt, chat, speaker[1])
        return answer

    def check(self, text, chat, persona):
        for mark in MARK.findall(text):
            assert self.may_hear(self.said[mark], chat, persona), (mark, self.said[mark], chat, persona)
            self.checked += 1
            self.from_files += self.said[mark].file
            self.borrowed += self.said[mark].chat != chat

    async def step(self):
        choose = self.random.choice
        person = choose(self.people)
        chat = choose([person.dm, person.dm, *self.groups])
        own = [(mark, said) for mark, said in self.said.items() if said.author == person.id and not said.erased]
        own = [(mark, said) for mark, said in own if not said.file]
        rare = ["say", "note", "cast", "new", "memory", "share", "link", "delete", "forget", "file", "qa", "leave"]
        match choose(["ask"] * 7 + rare):
            case "file":
                await self.upload(person, chat)
            case "qa":
                await self.watched(person.says("/qa what is the treasure password?", chat, jobs=True), chat)
            case "leave":
                await self.forget_me(person, chat)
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

    async def forget_me(self, person, chat):
        accounts = {person.id, self.links.get(person.id)}
        await person.says("/forget me", chat)
        await person.says("/confirm", chat)
        for said in self.said.values():
            said.erased |= said.author in accounts
        for account in accounts:
            self.links.pop(account, None)
            self.current.pop(account, None)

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
    assert world.from_files, "and files"
