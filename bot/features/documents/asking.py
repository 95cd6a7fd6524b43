"""Gathering the sources for a question: passages of files, and turns of past conversations."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from functools import partial
from itertools import accumulate, islice
from time import time

from greenroom.bot.base.messages import Source, UserError
from greenroom.bot.features.documents import library, search
from greenroom.bot.features.documents.chunks import split
from greenroom.bot.features.documents.library import Document
from greenroom.bot.features.documents.naming import limited_to
from greenroom.bot.features.documents.search import PASSAGES, Match, coverages, source_of
from greenroom.bot.index import words
from greenroom.bot.index.scores import interleave
from greenroom.bot.memory.turns import Turn
from greenroom.bot.recall.search import recall
from greenroom.bot.reply import Ask, Request
from greenroom.bot.reply.citations import NOT_COVERED, conclude

TALK_SHARE = 0.35  # of the prompt
TURNS = 4
RECALL_CHARS = 3000
TURN_CHARS = 1000
FOLLOW_UP_SECONDS = 3600
FOLLOW_UP_DEPTH = 3

CITE = "After each claim from a source, put its number in brackets, like [1]. Do not write a list of sources."
ANSWER = (
    f"Answer the newest message only from the numbered sources, in your own voice. {CITE} "
    f"If they do not hold the answer, say that the files do not cover it, and end with {NOT_COVERED}."
)
MAY_USE = f"The numbered sources are from files that were just sent. Use them if they bear on the message. {CITE}"

# Words that lean on an earlier question.
_REFERS_BACK = re.compile(
    r"^\W*(?:and|but|so|then|also|what about|how about|what else|y|et|und|e|а|и)\b"
    r"|\b(?:it|its|he|him|his|she|her|they|them|their|those|these|same|else|more)\b|\b(?:that|this|there|one)\W*$"
    r"|\b(?:is|was|does|did|of|about|for) (?:that|this)\b"
    r"|\b(?:eso|él|ella|ellos|cela|ça|dazu|davon|он|она|они|его|её|их|это|там)\b"
    r"|[他她它呢]|那[个么]|这个|それ|その|彼|그[것건게거럼는의]|그녀|거기",
    re.IGNORECASE,
)
# Questions about a file as a whole, which share no word with it.
_ABOUT_THE_FILE = re.compile(
    r"^\W*what(?:['’]s| is| does) (?:in )?(?:it|this|that|(?:the|this|that|my) (?:file|document|pdf|paper))"
    r"(?: about| say| cover)?\W*$|^\W*(?:summari[sz]e|what are the (?:main|key) \w+)",
    re.IGNORECASE,
)
_PAGE = re.compile(r"\b(?:page|slide|p\.) ?(\d{1,4})\b", re.IGNORECASE)


def ask(request: Request, text: str, sources: Sequence[Source]) -> Ask:
    model = request.services.settings.qa_model
    return Ask(text, sources, ANSWER, model, partial(conclude, question=text))


def talk_about(request: Request, text: str, sources: Sequence[Source]) -> Ask:
    """The talk may not be about the file at all, so its passages must not crowd the conversation out."""
    models = request.services.models
    room = models.budget(request.setup.model(request.persona)) * TALK_SHARE
    sizes = accumulate(models.count(source.text) for source in sources)
    fitting = sum(size <= room for size in sizes)
    return Ask(text, sources[: fitting or 1], MAY_USE, conclude=partial(conclude, question=text, asked=False))


def leans_on_context(question: str) -> bool:
    return bool(_REFERS_BACK.search(question)) or len(set(words(question))) <= 1


async def gather(request: Request, question: str, named: Sequence[Document], seen: Sequence[Document]) -> list[Source]:
    """The sources for /qa, best first, since a small window cuts from the end.

    `named` are the files that it is limited to, among those `seen` here.
    """
    limit, context = await earlier_questions(request, seen) if leans_on_context(question) else ([], "")
    with_context = f"{context} {question}".strip()
    if named:
        return await within(request, with_context, named)
    alone = await passages(request, question, seen)
    if limit:  # a follow-up stays in its file, unless it plainly asks about something else
        kept = {document.id for document in limit}
        elsewhere = alone and len(set(words(question))) > 2 and alone[0].document not in kept
        if not elsewhere:
            return await within(request, with_context, limit)
    found = interleave(await passages(request, with_context, seen), alone)[:PASSAGES] if context else alone
    page = await on_page(request, question, seen)
    if not (found or page) and _ABOUT_THE_FILE.search(question):
        found = await overview(request, [document for document in seen if document.ready][-1:])
    said = await past_turns(request, question) or (await past_turns(request, with_context) if context else [])
    return list(dict.fromkeys([*page, *interleave(found, said)]))


async def earlier_questions(request: Request, documents: Sequence[Document]) -> tuple[list[Document], str]:
    """The files that the chat's last questions were limited to, and their words, back to one that stood alone."""
    turns = await request.services.transcript.latest(request.audience, request.state.conversation, 12)
    skipped = {turn.id for turn in request.repeating}
    answered = {question for turn in turns if turn.documents for question in turn.answers}
    asked = [turn for turn in reversed(turns) if turn.command == "qa" or turn.id in answered]
    named: list[Document] = []
    context: list[str] = []
    for turn in islice((turn for turn in asked if turn.id not in skipped), FOLLOW_UP_DEPTH):
        if time() - turn.at > FOLLOW_UP_SECONDS:
            break
        question = turn.text
        with suppress(UserError):  # the file has been deleted since
            named, question = limited_to(turn.text, documents)
        context.insert(0, question)
        if named or not leans_on_context(question):
            break
    return named, " ".join(context)


async def passages(request: Request, question: str, documents: Sequence[Document]) -> list[Source]:
    """The best passages, or nothing if none of them bears on the question."""
    return [
        passage.source
        for passage in search.worth_showing(await search.search(request.services.index, question, documents))
    ]


async def within(request: Request, question: str, documents: Sequence[Document]) -> list[Source]:
    """For files that the person pointed at. There is always something: `what is this?` matches no passage."""
    found = (await search.search(request.services.index, question, documents))[:PASSAGES]
    matches = [passage.source for passage in found if passage.match.coverage or passage.match.relevant]
    sample = await overview(request, documents)
    ranked = [*matches, *sample] if any(passage.match.relevant for passage in found) else interleave(sample, matches)
    page = await on_page(request, question, documents)
    return list(dict.fromkeys([*page, *ranked]))[: max(PASSAGES, len(documents), len(page))]


async def overview(request: Request, documents: Sequence[Document]) -> list[Source]:
    """The opening of each file, then passages from all through it."""
    samples = []
    for document in documents:
        numbers = sorted({0, *(step * document.chunks // (PASSAGES - 1) for step in range(PASSAGES - 1))} | {1})
        chunks = await library.chunks_at(request.services.redis, [(document.id, number) for number in numbers])
        samples.append([source_of(document, chunk) for chunk in chunks if chunk])
    return interleave(*samples)


async def on_page(request: Request, question: str, documents: Sequence[Document]) -> list[Source]:
    """The page that the question names, from the newest file that has pages."""
    named = _PAGE.search(question)
    paged = [document for document in documents if named and document.ready and 0 < int(named[1]) <= document.pages]
    if not named or not paged:
        return []
    chunks = library.chunks_of(request.services.redis, paged[-1].id)
    return [source_of(paged[-1], chunk) async for chunk in chunks if chunk.page == int(named[1])][:PASSAGES]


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
    return Source(f"{turn.name}, in {'a note' if turn.role == 'note' else 'conversation'}", best, when, turn=turn.id)
