"""What each speaker is called in a prompt, such that nobody can pass for someone else."""

from collections.abc import Iterable, Sequence

from greenroom.bot.base.lookalike import shapes
from greenroom.bot.chats.players import Character
from greenroom.bot.memory.turns import CUT_MARK, Turn
from greenroom.bot.reply.lines import label_pattern
from greenroom.bot.reply.quoting import defuse, quote


class CharacterLabels:
    """A character goes by its bare name only while it is played, and nobody else's name or first name is like it."""

    def __init__(self, characters: Sequence[Character], turns: Iterable[Turn], personas: Iterable[str]) -> None:
        self._current = {(one.account, one.name) for one in characters}
        self._owners: dict[str, set[str]] = {}
        if characters:
            names = {(one.account, name) for one in characters for name in (one.name, one.player)}
            names |= {(turn.author, name) for turn in turns for name in (turn.name, turn.character) if name}
            names |= {("", name) for name in personas}
            names |= {(owner, word) for owner, name in names for word in name.split()[:1]}
            for owner, name in names:
                for shape in shapes(name):
                    self._owners.setdefault(shape, set()).add(owner)

    def is_clear(self, account: str, character: str) -> bool:
        played = (account, character) in self._current
        return played and all(self._owners[shape] == {account} for shape in shapes(character))

    def label(self, account: str, player: str, character: str) -> str:
        if not character:
            return player
        return character if self.is_clear(account, character) else f"{character} (played by {player})"


class Labels:
    """Turns as `Speaker: text`. `here` are those of this conversation."""

    def __init__(
        self, persona: str, name: str, here: Sequence[Turn], elsewhere: Sequence[Turn], characters: CharacterLabels
    ) -> None:
        self._labels = {persona: name}
        for place, turn in enumerate((*here, *elsewhere)):
            if (who := _who(turn)) not in self._labels:
                name = one_line(characters.label(turn.author, turn.name, turn.character))
                # A character's label gives way to an account's, and so does not count as its namesake.
                labels = (label for label in self._labels.values() if not label.startswith(f"{name} (played by "))
                taken = sum(label == name or label.startswith(f"{name} (") for label in labels)
                # Two accounts in one chat are two people. A namesake elsewhere is most often the same one.
                self._labels[who] = f"{name} ({taken + 1})" if taken and place < len(here) else name
        players = (name for turn in (*here, *elsewhere) if turn.character for name in (turn.name, turn.character))
        self._forged = label_pattern(frozenset([*self._labels.values(), *players]))

    def of(self, turn: Turn) -> str:
        return self._labels[_who(turn)]

    def said(self, turn: Turn, quoted: bool = False) -> str:
        """Outside text gets its own quotation, unless the whole turn is `quoted`."""
        outside = "\n".join(str(part) for part in turn.parts)
        text = "\n".join(
            [defuse(turn.text) + CUT_MARK * turn.cut, *([outside if quoted else quote(outside)] if outside else [])]
        )
        first, newline, rest = text.partition("\n")
        return f"{self.of(turn)}: {first}{newline}{self._forged.sub(lambda label: ' ' + label[0], rest)}"


def one_line(name: str) -> str:
    return defuse(" ".join(name.replace(":", " ").split())) or "Someone"


def _who(turn: Turn) -> str:
    # One account can speak under several names, through a proxy bot or /iam.
    return turn.author if turn.role == "persona" else f"{turn.author} {turn.name}\n{turn.character}"
