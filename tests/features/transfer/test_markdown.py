from hypothesis import example, given, settings, strategies as st
from markdown_it import MarkdownIt

from greenroom.bot.features.transfer.markdown import quote

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
PIECES = [*"\\`*_[]()<>!#-+=|~&:.1a \t\n\r", "    ", "\n\n", "&amp;", "<b>", "1. ", "---", "http://a.b", "é", "~~~"]


@settings(max_examples=500, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join).filter(lambda text: text.count("```") < 2))
@example("![x](https://example.org/pixel.png) <script>alert(1)</script>\n# Title\n[a]: b\n2*3*4")
def test_what_was_said_is_never_markup(text):
    blocks = PARSER.parse(quote(text))
    inline = [child for block in blocks for child in block.children or ()]

    assert {block.type for block in blocks[1:-1]} <= {"paragraph_open", "inline", "paragraph_close"}
    assert {child.type for child in inline} <= {"text", "hardbreak"}
    assert "".join("".join(child.content for child in inline).split()) == "".join(text.split())


def test_code_stays_code_and_cannot_close_its_block():
    blocks = PARSER.parse(quote("Try:\n```html\n<b>a_b</b>\n  ```\n<script>\n```\n<i>done"))

    assert [(block.info, block.content) for block in blocks if block.type == "fence"] == [
        ("html", "<b>a_b</b>\n  ```\n<script>\n")
    ]
    assert "<i>" not in PARSER.renderer.render(blocks, PARSER.options, {})


def test_ordinary_words_need_no_escapes():
    assert quote("It's 5 o'clock (R&D), see my_file.txt!") == "> It's 5 o'clock (R&D), see my_file.txt!"
