"""`greenroom init`, `greenroom doctor`, and the container files."""

import stat
from pathlib import Path

import yaml

from greenroom.bot.base.settings import FIELDS, read_environment
from greenroom.bot.store.connection import connect
from tests.operating.processes import cli, rigged

ROOT = Path(__file__).parents[2]


async def test_init_writes_a_private_env_file_and_keeps_what_it_held(rig):
    env = rig.root / "work" / ".env"
    env.write_bytes(
        "\ufeff# mine\r\nGREENROOM_INSTRUCTIONS='Be\r\nkind'\r\ntelegram_token=1:old\r\nSERPAPI_API_KEY=kept".encode()
    )
    answers = ["", "not a token", ' TELEGRAM_TOKEN="12:new-token" ', "", "sk-a#b$c", "/models/my model.gguf"]
    answers += ["", "", "just me", "keeper@example.org"]
    ran = await cli(rig, "init", typed="\n".join(answers))
    assert ran.status == 0 and "a number, a colon" in ran.out and "new-token" not in ran.out + ran.err
    assert {
        name: value for name, value in read_environment(env).items() if name in FIELDS and "QDRANT" not in name
    } == {
        "GREENROOM_INSTRUCTIONS": "Be\nkind",
        "SERPAPI_API_KEY": "kept",
        "TELEGRAM_TOKEN": "12:new-token",
        "OPENAI_API_KEY": "sk-a#b$c",
        "GREENROOM_MODEL": "/models/my model.gguf",
        "GREENROOM_CONTACT": "keeper@example.org",
    }
    assert env.read_text().startswith("# mine\n") and "1:old" not in env.read_text()
    assert stat.S_IMODE(env.stat().st_mode) == 0o600


async def test_doctor_finds_a_sound_setup_well():
    async with rigged("telegram", "discord", start=False) as rig:
        ran = await cli(rig, "doctor", GREENROOM_SPEAKING="off")
        assert (ran.status, ran.err) == (0, ""), ran.out
        for part in ("Juniper", "privacy mode is off", "Intent is on", "rig-model answers", "Qdrant Edge", "embedder"):
            assert part in ran.out
        assert "set GREENROOM_CONTACT" in ran.out


async def test_doctor_reports_every_fault_with_its_remedy(own_redis, tmp_path):
    (tmp_path / "sam.yaml").write_text("name: Sam\ninstructions: Be brief.")
    (tmp_path / "kim.yaml").write_text("name: Kim\ninstructons: Be brief.")
    async with connect(own_redis.url) as redis:
        await redis.config_set("appendonly", "no", "maxmemory", "1gb", "maxmemory-policy", "allkeys-lru")
    async with rigged("telegram", "discord", start=False) as rig:
        rig.telegram.privacy = True
        faults = {
            "DISCORD_TOKEN": "a.wrong.token",
            "OPENAI_API_KEY": "a-wrong-key",
            "REDIS_URL": own_redis.url,
            "QDRANT_URL": rig.vendors.url,
            "GREENROOM_PERSONAS_DIR": tmp_path,
            "GREENROOM_EMBEDDING_MODEL": tmp_path,
            "GREENROOM_SPEAKING": "elevenlabs",
            "GREENROOM_TIMEZOME": "UTC",
        }
        ran = await cli(rig, "doctor", **faults)
    to_mend = "\n".join(line for line in ran.out.splitlines() if "MEND" in line)
    remedies = ["Did you mean GREENROOM_TIMEZONE", "kim.yaml, line 2", "DISCORD_TOKEN", "/setprivacy", "OPENAI_API_KEY"]
    remedies += ["appendonly yes", "noeviction", "QDRANT_URL", "GREENROOM_EMBEDDING_MODEL", "ELEVENLABS_API_KEY"]
    assert ran.status == 1 and [remedy for remedy in remedies if remedy not in to_mend] == [], ran.out
    assert "wrong.token" not in ran.out and "wrong-key" not in ran.out


def test_the_containers_are_pinned_and_publish_no_port():
    services = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
    for service in services.values():
        assert "ports" not in service
        if "image" in service:
            assert service["image"].partition(":")[2].count(".") == 2 and service["healthcheck"] and service["volumes"]
        else:
            assert service["environment"].keys() <= FIELDS.keys()
    assert "\nUSER 10001\n" in (ROOT / "Dockerfile").read_text()
    command = services["redis"]["command"]
    options = dict(zip(command[1::2], command[2::2], strict=True))
    assert (options["--appendfsync"], options["--slowlog-log-slower-than"]) == ("always", "-1")
    assert services["bot"]["extra_hosts"] == services["worker"]["extra_hosts"] == ["host.docker.internal:host-gateway"]
