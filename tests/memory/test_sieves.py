"""A search may skip a block only if the words are not in it."""

from dataclasses import replace

from hypothesis import given, strategies as st

from greenroom.bot.memory import sieves
from greenroom.bot.memory.erase import Reach, replies_to
from greenroom.bot.memory.search import Search, make_sieves
from greenroom.bot.memory.transcript import Transcript
from greenroom.bot.memory.turns import Audience, Turn, turn_id
from greenroom.bot.memory.words import mentions

TEXTS = st.text("abß1２ 猫犬é-", max_size=24)


def turn(place, text, witnesses=("kim",), **fields):
    return Turn(turn_id(1, place), "test:1", True, "test:1", "Ana", text, place, witnesses, **fields)


@given(TEXTS, st.integers(0, 24), st.integers(1, 9))
def test_a_sieve_lets_through_whatever_is_mentioned(text, start, length):
    sieve = sieves.make([turn(1, text)])
    for words in (text, text[start : start + length], *(word[:-2] for word in text.split())):
        assert not mentions(text, words) or sieves.lets_through(sieve, sieves.mentioning(words))


async def test_a_long_history_is_searched_without_reading_it(fake_redis):
    transcript, turns = Transcript(fake_redis), [turn(place, f"common word{place}") for place in range(1, 1000)]
    turns[5], turns[900] = turn(6, "common marmalade"), turn(901, "Ah, marmalade.", role="persona")
    turns[3] = turn(4, "to another", ("lee", "kim"))
    transcript.put(tx := fake_redis.pipeline(), turns)
    await tx.execute()
    await make_sieves(transcript)

    async def read_for(words):
        await (search := Search(transcript)).look_in(["test:1"])
        return await search.gather(sieves.mentioning(words))

    assert len(await read_for("marmalade")) <= 2 * sieves.BLOCK and not await read_for("quince")
    assert await replies_to(transcript, [turns[5]], Reach()) == [turns[900]]
    here = Audience(frozenset(["test:1"]))
    assert await transcript.latest(replace(here, persona="lee"), 1, 5) == [turns[3]]
    assert await transcript.latest(replace(here, persona="new"), 1, 5) == []

    transcript.put(tx, [edited := replace(turns[400], text="quince")])
    await tx.execute()
    assert edited in await read_for("quince")
