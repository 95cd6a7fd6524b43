"""An import as it was asked for, and its receipt."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime
from zoneinfo import ZoneInfo

from greenroom.bot.base.language import day_name, tr, tr_count
from greenroom.bot.base.messages import Chat
from greenroom.bot.base.text import listed, shorten
from greenroom.bot.features.transfer.archive import Archive


@dataclass(frozen=True)
class ImportOrder:
    chat: Chat
    zone: str
    witnesses: tuple[str, ...]  # the cast of the moment
    persona: str  # the id of the one that takes over the file's assistant
    roster: dict[str, list[str]]  # the names of every persona that the chat can reach, by id
    importer: str  # the account whose `/forget me` erases the import
    owner: str  # what to call the person in a file that does not name them
    persona_is: str = ""
    trusted: bool = False  # from the operator, so the ids in the file are believed
    dates: str = ""  # the order of day and month, for a file that does not show it


@dataclass
class Receipt:
    turns: list[int] = field(default_factory=list, repr=False)  # all that hold the file's lines, new or not
    added: int = 0
    conversations: set[int] = field(default_factory=set)
    notes: int = 0  # among the added
    known: int = 0
    erased: int = 0
    recast: int = 0
    times: list[float] = field(default_factory=list, repr=False)
    personas: set[str] = field(default_factory=set)  # the senders that became one
    people: Counter[str] = field(default_factory=Counter)
    unwitnessed: int = 0
    expiring: int = 0

    def text(self, archive: Archive, zone: ZoneInfo, how_to_choose: str) -> str:
        sentences = [self._headline(archive.program, zone)]
        if self.erased:
            sentences.append(
                tr_count(
                    "{count} turn that had been erased here stayed out.",
                    "{count} turns that had been erased here stayed out.",
                    self.erased,
                )
            )
        if self.recast:
            sentences.append(
                tr_count(
                    "{count} turn changed between persona and person.",
                    "{count} turns changed between persona and person.",
                    self.recast,
                )
            )
        if self.added:
            sentences += [archive.left_out.strip(), self._speakers(archive, how_to_choose)]
        if self.unwitnessed:
            sentences.append(
                tr("No persona that is here now witnessed {unwitnessed:,} of them.", unwitnessed=self.unwitnessed)
            )
        if self.expiring:
            sentences.append(
                tr(
                    "{expiring:,} of them are older than this bot keeps turns, and will soon be erased.",
                    expiring=self.expiring,
                )
            )
        return " ".join(filter(None, sentences))

    def _headline(self, program: str, zone: ZoneInfo) -> str:
        if not self.added and not self.known:
            return tr("Nothing new in that {program} export.", program=program)
        if not self.added:
            return tr_count(
                "Nothing new: this chat already has the {count} turn of that {program} export.",
                "Nothing new: this chat already has the {count} turns of that {program} export.",
                self.known,
                program=program,
            )
        first, last = (day_name(datetime.fromtimestamp(at, zone)) for at in (min(self.times), max(self.times)))
        dates = first if first == last else tr("{first} to {last}", first=first, last=last)
        stored = amount(self.added - self.notes, len(self.conversations), self.notes)
        before = (
            " " + tr_count("Already here: {count} turn.", "Already here: {count} turns.", self.known)
            if self.known
            else ""
        )
        return (
            tr("Imported {stored} from {program}, dated {dates}.", stored=stored, program=program, dates=dates) + before
        )

    def _speakers(self, archive: Archive, how_to_choose: str) -> str:
        if all(thread.native for thread in archive.threads):
            return ""  # Greenroom's own files say who is who
        if self.personas:
            return tr("Taken as the persona: {personas}.", personas=some_names(sorted(self.personas)))
        senders = some_names([name for name, _ in self.people.most_common()])
        return tr("All senders were taken as people: {senders}.", senders=senders) + " " + how_to_choose


def some_names(names: list[str], most: int = 8) -> str:
    more = [tr_count("{count} other", "{count} others", len(names) - most)] if len(names) > most else []
    return listed([shorten(name, 40) for name in names[:most]] + more)


def amount(turns: int, conversations: int, notes: int) -> str:
    in_all = tr_count("{count} turn", "{count} turns", turns)
    said = tr_count("{turns} in {count} conversation", "{turns} in {count} conversations", conversations, turns=in_all)
    return listed([said] * bool(turns) + [tr_count("{count} note", "{count} notes", notes)] * bool(notes))
