import asyncio
import re
import socket
from itertools import count

import pytest
from hypothesis import given, strategies as st

from greenroom.bot.tools import fetching
from greenroom.bot.tools.toolbox import RESEARCH_CALLS
from greenroom.bot.tools.wiki import languages, pace
from greenroom.bot.tools.wiki.api import Hit
from greenroom.bot.tools.wiki.passages import LONGEST, cut
from tests.features.lookups.helpers import asked, script, shape_of, statuses

JUPITER = "Jupiter has a mass of 1.898e27 kg."
SATURN = "Saturn has a mass of 5.683e26 kg."
ARTICLES = {
    "Jupiter": f"Jupiter is the fifth planet from the Sun.\n\n== Physical characteristics ==\n{JUPITER} It is gas.",
    "Saturn": f"Saturn is the sixth planet from the Sun.\n\n== Physical characteristics ==\n{SATURN} It has rings.",
    "The Glass Orchard": "The Glass Orchard is a novel of 1931, written by Orla Venn.",
    "Orla Venn": "Orla Venn was a poet and beekeeper.\n\n== Life ==\nShe grew up in Tarnwick, where she was born.",
    "Tarnwick": "Tarnwick is a village on the river Ull.",
    **{
        f"Novel {n}": f"Novel {n} is a novel whose author was born in a town, and tells of a long voyage."
        for n in range(12)
    },
}
HEAVIER = "Which is heavier, Jupiter or Saturn, and by how much?"
NOTHING = {"passage": 0, "quotation": "", "answer": ""}


@pytest.fixture
def ana(greenroom):
    greenroom.vendors.articles |= ARTICLES
    return greenroom.person("Ana")


def plans(splits):
    def plan(question):
        parts = [{"question": part, "calculate": part.startswith("#")} for part in splits.get(question, [])]
        return {"language": "en", "queries": [], "parts": parts, "combine": "Compare the two." if parts else ""}

    return plan


def readings(known):
    """Answers a question only if the words that it needs were among the passages."""

    def read(material):
        passages, _, question = material.rpartition("Question: ")
        quotation, answer = known.get(question, ("", ""))
        return {"passage": 1, "quotation": quotation, "answer": answer} if answer and quotation in passages else NOTHING

    return read


MASSES = {
    "What is the mass of Jupiter?": (JUPITER, "1.898e27 kg"),
    "What is the mass of Saturn?": (SATURN, "5.683e26 kg"),
}


def read_in_full(vendors):
    return [call.params["titles"] for call in vendors.calls if call.params.get("prop") == "extracts"]


async def test_a_simple_question_is_answered_from_a_passage_with_its_link_and_quotation(greenroom, ana):
    plan = {"language": "en", "queries": ["Jupiter planet"], "parts": []}
    script(greenroom.model, Plan=plan, Reading=readings(MASSES), persona="It is heavy [1].")

    answer = await ana.says("wiki: What is the mass of Jupiter?")

    assert f"[1] Jupiter, Physical characteristics\n{JUPITER}" in greenroom.model.last_prompt
    assert "Jupiter: https://wiki.example/wiki/Jupiter" in answer and "Saturn" not in answer
    assert "Jupiter planet" in [call.params.get("gsrsearch") for call in greenroom.vendors.calls]
    assert not any(title.startswith("Novel") for title in read_in_full(greenroom.vendors))
    assert "Searching Wikipedia: What is the mass of Jupiter?" in statuses(greenroom, ana.dm)
    assert f"“{JUPITER}”" in await ana.presses(answer, "How I found this")


async def test_a_compound_question_is_split_calculated_and_recombined(greenroom, ana):
    combined = {"reasoning": "The difference is positive.", "answer": "Jupiter, by 1.3297e+27 kg"}
    script(greenroom.model, Plan=plans({HEAVIER: [*MASSES, "#1 - #2"]}), Reading=readings(MASSES), Combined=combined)
    greenroom.model.first_token = 0.1

    answer = await ana.says(f"/wiki {HEAVIER}")

    assert all(text in greenroom.model.last_prompt for text in (JUPITER, SATURN, "1.3297e+27 kg"))
    assert "(1.898e27 kg) - (5.683e26 kg) = 1.3297e+27 kg" in answer
    assert "wiki/Jupiter" in answer and "wiki/Saturn" in answer
    first, second = [request for request in greenroom.model.chats if request.texts[-1] in MASSES]
    assert second.at < first.finished_at, "independent parts run side by side"
    await ana.says("Thanks!")
    tree = await ana.presses(answer, "How I found this")
    for text in (HEAVIER, "1. What is the mass of Jupiter?", f"“{SATURN}”", "Compare the two.", *combined.values()):
        assert text in tree


