"""Sealing an Edge folder: its new points' indexes move from the heap to files, and a long chat gets a search graph.

That holds the GIL for seconds or minutes, so a child process does it, to a copy.
"""

import asyncio
import errno
import json
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from shutil import copytree, ignore_patterns

import qdrant_edge as edge

LARGE_CHAT = 6000  # turns; comparing a question with all of fewer is quick enough, and a graph is costly to build
# Each segment adds to the cost of every search, so the smallest are merged.
OPTIMISERS = edge.EdgeOptimizersConfig(indexing_threshold=1, default_segment_number=3)
# With no links there is no graph. The threshold is in KB, about one a point: a search within fewer compares them all.
NO_GRAPH, LINKS = edge.HnswIndexConfig(0, 100, full_scan_threshold=2500, max_indexing_threads=1, payload_m=0), 16


async def seal(folder: Path) -> str:
    """A folder that no process has open. Returns why it failed, if it did."""
    command = [sys.executable, "-P", __file__, str(folder), str(LARGE_CHAT)]
    child = await asyncio.create_subprocess_exec(
        *command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, start_new_session=True
    )
    try:
        _, complaints = await child.communicate()
    finally:
        with suppress(ProcessLookupError):
            child.kill()
        await child.wait()
    last = complaints.decode(errors="replace").strip().rpartition("\n")[2]
    return (last or f"it ended with status {child.returncode}") if child.returncode else ""


def copy_folder(source: Path, target: Path, without: str) -> None:
    copytree(source, target, ignore=ignore_patterns(without), copy_function=_copy_sparse)


def _copy_sparse(source: str, target: str) -> None:
    """Edge's files are mostly holes, which an ordinary copy would fill."""
    with Path(source).open("rb", buffering=0) as old, Path(target).open("wb") as new:
        end = 0
        while (start := _next_data(old.fileno(), end)) is not None:
            end = min(old.seek(start, os.SEEK_HOLE), start + (1 << 18))
            new.seek(start)
            new.write(os.pread(old.fileno(), end - start, start))
        new.truncate(old.seek(0, os.SEEK_END))
        new.flush()
        os.fsync(new.fileno())


def _next_data(file: int, start: int) -> int | None:
    try:
        return os.lseek(file, start, os.SEEK_DATA)
    except OSError as error:
        if error.errno != errno.ENXIO:
            raise
        return None


def _seal_here(folder: str, large_chat: int) -> None:
    shard = edge.EdgeShard.load(folder)
    commonest = shard.facet(edge.FacetRequest("tags", limit=1000)).hits
    if any(str(tag.value).startswith("chat:") and tag.count >= large_chat for tag in commonest):
        shard.close()
        # Edge has no call that changes one setting.
        config = json.loads((file := Path(folder, "edge_config.json")).read_bytes())
        config["hnsw_config"] |= {"m": LINKS, "payload_m": LINKS}
        file.write_text(json.dumps(config))
        shard = edge.EdgeShard.load(folder)
    shard.optimize()
    shard.close()


if __name__ == "__main__":
    os.nice(10)
    _seal_here(sys.argv[1], int(sys.argv[2]))
