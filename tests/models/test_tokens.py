"""Counts that are kept by hash."""

from greenroom.bot.models import tokens


def test_a_count_is_kept_but_never_given_for_another_text(monkeypatch):
    monkeypatch.setattr(tokens, "SLOTS", 16)  # so that texts share slots, and some counts do not fit
    asked = []
    count = tokens.remembering(lambda text: asked.append(text) or len(text))
    assert [count("heron"), count("heron")] == [5, 5] and asked == ["heron"]
    texts = [letter * size for letter in "abc" for size in range(40)] * 2
    assert list(map(count, texts)) == list(map(len, texts))