async def test_a_later_part_uses_an_earlier_answer_and_a_part_can_be_split_again(greenroom, ana):
    question, home = "Which river passes the home of The Glass Orchard's author?", "Where did its author grow up?"
    splits = {
        question: [home, "Which river is #1 on?"],
        home: ["Who wrote The Glass Orchard?", "Where did #1 grow up?"],
    }
    known = {
        "Who wrote The Glass Orchard?": ("written by Orla Venn", "Orla Venn"),
        "Where did Orla Venn grow up?": ("She grew up in Tarnwick", "Tarnwick"),
        "Which river is Tarnwick on?": ("a village on the river Ull", "the Ull"),
    }

    def combine(material):
        return {"reasoning": "The last part says so.", "answer": re.findall("→ (.*)", material)[-1]}

    script(greenroom.model, Plan=plans(splits), Reading=readings(known), Combined=combine)

    await ana.says(f"/wiki {question}")

    assert all(quotation in greenroom.model.last_prompt for quotation, _ in known.values())
    tree = await ana.says("/why work")
    assert "1.2. Where did Orla Venn grow up?" in tree and tree.count("Answer: the Ull") == 2


async def test_a_part_that_finds_nothing_is_reported_and_nothing_is_calculated_from_it(greenroom, ana):
    parts = ["What is the mass of Jupiter?", "What is the mass of Vulcan?", "#1 - #2"]
    script(greenroom.model, Plan=plans({"Is Jupiter heavier than Vulcan?": parts}), Reading=readings(MASSES))

    answer = await ana.says("/wiki Is Jupiter heavier than Vulcan?")

    assert "Nothing found for: What is the mass of Vulcan?" in answer
    assert "What is the mass of Vulcan? → Nothing found" in greenroom.model.last_prompt
    assert not asked(greenroom.model, "Combined") and not asked(greenroom.model, "Translation")


@pytest.mark.parametrize("embedder", [True, False])
async def test_with_a_useless_model_a_second_search_follows_the_best_hit(greenroom, ana, embedder, monkeypatch):
    async def no_rows(*_, **__):
        return None

    if not embedder:
        monkeypatch.setattr(greenroom.services.index.embedder, "embed", no_rows)
    script(greenroom.model, persona='{"parts": 7')

    await ana.says("/wiki In which town was the author of the novel The Glass Orchard born?")

    prompt = greenroom.model.last_prompt
    assert "written by Orla Venn" in prompt and "She grew up in Tarnwick" in prompt
    assert len(re.findall(r"^\[\d+\] ", prompt, re.MULTILINE)) <= 6
    assert len(asked(greenroom.model, "Plan")) == 2


async def test_a_failing_helper_model_leaves_the_plain_route(greenroom, ana):
    greenroom.model.fault_for = lambda request: 404 if shape_of(request) else None
    assert "wiki/Saturn" in await ana.says("/wiki What is the mass of Saturn?")
    assert SATURN in greenroom.model.last_prompt


async def test_invented_quotations_links_and_citations_never_reach_the_screen(greenroom, ana):
    reading = {"passage": 1, "quotation": "Jupiter weighs as much as nine cows.", "answer": "nine cows"}
    words = "See https://made.example/up, [this](https://made.example/it) (or https://wiki.example/wiki/Jupiter) [9]."
    script(greenroom.model, Reading=reading, persona=words)

    answer = await ana.says("/wiki What is the mass of Jupiter?")

    assert answer.posts[0].words == "See, this (or https://wiki.example/wiki/Jupiter)."
    tree = await ana.presses(answer, "How I found this")
    assert "cows" not in tree and f"“{JUPITER}”" in tree


