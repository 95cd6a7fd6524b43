"""Which passages a question finds, in the file's language or in another."""

from greenroom.bot.features.documents import library
from greenroom.bot.features.documents.search import search, worth_showing

RUSSIAN = [
    "Паром на остров отходит в семь сорок утра от девятого причала.",
    "Пчёл держат за часовней, а мёд собирают в конце августа.",
    "Библиотека закрыта по воскресеньям и в праздничные дни.",
    "В кафе Island по пятницам играет джазовый оркестр.",
]
CHINESE = ["宿舍的洗衣房在地下一层，需要投币。", "申请奖学金必须在三月之前提交成绩单。"]


async def test_a_passage_is_found_from_any_language_and_not_for_its_language_alone(greenroom):
    ana, services = greenroom.person("Ana"), greenroom.services
    text = "\n\n".join(f"# {number}\n\n{fact}" for number, fact in enumerate(RUSSIAN + CHINESE))
    await ana.says(files=[("notes.md", text.encode())], jobs=True)
    documents = await library.in_chats(services.redis, [ana.id])
    for question, expected in {
        "When does the ferry to the island leave?": RUSSIAN[0],
        "What must I hand in to apply for a scholarship?": CHINESE[1],
        "Когда собирают мёд?": RUSSIAN[1],
        "Кто написал теорию относительности?": None,
        "How do vaccines work?": None,
    }.items():
        found = worth_showing(await search(services.index, question, documents))
        shown = "\n".join(passage.chunk.text for passage in found[:2])
        assert expected in shown if expected else not found, question
