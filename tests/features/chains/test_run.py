"""`greenroom chain run`."""

import csv
import json

from bs4 import BeautifulSoup

PROJECT = """
projectName: voyage
projectVersion: 1.0
apiKeyFile: ../../absent
blocks:
  - blockId: chain-1
    pluginName: ExperimentGptPlugin
    configuration:
      requestParams: {model: old-model, temperature: 1.2, top_p: 1, max_tokens: 500}
    executions:
      - id: exp-1
        chainRuns: 2
        promptChain: [tale.prompt, =act.prompt]
        excludesMessageHistory: [=act.prompt]
        responseFormat: json
        fixJson: true
        systemMessageFile: system.txt
        properties: {act: sets out}
  - blockId: chain-2
    blockRuns: 2
    executions:
      - {id: exp-1, promptChain: [plain.prompt], persona: Tobi}
      - {id: exp-1, promptChain: [json.prompt], responseFormat: json}
      - {id: ../up, promptChain: [plain.prompt]}
  - blockId: report-1
    pluginName: ReportingGptPlugin
    executions: [{id: report-1, blockIds: [chain-1]}]
"""
FILES = {
    "p/project.yaml": PROJECT,
    "p/tale.prompt": "The pilot ${name} ${act}.",
    "p/=act.prompt": "An act after: ${tale}${tael}",
    "p/plain.prompt": "Say something.",
    "p/json.prompt": "Give JSON.",
    "p/system.txt": "Be brief.",
}


async def test_json_feeds_later_prompts_and_everything_is_saved(cli, model, write, tmp_path):
    write(FILES)
    first = 'Sure! {"name": "Io", "tale": "<script>alert(1)</script>"} Enjoy.'
    model.will_say(first, "I forgot.", '{"act": "lands"}', '{"tale": "Dust."}', '{"act": "leaves"}')

    ended = await cli("chain", "run", "p/project.yaml", "-b", "chain-1", "--out", "out")

    assert ended.status == 0 and ended.err.count("${name} has no value") == 1 and "Did you mean tale?" in ended.err
    assert [request.texts for request in model.chats[:2]] == [
        ["Be brief.", "The pilot  sets out."],
        ["An act after: <script>alert(1)</script>"],
    ]
    assert model.chats[3].texts == ["Be brief.", "The pilot  sets out.", first, "The pilot Io lands."]
    sent = model.chats[0].body
    assert (sent["model"], sent["temperature"], sent["top_p"], sent["max_tokens"]) == ("old-model", 1.2, 1, 500)

    folder = tmp_path / "out/chain-1/run-1/exp-1"
    requests = [json.loads(path.read_text())["messages"] for path in sorted(folder.glob("*.request.json"))]
    assert requests == [request.body["messages"] for request in model.chats]
    assert json.loads((folder / "001-tale.response.json").read_text())["choices"][0]["message"]["content"] == first
    header, *rows = csv.reader((tmp_path / "out/metrics.csv").read_text().splitlines())
    assert ",".join(header) == "request_id,prompt_name,request_time,prompt_tokens,completion_tokens,total_tokens"
    assert len(rows) == 5 and rows[1][1] == "'=act.prompt" and int(rows[1][5]) == int(rows[1][3]) + 2
    page = BeautifulSoup((tmp_path / "out/report.html").read_text(), "lxml")
    assert first in page.text and not page.find("script")


async def test_executions_run_side_by_side_and_fail_alone(cli, model, write, tmp_path):
    write(FILES | {"out/metrics.csv": "an earlier run"})
    model.first_token, at_once = 0.1, []
    model.reply = lambda request: at_once.append(sum(not one.finished_at for one in model.chats)) or "Words."

    ended = await cli("chain", "run", "p", "-b", "chain-2", "--model", "new-model", "--out", "out")

    assert ended.status == 1 and "4 of 6 executions finished" in ended.out and "not a JSON object, twice" in ended.err
    assert max(at_once) > 1 and {request.body["model"] for request in model.chats} == {"new-model"}
    assert sum("patient mentor" in request.prompt for request in model.chats) == 2
    run = tmp_path / "out/again-2/chain-2/run-2"
    results = {path.parent.name: json.loads(path.read_text())["status"] for path in run.glob("*/result.json")}
    assert results == {"exp-1": "done", "exp-1-2": "failed", "up": "done"}
    assert len(list(run.glob("exp-1-2/*.response.json"))) == 2
    assert (tmp_path / "out/metrics.csv").read_text() == "an earlier run"


async def test_a_refused_model_suggests_the_option(cli, model, write):
    write(FILES)
    model.fault_for = lambda request: 404 if request.body["model"] == "old-model" else None
    ended = await cli("chain", "run", "p", "-b", "chain-1")
    assert ended.status == 1 and "old-model" in ended.err and "--model" in ended.err


async def test_a_dry_run_and_a_mistake_call_no_model(cli, model, write, tmp_path):
    write(FILES)
    dry = await cli("chain", "run", "p", "--dry-run", "-b", "exp-1")
    assert dry.status == 0 and "8 calls" in dry.out and "The pilot  sets out." in dry.out

    write({"p/project.yaml": PROJECT.replace("Tobi", "Tobiha")})
    wrong = await cli("chain", "run", "p")
    assert wrong.status == 1 and "p/project.yaml: blocks[1].executions[0].persona: There is no persona" in wrong.err
    assert not model.requests and not (tmp_path / "output").exists()


async def test_the_story_outgrows_a_small_model_and_still_ends(cli, model):
    model.context_limit, model.reply = 500, lambda request: "A scene goes on. " * 15

    ended = await cli("chain", "run", "story")

    assert ended.status == 0 and "8 calls" in ended.out and "oldest part was dropped" in ended.err
    assert "no value" not in ended.err
