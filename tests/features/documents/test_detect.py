"""What a file is taken for."""

import bz2
import gzip
import lzma

import pytest

from greenroom.bot.features.documents.limits import Unreadable
from greenroom.bot.features.documents.readers.detect import detect


@pytest.mark.parametrize("start", ["BMW", "ID3 tags", "GIFT", "MZ", "OTTO", "PK"])
def test_text_that_opens_like_a_signature_is_text(start):
    assert detect("notes.txt", f"{start} and other things to look up".encode()) == "text"


@pytest.mark.parametrize(
    ("data", "called"),
    [
        (gzip.compress(b"notes", mtime=1798691568), "an archive"),  # at that time, its bytes are valid UTF-16
        *[(packer.compress(b"notes"), "an archive") for packer in (bz2, lzma)],
        (b"\xff\xd8\xff\xe0" + bytes(40), "a picture"),
        (b"\0\0\0\x18ftypmp42" + bytes(40), "sound or video"),
    ],
    ids=["gzip", "bzip2", "xz", "jpeg", "mp4"],
)
def test_a_refusal_says_what_the_file_is(data, called):
    with pytest.raises(Unreadable, match=called):
        detect("notes.txt", data)
