"""Write the sample of the current data format: python -m tests.operating.make_sample

Run it when `bot.store.FORMAT` goes up. The sample of a released format never changes.
"""

import asyncio
import gzip
import tempfile
from pathlib import Path

from greenroom.backup import archive
from greenroom.backup.operations import back_up
from greenroom.bot.store.connection import FORMAT
from tests.harness import staged

TIMETABLE = b"# Ferry timetable\n\nThe first ferry leaves the north quay at 06:40, except on holidays.\n"


async def converse(greenroom):
    ana, ben, admin = greenroom.person("Ana"), greenroom.person("Ben"), greenroom.person("Admin", admin=True)
    await admin.says(f"/allow {ana.id}")
    await admin.says(f"/allow {greenroom.group('club').space}")
    greenroom.model.will_say("A good place.", "A fine colour.", "I shall be there.")
    await ana.says("/create Pilot: You guide ships into the harbour.")
    await ana.says("/persona Keeper")
    await ana.says("The spare key is under the geranium pot.")
    for line in ("/new", "/settings timezone Asia/Seoul", "/ci Speak like a sailor.", "My boat is red."):
        await ana.says(line)
    await ana.says("/remember I am allergic to walnuts.")
    await ana.says(files=[("ferry.md", TIMETABLE)], jobs=True)
    await ben.says("Keeper, the regatta is on Sunday.", group="club", jobs=True)


async def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "keeper.yaml").write_text("name: Keeper\ninstructions: You keep the lighthouse.\n")
        async with staged(folder / "data", personas_dir=folder, allow="") as greenroom:
            await converse(greenroom)
            await back_up(greenroom.settings, folder / "backup")
        # Without the keys that expire, so that the sample reads the same in any year.
        entries = [entry for entry in archive.read(folder / "backup") if not getattr(entry, "expires", 0)]
        archive.write(folder / "backup", FORMAT, entries)
        # Unzipped, so that it can be read and compared.
        sample = Path(__file__).with_name("formats") / f"{FORMAT}.jsonl"
        sample.write_bytes(gzip.decompress((folder / "backup").read_bytes()))
    print(f"Wrote {sample}")


if __name__ == "__main__":
    asyncio.run(main())
