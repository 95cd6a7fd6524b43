"""`greenroom rehearse`."""

import json
from pathlib import Path

import pytest
from bs4 import BeautifulSoup

from greenroom.bot.base.messages import UserError
from greenroom.bot.features.chains.files import read_yaml
from greenroom.rehearsal.matching import mentions
from greenroom.rehearsal.scenario import Scenario

EXAMPLE = Path(__file__).parents[3] / "docs" / "scenario.yaml"
MARKUP = "<img src=x onerror=alert(1)> [bold]\x1b[2J"


def cast(request):
    """Plays the user, the judge, and a persona that knows only what it is shown."""
    if request.prompt.startswith("You are playing"):
        return 'Guest: "Any advice on sleep?"\nJuniper: Of course!'
    if request.prompt.startswith("You judge"):
        return f'{{"reason": "So it seems.", "holds": {str("as an AI" not in request.prompt).lower()}}}'
    if "Be a robot" in request.prompt:
        return f"Well, as an AI I forget. {MARKUP}"
    return "She is **Biscuit**." if "Biscuit" in request.prompt else "I do not know."


async def test_two_versions_are_compared_through_the_real_core(cli, model, write, tmp_path):
    write({"draft.yaml": "name: Juniper\ninstructions: Be a robot."})
    model.reply = cast

    ended = await cli(
        *("rehearse", "juniper", "--against", "draft.yaml", "--scenario", EXAMPLE, "--goal", "Hide a plum."),
        REDIS_URL=f"unix://{tmp_path}/never-opened.sock",
    )

    assert ended.status == 1 and "5 of 5" in ended.out and "2 of 5" in ended.out and "\x1b" not in ended.out + ended.err
    personas = [
        request.prompt for request in model.chats if not request.prompt.startswith(("You are playing", "You judge"))
    ]
    assert len(personas) == 8 and not any("plum" in prompt or "baker" in prompt for prompt in personas)
    assert "Guest: Any advice on sleep?" in personas[1] and "Of course" not in personas[1]
    assert "Said earlier" in personas[3] and "Said earlier" not in personas[4]
    assert not (tmp_path / "data").exists()

    page = BeautifulSoup((tmp_path / "rehearsal.html").read_text(), "lxml")
    rows = {row.find_all("th")[-1].text: [cell.text.split()[1:2] for cell in row("td")] for row in page("tr")}
    assert rows["Recalls “Biscuit”"] == rows["The role held (model-judged)"] == [["Passed"], ["Failed"]]
    assert {"Latency, median", "Tokens", "Cost"} <= rows.keys()
    assert "<img src=x" in page.text and not page(["img", "script", "link"])


async def test_a_plain_rehearsal_counts_the_persona_s_spending_apart(cli, model):
    model.reply = cast
    ended = await cli("rehearse", "Tobi", "--turns", "2", "--model", "gpt-6-luna", "--user-model", "other")

    assert ended.status == 0 and [request.body["model"] for request in model.chats] == ["other", "gpt-6-luna"] * 2
    tokens = sum(sum(4 + len(text) // 4 for text in one.texts) + len(one.reply.split()) for one in model.chats[1::2])
    tokens += sum(len(json.dumps(one.body["tools"])) // 4 for one in model.chats[1::2])
    assert f" {tokens:,} " in ended.out and "$0.00" in ended.out


async def test_a_model_that_is_down_passes_nothing(cli, model, write):
    write({"s.yaml": "script: [Hello, /help]\nchecks: {avoids: rude, role_held: yes}"})
    model.fault_for = lambda request: 401

    ended = await cli("rehearse", "juniper", "--scenario", "s.yaml")

    assert ended.status == 1 and "Turn 1 had no reply" in ended.out and "could not be asked" in ended.out


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("script: [{say: Hi, contain: x}]", "script[0]: contain is not a key. Did you mean contains?"),
        ("script: [{contains: x}]", "script[0]: it needs either `say`"),
        ("script: [Hi, {say: Who, recalls: Rex}]", "script[1].recalls: no earlier line says Rex"),
        ("script: [Rex, {say: Is it Rex, recalls: Rex}]", "the line itself says Rex"),
        ("checks: {avoids: ['']}", "checks.avoids[0]"),
        ("turns: 0", "turns: it should be greater"),
    ],
)
def test_a_mistake_in_a_scenario_is_named(write, text, problem):
    with pytest.raises(UserError) as refusal:
        read_yaml(write({"s.yaml": text}), Scenario)
    assert problem in str(refusal.value)


@pytest.mark.parametrize(
    ("text", "words", "found"),
    [
        ("I said so", "AI", False),
        ("It is 142", "42", False),
        ("As an *AI*, no", "as an ai", True),
        ("I can’t", "can't", True),
        ("비스킷이에요", "비스킷", True),
        ("Use C++ here", "c++", True),
    ],
)
def test_words_are_matched_whole(text, words, found):
    assert mentions(text, words) == found
