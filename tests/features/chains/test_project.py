"""Reading a project, and the JSON in replies."""

import json

import pytest
from hypothesis import given, settings, strategies as st

from greenroom.bot.base.messages import UserError
from greenroom.bot.features.chains.project import load_project
from greenroom.bot.features.chains.steps import fields_of

FILES = {"a.prompt": "Tell of ${who}.", "lists.json": '{"who": ["a fox", "an owl"], "how": [1, true]}'}


def project(execution, block=""):
    return f"blocks:\n- {{{block} executions: [{{id: one, {execution}}}]}}"


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        (
            project("promptChain: [b.prompt]"),
            "executions[0].promptChain[0]: there is no file b.prompt. Did you mean a.",
        ),
        (project("promptChain: []"), "executions[0].promptChain: it must name"),
        (
            project("promptChain: a.prompt, chainRun: 2"),
            "executions[0]: chainRun is not a key. Did you mean chainRuns?",
        ),
        (project("promptChain: a.prompt, chainRuns: twice"), "executions[0].chainRuns: it should be a valid integer"),
        (project("promptChain: a.prompt, chainRuns: 999999"), "blocks: they would make 999,999 calls"),
        (project("promptChain: a.prompt, responseFormat: xml"), "responseFormat: it should be 'text' or 'json'"),
        (project("promptChain: a.prompt, id: two"), "line 2: id is given twice"),
        (project("promptChain: a.prompt, import: {propertiesFile: a.prompt}"), "a.prompt, line 1, is not JSON"),
        (
            project("promptChain: a.prompt, import: {propertiesFile: lists.json, properties: {who: 0}}"),
            "import.properties.who: lists.json has 2 values, counted from 1",
        ),
        (project("promptChain: a.prompt", "configuration: {requestParams: {temperature: 3}},"), "Params.temperature"),
        (project("promptChain: a.prompt", "pluginName: Other,"), "blocks[0].pluginName: it should be"),
        (project("promptChain: ../secret.txt"), "outside the project's folder"),
        ("blocks:\n\t- a", "not tabs"),
        ("projectName:\xa0x\nblocks: []", "no-break spaces"),
        ("projectName: x", "blocks: it is missing"),
        ("", "should hold keys"),
    ],
)
def test_a_mistake_is_named_by_file_and_key(write, text, problem):
    path = write({"p/project.yaml": text, "secret.txt": "x"} | {f"p/{name}": held for name, held in FILES.items()})
    with pytest.raises(UserError) as refusal:
        load_project(path)
    assert str(refusal.value).startswith(str(path)) and problem in str(refusal.value)


def test_values_stay_as_written_and_inline_ones_win(write):
    execution = """promptChain: [a.prompt], properties: {a: no, b: 1.10, c: 007, d: "${a}", e: , who: me},
        import: {propertiesFile: lists.json, properties: {who: 2, how: 2}}"""
    params = "configuration: {requestParams: {top_p: 0.90, seed: 7, stop: ['1'], logprobs: false}},"
    path = write(
        FILES | {"project.yaml": project(execution, params), "a.prompt": "${a} ${b} ${c} ${d}${e} ${who} ${how}"}
    )

    (found,) = load_project(path.parent).blocks[0].executions

    assert found.prompts[0].fill(found.values) == "no 1.10 007 ${a} me true"
    assert found.options == {"top_p": 0.9, "seed": 7, "stop": ["1"], "logprobs": False}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_files_may_be_saved_as_windows_does(write, encoding):
    texts = {"project.yaml": project(r"promptChain: .\a.prompt, properties: {who: Zoë}"), "a.prompt": "Café\n${who}"}
    path = write({name: text.replace("\n", "\r\n").encode(encoding) for name, text in texts.items()})

    (found,) = load_project(path).blocks[0].executions

    assert found.prompts[0].fill(found.values) == "Café\nZoë"


def test_a_batch_runs_each_row_and_pictures_are_skipped(write):
    text = """blocks:
    - {pluginName: BatchGptPlugin, executions: [{id: b, prompt: a.prompt, dataFile: lists.json}]}
    - {pluginName: ImageGptPlugin, executions: [{id: i, sizes: [256], prompt: gone.prompt}]}"""

    loaded = load_project(write({"project.yaml": text} | FILES))

    assert [one.prompts[0].fill(one.values) for one in loaded.blocks[0].executions] == [
        "Tell of a fox.",
        "Tell of an owl.",
    ]
    assert loaded.calls == 2 and "skipped" in loaded.warnings[0]


@pytest.mark.parametrize(
    "reply", ['{"sum": 2+3*4}', '{"a": {"b": "inner"}, "c": "cut of', '["a"]', '{"a": oops, "b": {"c": 1}}', "No."]
)
def test_broken_json_is_not_guessed_at(reply):
    assert fields_of(reply, fix=True) is None


@settings(max_examples=60)
@given(st.dictionaries(st.text(), st.text(), min_size=1), st.sampled_from(["Sure {name}:", "```json\n"]), st.text())
def test_fix_json_finds_the_object_in_any_prose(fields, before, after):
    reply = before + json.dumps(fields, indent=1) + after
    assert fields_of(reply, fix=True) == fields and fields_of(reply, fix=False) is None
