"""Keeping the servers' credentials, and ours, out of whatever a server says."""

import json
import os
import re
from base64 import b64encode
from collections.abc import Callable, Iterable, Iterator
from urllib.parse import quote, unquote

from greenroom.bot.base.text import hiding, well_formed
from greenroom.bot.features.mcp.config import Config

Hide = Callable[[str], str]

SECRET_NAME = re.compile("key|token|secret|pass|pwd|auth|credential|cookie", re.IGNORECASE)
# Their values are ordinary words, which a result may well need.
PLAIN_NAME = re.compile(r"TZ|\w*TIME_?ZONE|LANG|LC_\w+|NODE_ENV|\w*LOG_LEVEL|Accept|Content-Type", re.IGNORECASE)


def hider(config: Config, ours: Iterable[str]) -> Hide:
    secrets = {*ours, *(value for name, value in _named_values(config) if _is_secret(name, value))}
    forms = {form for one in secrets for form in (one, quote(one, safe=""), json.dumps(one)[1:-1], repr(one)[1:-1])}
    return lambda text: well_formed(hiding(forms, text))


def _is_secret(name: str, value: str) -> bool:
    if SECRET_NAME.search(name):
        return len(value) >= 4 and value.lower() not in ("true", "false", "none")
    return len(value) >= 8 and not PLAIN_NAME.fullmatch(name) and not (value[0] == "/" and os.path.exists(value))


def _named_values(config: Config) -> Iterator[tuple[str, str]]:
    yield from config.filled.items()
    for entry in config.servers.values():
        yield from entry.env.items()
        for name, value in entry.headers.items():
            yield from ((name, value), (name, value.rpartition(" ")[2]))  # a token also without its `Bearer`
        words = " ".join([entry.url, *entry.args, *entry.env.values()])
        for user, password in re.findall(r"://([^/@\s:]*):([^/\s]+)@", words):
            basic = b64encode(unquote(f"{user}:{password}").encode()).decode()
            yield from (("password", form) for form in (password, unquote(password), basic))
        for name, value in re.findall(r"[?&]([^=&\s]+)=([^&\s]+)", entry.url):
            yield from ((name, value), (name, unquote(value)))
        flags = re.findall(r"(?<!\S)(--[\w-]+)[= ]([^-\s]\S*)", " ".join(entry.args))
        yield from ((name, value) for name, value in flags if SECRET_NAME.search(name))
