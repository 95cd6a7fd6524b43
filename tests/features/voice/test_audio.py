import pytest
from hypothesis import given, settings, strategies as st

from greenroom.bot.speech.audio import examine, join
from tests.features.voice.sounds import played, sound

FILES = {
    "voice note": {},
    "mp3": {"container": "mp3", "codec": "libmp3lame", "rate": 44_100, "layout": "stereo"},
    "m4a": {"container": "ipod", "codec": "aac", "rate": 44_100},
    "video note": {"container": "mp4", "codec": "aac", "video": True},
    "webm": {"container": "webm"},
    "telephone wav": {"container": "wav", "codec": "pcm_mulaw", "rate": 8000},
    "studio wav": {"container": "wav", "codec": "pcm_s24le", "rate": 96_000, "layout": "5.1"},
    "flac": {"container": "flac", "codec": "flac"},
    "aiff": {"container": "aiff", "codec": "pcm_s16be"},
    "wma": {"container": "asf", "codec": "wmav2", "rate": 44_100},
}


@pytest.mark.parametrize("kind", FILES)
def test_any_recording_becomes_a_file_that_services_take(kind):
    recording = examine(sound(2, **FILES[kind]), 600)

    container, _, seconds = played(recording.data)
    assert container == recording.extension
    assert seconds == pytest.approx(2, abs=0.15) == recording.seconds
    assert not recording.silent


def test_a_tag_in_an_old_encoding_does_not_matter():
    tagged = sound(2, "wav", "pcm_s16le").replace(b"Lavf", b"Caf\xe9")

    assert b"Caf\xe9" in tagged and examine(tagged, 600).seconds == pytest.approx(2)


def test_a_whisper_is_not_silence():
    assert examine(sound(loudness=0), 600).silent
    assert not examine(sound(loudness=0.004), 600).silent


def test_decoding_stops_at_the_limit():
    assert 5 < examine(sound(60, "flac", "flac", 8000), 5).seconds < 7


def test_a_cut_off_file_gives_what_it_has():
    whole = sound(10)
    assert 3 < examine(whole[: len(whole) // 2], 600).seconds < 6


def test_files_joined_end_to_end_may_change_their_rate():
    first, second = (sound(1, "mp3", "libmp3lame", rate) for rate in (44_100, 22_050))
    assert examine(first + second, 600).seconds == pytest.approx(2, abs=0.3)


def test_a_playlist_does_not_open_the_file_that_it_names(tmp_path, monkeypatch):
    (tmp_path / "private.mp3").write_bytes(sound(1, "mp3", "libmp3lame"))
    monkeypatch.chdir(tmp_path)
    assert examine(b"ffconcat version 1.0\nfile private.mp3\n", 600) is None


def test_parts_of_any_format_join_into_one_voice_note():
    note, seconds = join([sound(1, **FILES["mp3"]), sound(2), sound(1, **FILES["telephone wav"])])

    assert played(note) == ("ogg", "opus", pytest.approx(seconds, abs=0.05))
    assert 4 < seconds < 5


@settings(max_examples=80, derandomize=True, deadline=None)
@given(st.sampled_from(["voice note", "mp3", "m4a", "telephone wav", "flac"]), st.floats(0, 1), st.binary(max_size=8))
def test_damage_never_raises(kind, where, junk):
    whole = sound(0.3, **FILES[kind])
    at = int(where**4 * len(whole))  # mostly in the header
    recording = examine(whole[:at] + junk + whole[at + len(junk) :], 5)
    assert recording is None or recording.seconds > 0
