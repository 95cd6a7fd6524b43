"""From a question to what the persona is asked: files, turns of past conversations, and what goes under the answer."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from itertools import islice
from time import time

from greenroom.bot.base.language import tr
from greenroom.bot.base.messages import Notice, Source, UserError
from greenroom.bot.features.documents import search
from greenroom.bot.features.documents.chunks import split
from greenroom.bot.features.documents.coverage import account
from greenroom.bot.features.documents.gathering import CHARACTERS_A_TOKEN, Gathered, fitting, gather, room_for_sources
from greenroom.bot.features.documents.library import Document
from greenroom.bot.features.documents.naming import limited_to, own_first
from greenroom.bot.features.documents.search import Match, coverages, search_files, worth_showing
from greenroom.bot.index import words
from greenroom.bot.memory.turns import Turn
from greenroom.bot.recall.search import recall
from greenroom.bot.reply import Ask, Request, followups
from greenroom.bot.reply.citations import NOT_COVERED, conclude

TALK_SHARE = 0.5  # of the room for sources
TURNS = 4
RECALL_CHARS = 3000
TURN_CHARS = 1000
FOLLOW_UP_DEPTH = 3
TALK_TOKENS = 300  # of the last exchanges, for the model that writes a query

CITE = "After each claim from a source, put its number in brackets, like [1]. Do not write a list of sources."
ANSWER = (
    f"Answer the newest message, or do what it asks, only from the numbered sources, in your own voice. {CITE} "
    f"If they do not hold the answer, say that the files do not cover it, and end with {NOT_COVERED}."
)
MAY_USE = f"The numbered sources are from files that were just sent. Use them if they bear on the message. {CITE}"
PASTED = (
    "The numbered sources are a long text that the person pasted as their newest message. Reply to it, and to any "
    "request of theirs at its beginning or end. Write no source numbers."
)
COMPUTED = " Take totals, counts and averages only from the computed results. Never count or add up rows yourself."
EXCERPTS = " The sources are only parts of the files: do not speak as if you had read all of them."


async def about_files(
    request: Request, text: str, question: str, named: Sequence[Document], seen: Sequence[Document], remark: str = ""
) -> Ask | None:
    """For /qa and captions. `named` are the files that it is limited to, among those `seen` here.

    None if there is neither a file nor a past turn to answer from.
    """
    services = request.services
    room = room_for_sources(request, services.settings.qa_model)
    turns = await followups.last_exchanges(request)
    leans = followups.refers_back(question) or len(set(words(question))) <= 1
    limit, context = await _earlier_questions(request, seen)
    if not named and limit and leans and not await _is_elsewhere(request, question, limit, seen):
        named = limit
    documents = named or seen
    wordings = [question]
    if context:
        wordings.insert(0 if leans else 1, f"{context} {question}")
    # Files that will be given whole need no better search.
    long = sum(one.characters or one.weight for one in documents) > room * CHARACTERS_A_TOKEN / 4
    if context and long and (whole := await followups.rewritten(request, question, turns)):
        wordings = [whole] if whole == question and not leans else [whole, *wordings]
    said: list[Source] = []
    for wording in [] if named else [question, *wordings[:1] * (wordings[0] != question)]:
        said = said or await past_turns(request, wording)
    talk = followups.as_lines(turns, TALK_TOKENS)
    gathered = await gather(request, question, documents, room, wordings, pointed=bool(named), talk=talk, said=said)
    if not gathered.sources:
        return None
    return replace(_ask(text, gathered, ANSWER, remark=remark), model=services.settings.qa_model)


async def about_paste(request: Request, text: str, documents: Sequence[Document]) -> Ask:
    gathered = await gather(request, text, documents, room_for_sources(request), pointed=True)
    return _ask(text, gathered, PASTED, asked=False)


async def in_talk(request: Request, text: str, question: str, documents: Sequence[Document], pointed: bool) -> Ask:
    """The talk may not be about the files at all, so they must not crowd the conversation out."""
    room = int(room_for_sources(request) * TALK_SHARE)
    gathered = await gather(request, question, documents, room, pointed=True)
    gathered.best = fitting(request, gathered.best, room)
    return _ask(text, gathered, MAY_USE, asked=False, quiet=not pointed)


def _ask(
    text: str,
    gathered: Gathered,
    instruction: str,
    *,
    asked: bool = True,
    quiet: bool = False,
    remark: str = "",
) -> Ask:
    """If `quiet`, a reply that neither draws on the files nor gives a figure has nothing under it."""

    def concluded(answer: str, fitted: Sequence[Source]) -> tuple[str, Notice | None]:
        answer, cited = conclude(answer, fitted, text, asked)
        if quiet and not cited and not any(map(str.isdigit, answer)):
            return answer, None
        covered = account(gathered, fitted)
        under = "\n".join(filter(None, [cited.text if cited else "", remark, covered.text]))
        return answer, Notice(under, covered.block) if under else None

    partial = any(document.id not in gathered.whole for document in gathered.documents)
    instruction += COMPUTED * bool(gathered.computed) + EXCERPTS * (partial and not gathered.queried)
    work = "\n\n".join(computed.block for computed in gathered.computed)
    return Ask(text, gathered.sources, instruction, conclude=concluded, work=work)


async def _is_elsewhere(request: Request, question: str, limit: Sequence[Document], seen: Sequence[Document]) -> bool:
    """A follow-up stays in its file, unless it plainly asks about something else."""
    if len(set(words(question))) <= 2:
        return False
    found = worth_showing((await search_files(request.services.index, question, seen)).passages)
    return bool(found) and found[0].document not in limit


async def _earlier_questions(request: Request, documents: Sequence[Document]) -> tuple[list[Document], str]:
    """The files that the chat's last questions were limited to, and their words with those of the last answer.

    It goes back to a question that stood alone.
    """
    turns = await request.services.transcript.latest(request.audience, request.state.conversation, 12)
    skipped = {turn.id for turn in request.repeating}
    answers = {question: turn for turn in turns if turn.role == "persona" for question in turn.answers}
    asked = [
        turn
        for turn in reversed(turns)
        if turn.id not in skipped and time() - turn.at <= followups.SECONDS
        if turn.command in ("qa", "summarize") or (turn.id in answers and answers[turn.id].documents)
    ]
    named: list[Document] = []
    context = [followups.gist(answers[turn.id]) for turn in asked[:1] if turn.id in answers]
    for turn in islice(asked, FOLLOW_UP_DEPTH):
        question = turn.text
        with suppress(UserError):  # the file has been deleted since
            named, question = limited_to(turn.text, documents)
        context.insert(0, question)
        if named or not followups.refers_back(question):
            break
    return own_first(request, named)[0], " ".join(context)


async def past_turns(request: Request, question: str) -> list[Source]:
    """What was said that bears on the question, as far as this persona may repeat it here."""
    index, zone = request.services.index, request.setup.zone
    recalled = await recall(
        index, request.audience, question, asker=request.author, zone=zone, chars=RECALL_CHARS, strict=False
    )
    turns = [turn for turn in recalled if _is_evidence(turn)][: 3 * TURNS]
    if not turns:
        return []
    likenesses = await _likenesses(request, question, [turn.text[:TURN_CHARS] for turn in turns])
    shares = coverages(question, [turn.line for turn in turns])
    relevant = {turn.id for turn, match in zip(turns, map(Match, shares, likenesses), strict=True) if match.relevant}
    # "Where is the party?" is the match, and "At Ben's" after it is the answer.
    replies = {turn.id + 1 for turn in turns if turn.id in relevant and turn.text.rstrip().endswith(("?", "？"))}
    return [_turn_source(request, turn, question) for turn in turns if turn.id in relevant | replies][:TURNS]


def _is_evidence(turn: Turn) -> bool:
    """Not an earlier /qa, nor an answer from a file, which may have been deleted or replaced since."""
    return turn.command not in ("qa", "summarize") and not turn.documents


async def _likenesses(request: Request, question: str, texts: list[str]) -> Sequence[float | None]:
    index = request.services.index
    query = await index.query(question) if search.understands(index, question) else None
    rows = await index.embed(texts) if query else None
    if not query or rows is None:
        return [None] * len(texts)
    return [index.embedder.likeness(float(cosine)) for cosine in rows @ query.values]


def _turn_source(request: Request, turn: Turn, question: str) -> Source:
    pieces = [piece for _, piece in split(turn.text, TURN_CHARS)] or [""]
    best = max(zip(coverages(question, pieces), pieces, strict=True), key=lambda pair: pair[0])[1]
    when = f"{datetime.fromtimestamp(turn.at, request.setup.zone):%Y-%m-%d %H:%M}"
    return Source(
        tr("{name}, in a note" if turn.role == "note" else "{name}, in conversation", name=turn.name),
        best,
        when,
        turn=turn.id,
    )
