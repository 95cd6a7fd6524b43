"""`greenroom chat`, through a pipe and on a terminal."""

import asyncio
import os
import pty
import re
import signal
import subprocess
import termios
from contextlib import suppress
from io import StringIO
from pathlib import Path

import pytest
from hypothesis import given, strategies as st
from rich.console import Console

from greenroom.adapters.terminal.files import Player, save, split_attachments
from greenroom.adapters.terminal.outbox import TerminalOutbox
from greenroom.adapters.terminal.screen import PlainScreen, markdown
from greenroom.bot.base.children import is_locked
from greenroom.bot.base.messages import File, Speaker, UserError
from rig.base import eventually
from tests.operating.processes import GREENROOM, PATIENCE, cli

UP, CTRL_C, CTRL_D = "\x1b[A", "\x03", "\x04"


async def test_a_real_local_model_holds_a_conversation(rig):
    local = {"OPENAI_BASE_URL": "", "OPENAI_API_KEY": "", "GREENROOM_MODEL": "HuggingFaceTB/SmolLM2-135M-Instruct"}
    (personas := rig.root / "personas").mkdir()
    (personas / "sam.yaml").write_text(
        "name: Sam\ninstructions: Answer in one sentence.\ntemperature: 0\nmax_tokens: 30"
    )
    typed = "My boat is called Albatross.\nWhat is my boat called?\n/why\n"
    ran = await cli(rig, "chat", typed=typed, GREENROOM_PERSONAS_DIR=personas, **local)
    _, first, second = ran.out.split("Sam: ")
    second, why = second.split("Sam's reply came from SmolLM2-135M-Instruct")
    # The prompt holds the time, so what a model this small says changes from minute to minute.
    assert ran.status == 0 and first.strip() and second.strip() and "with 2 earlier turns" in why
    assert not rig.model.chats
    assert not any(map(is_locked, (rig.root / "data").rglob("server.lock")))


async def test_piped_lines_are_answered_in_turn_as_plain_text_with_files_in_and_out(rig):
    replies = iter(["**Ahoy**\x1b]0;title\x07\x9b2J\u202e", "Red.", "Marit."])
    rig.model.reply = lambda _: next(replies)
    (rig.root / "work" / "harbour notes.txt").write_text("The lighthouse keeper is Marit.")
    lines = [
        "\ufeffMy boat is red.",
        "",
        "Which colour?",
        "/attach harbour notes.txt",
        "/qa Who is the lighthouse keeper?",
    ]
    ran = await cli(rig, "chat", typed="\r\n".join([*lines, "/attach gone.pdf", "/persona", "/export"]))
    assert (ran.status, ran.err) == (0, "")
    assert ran.out.splitlines()[:2] == ["Juniper: **Ahoy**]0;title2J", "Juniper: Red."]
    assert "My boat is red." in rig.model.chats[1].prompt and "Ahoy" in rig.model.chats[1].prompt
    assert "keeper is Marit" in rig.model.chats[2].prompt
    assert "There is no file at gone.pdf" in ran.out and "  /persona tobiah " in ran.out
    exported = re.search(r"Saved (.*\.json)", ran.out)[1]

    assert "Which colour?" in Path(exported).read_text()
    again = await cli(rig, "chat", typed=f"/import {exported}\n/conversations", GREENROOM_DATA_DIR=rig.root / "new")
    assert "My boat is red." in again.out


class Terminal:
    """The chat on a pseudo-terminal."""

    def __init__(self, rig):
        self.keyboard, self.device = pty.openpty()
        termios.tcsetwinsize(self.device, (40, 120))
        env = rig.env | {"TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1", "LANG": "C.UTF-8"}
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), self.device)
        self.process = subprocess.Popen([GREENROOM], env=env, cwd=rig.root / "work", **streams)
        self.raw = b""
        asyncio.get_running_loop().add_reader(self.keyboard, self._read)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        asyncio.get_running_loop().remove_reader(self.keyboard)
        os.close(self.keyboard)
        os.close(self.device)
        self.process.terminate()
        self.process.wait(PATIENCE)

    def _read(self):
        self.raw += os.read(self.keyboard, 65536)

    @property
    def text(self):
        return re.sub(r"\x1b\[[\d;?]*[a-zA-Z]", "", self.raw.decode(errors="replace"))

    async def shows(self, pattern):
        with suppress(TimeoutError):
            await eventually(lambda: re.search(pattern, self.text, re.DOTALL), PATIENCE)
        assert re.search(pattern, self.text, re.DOTALL), self.text

    async def types(self, keys, until):
        self.raw = b""
        os.write(self.keyboard, keys.encode())
        await self.shows(until)


