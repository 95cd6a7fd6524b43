"""What a model is shown of some files: all of them if they fit, or else the parts that bear on the question."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate

from greenroom.bot.base.language import tr
from greenroom.bot.base.messages import Source
from greenroom.bot.features.documents import computing, library
from greenroom.bot.features.documents.computing import Computed
from greenroom.bot.features.documents.library import LIBRARY, Document
from greenroom.bot.features.documents.search import PASSAGES, Passage, search_files, source_of, worth_showing
from greenroom.bot.features.documents.stored_tables import tables_of
from greenroom.bot.index import words
from greenroom.bot.index.scores import interleave
from greenroom.bot.reply import Request

FRAME_TOKENS = 350
SOURCE_TOKENS = 10  # its number and line breaks
MOST_SOURCES = 900  # a citation has three digits
MOST_WHOLE = 30  # files
MOST_SAMPLES = 20
CHARACTERS_A_TOKEN = 12  # at the very most
_PAGE = re.compile(r"\b(?:page|slide|p\.) ?(\d{1,4})\b", re.IGNORECASE)


@dataclass
class Gathered:
    documents: Sequence[Document]  # all that the question could be about
    computed: Sequence[Computed] = ()
    queried: bool = False  # the model wrote the query for this very question
    best: Sequence[Source] = ()
    whole: dict[str, list[Source]] = field(default_factory=dict)  # by document
    said: Sequence[Source] = ()  # in conversation
    indexed: bool = True

    @property
    def sources(self) -> list[Source]:
        """Best first, since a small window cuts from the end."""
        results = [source for computed in self.computed for source in computed.sources]
        rest = [source for sources in self.whole.values() for source in sources]
        return list(dict.fromkeys([*results, *interleave(list(self.best), list(self.said)), *rest]))


def room_for_sources(request: Request, model: str = "") -> int:
    """In tokens, with some left for the conversation."""
    services, persona = request.services, request.persona
    spoken_for = services.models.count(services.settings.instructions + request.setup.instructions(persona))
    budget = services.models.budget(model or request.setup.model(persona), persona.max_tokens or 0)
    return int(max(0.7 * (budget - spoken_for - FRAME_TOKENS), budget / 6))


def told_apart(documents: Sequence[Document]) -> list[Document]:
    """With a name that several of them share followed by its sender's, or else by its id."""
    names = Counter(one.name for one in documents)
    senders = Counter((one.name, one.owner_name) for one in documents)

    def label(one: Document) -> str:
        return (
            tr("from {name}", name=one.owner_name)
            if one.owner_name and senders[one.name, one.owner_name] == 1
            else f"id {one.id}"
        )

    return [replace(one, name=f"{one.name} ({label(one)})") if names[one.name] > 1 else one for one in documents]


async def gather(
    request: Request,
    question: str,
    documents: Sequence[Document],
    room: int,
    wordings: Sequence[str] = (),
    *,
    pointed: bool = False,
    talk: str | None = None,
    said: Sequence[Source] = (),
) -> Gathered:
    """`wordings` are what to search for, the likeliest first. There is always something of a file that is ready.

    If the person `pointed` at the files, each of them is shown. With `talk`, the last exchanges, the model is asked for
    a query on any tables; without it no model is called.
    """
    ready = told_apart([document for document in documents if document.ready])
    searches = [await search_files(request.services.index, one, ready) for one in dict.fromkeys(wordings or [question])]
    matches = interleave(*(worth_showing(found.passages) for found in searches))
    newest = sorted(ready, key=lambda document: (document.chat == LIBRARY, -document.at))
    ranked = list(dict.fromkeys([*(passage.document for passage in matches), *newest]))
    gathered = Gathered(ranked, said=said, indexed=all(found.indexed for found in searches))
    await _compute(request, gathered, question, talk, matches)
    page = await _on_page(request, question, newest)
    most = PASSAGES * min(len(searches), 2)
    gathered.best = list(dict.fromkeys([*page, *(passage.source for passage in matches)]))[: len(page) + most]
    await _add_whole(request, gathered, room)
    shown = {*gathered.whole, *(source.document for source in gathered.best)}
    # "Quiz me" matches no passage, or a few by chance, and means the files that were pointed at, or else the latest.
    sure = any(passage.match.certain for passage in matches) and len(set(words(question))) > 1
    meant = [one for one in (newest if pointed else newest[:1]) if one.id not in (shown if sure else gathered.whole)]
    if meant and (pointed or not (sure or page)):
        near = [passage.source for passage in searches[0].passages[:PASSAGES] if passage.match.coverage]
        left = room - _tokens(request, gathered.sources) if gathered.best else room
        sample = await _overview(request, meant[:MOST_SAMPLES], left)
        gathered.best = [*gathered.best, *sample] if gathered.best else interleave(sample, near)
    if gathered.queried:  # some of its rows beside the result would only tempt the model to count them
        done = {one.document.id for one in gathered.computed[0].tables if one.document.tabular} - set(gathered.whole)
        gathered.best = [source for source in gathered.best if source.document not in done]
    return gathered


