"""Small exports in the shapes that other programs write."""

import json
import zipfile
from datetime import UTC, datetime
from io import BytesIO

MARCH_3 = datetime(2024, 3, 3, 16, 5, tzinfo=UTC).timestamp()


def as_json(value):
    return json.dumps(value, indent=1, ensure_ascii=False).encode()


def zipped(files, method=zipfile.ZIP_DEFLATED):
    packed = BytesIO()
    with zipfile.ZipFile(packed, "w", method) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return packed.getvalue()


def node(parent, role, text, at=MARCH_3, **message):
    content = {"content_type": "text", "parts": [text]}
    return {"parent": parent, "message": {"author": {"role": role}, "create_time": at, "content": content, **message}}


def chatgpt(*texts, id="c1", at=MARCH_3, **conversation):
    mapping = {"0": {"message": None, "parent": None}}
    for index, text in enumerate(texts):
        mapping[str(index + 1)] = node(str(index), "assistant" if index % 2 else "user", text, at + index)
    return {
        "id": id,
        "title": None,
        "create_time": at,
        "mapping": mapping,
        "current_node": str(len(texts)),
    } | conversation


def claude(*texts, id="c1", **conversation):
    messages = [
        {
            "uuid": f"m{index}",
            "sender": "assistant" if index % 2 else "human",
            "created_at": f"2024-03-03T16:05:{index:02}.000000Z",
            "text": "",
            "content": [{"type": "text", "text": text}],
        }
        for index, text in enumerate(texts)
    ]
    return {"uuid": id, "name": "", "created_at": "2024-03-03T16:05:00Z", "chat_messages": messages} | conversation


def whatsapp(*rows):
    """Rows are a minute, a name and a text."""
    return "".join(f"24/03/2024, 16:{minute:02} - {name}: {text}\n" for minute, name, text in rows).encode()


def telegram_message(index, name, account, text, **more):
    stamp = {"date": "2024-03-04T01:05:00", "date_unixtime": str(int(MARCH_3) + 60 * index)}
    return {"id": index, "type": "message", **stamp, "from": name, "from_id": f"user{account}", "text": text} | more


def telegram(*rows, first=0, **chat):
    messages = [telegram_message(index, *row) for index, row in enumerate(rows, first)]
    return {"name": "Sailing", "type": "private_group", "id": 77, "messages": messages} | chat


def discord_message(index, name, account, text, bot=False, **more):
    author = {"id": str(account), "name": name, "isBot": bot}
    stamp = f"2024-03-03T17:{5 + index:02}:00.5+01:00"
    return {"id": str(index), "type": "Default", "timestamp": stamp, "content": text, "author": author} | more


def discord(*messages):
    return {"guild": {"id": "1"}, "channel": {"id": "2", "name": "general"}, "messages": list(messages)}


def tavern_row(name, text, date="March 3, 2024 4:05pm", **more):
    return {"name": name, "is_user": name == "Ana", "send_date": date, "mes": text} | more


def tavern(*rows, header=True):
    head = [{"user_name": "unused", "character_name": "unused", "chat_metadata": {}}] if header else []
    return "\n".join(json.dumps(row, ensure_ascii=False) for row in [*head, *rows]).encode()


def pippa(*texts):
    return as_json([{"role": "Pippa" if index % 2 else "Bundy", "content": text} for index, text in enumerate(texts)])


async def stored(greenroom, chat):
    transcript = greenroom.services.transcript
    return [turn for found in await transcript.conversations(chat.id) async for turn in transcript.whole(found.number)]
