"""Working out which files a person means."""

import re
from collections.abc import Sequence

from greenroom.bot.base.language import tr, translatable
from greenroom.bot.base.messages import UserError
from greenroom.bot.base.text import did_you_mean, fold, listed, shorten
from greenroom.bot.features.documents.library import Document
from greenroom.bot.reply import Request

NAME_WORDS = 20
_QUOTES = "\"'“”‘’«»` "
_FILE_NAME = re.compile(
    r".*\S\.(?:pdf|docx?|xlsx?|ods|csv|tsv|pptx|html?|epub|md|txt|json|od[tp]|rtf|eml|msg)", re.IGNORECASE
)


def _spellings(document: Document) -> tuple[str, str, str]:
    name = fold(document.name)
    base = name.rpartition("/")[2]
    return name, base, base.rpartition(".")[0] or base


def called(name: str, documents: Sequence[Document]) -> list[Document]:
    """Those with this id or name, with or without its folder and extension."""
    wanted = fold(name.strip(_QUOTES))
    with_id = [document for document in documents if document.id == wanted]
    by_name = ([document for document in documents if _spellings(document)[form] == wanted] for form in range(3))
    return with_id or next(filter(None, by_name), [])


def choose(name: str, documents: Sequence[Document]) -> list[Document]:
    """Like `called`, but a part of one name will do. Raises UserError."""
    if found := called(name, documents):
        return found
    found = [document for document in documents if fold(name.strip(_QUOTES)) in fold(document.name)]
    names = list(dict.fromkeys(document.name for document in found))
    if len(names) > 1:
        raise UserError(tr("Which one: {choices}?", choices=listed(names[:8], "or")))
    if not found:
        raise missing(name, documents)
    return found


def own_first(request: Request, documents: Sequence[Document]) -> tuple[list[Document], str]:
    """Of files that share a name, the asker's own if they have one, and a sentence on those that were passed over."""
    own = {fold(document.name) for document in documents if request.is_own(document.owner)}
    kept = [one for one in documents if request.is_own(one.owner) or fold(one.name) not in own]
    others = [one for one in documents if one not in kept]
    return kept, others_remark(translatable("That is your own {name}."), others)


def others_remark(which: str, others: Sequence[Document]) -> str:
    if not others:
        return ""
    return f"{tr(which, name=others[0].name)} " + tr(
        "For another, write its id in place of the name: {ids}.", ids=by_id(others)
    )


def sender(document: Document) -> str:
    return tr("from {name}", name=document.owner_name) if document.owner_name else tr("from the operator")


def by_id(documents: Sequence[Document]) -> str:
    return listed([f"{one.id} ({sender(one)})" for one in documents[-5:]], "or")


def leading(text: str, documents: Sequence[Document]) -> tuple[list[Document], str]:
    """The files that a request names, in full anywhere or more briefly at its beginning, and the rest of it.

    Raises UserError if it has what is plainly the name of a file that is not here.
    """
    said = text.split()
    for count in range(min(len(said), NAME_WORDS), 0, -1):
        if found := called(" ".join(said[:count]).rstrip(",:;"), documents):
            rest = " ".join(said[count:])
            return (found, rest) if not mentioned(rest, documents) else _without_names(text, documents)
    if mentioned(text, documents):
        return _without_names(text, documents)
    for place, word in enumerate(said):
        if _FILE_NAME.fullmatch(name := word.strip(_QUOTES + ",:;.")):
            return choose(name, documents), " ".join(said[:place] + said[place + 1 :])
    for place in range(1, len(said)):  # `pages 3 to 10 of notes`
        if said[place - 1].lower() in ("of", "from", "the") and (found := called(" ".join(said[place:]), documents)):
            return found, " ".join(said[: place - 1])
    return [], text


def _without_names(text: str, documents: Sequence[Document]) -> tuple[list[Document], str]:
    named = mentioned(text, documents)
    for document in named:
        text = re.sub(re.escape(document.name.rpartition("/")[2]), " ", text, flags=re.IGNORECASE)
    return named, text.strip(" :,")


def missing(name: str, documents: Sequence[Document]) -> UserError:
    hint = did_you_mean(name, [document.name for document in documents]) or " " + tr("/docs lists the files.")
    return UserError(tr("There is no file called {name} here.", name=shorten(name, 80)) + hint)


def limited_to(text: str, documents: Sequence[Document]) -> tuple[list[Document], str]:
    """The files that a question names, before a colon or in full anywhere, and the question without them."""
    head, *rest = re.split(r"[:：]", text, maxsplit=1)
    name = re.sub(r"(?i)^(?:in|from|about) ", "", head.strip())
    if rest and (found := called(head, documents) or called(name, documents)):
        return found, rest[0].strip()
    if mentioned(text, documents):
        return _without_names(text, documents)
    if rest and len(name.split()) <= 3 and _FILE_NAME.fullmatch(name.strip(_QUOTES)):
        raise missing(name, documents)
    return [], text


def mentioned(text: str, documents: Sequence[Document]) -> list[Document]:
    """Only a name with its extension counts: a file called `notes.pdf` must not claim every talk of notes."""
    folded = fold(text)
    names = {base for document in documents if "." in (base := _spellings(document)[1]) and base in folded}
    whole = {name for name in names if re.search(rf"(?<![a-z0-9_.-]){re.escape(name)}(?![a-z0-9])", folded)}
    longest = {name for name in whole if not any(name != other and name in other for other in whole)}
    return [document for document in documents if _spellings(document)[1] in longest]
