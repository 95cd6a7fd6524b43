"""No command, button, form or completion shows a player what the game master keeps secret."""

import io
import zipfile

import pytest

from greenroom.bot.base.messages import Button
from greenroom.bot.reply import menu
from tests.features.cast.samples import as_json

SECRET = "xyzzy"
CARD = f"""
name: Mirelle
instructions: You sank the ship, {SECRET}-instructions.
greeting: Welcome.
reminder: "{SECRET}-reminder"
examples: ["{SECRET}-example"]
presets: {{{SECRET}preset: "{SECRET}-preset"}}
lore:
  - {{name: {SECRET}-title, keys: [ferry, {SECRET}key], content: {SECRET}-lore}}
""".encode()
WORLD = as_json(
    {"entries": {"0": {"key": ["ferry"], "comment": f"{SECRET}-world-title", "content": f"{SECRET}-world"}}}
)
PLANTED = (
    f"/lore add ferry, {SECRET}-key: {SECRET}-server-lore",
    f"/note {SECRET}-note",
    f"/ci You sank it, {SECRET}-ci.",
    f"/ci save {SECRET}saved",
)
ARGUMENTS = ("", "Mirelle", "list", "1")
OTHER_WAYS = (
    *("/card Mirelle yaml", "/card export Mirelle json", "/card edit Mirelle", "/card edit Mirelle temperature: 9"),
    *("/ci use nothing", f"/ci use {SECRET[:-1]}saved", "/ci delete nothing", "Mirelle, ci:", "/why work"),
    *("/export json", "/memories ferry", "/memories ship", "/lore delete 9", "/chain story auto"),
    *("/retry shorter", "/swipe back", "/continue", "/edit The ferry is late.", "/swipe 1", "/why"),
)


def buttons_of(post):
    return [*post.notice.buttons, *(Button(label, command) for label, command in post.controls.items())]


def everything_in(posts):
    found = []
    for post in posts:
        found += [post.text, *post.previews, *(button.label + button.command for button in buttons_of(post))]
        for file in post.notice.files:
            found += [file.name, file.data.decode("latin-1")]
            if zipfile.is_zipfile(packed := io.BytesIO(file.data)):
                with zipfile.ZipFile(packed) as archive:
                    found += [archive.read(name).decode("latin-1") for name in archive.namelist()]
    return "\n".join(found)


async def plant(greenroom, master, player, inn):
    await master.says("/card", inn, files=[("mirelle.yaml", CARD)])
    await master.says("/card", inn, files=[("mirelle.yaml", CARD)])  # which sends back the earlier version
    await master.says("/card Mirelle", inn, files=[("world.json", WORLD)])
    await master.says("/persona Mirelle", inn)
    for text in PLANTED:
        assert ("delete it" in await master.says(text, inn)) == (" save " not in text)
    await master.says(f"/system {SECRET}-system", inn)
    await master.says(f"/retry {SECRET}-direction", inn)
    await player.says("Mirelle, what of the ferry?", inn)
    prompts = "".join(call.prompt for call in greenroom.model.chats)
    assert all(f"{SECRET}-{kind}" in prompts for kind in ("ci", "lore", "world", "server-lore", "note", "system"))


async def try_everything(greenroom, person, chat):
    """Return what came by form or completion. What was posted is on the screens."""
    # What changes the scene comes last, so that the rest find it whole.
    reading = ("why", "ci", "lore", "note", "card", "export", "memory", "memories")
    commands = sorted(menu(), key=lambda command: command.name not in reading)
    typed = [*OTHER_WAYS, *(f"/{one.name} {argument}" for argument in ARGUMENTS for one in commands)]
    offered = []
    for text in sorted(typed, key=lambda text: text.strip() not in ("/why", "/export")):
        message = person.message(text, chat, mentioned=True)
        offered += [await greenroom.core.form(message), await greenroom.core.suggest(message)]
        await greenroom.deliver(message)
    for button in sorted({button.command for post in greenroom.screens[chat.id] for button in buttons_of(post)}):
        offered.append(await greenroom.core.form(message := person.message(button, chat, mentioned=True)))
        await greenroom.deliver(message)
    await greenroom.finish_jobs()
    return str(offered)


@pytest.mark.settings(scene_turns=1, instructions=f"{SECRET}-operator")
async def test_secrets_stay_with_the_game_master(greenroom):
    master, player, inn = greenroom.person("Mo", moderator=True), greenroom.person("Ana"), greenroom.group("inn")
    await plant(greenroom, master, player, inn)

    seen = await player.says("/why", inn)
    assert "tokens in" in seen and "Instructions" not in seen
    whole = await master.says("/why", inn)
    assert "tokens in" in whole and all(f"{SECRET}-{kind}" in whole.privately for kind in ("ci", "title", "operator"))
    shown = await master.says("/ci", inn)
    assert "in private" in shown and f"{SECRET}saved" in shown.privately and not shown.privately.buttons
    greenroom.blocked.add(master.id)
    assert "cannot write to you in private" in await master.says("/ci", inn)
    greenroom.blocked.clear()

    ordered = next(post for post in greenroom.screen(inn) if post.words == "Noted.")  # by /system
    for text in ("/why", "/retry", "/swipe", "/continue", "/edit", *(one.command for one in buttons_of(ordered))):
        assert SECRET not in await player.says(text, inn, reply_to=ordered)
    assert SECRET not in await try_everything(greenroom, player, inn)
    greenroom.model.will_call("search_memory", query=f"ship ferry {SECRET[:-1]}")
    await player.says("Mirelle, search your memory", inn)
    [found] = [one["content"] for one in greenroom.model.chats[-1].body["messages"] if one["role"] == "tool"]
    assert SECRET not in found
    await player.says("Mirelle, the ferry again", inn)
    await player.says("What did Mirelle say of the ferry?")
    assert f"{SECRET}-ci" not in greenroom.model.last_prompt
    for text in ("/ci", "/card Mirelle", "/persona Mirelle", "/lore", "/note", "/export", "/memories ferry"):
        await player.says(text)
    assert SECRET not in everything_in(greenroom.screens[player.id])

    assert SECRET in await try_everything(greenroom, master, inn)
    assert f"{SECRET}-lore" in everything_in(greenroom.screens[master.id])
    leaks = [line for line in everything_in(greenroom.screens[inn.id]).splitlines() if SECRET in line]
    # The receipt for a preset repeats the name that was just typed in the channel.
    assert [line for line in leaks if not line.startswith("Saved Mirelle's instructions")] == []
