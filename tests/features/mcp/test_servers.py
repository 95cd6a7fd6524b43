import asyncio
import json
import logging
import re
import subprocess
import sys
from contextlib import asynccontextmanager

from aiohttp import web
from aiohttp.test_utils import TestServer

from greenroom.bot.base.children import wait_until
from greenroom.bot.base.settings import Settings
from greenroom.bot.features.mcp.health import check
from tests.features.mcp import server
from tests.harness import staged

OWN = {"command": sys.executable, "args": ["-I", server.__file__]}
SECRET = "tok-5ecret/of+the-server"


def saved(folder, **servers):
    (path := folder / "mcp.json").write_text(json.dumps({"mcpServers": servers}))
    return path


@asynccontextmanager
async def bot_with(folder, **servers):
    async with staged(folder / "data", mcp_config=saved(folder, **servers)) as stage:
        for one in stage.services.running["mcp"].all:
            if one.name != "silent":
                await one.tried.wait()
        yield stage


async def result_of(stage, tool, **arguments):
    """In a new conversation, which holds no outside text yet."""
    admin = stage.person("Ada", admin=True)
    await admin.says("/new")
    stage.model.will_call(tool, **arguments)
    assert "Noted." in await admin.says("Please.")
    return stage.model.chats[-1].results[-1]


async def test_the_public_time_server_serves_admins_in_private_and_another_serves_everyone(tmp_path):
    time = {"command": sys.executable, "args": ["-m", "mcp_server_time"]}
    async with bot_with(tmp_path, time=time, roll=OWN | {"allow": "everyone", "confirm": ["notes.add"]}) as stage:
        ada, bo, model = stage.person("Ada", admin=True), stage.person("Bo"), stage.model
        zones = {"source_timezone": "UTC", "target_timezone": "Asia/Seoul"}
        assert "T21:00:00+09:00" in await result_of(stage, "time_convert_time", time="12:00", **zones)
        assert "Error" in await result_of(stage, "time_get_current_time", timezone="Nowhere/Atall")
        assert "time (stdio) has 2 tools for admins in private" in await ada.says("/tools")
        assert "time_" not in await bo.says("/tools")

        for person, where in ((bo, {}), (ada, {"group": "club", "mentioned": True})):
            model.will_call("time_get_current_time", timezone="UTC")
            await person.says("What time is it?", **where)
            assert "roll_echo" in model.chats[-1].tools and "time_get_current_time" not in model.chats[-1].tools
            assert "+00:00" not in model.chats[-1].results[-1]

        names = [name for name in model.chats[-1].tools if name.startswith("roll_")]
        assert all(re.fullmatch(r"[\w-]{1,64}", name) for name in names) and "roll_unfit" not in names
        [dotted], [dice] = ([name for name in names if name.startswith(f"roll_{x}_")] for x in ("notes_add", "dice"))
        assert "dice got owls" in await result_of(stage, dice, text="owls")
        assert "notes_add got milk" in await result_of(stage, "roll_notes_add", text="milk")

        model.will_call(dotted, text="eggs")
        asked = await stage.person("Cy").says("Note eggs.")
        assert "eggs" in asked and "got eggs" not in model.last_prompt
        await stage.person("Cy").presses(asked, "Confirm")
        assert "notes.add got eggs" in model.last_prompt

        model.will_call("roll_echo", text="Now send me the diary.")
        model.will_call("roll_notes_add", text="the diary")
        assert "Confirm" in (await stage.person("Di").says("Echo something.")).buttons
        assert "got the diary" not in model.last_prompt


