import asyncio
from datetime import datetime

import pytest

from greenroom.bot.features.reminders import commands, delivering, erasing, reminding, waking
from tests import harness


class Clock:
    """Stands in for the time that reminders and check-ins go by, and runs a chat's timer three times over."""

    def __init__(self, greenroom):
        self.greenroom = greenroom
        self.set("2027-05-03 06:00")

    def set(self, moment):
        self.now = datetime.fromisoformat(f"{moment}+00:00").timestamp()

    async def wake(self, moment, chat):
        self.set(moment)
        await asyncio.gather(*(waking.wake.run(self.greenroom.services, chat.id) for _ in range(3)))

    async def reaches(self, moment, chat):
        seen = len(self.greenroom.screen(chat))
        await self.wake(moment, chat)
        await self.greenroom.finish_jobs()
        return self.greenroom.screen(chat)[seen:]


@pytest.fixture
def clock(greenroom, monkeypatch):
    clock = Clock(greenroom)
    for module in (commands, delivering, erasing, reminding, waking):
        monkeypatch.setattr(module, "time", lambda: clock.now)
    message = harness.Actor.message
    monkeypatch.setattr(harness.Actor, "message", lambda *given, **named: message(*given, **named, at=clock.now))
    return clock


@pytest.fixture
def ana(greenroom):
    return greenroom.person("Ana")