async def test_a_model_that_splits_for_ever_is_bounded(greenroom, ana):
    numbers = count()
    script(greenroom.model, Plan=lambda _: {"parts": [f"Jupiter fact {next(numbers)}?" for _ in range(5)]})
    assert "wiki/Jupiter" in await ana.says("/wiki Tell me all of Jupiter")
    assert len(greenroom.model.chats) <= RESEARCH_CALLS + 1


@pytest.mark.settings(contact="keeper@example.org")
async def test_redirects_disambiguation_and_paging(greenroom, ana):
    vendors = greenroom.vendors
    vendors.every_word, vendors.page_size = True, 2
    vendors.articles |= {"Jove": "Jove may refer to:", "Zeta": "A Roman ship that sank off Malta."}
    vendors.meanings["Jove"] = ["Novel 1", "Novel 2", "Novel 3", "The fifth planet", "Zeta"]
    vendors.redirects |= {"Ringed One": "Saturn", "The fifth planet": "Jupiter"}

    answer = await ana.says("/wiki Jove")
    assert "Zeta" in read_in_full(vendors) and "wiki/Jupiter" in answer
    assert "may refer to" not in greenroom.model.last_prompt and "wiki/Jove" not in answer

    await ana.says("/new")
    assert "wiki/Saturn" in await ana.says("/wiki Ringed One")
    assert "wiki/Tarnwick" in await ana.says("/wiki so, whereabouts might tarnwick lie?"), "no page has every word"


async def test_pages_are_cached_until_they_change(greenroom, ana):
    for _ in range(2):
        await ana.says("/wiki Tarnwick")
    assert read_in_full(greenroom.vendors).count("Tarnwick") == 1

    greenroom.vendors.articles["Tarnwick"] = "Tarnwick is now a town."
    await ana.says("/wiki Tarnwick")
    assert "Tarnwick is now a town." in greenroom.model.last_prompt


async def test_the_language_is_named_or_guessed_and_the_usual_one_is_the_last_resort(greenroom, ana):
    greenroom.vendors.editions = {
        "en": ARTICLES,
        "de": {"Saturn": "Der Saturn ist der sechste Planet."},
        "ko": {"토성": "토성은 태양계의 여섯 번째 행성이다."},
        "fi": {"Saturnus": "Saturnus on kuudes planeetta."},
    }
    await greenroom.restart(wikipedia_api_url=greenroom.vendors.url + "/{language}/w/api.php")
    for question, language, found in [
        ("de: Saturn", "", "sechste Planet"),
        ("Was ist der Saturn?", "en", "sechste Planet"),
        ("토성", "", "여섯 번째"),
        ("Saturnus?", "fi", "kuudes planeetta"),
        ("Wo ist der Ort Tarnwick?", "", "river Ull"),
        ("Orla Venn", "../../elsewhere", "beekeeper"),
    ]:
        script(greenroom.model, Plan={"language": language, "parts": []})
        await ana.says(f"/wiki {question}")
        assert found in greenroom.model.last_prompt, question
    assert all(re.fullmatch(r"/\w\w/w/api.php", call.method) for call in greenroom.vendors.calls)


@pytest.mark.settings(contact="keeper@example.org")
async def test_wikipedias_rules_of_conduct_are_kept(greenroom, ana):
    vendors = greenroom.vendors
    vendors.latency, vendors.faults = 0.02, [429]

    answers = await asyncio.gather(*(greenroom.person(name).says("/wiki Saturn") for name in "ABCDE"))

    assert all("wiki/Saturn" in answer for answer in answers)
    assert vendors.most_at_once <= 3
    assert all("Greenroom" in agent and "keeper@example.org" in agent for agent in vendors.agents)
    assert sum(call.at < vendors.calls[0].at + 1 for call in vendors.calls) <= 5, "all wait out the 429"