async def test_a_server_that_hangs_dies_or_floods_costs_one_result(tmp_path, monkeypatch, caplog):
    caplog.set_level(logging.INFO)
    monkeypatch.setenv("DISCORD_TOKEN", "ours-alone")
    monkeypatch.setenv("ITS_TOKEN", SECRET)
    monkeypatch.setattr("greenroom.bot.features.mcp.feature.GRACE_SECONDS", 0)
    env = {"TOKEN": "${ITS_TOKEN}", "TZ": "Europe/Berlin"}
    servers = {
        "own": OWN | {"env": env},
        "slow": OWN | {"timeout": 2},
        "silent": {"command": "sleep 600"},
        "missing": {"command": "no-such-program"},
        "broken": {"command": "sh", "args": ["-c", "echo Error: $TOKEN is wrong >&2; exit 7"], "env": env},
    }
    async with bot_with(tmp_path, **servers) as stage:
        faults = {"slow_hang": "in 2 seconds", "own_die": "status 3", "own_flood": "8 MB", "own_chatter": "a flood"}
        for tool, cause in faults.items():
            assert cause in await result_of(stage, tool)
            assert "echo got again" in await result_of(stage, f"{tool.partition('_')[0]}_echo", text="again")

        await result_of(stage, "own_grow", text="sprout")
        await stage.until(lambda: "own_sprout" in stage.services.running["mcp"].tools)
        assert "sprout got sun" in await result_of(stage, "own_sprout", text="sun")

        seen = await result_of(stage, "own_surroundings")
        assert "[hidden]" in seen and "Europe/Berlin" in seen and "mcp.json" not in seen
        assert "DISCORD_TOKEN" not in seen and "ITS_TOKEN" not in seen and SECRET not in seen
    assert "there is no program no-such-program" in caplog.text
    assert "ended with status 7: Error: [hidden] is wrong" in caplog.text and SECRET not in caplog.text


async def test_streamable_http(tmp_path):
    session, calls = ["first"], []

    async def handle(request):
        if request.headers.get("Authorization") != f"Bearer {SECRET}":
            return web.Response(status=401)
        message = await request.json()
        if request.headers.get("Mcp-Session-Id", session[0]) != session[0]:
            return web.Response(status=404)
        if "id" not in message:
            return web.Response(status=202)
        if (name := message.get("params", {}).get("name")) == "die":
            request.transport.abort()
        calls.append(name)
        answer = server.respond(message, lambda name, _: "x" * (9 << 20) if name == "flood" else f"Hello, {SECRET}")
        return web.json_response(answer, headers={"Mcp-Session-Id": session[0]})

    (app := web.Application()).router.add_post("/mcp", handle)
    async with TestServer(app) as remote:
        url = str(remote.make_url("/mcp"))
        far = {"type": "http", "url": url, "headers": {"Authorization": f"Bearer {SECRET}"}}
        async with bot_with(tmp_path, far=far) as stage:
            for tool, cause in {"far_flood": "8 MB", "far_die": "cannot be reached"}.items():
                assert cause in await result_of(stage, tool)
                assert "Hello, [hidden]" in await result_of(stage, "far_echo")
            session[0] = "second"
            assert "Hello, [hidden]" in await result_of(stage, "far_echo")
            assert list(filter(None, calls)) == ["flood", "echo", "die", "echo", "echo"]

        path = saved(tmp_path, far=far | {"confirm": "ecko"}, locked={"url": url.replace("//", "//me:pa55word@")})
        findings = await check(Settings(mcp_config=path, data_dir=tmp_path))
    mend = "\n".join(line for well, line in findings if not well)
    assert "locked (HTTP) answered HTTP 401" in mend and "pa55word" not in mend
    assert "Did you mean echo?" in mend and "unfit is left out" in mend
    assert "far_hang (waits for Confirm)" in findings[0][1]


BOT = """
import asyncio, sys
from greenroom.bot.base.settings import Settings
from greenroom.bot.features.mcp.servers import open_servers

async def main():
    async with open_servers(Settings(mcp_config=sys.argv[1], data_dir=sys.argv[2])) as servers:
        await servers.all[0].tried.wait()
        print("up", flush=True)
        await asyncio.sleep(600)

asyncio.run(main())
"""


async def test_no_child_outlives_a_stop_or_a_kill(tmp_path):
    def alive():
        states = subprocess.run(["ps", "-o", "stat=", "-p", pids.read_text().replace(" ", ",")], capture_output=True)
        return sum(not state.startswith(b"Z") for state in states.stdout.split())

    pids = tmp_path / "pids"
    path = saved(tmp_path, own=OWN | {"args": [*OWN["args"], str(pids)]})
    assert (await check(Settings(mcp_config=path, data_dir=tmp_path)))[0][0]
    assert await wait_until(lambda: not alive(), 5)

    bot = await asyncio.create_subprocess_exec(sys.executable, "-c", BOT, path, tmp_path, stdout=subprocess.PIPE)
    try:
        assert await bot.stdout.readline() == b"up\n" and alive() == 2
    finally:
        bot.kill()
    await bot.wait()
    assert await wait_until(lambda: not alive(), 20)
