"""`greenroom init`: a few questions, and a `.env` file with the answers."""

import os
import re
import sys
from dataclasses import dataclass
from io import StringIO
from pathlib import Path

import typer
from dotenv.parser import parse_stream

from greenroom.bot.base.messages import UserError
from greenroom.bot.base.settings import Settings, read_environment
from greenroom.bot.base.text import decode_text
from greenroom.bot.models.local.weights import apple_silicon
from greenroom.console import console
from greenroom.files import written_privately

ANY_KEY = r"[!-&(-\[\]-~]+"  # printable ASCII, without spaces, single quotes or backslashes
TOOLS_MODEL = "HuggingFaceTB/SmolLM3-3B"
MEMORY_FOR_TOOLS = 7.5 * 2**30  # what a machine with 8 GB reports


def fits_tools_model() -> bool:
    return not apple_silicon() and os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") >= MEMORY_FOR_TOOLS


def nothing_configured(settings: Settings) -> bool:
    return settings.local_model and not (settings.model or settings.discord_token or settings.telegram_token)


def _local_suggestion() -> str:
    if not fits_tools_model():
        return ""
    return (
        f" With no key or server, this machine has the memory for {TOOLS_MODEL} (a 6 GB download), which "
        "sometimes uses tools, as the default cannot."
    )


@dataclass(frozen=True)
class Question:
    variable: str
    guide: str
    shape: str = ANY_KEY
    hint: str = "That has a space or an unusual character in it. Copy it again."
    secret: bool = True

    def read(self, typed: str) -> str:
        """The answer in a form that `.env` keeps as text, or nothing."""
        # People paste the whole line from a guide, or the value with its quotes.
        answer = re.sub(rf"^({self.variable} ?=|Bot )", "", typed.strip()).strip("\"'“”‘’ \ufeff")
        if answer and not (answer.isprintable() and re.fullmatch(self.shape, answer)):
            raise UserError(self.hint)
        return answer


QUESTIONS = (
    Question(
        "DISCORD_TOKEN",
        "Discord: at https://discord.com/developers/applications make an application, open its Bot page, turn on "
        "Message Content Intent, and press Reset Token.",
        r"[\w-]+\.[\w-]+\.[\w-]+",
        "A Discord token has three parts with dots between them. It is on the Bot page, and is not the client secret.",
    ),
    Question(
        "TELEGRAM_TOKEN",
        "Telegram: send /newbot to @BotFather. For groups, also send /setprivacy and choose Disable.",
        r"\d+:[\w-]+",
        "A Telegram token is a number, a colon and then letters, as in 123456:ABC-DEF.",
    ),
    Question(
        "OPENAI_BASE_URL",
        "The model: give the address of an OpenAI-compatible server, or skip this for OpenAI itself or a local model.",
        r"https?://[^\s'\\]+",
        "The address starts with http:// or https://, and usually ends in /v1.",
        secret=False,
    ),
    Question("OPENAI_API_KEY", "The key for OpenAI or that server. With neither, a small local model runs."),
    Question(
        "GREENROOM_MODEL",
        f"The model's name. Skip this for the default.{_local_suggestion()}",
        r"[^'\\]+",
        "A name is one line, with no quotes or backslashes.",
        secret=False,
    ),
    Question("ELEVENLABS_API_KEY", "Voice notes and spoken replies, through ElevenLabs."),
    Question("SERPAPI_API_KEY", "Web search for /google, through SerpApi."),
    Question(
        "GREENROOM_CONTACT",
        "Your e-mail or web address, which /wiki sends to Wikipedia. With it Wikipedia allows 200 requests a minute, "
        "and without it 10: about one question.",
        r"(?=.*(\S@\S+\.\S|https?://\S))[ -&(-\[\]-~]+",
        "Give an e-mail address, or a web address that starts with https://.",
        secret=False,
    ),
)


def interview(path: Path) -> None:
    """Whatever else the file holds is kept."""
    known = read_environment(path)
    console.print(f"This writes {path.absolute()}. Enter skips a question, and keeps the value if there is one.")
    answers = {question.variable: answer for question in QUESTIONS if (answer := _ask(question, known))}
    save(path, answers)
    console.print(f"\nSaved {path}, which only you can read. Check it with `greenroom doctor`, then run `greenroom`.")


def _ask(question: Question, known: dict[str, str]) -> str:
    console.print(f"\n{question.guide}", style="dim", soft_wrap=False)
    label = question.variable + (" (already set)" if question.variable in known else "")
    while True:
        if sys.stdin.isatty():
            typed = typer.prompt(label + " (hidden)" * question.secret, "", question.secret, show_default=False)
        else:
            console.print(f"{label}:")
            typed = sys.stdin.readline()
        try:
            return question.read(typed)
        except UserError as error:
            console.print(str(error), style="yellow")


def save(path: Path, answers: dict[str, str]) -> None:
    """Each answer is as `Question.read` gave it. An empty one removes its variable."""
    before = decode_text(path.read_bytes()) if path.is_file() else "# Greenroom's settings. Keep this file private.\n"
    with written_privately(path) as file:
        file.write(_updated(before, answers).encode())


def _updated(text: str, answers: dict[str, str]) -> str:
    kept = "".join(
        line.original.string for line in parse_stream(StringIO(text)) if str(line.key).upper() not in answers
    )
    # `docker run --env-file` would take quotes for part of the value, so they are left out where they can be.
    lines = [
        f"{name}='{value}'" if re.search(r"[\s#$\"]", value) else f"{name}={value}"
        for name, value in answers.items()
        if value
    ]
    return "\n".join([kept.rstrip(), *lines]).lstrip() + "\n"
