"""Writing files that hold secrets or people's words."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from greenroom.bot.base.messages import UserError


@contextmanager
def written_privately(path: Path) -> Iterator[IO[bytes]]:
    """A file that only its owner can read. It takes the place of `path` once it is whole and on disk, or not at all."""
    path = path.resolve()
    if path.exists() and not path.is_file():
        raise UserError(f"{path} is not a file. Give the name of a file to write.")
    partial = None
    try:
        with tempfile.NamedTemporaryFile(dir=path.parent, prefix=".greenroom-", delete=False) as file:
            partial = Path(file.name)
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise UserError(f"{path} cannot be written, and was left as it was: {error.strerror}.") from None
    finally:
        if partial:
            partial.unlink(missing_ok=True)
