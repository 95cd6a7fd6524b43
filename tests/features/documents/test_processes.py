"""`greenroom ingest` and `greenroom worker`, as real processes beside a running bot."""

import asyncio
import os
import sys
from contextlib import asynccontextmanager, suppress

from greenroom.bot.features.documents import library
from greenroom.bot.store.redis_server import private_redis
from rig.qdrant import Qdrant
from tests.features.documents import files
from tests.harness import staged


@asynccontextmanager
async def started(folder, *arguments, **environment):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("QDRANT")}
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", "greenroom", *arguments),
        cwd=folder,
        env=inherited | {"GREENROOM_DATA_DIR": str(folder / "data"), **environment},
        stdout=asyncio.subprocess.PIPE,
    )
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            process.kill()
        await process.wait()


async def ingest(folder, *arguments):
    async with started(folder, "ingest", *arguments) as process:
        output, _ = await process.communicate()
    return process.returncode, output.decode()


async def test_the_operator_fills_the_library_with_or_without_the_bot_running(tmp_path):
    (course := tmp_path / "course" / "week 1").mkdir(parents=True)
    (course / "exam.txt").write_text("The exam is on the third of June.")
    (course / "room.pdf").write_bytes(files.pdf("Lectures are in the Orangery."))
    (course / ".env").write_text("KEY=hunter2")
    (course / "photo.png").write_bytes(b"\x89PNG\r\n")
    status, output = await ingest(tmp_path, "course")
    assert (status, output.splitlines()[-1]) == (0, "2 read, 1 skipped.")

    async with staged(tmp_path / "data") as greenroom:
        ana, ben = greenroom.person("Ana"), greenroom.person("Ben")
        assert "course/week 1/room.pdf, p. 1" in await ana.says("/qa where are the lectures?", "club")
        assert await ana.says("/docs delete room.pdf") == "Only an admin can delete from the operator's library."

        (course / "exam.txt").write_text("The exam is on the ninth of July.")
        (course / "locked.pdf").write_bytes(files.pdf("Hi", password="secret"))
        status, output = await ingest(tmp_path, "course")
        assert (status, output.splitlines()[-1]) == (1, "1 read, 1 unchanged, 1 skipped, 1 failed.")
        assert "locked.pdf was not stored. It is encrypted." in output
        await ben.says("/qa when is the exam?")
        assert "July" in greenroom.model.last_prompt and "June" not in greenroom.model.last_prompt

        (tmp_path / "marks.csv").write_text("Name,Mark\nAna,71\n")
        assert (await ingest(tmp_path, "marks.csv", "--chat", ana.id))[0] == 0
        assert "marks.csv" in await ana.says("/docs") and "marks.csv" not in await ben.says("/docs")


async def test_a_worker_killed_in_the_middle_of_an_ingest_loses_nothing(tmp_path):
    pages = [f"Locker {page} opens with the code {page * 7919}." for page in range(1, 41)]
    async with (
        private_redis(tmp_path / "redis") as redis_url,
        Qdrant() as qdrant,
        staged(tmp_path / "bot", redis_url=redis_url, qdrant_url=qdrant.url, run_jobs=False) as greenroom,
    ):
        ana, model = greenroom.person("Ana"), greenroom.model
        shared = {"REDIS_URL": redis_url, "QDRANT_URL": qdrant.url, "GREENROOM_MODEL": model.name}
        shared |= {"OPENAI_BASE_URL": f"{model.url}/v1", "OPENAI_API_KEY": model.key}
        await ana.says(files=[("lockers.pdf", files.pdf(*pages))])
        await ana.says("/qa which code opens locker 40?")

        answer, half_done = qdrant._answer, asyncio.Event()

        def stall_after_the_first_chunks(method, path, body):
            if method == "PUT" and path[-1] == "points":
                qdrant.stalled, qdrant._answer = True, answer
                half_done.set()
            return answer(method, path, body)

        qdrant._answer = stall_after_the_first_chunks
        async with started(tmp_path, "worker", **shared):
            await half_done.wait()
        qdrant.stalled = False
        (document,) = await library.in_chats(greenroom.services.redis, [ana.id])
        assert not document.ready and not model.chats

        async with started(tmp_path, "worker", **shared):
            await greenroom.until(lambda: any("p. 40" in post.text for post in greenroom.screen(ana.dm)), timeout=120)
        await greenroom.core.settled()
        assert pages[-1] in model.last_prompt and len(model.chats) == 1
        assert "Read lockers.pdf: PDF, 40 pages, 40 passages." in [post.text for post in greenroom.screen(ana.dm)]
        assert (await greenroom.services.index.status()).chunks == 40
