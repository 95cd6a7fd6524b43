"""What every speech engine offers, and how it fails."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib.util import find_spec
from typing import Protocol

from greenroom.bot.base.language import tr
from greenroom.bot.base.messages import UserError


class Absent(UserError):
    """The engine is not there at all, so the next one may stand in."""


class NoSuchVoice(UserError):
    """The engine works, but not with this voice."""


@dataclass(frozen=True, slots=True)
class Recording:
    data: bytes = field(repr=False)
    extension: str
    seconds: float
    silent: bool = False


@dataclass(frozen=True, slots=True)
class Voice:
    id: str
    name: str = ""
    gender: str = ""
    about: str = ""
    variant_of: str = ""  # a variant is given out only when the others are taken


class Engine(Protocol):
    name: str
    model: str  # may be empty until the first call

    def cost(self, amount: float) -> float | None:
        """Dollars for so many seconds heard or characters spoken; None if the price is unknown."""

    async def close(self) -> None: ...


class Hearer(Engine, Protocol):
    async def transcribe(self, recording: Recording, names: Sequence[str]) -> str:
        """`names` are words that the speaker is likely to use."""


class Talker(Engine, Protocol):
    chars: int  # the most that one call is given

    def may_have(self, voice: str) -> bool:
        """False for what cannot be one of its voices' ids."""

    async def voices(self) -> list[Voice]: ...

    async def say(self, text: str, voice: str) -> bytes:
        """An audio file, in any format."""


def installed(module: str) -> bool:
    return find_spec(module) is not None


def how_to_install(extra: str) -> str:
    return tr(
        "run {pip} or {uv} in Greenroom's folder", pip=f'`pip install ".[{extra}]"`', uv=f"`uv sync --extra {extra}`"
    )


def refusal(service: str, status: int, variable: str, out_of_credit: bool = False) -> UserError:
    """A service's own words may quote the key or the text, so only the status is passed on."""
    if out_of_credit or status == 402:
        return UserError(tr("The {service} account's quota is used up.", service=service))
    if status in (401, 403):
        return UserError(
            tr(
                "The key was refused by {service}. The operator should check {variable}.",
                service=service,
                variable=variable,
            )
        )
    if status == 429:
        return UserError(
            tr("There are too many requests to {service} just now. Try again in a minute.", service=service)
        )
    return UserError(tr("The request to {service} failed with HTTP {status}.", service=service, status=status))
