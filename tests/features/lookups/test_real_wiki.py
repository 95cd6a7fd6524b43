"""Against a real MediaWiki with SQLite, on loopback. Set MEDIAWIKI to its folder, such as /usr/share/mediawiki."""

import os
import socket
import subprocess
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(not os.environ.get("MEDIAWIKI"), reason="MEDIAWIKI is not set")
PAGES = {
    "Office guide": "How things work here.\n\n== Equipment ==\nThe '''printer''' is in room 214, behind the kitchen.",
    "Orla Venn": "Orla Venn keeps the bees on the roof.",
    "Beekeeper": "#REDIRECT [[Orla Venn]]",
}


@pytest.fixture
def wiki(tmp_path):
    """The address of its API, and its settings file."""
    root, settings = Path(os.environ["MEDIAWIKI"]), tmp_path / "LocalSettings.php"
    environment = os.environ | {"MW_CONFIG_FILE": str(settings)}
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"

    def maintain(script, *arguments, text=""):
        command = ["php", root / "maintenance" / f"{script}.php", *arguments]
        subprocess.run(command, input=text.encode(), env=environment, check=True)

    options = {"dbtype": "sqlite", "dbpath": tmp_path, "confpath": tmp_path, "server": f"http://{address}"}
    options |= {"scriptpath": "/", "pass": "only-for-this-test", "extensions": "TextExtracts"}
    maintain("install", *(f"--{name}={value}" for name, value in options.items()), "Office", "Admin")
    for title, text in PAGES.items():
        maintain("edit", title, text=text)
    maintain("runJobs")
    command = ["php", "-d", "opcache.revalidate_freq=0", "-q", "-S", address, "-t", root]
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE) as server:
        try:
            next(line for line in server.stderr if b"started" in line)
            yield f"http://{address}/api.php", settings
        finally:
            server.terminate()


async def test_a_plain_mediawiki_is_searched_by_its_text(wiki, greenroom):
    address, settings = wiki
    await greenroom.restart(wikipedia_api_url=address)

    for question, passage, page in [
        ("where is the printer?", "The printer is in room 214", "Office_guide"),
        ("where can I find a printer now?", "The printer is in room 214", "Office_guide"),
        ("Beekeeper", "keeps the bees", "Orla_Venn"),
    ]:
        answer = await greenroom.person(page + str(len(question))).says(f"/wiki {question}")
        assert page in answer and passage in greenroom.model.last_prompt, question
    assert "found nothing" in await greenroom.person("Ana").says("/wiki zeppelins")

    settings.write_text(settings.read_text().replace("wfLoadExtension( 'TextExtracts' );", ""))
    assert "TextExtracts" in await greenroom.person("Ben").says("/wiki printer")
