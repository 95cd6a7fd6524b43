from itertools import count

import pytest

from greenroom.bot.tools import fetching
from tests.features.lookups.helpers import asked, script, statuses

QUESTION = "How old is the mayor of Tarnwick?"
MAYOR = {"title": "Town hall", "link": "https://hall.example/mayor", "snippet": "The mayor is <b>Orla Venn</b>."}
AGE = {"title": "Orla Venn", "link": "https://people.example/venn", "snippet": "Orla Venn is 61."}

pytestmark = pytest.mark.settings(serpapi_api_key="rig-vendor-key")


@pytest.fixture
def ana(greenroom):
    greenroom.vendors.results = [MAYOR]
    return greenroom.person("Ana")


async def use_searxng(greenroom):
    await greenroom.restart(serpapi_api_key="", searxng_url=f"{greenroom.vendors.url}/searxng")


def queries(greenroom):
    return [call.params["q"] for call in greenroom.vendors.calls]


@pytest.mark.parametrize("searxng", [False, True])
async def test_follow_up_searches_reach_the_persona_and_the_links_are_listed(greenroom, ana, searxng):
    if searxng:
        await use_searxng(greenroom)
    greenroom.vendors.results_for["Orla Venn age"] = [AGE]
    script(greenroom.model, Next=lambda seen: {"enough": "is 61" in seen, "query": "Orla Venn age"})

    answer = await ana.says(f"google: {QUESTION}")

    assert queries(greenroom) == [QUESTION, "Orla Venn age"]
    assert "The mayor is Orla Venn." in greenroom.model.last_prompt and "is 61" in greenroom.model.last_prompt
    assert f"[1] Town hall: {MAYOR['link']}\n[2] Orla Venn: {AGE['link']}" in answer
    assert "Searching the web: Orla Venn age" in statuses(greenroom, ana.dm)
    assert "2. Searched for: Orla Venn age" in await ana.presses(answer, "How I found this")


async def test_a_useless_model_gets_one_search_and_a_restless_one_five(greenroom, ana):
    assert MAYOR["link"] in await ana.says(f"/google {QUESTION}")
    assert len(queries(greenroom)) == 1 and len(asked(greenroom.model, "Next")) == 2

    numbers = count()
    script(greenroom.model, Next=lambda _: {"enough": False, "query": f"more {next(numbers)}"})
    await ana.says(f"/google {QUESTION}")
    assert len(queries(greenroom)) == 1 + 5


async def test_direct_answers_come_first_and_odd_results_are_passed_over(greenroom, ana):
    greenroom.vendors.results = [{"title": "No link"}, {"title": "Script", "link": "javascript:void(0)"}, "text", MAYOR]
    greenroom.vendors.extras = {"answer_box": {"answer": "Sixty-one"}, "knowledge_graph": None}

    answer = await ana.says(f"/google {QUESTION}")

    assert "[1] Search result\nSixty-one\n[2] Town hall" in greenroom.model.last_prompt
    assert "javascript" not in answer


@pytest.mark.parametrize("searxng", [False, True])
async def test_no_address_from_a_person_a_model_or_a_result_is_fetched(greenroom, ana, searxng):
    if searxng:
        await use_searxng(greenroom)
    own = greenroom.vendors.url
    greenroom.vendors.results = [MAYOR | {"link": f"{own}/result"}]
    script(greenroom.model, Next={"enough": False, "query": f"{own}/model"})

    await ana.says(f"/google !! {own}/person &format=html")

    assert {call.method for call in greenroom.vendors.calls} == {"/searxng/search" if searxng else "/search"}
    assert queries(greenroom) == [f"{'' if searxng else '!! '}{own}/person &format=html", f"{own}/model"]


async def test_with_no_service_it_says_how_to_set_one_up(greenroom, ana):
    await greenroom.restart(serpapi_api_key="")
    answer = await ana.says(f"/google {QUESTION}")
    assert "SERPAPI_API_KEY" in answer and "GREENROOM_SEARXNG_URL" in answer
    assert not greenroom.model.chats and not greenroom.vendors.calls


SERPAPI_TROUBLES = [
    ({"faults": [503, 503], "retry_after": ""}, "SerpApi is down"),
    ({"faults": [429], "retry_after": "3600"}, "rate limit"),
    ({"searches_left": 0}, "out of quota"),
    ({"key": "another"}, "SERPAPI_API_KEY"),
    ({"results": []}, "found nothing"),
    ({"latency": 60}, "too slow"),
]
SEARXNG_TROUBLES = [
    ({"searxng_json": False}, "search.formats"),
    ({"faults": [429], "retry_after": ""}, "limiting my requests"),
    ({"results": []}, "found nothing"),
    ({"results": [], "extras": {"unresponsive_engines": [["bing", "timeout"]]}}, "not answering"),
]


@pytest.mark.parametrize("troubles", [SERPAPI_TROUBLES, SEARXNG_TROUBLES], ids=["serpapi", "searxng"])
async def test_each_failure_has_its_own_sentence_and_no_persona_answers(greenroom, ana, troubles, monkeypatch, caplog):
    if troubles is SEARXNG_TROUBLES:
        await use_searxng(greenroom)
    for trouble, sentence in troubles:
        with monkeypatch.context() as patch:
            patch.setattr(fetching, "SECONDS", 0.1 if "latency" in trouble else 10)
            for name, value in trouble.items():
                patch.setattr(greenroom.vendors, name, list(value) if name == "faults" else value)
            answer = await ana.says(f"/google {QUESTION}")
        assert sentence in answer and "rig-vendor-key" not in answer + caplog.text
        assert not answer.speakers


async def test_a_failed_follow_up_is_admitted(greenroom, ana):
    greenroom.vendors.searches_left = 1
    script(greenroom.model, Next={"enough": False, "query": "Orla Venn age"})

    answer = await ana.says(f"/google {QUESTION}")

    assert "The follow-up search for “Orla Venn age” failed" in answer and "out of quota" in answer
    assert "do not fill the gap" in greenroom.model.last_prompt
