"""Sending a page's forms and following its links over plain HTTP, and giving it something to show."""

import re
from time import time

from yarl import URL

from greenroom.bot.memory.turns import Conversation, Turn


def fields_of(form):
    """What a browser would send of a form that nobody has touched."""
    fields = {}
    for field in form.select("input[name], textarea[name], select[name]"):
        if field.name == "textarea":
            fields[field["name"]] = field.text.removeprefix("\n")
        elif field.name == "select":
            fields[field["name"]] = (field.find(selected=True) or field.option)["value"]
        elif field.get("type") not in ("checkbox", "file") or field.has_attr("checked"):
            fields[field["name"]] = field.get("value", "on" if field.get("type") == "checkbox" else "")
    return fields


def error_at(seen, name):
    field = seen.html.find(attrs={"name": name})
    assert field["aria-invalid"] == "true"
    return seen.html.find(id=field["aria-describedby"]).text


async def put(greenroom, chat, private, texts, title=""):
    """A conversation as an import leaves it: no message has come from its chat."""
    transcript, tx = greenroom.services.transcript, greenroom.services.redis.pipeline()
    number = await transcript.begin(tx, Conversation(0, chat, time(), title))
    ids = await transcript.reserve(number, len(texts))
    said = zip(ids, texts, strict=True)
    transcript.put(tx, [Turn(id, chat, private, "test:77", "Cy", text, time(), ("juniper",)) for id, text in said])
    await tx.execute()
    return number


async def crawl(visitor, starts, skip="days=|measure="):
    """Every page and download that links and searches lead to, by address."""
    pages, waiting = {}, list(starts)
    while waiting:
        if (address := waiting.pop()) in pages or re.search(skip, address):
            continue
        pages[address] = seen = await visitor.request("GET", address)
        if "text/html" in seen.headers["Content-Type"]:
            links = [link["href"].partition("#")[0] for link in seen.html.select("main a[href^='/']")]
            for form in seen.html.select("main search form"):
                typed = fields_of(form) | {form.select_one("[type=search]")["name"]: "plum"}
                links.append(str(URL(form["action"]).with_fragment(None).with_query(typed)))
            waiting += [link for link in links if link.startswith(("/memory", "/usage", "/personas"))]
    return pages
