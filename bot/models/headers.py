"""What tells an OpenAI-compatible server who is calling."""

import os
from urllib.parse import urlsplit

ACCOUNT_HEADERS = {"OPENAI_ORG_ID": "OpenAI-Organization", "OPENAI_PROJECT_ID": "OpenAI-Project"}


def headers_for(url: str, api_key: str) -> dict[str, str]:
    """A name and password in the address, as a proxy in front of a server may want, take the key's place."""
    headers = {header: os.environ[name] for name, header in ACCOUNT_HEADERS.items() if os.environ.get(name)}
    if "@" not in urlsplit(url).netloc:
        headers["Authorization"] = f"Bearer {api_key or 'none'}"
    return headers | {"User-Agent": "Greenroom"}
