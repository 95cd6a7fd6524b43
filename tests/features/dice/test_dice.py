import re
from collections import Counter
from random import Random

import pytest

from greenroom.bot.base.messages import UserError
from greenroom.bot.features.dice.notation import throw
from rig.model import Call


class Loaded:
    def __init__(self, *faces):
        self.faces = list(faces)

    def randint(self, low, high):
        assert low <= self.faces[0] <= high
        return self.faces.pop(0)


@pytest.mark.parametrize(
    ("dice", "faces", "shown"),
    [
        ("2d6+1", (4, 3), "[4, 3] + 1 = 8"),
        ("２Ｄ６ − 1d4 + 2", (6, 6, 4), "[6, 6] - [4] + 2 = 10"),
        ("4d6kh3", (2, 5, 2, 6), "[2, 5, (2), 6] = 13"),
        ("4d6dl1", (1, 5, 2, 6), "[(1), 5, 2, 6] = 13"),
        ("3d6dh1", (1, 5, 2), "[1, (5), 2] = 3"),
        ("d20+5 with advantage", (3, 17), "[(3), 17] + 5 = 22"),
        ("d20 dis -1", (3, 17), "[3, (17)] - 1 = 2"),
        ("d% for luck", (100,), "[100] = 100"),
        ("d20 disarm the trap", (9,), "[9] = 9"),
        ("2dF", (-1, 0), "[-1, 0] = -1"),
    ],
)
def test_notation(dice, faces, shown):
    assert throw(dice, loaded := Loaded(*faces)) == f"{dice}: {shown}"
    assert not loaded.faces


@pytest.mark.parametrize(
    "dice",
    [
        *("six", "7", "d0", "0d6", "201d6", "d9999999", "2d6kh3", "1d6dl1", "2d6*2", "2d6 x2", "2d6 1d4", "2d6+"),
        *("2d6 and 1d4", "d8 fire +2", "3d6!", "4d6 advantage", "d6+" + "9" * 5000),
    ],
)
def test_what_cannot_be_thrown_exactly_is_refused(dice):
    with pytest.raises(UserError):
        throw(dice, Random(1))


def test_every_face_comes_up_about_as_often():
    random = Random(1)
    faces = Counter(throw("d6", random).rpartition(" ")[2] for _ in range(3000))
    assert set(faces) == set("123456")
    assert min(faces.values()) > 430


async def test_a_roll_is_shown_with_no_model_and_the_persona_sees_it(greenroom):
    ana = greenroom.person("Ana")
    first, second = await ana.says("/roll 3d1000000+1", "table"), await ana.says("/roll 3d1000000+1", "table")
    *faces, total = map(int, re.fullmatch(r"🎲 \S+ \[(\d+), (\d+), (\d+)\] \+ 1 = (\d+) \(Ana\)", first).groups())
    assert sum(faces) + 1 == total
    assert second != first
    assert not greenroom.model.chats

    await ana.says("Juniper, did I hit?", "table")
    assert f"= {total}" in greenroom.model.last_prompt

    await greenroom.restart()
    greenroom.services.inbox.put(replay := greenroom.services.redis.pipeline(), first.sent)
    await replay.execute()
    await ana.says("and now?", "table")
    assert greenroom.screen(first.sent.chat)[-1].text == first


async def test_a_personas_throws_are_shown_by_code_whatever_it_says(greenroom):
    greenroom.model.will_call_together(*[Call("roll_dice", {"dice": "2d1000000"})] * 2)
    greenroom.model.will_say("You both roll a 7.")
    answer = await greenroom.person("Ana").says("Roll for both of us")
    assert len(set(results := greenroom.model.chats[-1].results)) == 2
    assert all(re.search("🎲.*", result)[0] in answer for result in results)
