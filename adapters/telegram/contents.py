"""What a Telegram message holds, and whose words each part of it is."""

import logging
from dataclasses import dataclass, field, replace
from urllib.parse import urlsplit

from greenroom.adapters.files import kind_of
from greenroom.adapters.telegram import words
from greenroom.adapters.telegram.words import Json
from greenroom.bot.base.messages import Attachment, Part, Person

UNKNOWN = "an unfamiliar kind of content"
UNSEEN = {
    "animation": "a GIF",
    "video": "a video",
    "live_photo": "a live photo",
    "story": "a story",
    "paid_media": "paid media",
    "giveaway": "a giveaway",
    "giveaway_winners": "a giveaway's results",
}
SOUNDS = {"voice": "voice.ogg", "voice_note": "voice.ogg", "video_note": "video-note.mp4", "audio": "audio.mp3"}

log = logging.getLogger(__name__)


@dataclass
class Contents:
    text: str = ""  # the sender's own
    parts: list[Part] = field(default_factory=list)
    attachments: list[Attachment] = field(default_factory=list)


def contents_of(seen: Json, me: Json) -> Contents:
    """Never empty: what cannot be read is at least named as such."""
    found = Contents()
    try:
        _read(seen, me, found)
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        log.warning("Part of a Telegram message has an unfamiliar form (%s).", type(error).__name__)
        found.parts.append(Part("unseen", UNKNOWN))
    if found == Contents():
        found.parts.append(Part("unseen", UNKNOWN))
    if origin := _origin(seen):
        files = [replace(file, origin=origin) for file in found.attachments]
        return Contents("", [Part("forward", found.text.strip(), origin), *found.parts], files)
    return found


def person_behind(origin: Json) -> Person:
    """Who first sent a message that was forwarded, or replied to from another chat."""
    if user := origin.get("sender_user"):
        return Person(f"telegram:{user['id']}", name_of(user))
    chat = origin.get("chat") or origin.get("sender_chat") or {}
    name = origin.get("sender_user_name") or name_of(chat) or "someone"
    signature = f" ({origin['author_signature']})" if origin.get("author_signature") else ""
    return Person(f"telegram:{chat.get('id', 0)}", name + signature, anonymous=True)


def name_of(who: Json) -> str:
    return who.get("title") or " ".join(filter(None, [who.get("first_name"), who.get("last_name")]))


def _origin(seen: Json) -> str:
    """Who wrote it, if the sender did not."""
    if "forward_origin" in seen:
        return person_behind(seen["forward_origin"]).name or "someone"
    if seen.get("is_automatic_forward"):
        return name_of(seen.get("sender_chat", {})) or "a channel"
    if bot := seen.get("via_bot"):
        return f"the bot {name_of(bot)}"
    return ""


def _read(seen: Json, me: Json, found: Contents) -> None:
    blocks = seen.get("rich_message", {}).get("blocks", [])
    entities = seen.get("entities") or seen.get("caption_entities", [])
    found.text = words.of_blocks(blocks) or words.with_entities(
        seen.get("text") or seen.get("caption", ""), entities, me
    )
    for holder in (seen, *words.every_block(blocks)):
        found.text = "\n".join(filter(None, [found.text, _made_by_sender(holder)]))
        if card := _card(holder):
            found.parts.append(Part("preview", card))
        if isinstance(media := _media(holder), Attachment):
            found.attachments.append(media)
        elif media:
            found.parts.append(media)
    if "caption" in seen and not (found.attachments or found.parts):
        found.parts.append(Part("unseen", UNKNOWN))
    preview = seen.get("link_preview_options", {})
    if (url := preview.get("url")) and not preview.get("is_disabled") and url.rstrip("/") not in found.text:
        found.parts.append(Part("preview", url, urlsplit(url).hostname or ""))


def _made_by_sender(seen: Json) -> str:
    if sticker := seen.get("sticker"):
        return f"[a sticker: {sticker['emoji']}]" if sticker.get("emoji") else "[a sticker]"
    if dice := seen.get("dice"):
        return f"[{dice['emoji']} {dice['value']}]"
    if poll := seen.get("poll"):
        question = " ".join(filter(None, [poll["question"], poll.get("description")]))
        return f"[a poll: {question} ({' / '.join(map(_option, poll['options']))})]"
    if checklist := seen.get("checklist"):
        tasks = (task["text"] + " (done)" * bool(task.get("completion_date")) for task in checklist["tasks"])
        return f"[a checklist: {checklist['title']} ({' / '.join(tasks)})]"
    if "location" in seen and "venue" not in seen:
        return f"[a location: {_where(seen['location'])}]"
    return ""


def _option(option: Json) -> str:
    votes = option.get("voter_count", 0)
    return f"{option['text']}: {votes} vote{'s' * (votes > 1)}" if votes else str(option["text"])


def _where(location: Json) -> str:
    return f"latitude {round(location['latitude'], 5)}, longitude {round(location['longitude'], 5)}"


def _card(seen: Json) -> str:
    """What the sender picked and did not write: a contact called Mira does not call the persona."""
    if venue := seen.get("venue"):
        return f"A place: {venue['title']}, {venue['address']} ({_where(venue['location'])})"
    if contact := seen.get("contact"):
        return f"A contact: {name_of(contact)}"
    for kind, label in (("game", "A game"), ("invoice", "An invoice")):
        if offer := seen.get(kind):
            return f"{label}: {offer['title']}\n{offer['description']}"
    return ""


def _media(seen: Json) -> Attachment | Part | None:
    if sizes := seen.get("photo") or seen.get("live_photo", {}).get("photo"):
        photo = max(sizes, key=lambda size: size["width"])
        return Attachment("photo.jpg", "picture", photo["file_id"], photo.get("file_size", 0))
    for kind, name in SOUNDS.items():
        if sound := seen.get(kind):
            name, size = sound.get("file_name") or name, sound.get("file_size", 0)
            return Attachment(name, "audio", sound["file_id"], size, sound.get("duration", 0))
    for kind, what in UNSEEN.items():
        if kind in seen:  # before documents, because a GIF is also sent as one
            return Part("unseen", what)
    if file := seen.get("document"):
        name, media_type = file.get("file_name") or "file", file.get("mime_type", "")
        # The type is guessed from the name, and `.ts` is taken for video although it is mostly TypeScript.
        if media_type.startswith("video/") and kind_of(name, None) == "file" and not name.endswith((".ts", ".mts")):
            return Part("unseen", UNSEEN["video"])
        return Attachment(name, kind_of(name, media_type), file["file_id"], file.get("file_size", 0))
    return None
