"""What holds for all the lists of the Personas, Memory and Usage pages."""

import re
from dataclasses import replace

from greenroom.bot.chats.usage import Payer
from tests.features.cast.samples import as_json
from tests.web.forms import crawl, put

MARKUP = "\"'></textarea></title><blink onclick=x>"


async def test_names_messages_files_and_cards_stay_text_on_every_page(greenroom, visitor):
    stranger, root = greenroom.person(MARKUP), greenroom.person("Root", admin=True)
    group = replace(greenroom.group("Orchard"), name=MARKUP, space_name=MARKUP)
    greenroom.model.will_say(f"{MARKUP} [plum](javascript:x) ![plum](https://pictures.example/a.png)")
    await stranger.says(f"Juniper, a plum {MARKUP}", group)
    await stranger.says("Juniper, read", group, files=[("<blink>.txt", f"A plum {MARKUP}".encode())], jobs=True)
    await stranger.says("Hello")
    await root.says(f"/mute {stranger.id}", group)
    entry = {"keys": [MARKUP], "content": MARKUP, "name": MARKUP}
    card = dict.fromkeys(("name", "description", "first_mes", "creator"), MARKUP)
    answers = [
        await visitor.post(
            "/personas", card=("<blink>.json", as_json(card | {"character_book": {"entries": [entry]}}))
        ),
        await visitor.post("/personas/new/try", name=MARKUP, instructions="x", try_words=MARKUP),
        await visitor.post("/memory/library", files=[("<blink>.md", b"A plum."), ("<blink>.pdf", b"")]),
        await visitor.post("/usage/access", who=stranger.id, rule="allow"),
        await visitor.post("/usage/budgets", who=group.space, amount="$1"),
    ]
    assert all("<blink" in seen.text for seen in answers)
    await greenroom.finish_jobs()

    reached = await crawl(visitor, ["/personas", "/memory", "/usage"], skip="export|days=|measure=")
    assert sum("<blink" in seen.text for seen in reached.values()) > 15
    for seen in [*answers, *reached.values()]:
        assert seen.status == 200, seen.path
        assert not seen.html.select("blink, [onclick], [href^=javascript], img:not([src^='/'])"), seen.path


async def test_every_list_pages_and_leaves_nothing_out(greenroom, visitor):
    services, numbers = greenroom.services, range(100, 127)
    (folder := greenroom.settings.data_dir / "personas").mkdir()
    for number in numbers:
        (folder / f"p{number}.yaml").write_text(f"name: Extra{number}\ninstructions: Wait.\n")
        await put(greenroom, f"telegram:-{number}", False, ["In a group"])
        await put(greenroom, f"telegram:{number}", True, ["In private"])
        await put(greenroom, "discord:7", False, [f"Topic{number}"])
        await services.usage.add(Payer(f"telegram:{number}"), "small", tokens=number)
        await services.access.rule(tx := services.redis.pipeline(), f"telegram:{number}", "allow")
        services.usage.set_budget(tx, f"telegram:{number}", "$1")
        await tx.execute()
    await visitor.post("/memory/library", files=[(f"f{number}.txt", b"%d" % number) for number in numbers])

    for address, part, name in [
        ("/personas", "#cast", "Extra"),
        ("/memory", "[aria-labelledby=readable]", "telegram:-"),
        ("/memory", "[aria-labelledby=private]", "telegram:"),
        ("/memory/chats/discord:7", "[aria-labelledby=talks]", "Topic"),
        ("/memory/library", "[aria-labelledby=library]", "f"),
        ("/usage?by=person", "[aria-labelledby=ranking]", "telegram:"),
        ("/usage/budgets", "[aria-labelledby=particular]", "telegram:"),
        ("/usage/access", "[aria-labelledby=rules]", "telegram:"),
    ]:
        pages, following = [], {"href": address}
        while following:
            shown = (await visitor.request("GET", following["href"])).html.select_one(part)
            pages.append(set(re.findall(rf"{name}(1\d\d)\b", shown.get_text(" "))))
            following = shown.find("a", string="Next")
        assert len(pages) > 1 and sorted(int(number) for page in pages for number in page) == list(numbers), part
