from base64 import b64decode
from io import BytesIO

import pytest
from PIL import Image

from greenroom.bot.base.messages import UserError
from greenroom.bot.reply.pictures import scale


def picture(size=(300, 200), mode="RGB", colour="red", format="JPEG", **options):
    Image.new(mode, size, colour).save(file := BytesIO(), format, **options)
    return file.getvalue()


def seen(model):
    parts = [part for m in model.chats[-1].body["messages"] if isinstance(m["content"], list) for part in m["content"]]
    urls = [part["image_url"]["url"] for part in parts if part["type"] == "image_url"]
    return [Image.open(BytesIO(b64decode(url.partition(",")[2]))) for url in urls]


async def test_a_photo_is_scaled_and_stays_in_view_for_a_few_turns(greenroom):
    ana, model = greenroom.person("Ana"), greenroom.model
    await ana.says("What is this?", files=[("photo.jpg", picture((4000, 3000)), "picture")])
    assert [one.size for one in seen(model)] == [(1024, 768)] and "What is this?" in model.last_prompt

    await ana.says("And its colour?")
    assert len(seen(model)) == 1
    await ana.says("Tobiah, did you see it?")
    assert not seen(model)
    for _ in range(5):
        await ana.says("Go on")
    assert not seen(model)


async def test_an_undone_photo_is_gone_and_a_damaged_one_is_explained(greenroom):
    ana = greenroom.person("Ana")
    await ana.says(files=[("photo.jpg", picture(), "picture")])
    assert await greenroom.services.redis.keys("gr:photo:*")
    await ana.says("/undo")
    assert not await greenroom.services.redis.keys("gr:photo:*")

    assert "half.jpg. It is damaged" in await ana.says("Look", files=[("half.jpg", picture()[:300], "picture")])


async def test_a_model_that_cannot_see_gets_the_text(greenroom):
    greenroom.model.faults = [415]

    answer = await greenroom.person("Ana").says("What is this?", files=[("photo.jpg", picture(), "picture")])

    assert answer.startswith("Noted.") and "cannot see" in answer
    assert not seen(greenroom.model) and "What is this?" in greenroom.model.last_prompt


def test_a_photo_is_turned_upright_and_loses_its_notes():
    exif = Image.Exif()
    exif[0x0112], exif[0x010F] = 6, "A camera's maker"
    scaled = scale(picture(exif=exif, comment="A camera's comment"))
    assert Image.open(BytesIO(scaled)).size == (200, 300) and b"camera" not in scaled


@pytest.mark.parametrize(
    ("mode", "colour", "format", "expected"),
    [
        ("RGBA", (0, 0, 0, 0), "PNG", (255, 255, 255)),
        ("LA", (255, 128), "PNG", (128, 128, 128)),
        ("I;16", 32768, "PNG", (128, 128, 128)),
        ("CMYK", (0, 255, 255, 0), "JPEG", (255, 0, 0)),
        ("1", 1, "TIFF", (255, 255, 255)),
        *(("RGB", "blue", format, (0, 0, 255)) for format in ("GIF", "WEBP", "BMP", "AVIF")),
    ],
)
def test_colours_survive(mode, colour, format, expected):
    scaled = Image.open(BytesIO(scale(picture(mode=mode, colour=colour, format=format))))
    assert scaled.getpixel((5, 5)) == pytest.approx(expected, abs=6)


def test_too_many_pixels_are_refused_before_they_are_decoded():
    with pytest.raises(UserError, match="80 million pixels"):
        scale(picture((10_000, 9000), "1", 0, "PNG"))
