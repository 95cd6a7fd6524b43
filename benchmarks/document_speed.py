"""How long `greenroom ingest` takes to make a PDF searchable, and its memory, at its own size and at ten times that.

    python -m benchmarks.document_speed FILE.pdf

The time is the whole command's, from a cold start on an empty data folder. The memory is the peak resident size of the
command and all its children: the parsers and Redis. Needs Linux.
"""

import argparse
import os
import resource
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import pypdfium2 as pdfium

from greenroom.bot.base.settings import FIELDS

TIMES = 10


def resident(pid: int) -> int:
    with suppress(OSError):
        children = [
            int(child) for task in Path(f"/proc/{pid}/task").glob("*/children") for child in task.read_text().split()
        ]
        return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * resource.getpagesize() + sum(
            map(resident, children)
        )
    return 0


def measure(path: Path) -> float:
    with TemporaryDirectory() as folder:
        environment = {name: value for name, value in os.environ.items() if name not in FIELDS}
        command = [sys.executable, "-m", "greenroom", "ingest", str(path.absolute())]
        began, before, peak = time.monotonic(), sum(os.times()[2:4]), 0
        with subprocess.Popen(command, env=environment | {"GREENROOM_DATA_DIR": folder}, cwd=folder) as process:
            while process.poll() is None:
                peak = max(peak, resident(process.pid))
                time.sleep(0.2)
    if process.returncode:
        sys.exit(process.returncode)
    seconds = time.monotonic() - began
    print(f"{seconds:.1f} s, {sum(os.times()[2:4]) - before:.1f} CPU s, {peak / 2**20:.0f} MiB", flush=True)
    return seconds


def main(path: Path) -> None:
    once = measure(path)
    with TemporaryDirectory() as folder:
        source, longer = pdfium.PdfDocument(path), pdfium.PdfDocument.new()
        for _ in range(TIMES):
            longer.import_pages(source)
        longer.save(copy := Path(folder, "longer.pdf"))
        print(f"{TIMES} times the pages took {measure(copy) / once:.1f} times as long.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("pdf", type=Path)
    main(parser.parse_args().pdf)
