"""Keeping a model's reasoning and its template's tokens off the screen, when its server leaves them in the answer."""

import re

_THOUGHT = r"(?:\w{1,12}:)?(?:think(?:ing)?|thoughts?|reasoning|scratchpad)"
_OPENER = (
    rf"<{_THOUGHT}>|\[THINK\]|◁think▷|<\|(?:(?:begin|start)_(?:of_)?)?{_THOUGHT}\|>"
    r"|<\|channel\|?>|<\|inner_prefix\|>|<unused94>"
)
_CLOSER = (
    rf"</{_THOUGHT}>|\[/THINK\]|◁/think▷|<\|(?:end_(?:of_)?|/){_THOUGHT}\|>|<channel\|>|<\|inner_suffix\|>|<unused95>"
    r"|<\|channel\|>final[^\n]{0,40}?<\|message\|>|\[BEGIN FINAL RESPONSE\]"
)
_TURN = r"(?:<\|(?:im_start|start|begin|start_header_id)\|>|<start_of_turn>|<\|turn>)"
_TOKEN = (
    r"<[|｜][\w▁]{2,40}[|｜]>|<\|\w{2,40}>|<\w{2,40}\|>|<(?:start|end)_of_turn>|<[be]os>|</s>"
    r"|\[/?INST\]|\[END FINAL RESPONSE\]"
)
_MARK = re.compile(
    rf"(?=[<\[◁])(?:(?P<closer>{_CLOSER})|(?P<opener>{_OPENER})"
    rf"|(?P<other_turn>{_TURN}(?:user|system)\b|<[|｜]user[|｜]>)|{_TURN}(?:assistant|model)|{_TOKEN})",
    re.I,
)
_END_OF_REASONING = re.compile(rf"{_CLOSER}|<\|end\|>", re.I)
_MARK_SO_FAR = re.compile(rf"(?:{_TURN}[a-z]{{0,9}}|[<◁][/|｜]?[\w:▁]{{0,40}}[|｜]?|\[/?[A-Z ]{{0,20}})\Z")
# Harmony, from a server that drops special tokens and keeps the words between them.
_BARE_HARMONY = re.compile(r"\s*analysis(?=[A-Z]).*?(?:assistantfinal|\Z)", re.S)
_ANSWER_TAGS = re.compile(r"\A\s*<(answer|response)>(.*?)(?:</\1>\s*)?\Z", re.S)

# Models whose chat template may write the opening tag itself, so that the answer begins in mid-reasoning.
_REASONERS = re.compile(
    r"think|reason|\br1\b|qwq|qwen-?3\.\d|glm-?(?:z|4\.[5-9]|[5-9])|minimax|nemotron|exaone-deep|deepseek-v(?:3\.|[4-9])"
)
_DELIBERATIONS = (
    *("okay,", "ok,", "alright,", "hmm", "first,", "so,", "let me", "let's see", "let's think", "i need to"),
    *("i should", "we need", "we are", "the user", "user ", "they ", "thinking", "好的，", "嗯", "首先", "用户"),
)


def without_reasoning(raw: str, finished: bool = True) -> str:
    """The answer so far. A mark inside code is the answer talking about marks, and stays."""
    if bare := _BARE_HARMONY.match(raw):
        raw = raw[bare.end() :]
    elif not finished and "analysis".startswith(raw):
        return ""
    if "<" not in raw and "[" not in raw and "◁" not in raw:
        return raw.lstrip()
    if not finished and (begun := _MARK_SO_FAR.search(raw, max(0, len(raw) - 60))):
        raw = raw[: begun.start()]
    answer, position, reasoned = "", 0, False
    while mark := _MARK.search(raw, position):
        answer += raw[position : mark.start()]
        position = mark.end()
        if _in_code(answer, mark, finished) or (mark[0] == "</s>" and "<s>" in answer):
            answer += mark[0]
        elif mark["opener"] and (end := _END_OF_REASONING.search(raw, position)):
            position, reasoned = end.end(), True
        elif (mark["closer"] or (mark["opener"] and finished)) and _is_a_word(mark):
            answer += mark[0]
        elif mark["closer"]:  # the chat template wrote the opener, so all before this was reasoning
            answer, reasoned = "", True
        elif mark["opener"] or mark["other_turn"]:
            return answer.strip()
    answer += raw[position:]
    return (_ANSWER_TAGS.sub(r"\2", answer) if reasoned else answer).lstrip()


def first_mark(raw: str) -> str:
    """`opener` or `closer`, whichever the text has first; nothing if it has no marks of reasoning."""
    for mark in _MARK.finditer(raw):
        if mark.lastgroup in ("opener", "closer") and not (_in_code(raw[: mark.start()], mark) or _is_a_word(mark)):
            return mark.lastgroup
    return "opener" if _BARE_HARMONY.match(raw) else ""


def named_as_reasoner(model: str) -> bool:
    return bool(_REASONERS.search(model.lower().replace("_", "-")))


def may_be_reasoning(raw: str) -> bool:
    """Whether the text begins as reasoning does. It is a guess: enough to hold back a preview, never to drop words."""
    start = raw.lstrip()[:200].lower()
    return "the user" in start or any(start.startswith(words) or words.startswith(start) for words in _DELIBERATIONS)


def _in_code(before: str, mark: re.Match[str], finished: bool = True) -> bool:
    if before.count("```") % 2 or before.count("~~~") % 2:
        return True
    rest, ended, _ = mark.string[mark.end() :].partition("\n")
    opened = before.rpartition("\n")[2].replace("```", "").count("`") % 2 == 1
    return opened and ("`" in rest or not (finished or ended))


def _is_a_word(mark: re.Match[str]) -> bool:
    """Whether it stands in the middle of a sentence, as in `a <think> tag`."""
    before, after = mark.string[: mark.start()][-2:], mark.string[mark.end() :][:2]
    return bool(re.fullmatch(r"\w |[ (][\"“'(]", before) and re.match(r" [a-z]|[.,;\"”')]", after))
