import pytest

from greenroom.bot.features.documents.limits import MAX_BYTES, MAX_MEMBERS, Unreadable
from greenroom.bot.features.documents.readers.archive import unpack_archive
from greenroom.bot.features.documents.readers.detect import is_archive
from tests.features.documents import files


def test_a_zip_gives_its_readable_files_and_a_reason_for_each_other():
    entries = {"week 1\\b.txt": "Two", "../a.txt": "One", "__MACOSX/._a.txt": "x", ".DS_Store": "x", "empty.txt": ""}
    entries |= {"inner.zip": files.zipped({"c.txt": "Three"}), "huge.txt": bytes(MAX_BYTES + 1)}
    unpacked = unpack_archive(files.zipped(entries))
    assert unpacked.members == [("a.txt", b"One"), ("week 1/b.txt", b"Two")]
    assert [(name, reason.split(".")[0]) for name, reason in unpacked.left_out] == [
        ("empty.txt", "It is empty"),
        ("huge.txt", "It is too large: the limit is 50 MB"),
        ("inner.zip", "It is a zip inside a zip"),
    ]


def test_files_past_the_limit_are_named():
    unpacked = unpack_archive(files.zipped({f"{number:03}.txt": "Hi" for number in range(MAX_MEMBERS + 1)}))
    assert (len(unpacked.members), unpacked.left_out) == (100, [("100.txt", "Only 100 files are read from one zip.")])


def test_a_cut_zip_is_refused():
    with pytest.raises(Unreadable, match="damaged"):
        unpack_archive(files.zipped({"a.txt": "Hi"})[:-30])


def test_a_document_is_no_archive_and_a_folder_called_word_is_no_document():
    assert not is_archive("a.zip", files.xlsx(S=[["a"]]))
    assert is_archive("a.zip", files.zipped({"word/notes.txt": "Hi"}))
