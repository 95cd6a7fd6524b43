"""A space's own personas: those made or imported in its chats, and its edits of the operator's."""

from secrets import token_hex

from greenroom.bot.personas.schema import Persona
from greenroom.bot.store import DAY, Key, Store, Transaction, pack

# id -> Persona. An entry under the id of an operator's persona takes its place in the space.
MADE = Key("made:{space}", holds_words=True)
STAMP = Key("made:{space}:stamp")  # changes with them, so that a process may keep what it has read
AVATAR = Key("avatar:{picture}")
# No file's name holds a slash, so such an id can never be that of one of the operator's personas.
_ID_PREFIX = "made/"
RESTAMP = """
if redis.call('EXISTS', KEYS[1]) == 1 then redis.call('SET', KEYS[2], ARGV[1]) else redis.call('DEL', KEYS[2]) end
"""


def new_id() -> str:
    """Random, so that a later persona of the same name inherits no memories."""
    return _ID_PREFIX + token_hex(8)


def is_made(persona: Persona) -> bool:
    return is_made_id(persona.id)


def is_made_id(id: str) -> bool:
    return id.startswith(_ID_PREFIX)


def save(tx: Transaction, space: str, persona: Persona) -> None:
    tx.hset(MADE(space), persona.id, pack(persona))
    stamp(tx, space)


def remove(tx: Transaction, space: str, persona: Persona) -> None:
    tx.hdel(MADE(space), persona.id)
    stamp(tx, space)
    forget_picture(tx, persona.picture)


def stamp(tx: Transaction, space: str) -> None:
    tx.eval(RESTAMP, 2, MADE(space), STAMP(space), token_hex(8))


async def keep_picture(redis: Store, tx: Transaction, png: bytes) -> str:
    """It can be read at once, for a greeting's avatar, but expires unless `tx` commits."""
    picture_id = token_hex(12)
    await redis.set(AVATAR(picture_id), png, ex=DAY)
    tx.persist(AVATAR(picture_id))
    return picture_id


def forget_picture(tx: Transaction, picture_id: str) -> None:
    if picture_id:
        tx.delete(AVATAR(picture_id))
