"""A small process between Greenroom and a server on stdio, for what the SDK leaves open.

It ends the server, with all that it started, if Greenroom is killed or the server floods. It drops output that is not
protocol, and says on its own stderr why the server ended. It runs as a script, so it imports nothing of ours.
"""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from typing import IO

MOST_BYTES = 8 << 20  # in one message
WINDOW_SECONDS, WINDOW_BYTES, WINDOW_MESSAGES = 10, 4 * MOST_BYTES, 5000
TOO_LARGE, TOO_MANY = f"sent a message of over {MOST_BYTES >> 20} MB", "sent a flood of messages"
CHUNK = 1 << 16


class Meter:
    """How much a server has sent of late."""

    def __init__(self) -> None:
        self._since, self._bytes, self._messages = time.monotonic(), 0, 0

    def floods(self, size: int, messages: int) -> bool:
        if (now := time.monotonic()) > self._since + WINDOW_SECONDS:
            self._since, self._bytes, self._messages = now, 0, 0
        self._bytes += size
        self._messages += messages
        return self._bytes > WINDOW_BYTES or self._messages > WINDOW_MESSAGES


class Warden:
    def __init__(self) -> None:
        self.over, self.why, self.said = threading.Event(), "", b""

    def relay(self, output: IO[bytes]) -> None:
        meter = Meter()
        with suppress(OSError), open(1, "wb", closefd=False) as greenroom:
            while line := output.readline(MOST_BYTES + 1):
                if len(line) > MOST_BYTES or meter.floods(len(line), 1):
                    self.why = TOO_LARGE if len(line) > MOST_BYTES else TOO_MANY
                    break
                if line.lstrip().startswith(b"{"):
                    greenroom.write(line)
                    greenroom.flush()
        self.over.set()

    def keep_last_words(self, errors: IO[bytes]) -> None:
        while chunk := os.read(errors.fileno(), CHUNK):
            said = self.said + chunk
            # Whole lines only: half a secret could not be recognised and hidden.
            self.said = said if len(said) <= 4000 else said[-4000:].partition(b"\n")[2]
            time.sleep(0.005)  # a flood here must not take a core

    def watch(self, parent: int, command: list[str]) -> None:
        server = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        relay = threading.Thread(target=self.relay, args=[server.stdout], daemon=True)
        listener = threading.Thread(target=self.keep_last_words, args=[server.stderr], daemon=True)
        relay.start()
        listener.start()
        while not self.over.wait(0.25) and os.getppid() == parent and server.poll() is None:
            pass
        if not self.why:
            with suppress(subprocess.TimeoutExpired):
                server.wait(1)  # for its own exit status
        os.killpg(0, signal.SIGTERM)
        with suppress(subprocess.TimeoutExpired):
            server.wait(1)
        relay.join(0.2)
        listener.join(0.2)
        self.why = self.why or f"ended with status {server.returncode}"


def main() -> None:
    if os.getpgrp() != os.getpid():
        os.setsid()  # the group is about to be signalled, so it must be its own
    warden = Warden()
    signal.signal(signal.SIGTERM, lambda *_: None)  # the server gets it too, and its end is noticed
    try:
        warden.watch(int(sys.argv[1]), sys.argv[2:])
    except OSError as error:
        warden.why = f"cannot be run: {error.strerror}"
    finally:
        with suppress(OSError):
            os.write(2, json.dumps([warden.why, warden.said.decode(errors="replace")]).encode())
        os.killpg(0, signal.SIGKILL)


if __name__ == "__main__":
    main()
