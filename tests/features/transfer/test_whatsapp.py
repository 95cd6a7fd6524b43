from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from greenroom.bot.base.messages import UserError
from tests.features.transfer.exports import stored, whatsapp, zipped
from tests.features.transfer.test_formats import lines, read, texts
from tests.features.transfer.test_import import imports

EVENING = datetime(2025, 12, 24, 20, 23, tzinfo=UTC).timestamp()


def said(archive):
    return [(line.sender.name, line.text) for line in lines(archive)]


def days(*dates, **options):
    archive = read("".join(f"{day}, 10:00 - Ana: hi\n" for day in dates).encode(), **options)
    return [f"{datetime.fromtimestamp(line.at, UTC):%Y-%m-%d}" for line in lines(archive)]


@pytest.mark.parametrize(
    "header",
    [
        "24/12/2025, 20:23 -",
        "12/24/25, 8:23\u202fPM -",
        "\u200e[12/24/25, 8:23:00\u202fPM]",
        "24/12/25 8:23\xa0p.\xa0m. -",
        "[24.12.25, 20:23:00]",
        "24.12.25, 8:23 abends -",
        "24-12-2025 20:23 -",
        "[2025-12-24, 8:23:00 p.m.]",
        "2025-12-24 20 h 23 -",
        "[24.12.2025 klo 20.23.00]",
        "24.12.2025 klo 8.23 ip. -",
        "24/12/2025 à 20:23 -",
        "24.12.2025 г., 20:23 ч. -",
        "2025. 12. 24. 20:23 -",
        "25. 12. 24. 오후 8:23 -",
        "2025/12/24 晚上8:23 -",
        "[2025/12/24 午後8:23:00]",
        "24.12.2025 ÖS 8:23 -",
        "24/12/68 20:23 -",
        "\u200f٢٤\u200f/١٢\u200f/٢٠٢٥، ٨:٢٣ م -",
        "२४/१२/२५, ८:२३ pm -",
    ],
)
def test_every_locale_gives_the_same_message(header):
    (line,) = lines(read(f"{header} Ana María: Note: at 5 - or 6\n".encode(), "chat.txt"))
    assert (line.sender.name, line.text, line.at) == ("Ana María", "Note: at 5 - or 6", EVENING)


def test_noon_midnight_and_the_hour_that_comes_twice():
    chat = "12/24/25, 12:05 AM - A: a\n12/24/25, 12:05 PM - A: b\n"
    assert [line.at % 86400 for line in lines(read(chat.encode()))] == [300, 43500]
    chat = "26.10.25, 02:50 - A: a\n26.10.25, 02:10 - A: b\n"
    first, second = lines(read(chat.encode(), zone=ZoneInfo("Europe/Berlin")))
    assert second.at - first.at == 20 * 60


def test_the_order_of_dates_is_settled_by_the_whole_file_or_named():
    assert days("03/04/2025", "13/04/2025") == ["2025-04-03", "2025-04-13"]
    assert days("03/04/25", "03/13/25") == ["2025-03-04", "2025-03-13"]
    assert days("05/03/25", "02/04/25") == ["2025-03-05", "2025-04-02"], "time runs forwards"
    assert days("3/1/25", "3/2/25", "3/3/25", "3/4/25")[0] == "2025-03-01"
    assert days("03.04.25") == ["2025-04-03"]
    assert days("04/04/25") == ["2025-04-04"]
    assert days("03/04/25", dates="month-first") == ["2025-03-04"]
    with pytest.raises(UserError, match="03/04/25 on line 1 may be 3 April 2025 or 4 March 2025"):
        days("03/04/25")
    with pytest.raises(UserError, match="04/13/2025 on line 2 is no date"):
        days("13/04/2025", "04/13/2025")


def test_android_notices_media_and_long_messages():
    chat = """24/12/2025, 11:20 - Messages and calls are end-to-end encrypted. Tap to learn more.
24/12/2025, 11:21 - Ana changed the group name to "Trip: Elba"
24/12/2025, 11:23 - \u202a+44 7700 900123\u202c: Bring:

- rope
[24/12/25, 09:00:00] Cy: pasted
24/12/2025, 11:24 - Ben: <Media omitted>
24/12/2025, 11:24 - Ben: <Medien ausgeschlossen>
24/12/2025, 11:25 - Ben: IMG-20251224-WA0001.jpg (Datei angehängt)
The mast
24/12/2025, 11:25 - Ben: plan.pdf (Datei angehängt)
24/12/2025, 11:26 - Ben: This message was deleted
24/12/2025, 11:27 - Ben: see notes.txt (the old one)
24/12/2025, 11:28 - Ben: <sighs> <This message was edited>
"""
    archive = read(chat.replace("\n", "\r\n").encode("utf-8-sig"), "WhatsApp Chat with Crew.txt")

    assert said(archive) == [
        ("+44 7700 900123", "Bring:\n\n- rope\n[24/12/25, 09:00:00] Cy: pasted"),
        ("Ben", "The mast"),
        ("Ben", "see notes.txt (the old one)"),
        ("Ben", "<sighs>"),
    ]
    assert archive.threads[0].title == "Crew"
    assert archive.left_out == " Messages left out: 3 hidden or from the system and 3 without text."


def test_an_iphones_zip_gives_the_chat_and_none_of_its_attachments():
    chat = """[24.12.25, 11:20:00] Crew: \u200eNachrichten und Anrufe sind Ende-zu-Ende-verschlüsselt.
[24.12.25, 11:21:00] ~\u202fAna: Ahoi \u200e<Diese Nachricht wurde bearbeitet.>
\u200e[24.12.25, 11:22:00] Ben: \u200eBild weggelassen
\u200e[24.12.25, 11:23:00] Ben: Der Mast \u200e<Anhang: 00000012-PHOTO.jpg>
\u200e[24.12.25, 11:24:00] Ben: Das Segel \u200eBild weggelassen
"""
    files = {"_chat.txt": chat, "result.json": "{", "00000013-notes.txt": "milk"}
    archive = read(zipped(files), "WhatsApp Chat - Crew.zip")

    assert said(archive) == [("Ana", "Ahoi"), ("Ben", "Der Mast"), ("Ben", "Das Segel")]
    assert archive.threads[0].title == "Crew"
    assert texts(read(zipped({"Chat de WhatsApp con Ana.txt": whatsapp((5, "Ana", "hola")), "a.json": "{"}))) == [
        "hola"
    ]


async def test_an_ambiguous_file_is_imported_once_the_order_is_named(greenroom):
    ana, chat = greenroom.person("Ana"), b"03/04/25, 10:00 - Ana: Hello\n03/04/25, 10:01 - Old Bot: Ahoy\n"
    assert "/import day-first or /import month-first" in await imports(ana, chat)
    receipt = await imports(ana, chat, "Old Bot, Month first")
    assert "from WhatsApp, dated 4 March 2025" in receipt and "Taken as the persona: Old Bot" in receipt


async def test_one_chat_is_known_from_another_phone_and_two_chats_are_kept_apart(greenroom):
    ana, rows = greenroom.person("Ana"), [(minute, "Ben", f"line {minute}") for minute in range(6)]
    await imports(ana, whatsapp(*rows[:5]))
    assert "Imported 1 turn " in await imports(ana, whatsapp(*((at, "Benny", text) for at, _, text in rows[1:])))
    assert "Imported 2 turns" in await imports(ana, whatsapp(rows[2], (3, "Ben", "to someone else")))
    assert len({turn.conversation for turn in await stored(greenroom, ana.dm)}) == 2
