"""The space's world, as its moderators write it. World files are read as cards are."""

import json
import re
from collections.abc import Mapping, Sequence

from pydantic import ValidationError

from greenroom.bot.base.language import tr, tr_count, translatable
from greenroom.bot.base.messages import Attachment, Chat, File, Notice, UserError
from greenroom.bot.base.text import shorten
from greenroom.bot.chats.inbox import Lane
from greenroom.bot.features.cast.cards import install
from greenroom.bot.features.cast.cards.books import write_book
from greenroom.bot.personas import world
from greenroom.bot.personas.lore import MAX_ENTRIES, Entry, Lore
from greenroom.bot.reply import Found, PersonalData, Request, Services, Wanted, ask_first, command
from greenroom.bot.store import Transaction, pack

MAX_BYTES = 4 << 20
LINE, LIST_CHARACTERS = 300, 3500
ACTION = re.compile(r"(?:(list|export|add|import|delete|remove)(?:\s+|$))?(.*)", re.I | re.S)
KEYS_AND_TEXT = re.compile(r"((?:/(?:\\.|[^/\\\n])+/(?=[a-z]*\s*[,:：])|[^:：\n])*+)[:：](.*)", re.S)
NUMBERS = re.compile(r"#?(\d{1,9})(?:[-–](\d{1,9}))?\.?")
ALWAYS = ("always", "*")
HOW_TO_ADD = translatable("Write it as /lore add tower, spire: The tower is empty. Or send a world file with /lore.")


def _action(text: str) -> tuple[str, str]:
    parts = ACTION.fullmatch(text)
    assert parts
    return (parts[1] or ("" if text else "list")).lower(), parts[2].strip()


def _lane(text: str) -> Lane:
    return "quick" if _action(text)[0] in ("list", "export") else "main"


async def _choices(request: Request) -> list[str]:
    return ["list", "export", "delete all"]


@command(
    "Personas",
    lane=_lane,
    menu="moderators",
    example="add tower, spire: The tower is empty.",
    private=True,
    takes_file=True,
    suggest=_choices,
)
async def lore(request: Request, what: str = "") -> Notice | None:
    """List, add or delete the lore that every persona of this server or chat shares.

    `/lore add KEYS: TEXT` gives them the text whenever a key comes up; with the key `always`, in every prompt.
    `/lore list` numbers the entries for `/lore delete N`. Send it with a world file to add that, and `/lore export`
    gives you one. Players see none of it.
    """
    await request.require_moderator("see or change the lore")
    action, rest = _action(what)
    book, entries, size = await world.read(request.services.redis, request.chat.space)
    if request.message.attachments and (action in ("", "import") or what.lower() in ("", "add")):
        return await _import(request, request.message.attachments, entries, size)
    if action == "add":
        _put(request, {world.new_id(): _typed(rest)}, entries, size)
        said = tr("Added lore entry {number}, for every persona here.", number=len(entries) + 1)
        return Notice(await request.screen.receipt_for_secret(said))
    if action not in ("list", "export", "delete", "remove"):
        raise UserError(
            tr(HOW_TO_ADD) + " " + tr("/lore list shows what there is, and /lore delete N removes an entry.")
        )
    if not entries:
        return Notice(tr("There is no lore here yet.") + " " + tr(HOW_TO_ADD))
    if action in ("delete", "remove"):
        return _delete(request, rest, list(entries))
    whole = book.model_copy(update={"entries": list(entries.values())})
    await request.screen.confide(_exported(whole) if action == "export" else _listed(whole.entries))
    return None


def _typed(text: str) -> Entry:
    if not (parts := KEYS_AND_TEXT.fullmatch(text)) or not parts[2].strip():
        raise UserError(tr(HOW_TO_ADD))
    keys = {"always": True} if parts[1].strip().lower() in ALWAYS else {"keys": parts[1]}
    try:
        entry = Entry.model_validate({**keys, "content": parts[2]})
    except ValidationError:
        raise UserError(tr("A /pattern/ among those keys is broken or too large, so nothing was added.")) from None
    if not (entry.keys or entry.always):
        raise UserError(tr(HOW_TO_ADD))
    return entry


def _put(
    request: Request, fresh: Mapping[str, Entry], entries: Mapping[str, Entry], size: int, book: Lore | None = None
) -> None:
    size += sum(len(pack(entry)) - (len(pack(entries[id])) if id in entries else 0) for id, entry in fresh.items())
    if len(entries.keys() | fresh.keys()) > MAX_ENTRIES or size > MAX_BYTES:
        limits = {"entries": MAX_ENTRIES, "megabytes": MAX_BYTES >> 20}
        raise UserError(
            tr("The lore here can have {entries:,} entries and {megabytes} MB, so nothing was added.", **limits)
        )
    world.change(request.tx, request.chat.space, fresh, book=book)


