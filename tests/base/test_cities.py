import tracemalloc
from datetime import datetime

import pytest

from greenroom.bot.base.cities import NoSuchPlace, zone_of


@pytest.mark.parametrize(
    ("place", "hours"),
    [
        *[("서울", 9), ("München", 1), ("Mumbai", 5.5), ("北京市", 8), ("San Francisco", -8), ("Deutschland", 1)],
        *[("в Москве", 3), ("в Казани", 3), ("в Омске", 6), ("我在上海", 8), ("부산이요", 9), ("Nueva York", -5)],
        *[("Valencia, España", 1), ("KST", 9), ("UTC+9", 9), ("GMT-3", -3), ("+05:30", 5.5), ("utc −0", 0)],
    ],
)
async def test_a_place_has_its_clock(place, hours):
    assert (await zone_of(place, "")).utcoffset(datetime(2027, 1, 15)).total_seconds() == hours * 3600


@pytest.mark.parametrize("place", ["Narnia", "no", "UTC+15", "+05:07", "../../etc/passwd", ""])
async def test_what_is_no_place_gets_no_far_fetched_suggestion(place):
    with pytest.raises(NoSuchPlace) as refusal:
        await zone_of(place, "")
    assert "Did you mean" not in str(refusal.value)


async def test_a_look_up_never_holds_the_whole_gazetteer():
    await zone_of("Lagos", "")  # Babel's tables stay
    tracemalloc.start()
    try:
        await zone_of("Nairobi", "")
        assert tracemalloc.get_traced_memory()[1] < 12 * 2**20  # the file's own size; parsed, it is four times that
    finally:
        tracemalloc.stop()


async def test_in_a_chat_a_doubtful_place_is_asked_about_and_an_offset_keeps_its_sign(greenroom):
    ana = greenroom.person("Ana")
    question = await ana.says("/settings timezone Valencia")
    assert len(question.buttons) == 2
    spain = next(label for label in question.buttons if "Madrid" in label)
    assert "now Europe/Madrid" in await ana.presses(question, spain)
    assert "now UTC+9" in await ana.says("/settings timezone UTC+9")
    assert "(UTC+9)" in await ana.says("/remind in 5 minutes: tea")
    await ana.says("What time is it?")
    assert "(UTC+9)" in greenroom.model.last_prompt
