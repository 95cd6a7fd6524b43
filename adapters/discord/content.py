"""What a Discord message shows besides its typed text: embeds, components, files, stickers and polls."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any
from urllib.parse import urlsplit

import discord

from greenroom.adapters.files import extension, kind_of
from greenroom.bot.base.messages import Attachment

PASTE = "message.txt"  # what the client names a paste that is too long for a message
VIDEOS = {"mp4", "mov", "webm", "mkv", "avi", "m4v"}
MEDIA_EMBEDS = {"image": "[a picture]", "gifv": "[a GIF]", "video": "[a video]"}
_CODE_OR_QUOTE = re.compile(r"```.*?```|^>>> (?P<quoted>.*)", re.S | re.M)


def quote_by_line(content: str) -> str:
    """`>>> ` quotes all the rest of a message. The core knows a quotation by the `> ` before each line."""

    def marked(found: re.Match[str]) -> str:
        return found[0] if found["quoted"] is None else "> " + found["quoted"].rstrip().replace("\n", "\n> ")

    return _CODE_OR_QUOTE.sub(marked, content) if ">>> " in content else content


def attachment(file: Mapping[str, Any]) -> Attachment:
    name, seconds = file["filename"], file.get("duration_secs") or 0
    kind = kind_of(name, file.get("content_type"))
    return Attachment(name, kind, file["url"], file["size"], seconds, pasted=name == PASTE)


def is_video(file: discord.Attachment) -> bool:
    """The name comes first: Discord takes a TypeScript file, `.ts`, for a video stream."""
    media_type = file.content_type or ""
    if extension(file.filename) in VIDEOS:
        return not media_type.startswith("audio/")
    return media_type.startswith("video/") and bool(file.width)


def files(shown: discord.Message | discord.MessageSnapshot) -> list[Attachment]:
    """Its uploads but for videos, and the pictures that a bot has put in its embeds and components."""
    uploads = [file for file in shown.attachments if not is_video(file)]
    # Only Discord's own copy of a picture is fetched, never the address that someone gave.
    copies = [embed.image.proxy_url for embed in shown.embeds if embed.type == "rich"]
    copies += [item.media.proxy_url for one in _walk(shown.components) for item in getattr(one, "items", ())]
    uploaded = {urlsplit(file.url).path for file in uploads}
    pictures = [(url, urlsplit(url).path) for url in copies if url]
    return [
        *(attachment({**file.to_dict(), "duration_secs": file.duration}) for file in uploads),
        *(
            Attachment(path.rpartition("/")[2], "picture", url)
            for url, path in pictures
            if path not in uploaded and kind_of(path, None) == "picture"
        ),
    ]


def extras(shown: discord.Message | discord.MessageSnapshot) -> list[str]:
    """Short descriptions of its stickers and its poll."""
    lines = [f"[a sticker: {sticker.name}]" for sticker in shown.stickers]
    if poll := getattr(shown, "poll", None):
        answers = " / ".join(answer.text or str(answer.emoji) for answer in poll.answers)
        lines.append(f"[a poll: {poll.question} ({answers})]")
    return lines


def previews(shown: discord.Message | discord.MessageSnapshot) -> list[tuple[str, str]]:
    """The text of each embed with the site that it is from, and then that of the components."""
    embeds = [] if shown.flags.suppress_embeds else shown.embeds
    found = [(_embed_text(embed), embed.provider.name or _site(embed.url)) for embed in embeds]
    found.append(("\n".join(filter(None, map(_component_text, _walk(shown.components)))), ""))
    return [(text, site) for text, site in found if text]


def _embed_text(embed: discord.Embed) -> str:
    # A link's preview leads to the address that the message has already.
    title = f"{embed.title} ({embed.url})" if embed.type == "rich" and embed.title and embed.url else embed.title
    fields = [f"{field.name}: {field.value}" for field in embed.fields]
    media = MEDIA_EMBEDS.get(embed.type or "")
    return "\n".join(filter(None, [media, embed.author.name, title, embed.description, *fields, embed.footer.text]))


def _site(url: str | None) -> str:
    found = re.match(r"https?://(?:[^/@]*@)?([^/:?#]+)", url or "")
    return found[1] if found else ""


def _walk(components: Sequence[Any]) -> Iterator[Any]:
    for component in components:
        yield component
        yield from _walk([*getattr(component, "children", ()), *filter(None, [getattr(component, "accessory", None)])])


def _component_text(component: Any) -> str:
    match component:
        case discord.TextDisplay():
            return component.content
        case discord.Button() if component.label:
            return f"[a button: {' '.join(filter(None, [component.label, component.url]))}]"
        case discord.SelectMenu():
            choices = [component.placeholder, *(option.label for option in component.options)]
            return f"[a menu: {' / '.join(filter(None, choices))}]"
        case discord.ThumbnailComponent():
            return component.description or ""
        case discord.MediaGalleryComponent():
            return "\n".join(item.description for item in component.items if item.description)
        case discord.FileComponent():
            return f"[a file: {component.name}]"
    return ""
