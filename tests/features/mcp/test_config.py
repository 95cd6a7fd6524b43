import json

import pytest

from greenroom.bot.features.mcp.config import read_config

CLEAN = '{"mcpServers": {"café": {"command": "uvx", "args": ["tide", "--port", "80"], "env": {"DEBUG": "true"}}}}'


def read(folder, content):
    (path := folder / "mcp.json").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_config(path)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode("utf-16"),
        CLEAN.encode("utf-8-sig"),
        f"// mine\r\n{CLEAN[:-1]}, /* end */ }}",
        CLEAN.replace("mcpServers", "servers").replace('"80"', "80").replace('"true"', "true"),
        CLEAN.replace('"uvx", "args": ["tide", "--port", "80"]', '"uvx tide --port ${NO_PORT:-80}", "args": null'),
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, content):
    assert read(tmp_path, content) == read(tmp_path, CLEAN)
    assert read(tmp_path, content).servers["café"].args == ["tide", "--port", "80"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [("", "is empty"), ("{\n“mcpServers”: {}}", "straight quotes"), ('{\n"a": 1\n"b": 2}', "line 3"), ("[]", "has no")],
)
def test_a_faulty_file_names_the_cause(tmp_path, content, cause):
    assert cause in read(tmp_path, content).problems[0]


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ({}, "either a `command` or a `url`"),
        ({"command": "a", "allow": "all"}, "'admins' or 'everyone'"),
        ({"command": "a", "confirms": ["b"]}, "write `confirm`"),
        ({"command": "a", "env": {"KEY": "${NOT_SET_HERE}"}}, "NOT_SET_HERE is not set"),
        ({"command": "a", "env": {"KEY": "${env:OPENAI_API_KEY}"}}, "Greenroom's own secret"),
        ({"url": "http://me:pa55word/x@localhost"}, "must be an address"),
        ({"url": "http://localhost", "headers": {"Key": "pa55word\nmore"}}, "header Key holds a line break"),
        ({"url": "http://localhost/sse", "type": "sse"}, "SSE"),
    ],
)
def test_a_faulty_entry_costs_only_itself(tmp_path, entry, cause):
    servers = {"bad": entry, "off": {"disabled": True}, "good": {"command": "./run", "args": ["mcp.json", "serve"]}}
    config = read(tmp_path, json.dumps({"mcpServers": servers}))
    [problem], [good] = config.problems, config.servers.values()
    assert cause in problem and "server bad" in problem and "pa55word" not in problem
    assert [good.command, *good.args] == [str(tmp_path / "run"), str(tmp_path / "mcp.json"), "serve"]
