"""Files in the terminal chat: attached by their path, saved to a folder, and played if they are speech."""

import asyncio
import itertools
import os
import re
import shlex
import shutil
import subprocess
from contextlib import suppress
from functools import partial
from pathlib import Path

from greenroom.adapters.files import check_size, kind_of
from greenroom.adapters.task_queues import TaskQueues
from greenroom.bot.base.language import tr
from greenroom.bot.base.messages import Attachment, File, UserError
from greenroom.bot.base.text import shorten
from greenroom.bot.reply import menu

ATTACH = "/attach"
PLAYERS = (("mpv", "--no-video"), ("ffplay", "-nodisp", "-autoexit"), ("pw-play",), ("paplay",))
# Quoted, or with backslashes before its spaces, as a terminal writes a file that is dropped on it.
SHELL_WORD = re.compile(r"""(?:'[^']*'|"[^"]*"|\\.|[^\s'"\\])+(?=\s|$)""")
EXPLICIT_PATH = re.compile(r"""['"]?(/|~/|\.\.?/)""")


def file_commands() -> list[str]:
    return [ATTACH, *(f"/{command.name}" for command in menu() if command.takes_file)]


def split_attachments(line: str) -> tuple[str, tuple[Attachment, ...]]:
    """The words to send and the files named: after /attach or a command that takes a file, or alone on the line."""
    if "\0" in line:  # no path holds one, and looking it up would raise
        return line, ()
    first, argument = [*line.split(maxsplit=1), ""][:2]
    command = first.lower()
    if command not in file_commands():
        files, rest = _leading_files(line) if EXPLICIT_PATH.match(line) else ((), line)
        return ("", files) if files and not rest else (line, ())
    files, rest = _leading_files(argument, any_name=command == ATTACH)
    if command == ATTACH and not argument:
        raise UserError(tr("Name a file, and ask about it if you like: /attach report.pdf What does it conclude?"))
    one_file_name = command in ("/import", "/card") and re.fullmatch(r"\S+\.\w{3,5}", argument)
    if not files and (command == ATTACH or one_file_name or EXPLICIT_PATH.match(argument)):
        if os.path.isdir(os.path.expanduser(argument)):
            raise UserError(
                tr(
                    "{path} is a folder. Name a file, or use `greenroom ingest` for all that it holds.",
                    path=argument,
                )
            )
        raise UserError(
            tr(
                "There is no file at {path}. Paths start from {folder}.",
                path=shorten(argument, 200),
                folder=Path.cwd(),
            )
        )
    return rest if command == ATTACH else f"{first} {rest}".strip(), files


def _leading_files(text: str, any_name: bool = False) -> tuple[tuple[Attachment, ...], str]:
    files: list[Attachment] = []
    while found := _leading_file(text, any_name and not files):
        path, text = found
        files.append(Attachment(path.name, kind_of(path.name, None), str(path.absolute()), path.stat().st_size))
    return tuple(files), text


def _leading_file(text: str, any_name: bool) -> tuple[Path, str] | None:
    # The longest first, so that a name with spaces needs no quotes.
    readings = [(text[: word.end()], word.end()) for word in itertools.islice(re.finditer(r"\S+", text), 20)][::-1]
    if word := SHELL_WORD.match(text):
        with suppress(ValueError):
            readings.append((shlex.split(word[0])[0], word.end()))
    for name, end in readings:
        # A bare word is more likely the start of a question than a file that happens to share its name.
        if (any_name or re.search(r"[./]", name)) and os.path.isfile(path := os.path.expanduser(name)):
            return Path(path), text[end:].strip()
    return None


def read(attachment: Attachment, limit: int) -> bytes:
    try:
        with open(attachment.ref, "rb") as file:
            check_size(attachment, os.fstat(file.fileno()).st_size, limit)
            return file.read(limit)
    except OSError as error:
        raise UserError(
            tr("{name} cannot be read: {strerror}.", name=attachment.name, strerror=error.strerror)
        ) from None


def save(folder: Path, file: File) -> Path:
    """Under a name of its own: nothing is overwritten, and the name cannot lead out of the folder."""
    name = Path(re.sub(r"[^\w.-]+", "-", file.name).strip(".-")[-60:] or "file")
    folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    for number in itertools.count(1):
        path = folder / (name if number == 1 else f"{name.stem}-{number}{name.suffix}")
        try:
            with path.open("xb") as output:
                output.write(file.data)
            break
        except FileExistsError:
            continue
        except OSError:
            path.unlink(missing_ok=True)
            raise
    return path


class Player(TaskQueues):
    """Plays one file after another in the background, if the machine has a player."""

    def play(self, path: Path) -> None:
        if command := next((command for command in PLAYERS if shutil.which(command[0])), None):
            self.add("sound", partial(_run_program, *command, str(path)))


async def _run_program(*command: str) -> None:
    nowhere = subprocess.DEVNULL
    process = await asyncio.create_subprocess_exec(*command, stdin=nowhere, stdout=nowhere, stderr=nowhere)
    try:
        await process.wait()
    finally:
        if process.returncode is None:
            process.kill()
            await process.wait()