async def test_a_person_at_a_terminal(rig):
    await cli(rig, "chat", typed="My pin is zq7781.\nThe kettle is blue.")
    (rig.root / "work" / "notes.txt").write_text("The lighthouse keeper is Marit.")
    with Terminal(rig) as terminal:
        await terminal.shows("you ›")
        await terminal.types("/persona tob", until="Tobiah")
        await terminal.types(CTRL_C, until="Ctrl-D leaves.*you ›")
        await terminal.types("?", until=r"\?")  # the history is loaded just after the prompt is drawn
        await terminal.types(UP * 2, until="zq7781")
        await terminal.types(CTRL_C, until="Ctrl-D leaves.*you ›")
        await terminal.types("/forget zq7781\r", until=r"/confirm \w+ +Confirm.*you ›")
        await terminal.types("/confirm\r", until="Forgotten.*you ›")
        await terminal.types("?", until=r"\?")
        await terminal.types(UP * 5 + "!", until=r"kettle is blue\..*!")
        assert "zq7781" not in terminal.text
        await terminal.types(CTRL_C, until="Ctrl-D leaves.*you ›")

        rig.model.reply, rig.model.rate = lambda _: "**Once** upon \x1b]0;title\x07" + "a time " * 3000 + "The end.", 20
        await terminal.types("A story\r", until="Once upon.*a time")
        assert b"\x1b[1mOnce" in terminal.raw and b"\x1b]" not in terminal.raw
        terminal.raw = b""
        terminal.process.send_signal(signal.SIGINT)
        await terminal.shows("you ›")
        assert "The end." not in terminal.text

        await terminal.types("/attach notes.txt\r", until="Reading.*you ›")
        os.write(terminal.keyboard, CTRL_D.encode())
        await eventually(lambda: terminal.process.poll() is not None, PATIENCE)
        assert terminal.process.returncode == 0 and "Read notes.txt" in terminal.text
        assert termios.tcgetattr(terminal.device)[3] & termios.ECHO
    assert not is_locked(rig.root / "data" / "redis" / "server.lock")


@pytest.mark.parametrize(
    ("line", "text", "attached"),
    [
        ("/attach my notes.md what is this?", "what is this?", ["my notes.md file"]),
        ("/attach 'my notes.md' cat.PNG compare", "compare", ["my notes.md file", "cat.PNG picture"]),
        (r"/attach my\ notes.md", "", ["my notes.md file"]),
        ("/attach README", "", ["README file"]),
        ("/card ~/cat.PNG", "/card", ["cat.PNG picture"]),
        ("/card README", "/card README", []),
        ("'./memo.m4a' ", "", ["memo.m4a audio"]),
        ("./memo.m4a won't play, why?", "./memo.m4a won't play, why?", []),
        ("cat.PNG", "cat.PNG", []),
    ],
)
def test_the_ways_to_attach_a_file(tmp_path, monkeypatch, line, text, attached):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("my notes.md", "cat.PNG", "memo.m4a", "README"):
        Path(name).touch()
    words, files = split_attachments(line)
    assert (words, [f"{file.name} {file.kind}" for file in files]) == (text, attached)


@given(
    st.sampled_from(["", "/attach ", "/import ", "/card ", "'/"]), st.text("a ~'\"\\.\0/", min_size=1).filter(str.strip)
)
def test_any_line_is_sent_or_explained(start, rest):
    try:
        assert split_attachments(start + rest)[1] == ()
    except UserError as error:
        assert "file" in str(error)


@pytest.mark.parametrize(
    "text", ["2*3*4", "List<int>", "__init__", r"C:\Users\*.txt", "one\ntwo", "[1]: https://example.com", "&#13;&amp;"]
)
def test_markdown_keeps_what_only_looks_like_markup(text):
    Console(file=(shown := StringIO())).print(markdown(text))
    assert [line.strip() for line in shown.getvalue().splitlines()] == text.splitlines()


def test_a_saved_file_stays_in_its_folder_and_replaces_nothing(tmp_path):
    paths = [save(tmp_path, File("../chat.md", data)) for data in (b"one", b"two")]
    assert [(path.relative_to(tmp_path).name, path.read_bytes()) for path in paths] == [
        ("chat.md", b"one"),
        ("chat-2.md", b"two"),
    ]


async def test_a_spoken_reply_is_saved_and_played(tmp_path, monkeypatch, capsys):
    (program := tmp_path / "paplay").write_text(f'#!/bin/sh\n/bin/cp "$1" {tmp_path}/heard')
    program.chmod(0o700)
    monkeypatch.setenv("PATH", str(tmp_path))
    await TerminalOutbox(PlainScreen(), tmp_path / "saved", player := Player()).voice(Speaker("Juniper"), b"OggS", 1)
    await eventually(lambda: (tmp_path / "heard").exists() and (tmp_path / "heard").read_bytes() == b"OggS")
    await player.close()
    assert re.fullmatch(r"Saved .*/saved/Juniper-[\d-]+\.ogg\n", capsys.readouterr().out)