async def _import(request: Request, uploads: Sequence[Attachment], entries: Mapping[str, Entry], size: int) -> Notice:
    """An entry with the name and keys of one that is here takes its place."""
    ids: dict[tuple[str, ...], list[str]] = {}
    for id, entry in entries.items():
        ids.setdefault(entry.identity, []).append(id)
    fresh: dict[str, Entry] = {}
    lines, book = [], None
    for upload in uploads:
        found = await install.read_upload(request, upload)
        if found.persona:
            raise UserError(
                tr("{file} is a persona, not a world file. Send it with /card.", file=shorten(upload.name, 60))
            )
        for entry in found.lore.entries:
            earlier = ids.get(entry.identity)
            fresh[earlier.pop(0) if earlier else world.new_id(len(fresh))] = entry
        book = found.lore if found.lore.model_copy(update={"entries": []}) != Lore() else book
        lines += found.receipt.lines()
    _put(request, fresh, entries, size, book)
    total, replaced = len(entries.keys() | fresh.keys()), len(entries.keys() & fresh.keys())
    news = [
        tr_count("The world here now has {count} lore entry.", "The world here now has {count} lore entries.", total)
    ]
    if replaced:
        news.append(tr_count("The file replaced {count} of them.", "The file replaced {count} of them.", replaced))
    return Notice("\n".join([" ".join(news), *lines]))


def _delete(request: Request, which: str, ids: Sequence[str]) -> Notice:
    if which.lower() == "all":
        if not request.confirmed:
            preview = tr("This deletes all the lore that the personas here share. /lore export saves a copy first.")
            return ask_first(request, preview, "delete all")
        numbers = set(range(1, len(ids) + 1))
    else:
        numbers = _numbers(which, len(ids))
    if len(numbers) == len(ids):
        request.tx.delete(world.WORLD(request.chat.space))
    else:
        world.change(request.tx, request.chat.space, {}, [ids[number - 1] for number in numbers])
    done = tr_count("Deleted {count} lore entry.", "Deleted {count} lore entries.", len(numbers))
    moved = min(numbers) <= len(ids) - len(numbers)
    return Notice(done + (" " + tr("The later ones have new numbers, which /lore list shows.")) * moved)


def _numbers(text: str, most: int) -> set[int]:
    found = [NUMBERS.fullmatch(word) for word in re.findall(r"[^\s,，]+", text)]
    runs = [(int(run[1]), int(run[2] or run[1])) if run else (0, 0) for run in found]
    if not runs or not all(1 <= first <= last <= most for first, last in runs):
        raise UserError(tr("Give an entry's number, from 1 to {most}, as in /lore delete 1.", most=most))
    return {number for first, last in runs for number in range(first, last + 1)}


def _listed(entries: Sequence[Entry]) -> Notice:
    """What is too long for a message comes whole in a file."""
    whole = [f"{number}. {_heading(entry)}: {entry.content}" for number, entry in enumerate(entries, 1)]
    shown, room = [], LIST_CHARACTERS
    for line in (shorten(line, LINE) for line in whole):
        if (room := room - len(line) - 1) < 0:
            break
        shown.append(line)
    head = tr_count("The world here has {count} lore entry:", "The world here has {count} lore entries:", len(entries))
    if shown == whole:
        return Notice("\n".join([head, *shown]))
    file = File("lore.txt", "\n\n".join(whole).encode())
    return Notice("\n".join([head, *shown, tr("The file has them all, in full.")]), files=[file])


def _heading(entry: Entry) -> str:
    keys = ALWAYS[0] if entry.always else ", ".join(entry.keys)
    heading = f"{entry.name} ({keys})" if entry.name and keys else entry.name or keys
    return heading if entry.enabled else tr("{entry}, switched off", entry=heading)


def _exported(book: Lore) -> Notice:
    document = json.dumps({"spec": "lorebook_v3", "data": write_book(book)}, ensure_ascii=False, indent=2)
    about = tr("The world, as a lorebook. Send it with /lore to add it, here or elsewhere.")
    return Notice(about, files=[File("world.json", document.encode())])


class Worlds(PersonalData[str]):
    """That of a private chat is its person's. A group's belongs to the group."""

    async def find(self, services: Services, wanted: Wanted) -> list[Found[str]]:
        return [] if wanted.words else [Found(account) for account in wanted.accounts]

    async def erase(self, services: Services, tx: Transaction, items: Sequence[str]) -> None:
        tx.delete(*map(world.WORLD, items))

    async def chat_gone(self, services: Services, tx: Transaction, chat: Chat) -> None:
        if chat.private or chat.id == chat.space:
            tx.delete(world.WORLD(chat.space))
