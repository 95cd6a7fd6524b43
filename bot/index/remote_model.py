"""An embedding model behind an OpenAI-compatible server."""

from collections.abc import Sequence
from typing import Any

import aiohttp
import numpy as np
from numpy.typing import NDArray

from greenroom.bot.base.settings import Settings
from greenroom.bot.chats.usage import Payer, Usage, price
from greenroom.bot.models.helper import Completion
from greenroom.bot.store import Store

OPENAI = "https://api.openai.com/v1"
LARGEST_BATCH = 64
NEUTRAL = "."  # stands in for a text that is empty, or that the server refuses outright


class Refused(ValueError):
    """The server will not take these inputs, but may take fewer or shorter ones."""


class RemoteModel:
    def __init__(self, settings: Settings, name: str, redis: Store) -> None:
        if settings.local_model:
            raise ValueError("it needs OPENAI_API_KEY or OPENAI_BASE_URL")
        self.identity = f"openai:{name}"
        self._name, self._usage = name, Usage(settings, redis)
        self._url = f"{settings.openai_base_url or OPENAI}/embeddings"
        api_key = settings.openai_api_key.get_secret_value()
        self._http = aiohttp.ClientSession(
            headers={"Authorization": f"Bearer {api_key}"} if api_key else {},
            timeout=aiohttp.ClientTimeout(total=60),
            trust_env=True,
        )
        self._batch = float(LARGEST_BATCH)

    async def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        rows: list[list[float]] = []
        while len(rows) < len(texts):
            rows += await self._first_rows(texts[len(rows) : len(rows) + int(self._batch)])
            # It grows back slowly, since one odd text may have been the cause.
            self._batch = min(self._batch * 1.01, LARGEST_BATCH)
        return np.array(rows, dtype=np.float32)

    async def close(self) -> None:
        await self._http.close()

    async def _first_rows(self, texts: Sequence[str]) -> list[list[float]]:
        """Vectors for as many of the texts as the server takes at once, which is learnt by halving."""
        try:
            return await self._request(texts)
        except Refused:
            if list(texts) == [NEUTRAL]:
                raise
        if len(texts) == 1:
            return await self._first_rows([texts[0][: len(texts[0]) // 2] if len(texts[0]) > 100 else NEUTRAL])
        rows = await self._first_rows(texts[: len(texts) // 2])
        self._batch = len(rows)
        return rows

    async def _request(self, texts: Sequence[str]) -> list[list[float]]:
        body = {"model": self._name, "input": [text.strip() or NEUTRAL for text in texts], "encoding_format": "float"}
        try:
            async with self._http.post(self._url, json=body) as response:
                if response.status != 200:
                    # Some servers answer a batch that is too large with 500. Bodies can quote the input: none is kept.
                    kind = Refused if response.status in (400, 413, 422, 500) else ValueError
                    raise kind(f"the server answered {response.status}")
                answer: Any = await response.json(content_type=None)
            items = sorted(answer["data"], key=lambda item: item.get("index") or 0)
            rows = [item["embedding"] for item in items]
            tokens = (answer.get("usage") or {}).get("prompt_tokens") or sum(map(len, texts)) // 4
        except (aiohttp.ClientError, TimeoutError) as error:
            raise ValueError(f"the server cannot be reached ({type(error).__name__})") from None
        except (KeyError, TypeError, AttributeError):
            raise ValueError("the server's answer holds no vectors") from None
        cost = price(Completion("", "", self._name, tokens, 0), self._url)
        await self._usage.add(Payer(), self._name, tokens=tokens, cost=cost)
        if len(rows) != len(texts) or not all(rows):
            raise Refused("the server returned too few vectors")
        return rows
