"""Look-ups that a persona chooses by itself."""

import pytest


@pytest.mark.settings(serpapi_api_key="rig-vendor-key")
async def test_what_a_persona_looks_up_reaches_it_and_is_linked_by_code(greenroom):
    ana, model, vendors = greenroom.person("Ana"), greenroom.model, greenroom.vendors
    vendors.articles = {"Ada Lovelace": "Ada Lovelace wrote the first published program."}
    vendors.results = [{"title": "Town hall", "link": "https://hall.example/mayor", "snippet": "The mayor is Orla."}]
    for tool, arguments, found, link in (
        ("wikipedia", {"question": "Ada Lovelace"}, "first published program", "/wiki/Ada_Lovelace"),
        ("web_search", {"query": "mayor of Tarnwick"}, "The mayor is Orla", "https://hall.example/mayor"),
    ):
        model.will_call(tool, **arguments)
        answer = await ana.says("Look it up, please")
        assert found in " ".join(model.chats[-1].results) and link in answer.posts[-1].notice.text
