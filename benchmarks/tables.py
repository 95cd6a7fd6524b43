"""How long /qa takes on a large table, with stand-ins for the model and the embedder that answer at once.

    python -m benchmarks.tables [--rows 100000]

A seeded CSV of orders is uploaded and indexed. Each question is then timed from the message to the finished reply, and
its figure is checked against one worked out here.
"""

import argparse
import asyncio
import json
from pathlib import Path
from random import Random
from statistics import median
from tempfile import TemporaryDirectory
from time import monotonic, process_time

from tests.harness import staged

RUNS = 5
REGIONS = ("North", "South", "East", "West")


async def main(count: int) -> None:
    random = Random(1)
    rows = [(f"R{number}", random.choice(REGIONS), random.randrange(1, 1000)) for number in range(count)]
    data = "\n".join(["Order,Region,Amount", *(",".join(map(str, row)) for row in rows)]).encode()
    total, north = sum(row[2] for row in rows), sum(row[2] for row in rows if row[1] == "North")
    cases = {
        "total": ("SELECT SUM(Amount) FROM orders", total),
        "grouping": ("SELECT Region, SUM(Amount) FROM orders GROUP BY 1", north),
        "no query from the model": ("", north),
    }
    with TemporaryDirectory() as folder:
        async with staged(Path(folder), embedding_model="openai:stand-in") as greenroom:
            ana = greenroom.person("Ana")
            await ana.sends(files=[("orders.csv", data)])
            await greenroom.until(lambda: any(post.text.startswith("Read ") for post in greenroom.screen(ana.dm)), 1800)
            await greenroom.finish_jobs()
            for name, (sql, expected) in cases.items():
                query = json.dumps({"sql": sql})
                greenroom.model.reply = lambda call, query=query: query if "response_format" in call.body else "So."
                seconds, working = [], process_time()
                for _ in range(RUNS):
                    began = monotonic()
                    answer = await ana.says("/qa what is the amount for each region?")
                    seconds.append(monotonic() - began)
                    assert str(expected) in answer and f"all {count:,} rows" in answer, answer
                cpu = (process_time() - working) / RUNS
                print(f"{name}: median {median(seconds):.2f} s, slowest {max(seconds):.2f} s, {cpu:.2f} CPU s each")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rows", type=int, default=100_000)
    asyncio.run(main(parser.parse_args().rows))
