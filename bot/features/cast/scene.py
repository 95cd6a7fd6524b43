"""Letting the cast talk among themselves."""

from dataclasses import replace

from greenroom.bot.base.language import tr
from greenroom.bot.base.messages import Notice, UserError
from greenroom.bot.personas.names import named, opening
from greenroom.bot.personas.schema import Persona
from greenroom.bot.reply import Ask, Request, command
from greenroom.bot.reply.respond import respond
from greenroom.bot.store import HOUR, Key

SCENE = Key("chat:{chat}:scene", seconds=HOUR)  # the id of the message that began it, while one is on
DIRECTION = (
    "A scene is being played. Carry it on with your own next lines and actions, briefly, "
    "answering what the others just said."
)


@command(
    "Personas", menu="moderators", example="The lights go out in the library.", in_story=True, anyone_may_stop=True
)
async def scene(request: Request, premise: str) -> None:
    """Let the cast talk among themselves for a few turns.

    If the premise names two or more personas, only those play. Anyone can join in, or end it with /stop.
    """
    if request.chat.private:
        company = {persona.id: persona for persona in (request.persona, *opening(premise, request.roster)[0])}
        request.intent = replace(request.intent, cast=list(company.values()))
    players = named(premise, request.cast)
    if len(players) < 2:
        players += [persona for persona in request.cast if persona not in players]
    if len(players) < 2:
        how = tr("Open the premise with their names." if request.chat.private else "Add some with /cast.")
        raise UserError(tr("A scene needs at least two personas.") + " " + how)
    request.tx.set(SCENE(request.chat.id), request.message.id, ex=SCENE.seconds)
    await _play(request, Ask(premise, instruction=DIRECTION, scripted=True), players, request.message.id, 0)


@command(None, name="scene-turn", anyone_may_stop=True)
async def scene_turn(request: Request) -> None:
    """Each turn is an inbox entry of its own, so that people's messages get in between."""
    fields = request.message.fields
    if await request.services.redis.get(SCENE(request.chat.id)) != fields["scene"].encode():
        return
    if request.chat.private:
        company = [persona for persona in request.roster if persona.id in fields["cast"].split("\n")]
        request.intent = replace(request.intent, cast=company)
    present = {persona.id: persona for persona in request.cast}
    players = [present[player] for player in fields["players"].split("\n") if player in present]
    if len(players) > 1:
        await _play(request, Ask("", instruction=DIRECTION), players, fields["scene"], int(fields["turn"]))


async def _play(request: Request, ask: Ask, players: list[Persona], scene_id: str, turn: int) -> None:
    await respond(request, ask, [players[turn % len(players)]])
    if turn + 1 >= request.services.settings.scene_turns:
        request.tx.delete(SCENE(request.chat.id))
        await request.screen.notify(Notice(tr("The scene pauses here. Carry on by talking, or with another /scene.")))
        return
    fields = {"scene": scene_id, "turn": str(turn + 1), "cast": "\n".join(request.witnesses)}
    request.effects.cue(
        request.message, "/scene-turn", fields | {"players": "\n".join(player.id for player in players)}
    )


async def stop(request: Request) -> Notice | None:
    # Not in the transaction: the scene's next turn may be starting.
    return Notice(tr("Stopped.")) if await request.services.redis.delete(SCENE(request.chat.id)) else None


def leave(request: Request) -> None:
    request.tx.delete(SCENE(request.chat.id))
