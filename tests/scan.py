"""Looking through all of Redis, for keys that nobody declared and for words that should be gone."""

import re
from contextlib import suppress

from greenroom.adapters import buttons  # noqa: F401  (its key is declared on import)
from greenroom.adapters.discord import marks  # noqa: F401
from greenroom.bot.reply.feature import features
from greenroom.bot.store import Key
from greenroom.workers.runner import DOCKET_PREFIX

READS = {
    b"string": ["GET"],
    b"hash": ["HGETALL"],
    b"set": ["SMEMBERS"],
    b"list": ["LRANGE", 0, -1],
    b"zset": ["ZRANGE", 0, -1],
    b"stream": ["XRANGE", "-", "+"],
}


async def contents(redis):
    """Each key's name and value, as text to search."""
    found = {}
    for name in await redis.keys():
        if read := READS.get(await redis.type(name)):
            found[name.decode()] = f"{name!r} {await redis.execute_command(read[0], name, *read[1:])!r}".lower()
    return found


async def holding(redis, word):
    return {name for name, value in (await contents(redis)).items() if word.lower() in value}


def declaration(name):
    """Of those that fit, the one that spells out most."""
    features()
    fitting = [key for key in Key.declared if key.matches(name)]
    return max(fitting, key=lambda key: key.count(":"), default=None)


async def check_declared(redis, *words):
    """Every key is declared, lives as long as it says, and holds `words` only if it says that it holds people's."""
    for name, value in (await contents(redis)).items():
        spoken = [word for word in words if word.lower() in value]
        if name.startswith(DOCKET_PREFIX):
            assert not spoken, name
            continue
        key = declaration(name)
        assert key, f"{name} is not declared"
        assert key.holds_words or not spoken, f"{name} holds {spoken}"
        left = await redis.ttl(name)
        assert not key.seconds or (left != -1 and left <= key.seconds), f"{name} lives too long"


def on_disk(folder, pattern):
    """What the pattern finds in any of the folder's files."""
    wanted, found = re.compile(pattern.pattern.encode()), set()
    for file in folder.rglob("*"):
        with suppress(FileNotFoundError):  # the stores replace their files
            if file.is_file() and file.stat().st_blocks:
                found.update(map(bytes.decode, wanted.findall(file.read_bytes())))
    return found
