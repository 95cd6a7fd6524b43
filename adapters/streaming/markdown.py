"""A model's Markdown, read so that nothing but formatting marks ever leaves the text.

A CommonMark parser cannot promise that: it takes `2*3*4` for emphasis, `__init__` for bold and `List<int>` for HTML,
and drops backslashes, link definitions and surplus table cells. Here whatever is in doubt stays as it was written.
"""

import re
from collections.abc import Iterator

from greenroom.adapters.streaming.formulas import UNHIDE, readable
from greenroom.adapters.streaming.rich import Rich, Span, Style, join, styled

URL = r"https?://[^\s<>`]+"

# Chinese, Japanese and Korean put marks right against their letters; in other scripts that is arithmetic or code.
_LETTER = r"[^\W\u2e80-\ud7ff]"
_OPENS = rf"(?<!{_LETTER})(?<![*/\\)\].])"
_CLOSES = rf"(?!{_LETTER}|[*/(])"
_ADDRESS = r"https?://(?:[a-zA-Z0-9-]{1,63}\.){1,8}[a-zA-Z]{2,24}(?:[/?#](?:[^\s()<>]|\([^\s()<>]{0,50}\)){0,400})?"
_INLINE = re.compile(
    r"(?<!`)(?P<ticks>`{1,3})(?!`)(?P<code>.{1,1000}?)(?<!`)(?P=ticks)(?!`)"
    rf"|\[(?P<text_link>[^\[\]]{{1,300}})\]\((?P<address>(?=[^\s]{{0,500}}\)){_ADDRESS})\)"
    rf"|{URL}"
    rf"|{_OPENS}\*\*(?=\*?[^\s*])(?P<bold>(?:[^*]|\*(?!\*)|\*(?=\*\*)){{1,1500}}?)(?<=[^\s\\])\*\*{_CLOSES}"
    rf"|{_OPENS}\*(?=[^\s*/.]|\.\.)(?P<italic>(?:[^*]|\*\*[^*]{{1,200}}\*\*){{1,1500}}?)(?<=[^\s\\])\*{_CLOSES}"
    r"|(?<![\w\\])_(?=[^\s_])(?P<slanted>[^_]{1,1500})(?<=[^\s\\])_(?!\w)"
    r"|(?<!~)~~(?=[^\s~])(?P<strikethrough>[^~]{1,1500})(?<=\S)~~"
    r"|(?<![\w|)])\|\|(?=[^\s|])(?P<spoiler>[^|]{1,1500})(?<=\S)\|\|(?!\w)"
)
_STYLES: dict[str, Style] = {
    "code": "code",
    "text_link": "text_link",
    "bold": "bold",
    "italic": "italic",
    "slanted": "italic",
    "strikethrough": "strikethrough",
    "spoiler": "spoiler",
}
_FENCE = re.compile(r"(?P<indent> *)(?P<fence>`{3,}(?=[^`]*$)|~{3,}(?=[\w+#-]*$))(?P<info>.*)")
_LANGUAGE = re.compile(r"[A-Za-z][A-Za-z0-9+#_-]{0,19}")
_TABLE_RULE = re.compile(r"(?=.*\|)(?=.*--)[\s|:-]+")
_LINE_MARK = re.compile(r"(#{1,6}|>) (?=\s*\S)")
_BULLET = re.compile(r"^(\s*)\* (?=[^\s*]|\*\*\w)")


def read_markdown(source: str) -> Rich:
    written = source.replace("\r\n", "\n")
    text = readable(written, for_markdown=True)
    # Text that is all marks, such as an empty code block, is shown as it came.
    rich = join("\n", list(_blocks(text.split("\n")))) or Rich(source)
    return rich if text == written else Rich(rich.text.translate(UNHIDE), rich.spans)


def _blocks(lines: list[str]) -> Iterator[Rich]:
    at = 0
    while at < len(lines):
        if opening := _FENCE.fullmatch(lines[at]):
            end = next((n for n in range(at + 1, len(lines)) if _closes(lines[n], opening["fence"])), len(lines))
            yield _code(opening, lines[at + 1 : end])
            at = end + 1
        elif "|" in lines[at] and at + 1 < len(lines) and _TABLE_RULE.fullmatch(lines[at + 1]):
            end = next((n for n in range(at + 2, len(lines)) if "|" not in lines[n]), len(lines))
            yield styled("\n".join(lines[at:end]), "pre")  # no platform draws tables
            at = end
        else:
            yield _line(lines[at])
            at += 1


def _closes(line: str, fence: str) -> bool:
    return line.strip().startswith(fence) and not line.strip().strip(fence[0])


def _code(opening: re.Match[str], lines: list[str]) -> Rich:
    lines, info = [line.removeprefix(opening["indent"]) for line in lines], opening["info"].strip()
    if info and not (lines and _LANGUAGE.fullmatch(info)):
        lines, info = [info, *lines], ""
    code = "\n".join(lines).strip("\n")
    return styled(code, "pre", info) if code.strip() else Rich(info)


def _line(line: str) -> Rich:
    if mark := _LINE_MARK.match(line):
        quote = mark[1] == ">"
        opening = "> " if quote else mark[0][-4:]  # Discord has three sizes of heading
        return _around(_inline(line[mark.end() :]), "blockquote" if quote else "bold", (opening, ""))
    return _inline(_BULLET.sub(r"\1• ", line))


def _inline(text: str, depth: int = 0) -> Rich:
    pieces, at = [], 0
    for found in _INLINE.finditer(text) if depth < 4 else ():
        name = next((name for name in _STYLES if found[name] and found[name].strip()), "")
        if name:
            inside = Rich(found[name]) if name == "code" else _inline(found[name], depth + 1)
            marks = text[found.start() : found.start(name)], text[found.end(name) : found.end()]
            pieces += [Rich(text[at : found.start()]), _around(inside, _STYLES[name], marks, found["address"] or "")]
            at = found.end()
    return join("", [*pieces, Rich(text[at:])])


def _around(inside: Rich, style: Style, marks: tuple[str, str], detail: str = "") -> Rich:
    return Rich(inside.text, (Span(style, 0, len(inside.text), detail, marks), *inside.spans))
