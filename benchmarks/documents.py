"""How often the answer is in the top 4 chunks, and how often "not found" is right.

    python -m benchmarks.documents ARTICLES.jsonl [--embedder NAME] [--languages en ru] [--asked-in en]

Each line holds `title`, `lang`, `text` and `questions` (`question`, `answer`), as made from XQuAD (Artetxe et al. 2019)
and JaQuAD (So et al. 2022). Each language's articles are ingested into one chat as text files, and each question goes
through the search that /qa uses. A hit is a chunk of the right article that holds the answer's words.
With `--asked-in`, each question is replaced by its translation, which needs parallel articles, as XQuAD's are.
"""

import argparse
import asyncio
import json
from collections import defaultdict
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory
from typing import Any

from greenroom.bot.base.settings import Settings
from greenroom.bot.base.text import fold
from greenroom.bot.features.documents import library
from greenroom.bot.features.documents.folders import find_files, ingest_files
from greenroom.bot.features.documents.search import search, worth_showing
from greenroom.bot.reply.services import Services
from greenroom.wiring import open_services
from greenroom.workers.runner import running_jobs

TOP = 4


def squeezed(text: str) -> str:
    return "".join(fold(text).split())


async def measure(services: Services, folder: Path, articles: list[dict[str, Any]]) -> str:
    # Numbered files: a title in the name would give the search a hint that people's files often lack.
    paths = [folder / f"article{number}.txt" for number in range(len(articles))]
    for path, article in zip(paths, articles, strict=True):
        path.write_text(article["text"], encoding="utf-8")
    chat = f"bench:{articles[0]['lang']}"
    async for outcome, text in ingest_files(services, find_files(paths), chat):
        assert outcome != "failed", text
    stored = {document.name: document for document in await library.in_chats(services.redis, [chat])}
    documents = [stored[path.name] for path in paths]
    kept = documents[::2]
    hits, refused = [], defaultdict(list)
    for document, article in zip(documents, articles, strict=True):
        for question in article["questions"]:
            found = worth_showing(await search(services.index, question["question"], documents))[:TOP]
            texts = [squeezed(passage.chunk.text) for passage in found if passage.document == document]
            hits.append(any(squeezed(question["answer"]) in text for text in texts))
            refused[document in kept].append(
                not worth_showing(await search(services.index, question["question"], kept))
            )
    return f"{len(hits):>11}{mean(hits):>8.3f}{mean(refused[False]):>17.3f}{mean(refused[True]):>17.3f}"


def translated(articles: list[dict[str, Any]], parallel: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The articles and their answers, with the wording of the parallel articles' questions."""
    if [len(one["questions"]) for one in articles] != [len(one["questions"]) for one in parallel]:
        raise SystemExit(f"The articles in {articles[0]['lang']} have no parallel questions in that language.")
    for article, other in zip(articles, parallel, strict=True):
        for question, translation in zip(article["questions"], other["questions"], strict=True):
            question["question"] = translation["question"]
    return articles


async def main(path: Path, embedder: str, only: list[str], asked_in: str) -> None:
    languages = defaultdict(list)
    for line in path.read_text(encoding="utf-8").splitlines():
        article = json.loads(line)
        languages[article["lang"]].append(article)
    chosen = {
        language: translated(articles, languages.get(asked_in, [])) if asked_in else articles
        for language, articles in languages.items()
        if not only or language in only
    }
    with TemporaryDirectory() as folder:
        settings = Settings(data_dir=Path(folder, "data"), embedding_model=embedder)
        async with open_services(settings, model=False) as services, running_jobs(services):
            status = await services.index.status(wait=True)
            print(f"Embedder: {status.embedder} {status.embedder_problem}")
            print(f"{'':6}{'questions':>11}{f'top {TOP}':>8}{'rightly refused':>17}{'wrongly refused':>17}")
            for language, articles in chosen.items():
                print(f"{language:6}{await measure(services, Path(folder), articles)}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("articles", type=Path)
    parser.add_argument("--embedder", default="", help="as GREENROOM_EMBEDDING_MODEL")
    parser.add_argument("--languages", nargs="+", default=[], help="such as en ru; all if left out")
    parser.add_argument("--asked-in", default="", help="the language of the questions, if not that of the articles")
    arguments = parser.parse_args()
    asyncio.run(main(arguments.articles, arguments.embedder, arguments.languages, arguments.asked_in))