@pytest.mark.parametrize(
    ("trouble", "sentence"),
    [
        ({"faults": [503] * 20, "retry_after": ""}, "Wikipedia is down"),
        ({"faults": [429] * 20, "retry_after": "120"}, "limiting my requests. Try again in 120 seconds"),
        ({"faults": [403] * 20}, "GREENROOM_CONTACT"),
        ({"faults": [200] * 20}, "an answer that I can't read"),
        ({"latency": 5}, "too slow"),
        ({"articles": {}}, "found nothing on Wikipedia"),
    ],
)
async def test_a_failed_look_up_says_why_and_the_persona_stays_silent(greenroom, ana, trouble, sentence, monkeypatch):
    if "latency" in trouble:
        monkeypatch.setattr(fetching, "SECONDS", 0.1)
    vars(greenroom.vendors).update(trouble)

    answer = await ana.says("/wiki Saturn")

    assert sentence in answer and not answer.speakers
    assert all(map(shape_of, greenroom.model.chats))


async def test_with_no_contact_a_plain_question_leaves_room_under_the_limit(greenroom, ana):
    vendors = greenroom.vendors
    vendors.per_minute, vendors.every_word = 10, True
    script(greenroom.model, Plan={"queries": ["Glass Orchard author", "novel author town", "Orchard"], "parts": []})

    answer = await ana.says("/wiki In which town was the author of the novel The Glass Orchard born?")

    assert "She grew up in Tarnwick" in greenroom.model.last_prompt and "limiting" not in answer
    assert len(vendors.calls) <= 7
    assert {call.params["gsrwhat"] for call in vendors.calls if "gsrsearch" in call.params} == {"text"}


async def test_after_a_429_what_was_read_is_used_and_nothing_more_is_asked(greenroom, ana):
    greenroom.vendors.per_minute = 1

    answer = await ana.says("/wiki which is the sixth planet from the sun?")

    assert "Saturn is the sixth planet" in greenroom.model.last_prompt
    assert "from what I had read" in await ana.presses(answer, "How I found this")
    calls = len(greenroom.vendors.calls)
    assert "GREENROOM_CONTACT" in await ana.says("/wiki Jupiter") and len(greenroom.vendors.calls) == calls


async def test_the_client_keeps_under_wikimedias_limit_by_itself(monkeypatch):
    monkeypatch.setattr(pace, "monotonic", lambda: now)
    now, anonymous, elsewhere = 1000, pace.Pace(True, known_limit=True), pace.Pace(True, known_limit=False)
    for _ in range(10):
        await anonymous.turn()
        await elsewhere.turn()
    now += 20
    await elsewhere.turn()
    with pytest.raises(pace.Limited, match="in 41 seconds"):
        await anonymous.turn()
    now += 41
    await anonymous.turn()


async def test_a_wikipedia_that_cannot_be_reached_is_named(greenroom, ana):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        await greenroom.restart(wikipedia_api_url=f"http://127.0.0.1:{deaf.getsockname()[1]}/w/api.php")
        assert "Wikipedia can't be reached" in await ana.says("/wiki Saturn")


async def test_stop_ends_the_research(greenroom, ana):
    greenroom.vendors.latency = 60
    await ana.sends("/wiki Saturn")
    await greenroom.until(lambda: greenroom.vendors.calls)

    await ana.says("/stop")

    assert all(post.finished and not post.speaker for post in greenroom.screen(ana.dm))
    greenroom.vendors.latency = 0
    assert "wiki/Saturn" in await ana.says("/wiki Saturn")


@pytest.mark.parametrize(
    ("question", "language"),
    [
        ("Who was 李白?", "en"),
        ("李白是谁", "zh"),
        ("Хто такий Шевченко і де жив?", "uk"),
        ("¿Quién fue Goya?", "es"),
        ("Die Hard", "en"),
    ],
)
def test_a_questions_language_is_guessed(question, language):
    assert languages.guess(question, "en") == language


@given(st.lists(st.tuples(st.text("ab .!。 ", max_size=40), st.integers(1, 150)), max_size=6))
def test_cutting_an_article_loses_nothing_and_quotations_are_exact(lines):
    article = "\n".join(text * times for text, times in lines)
    passages = cut(Hit("en", "Title", "", ""), article)
    assert "".join("".join(passage.text.split()) for passage in passages) == "".join(article.split())
    assert all(len(p.text) <= LONGEST and p.best_sentence("ab") in p.text for p in passages)
