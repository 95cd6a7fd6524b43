"""The proxy that the environment names for an address."""

from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

from greenroom.bot.base.messages import UserError


def proxy_for(url: str) -> str | None:
    """By HTTP_PROXY, HTTPS_PROXY and NO_PROXY. aiohttp's `trust_env` would ask in a thread at every request."""
    address = urlsplit(url)
    scheme = address.scheme.replace("ws", "http")
    if not (proxy := getproxies().get(scheme)) or proxy_bypass(address.netloc.rpartition("@")[2]):
        return None
    proxy = proxy if "://" in proxy else f"http://{proxy}"
    if not proxy.lower().startswith(("http://", "https://")):
        raise UserError(f"{scheme.upper()}_PROXY must be an http:// or https:// address. SOCKS is not supported.")
    return proxy