def fitting(request: Request, sources: Sequence[Source], room: int) -> Sequence[Source]:
    """The first that fit, and always one."""
    sizes = accumulate(_tokens(request, [source]) for source in sources)
    return sources[: sum(size <= room for size in sizes) or 1]


def _tokens(request: Request, sources: Sequence[Source]) -> int:
    count = request.services.models.count
    return sum(SOURCE_TOKENS + count(f"{source.title}, {source.place}\n{source.text}") for source in sources)


async def _compute(
    request: Request, gathered: Gathered, question: str, talk: str | None, matches: Sequence[Passage]
) -> None:
    redis = request.services.redis
    bearing = {table: computing.bearing(question, table) for table in await tables_of(redis, gathered.documents)}
    tables = sorted((one for one in bearing if bearing[one] or one.document.tabular), key=lambda one: -bearing[one])
    if tables and talk is not None and (computed := await computing.by_model(request, question, talk, tables)):
        gathered.computed, gathered.queried = [computed], bool(computed.result.count)
    if not tables or gathered.queried:
        return
    table, first = tables[0], gathered.documents[0]
    if table.document.tabular:
        about = bool(bearing[table]) or table.document == first
    else:
        about = table.document == first and any(" | " in passage.chunk.text for passage in matches[:1])
    if about:
        gathered.computed = [*gathered.computed, *await computing.by_code(redis, question, table)]


async def _add_whole(request: Request, gathered: Gathered, room: int) -> None:
    """Each file that still fits, in their order."""
    small = [one for one in gathered.documents if (one.characters or one.chunks * 20) <= room * CHARACTERS_A_TOKEN]
    if not small:
        return
    given = set(gathered.sources)
    room -= _tokens(request, list(given))
    for document in small[:MOST_WHOLE]:
        sources, cost = [], 0
        async for chunk in library.chunks_of(request.services.redis, document.id):
            sources.append(source := source_of(document, chunk))
            cost += 0 if source in given else _tokens(request, [source])
            if cost > max(room, 0) or len(given) + len(sources) > MOST_SOURCES:
                break
        else:
            gathered.whole[document.id] = sources
            given.update(sources)
            room -= cost


async def _overview(request: Request, documents: Sequence[Document], room: int) -> list[Source]:
    """The opening and the end of each file, then passages from all through it."""
    each = max(min(room // 300, MOST_SAMPLES), PASSAGES) // len(documents) or 1
    samples = []
    for document in documents:
        last = document.chunks - 1
        numbers = list(dict.fromkeys([0, last, *(step * last // max(each - 1, 1) for step in range(each))]))[:each]
        chunks = await library.chunks_at(request.services.redis, [(document.id, number) for number in numbers])
        samples.append([source_of(document, chunk) for chunk in chunks if chunk])
    return interleave(*samples)


async def _on_page(request: Request, question: str, newest: Sequence[Document]) -> list[Source]:
    """The page that the question names, from the newest file that has it."""
    named = _PAGE.search(question)
    paged = [document for document in newest if named and 0 < int(named[1]) <= document.pages]
    if not named or not paged:
        return []
    chunks = library.chunks_of(request.services.redis, paged[0].id)
    return [source_of(paged[0], chunk) async for chunk in chunks if chunk.page == int(named[1])][:PASSAGES]
