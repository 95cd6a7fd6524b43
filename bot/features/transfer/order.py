"""An import as it was asked for, and its receipt."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime
from zoneinfo import ZoneInfo

from greenroom.bot.base.messages import Chat
from greenroom.bot.base.text import listed, plural, shorten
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
            sentences.append(f"{plural(self.erased, 'turn')} that had been erased here stayed out.")
        if self.recast:
            sentences.append(f"{plural(self.recast, 'turn')} changed between persona and person.")
        if self.added:
            sentences += [archive.left_out.strip(), self._speakers(archive, how_to_choose)]
        if self.unwitnessed:
            sentences.append(f"No persona that is here now witnessed {self.unwitnessed:,} of them.")
        if self.expiring:
            sentences.append(f"{self.expiring:,} of them are older than this bot keeps turns, and will soon be erased.")
        return " ".join(filter(None, sentences))

    def _headline(self, program: str, zone: ZoneInfo) -> str:
        if not self.added and not self.known:
            return f"Nothing new in that {program} export."
        if not self.added:
            return f"Nothing new: this chat already has the {plural(self.known, 'turn')} of that {program} export."
        days = (datetime.fromtimestamp(at, zone) for at in (min(self.times), max(self.times)))
        dates = " to ".join(dict.fromkeys(f"{day.day} {day:%B %Y}" for day in days))
        stored = amount(self.added - self.notes, len(self.conversations), self.notes)
        before = f" Already here: {plural(self.known, 'turn')}." if self.known else ""
        return f"Imported {stored} from {program}, dated {dates}.{before}"

    def _speakers(self, archive: Archive, how_to_choose: str) -> str:
        if all(thread.native for thread in archive.threads):
            return ""  # Greenroom's own files say who is who
        if self.personas:
            return f"Taken as the persona: {some_names(sorted(self.personas))}."
        senders = some_names([name for name, _ in self.people.most_common()])
        return f"All senders were taken as people: {senders}. If one is the persona, {how_to_choose}."


def some_names(names: list[str], most: int = 8) -> str:
    more = [plural(len(names) - most, "other")] if len(names) > most else []
    return listed([shorten(name, 40) for name in names[:most]] + more)


def amount(turns: int, conversations: int, notes: int) -> str:
    said = f"{plural(turns, 'turn')} in {plural(conversations, 'conversation')}" if turns else ""
    return " and ".join(filter(None, [said, plural(notes, "note") if notes else ""]))
