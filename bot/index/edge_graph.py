"""Giving an Edge folder its search graph (HNSW). That holds the GIL for minutes, so a child process does it."""

import asyncio
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import qdrant_edge as edge

# Both thresholds are in KB, about one for each point. A search within fewer points than that compares them all.
GRAPH = edge.HnswIndexConfig(m=16, ef_construct=100, full_scan_threshold=2500, max_indexing_threads=1)
OPTIMISERS = edge.EdgeOptimizersConfig(indexing_threshold=1)


async def build_graph(folder: Path) -> str:
    """In a folder that no process has open. Returns why it failed, if it did."""
    command = [sys.executable, "-P", __file__, str(folder)]
    child = await asyncio.create_subprocess_exec(
        *command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, process_group=0
    )
    try:
        _, complaints = await child.communicate()
    finally:
        with suppress(ProcessLookupError):
            child.kill()
        await child.wait()
    last = complaints.decode(errors="replace").strip().rpartition("\n")[2]
    return (last or f"it ended with status {child.returncode}") if child.returncode else ""


if __name__ == "__main__":
    os.nice(10)
    shard = edge.EdgeShard.load(sys.argv[1])
    shard.optimize()
    shard.close()
