"""Which addresses a link may lead to."""

import socket
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from aiohttp import AddrInfoType
from yarl import URL

NAT64, GLOBAL_UNICAST = ip_network("64:ff9b::/96"), ip_network("2000::/3")
# `is_global` admits these, or did in some Python that we run on. The first is Azure's address for a machine's host.
NOT_PUBLIC = [ip_network(block) for block in ("168.63.129.16/32", "192.0.0.0/24", "192.88.99.0/24")]
NOT_PUBLIC += [ip_network(block) for block in ("2001::/23", "2002::/16", "3fff::/20")]


def is_public(address: str) -> bool:
    ip = _unwrapped(address)
    if isinstance(ip, IPv6Address) and ip not in GLOBAL_UNICAST:
        return False
    return ip.is_global and not ip.is_multicast and not any(ip in block for block in NOT_PUBLIC)


def _unwrapped(address: str) -> IPv4Address | IPv6Address:
    """An IPv6 address that only stands for an IPv4 one is judged as that."""
    ip = ip_address(address)
    if isinstance(ip, IPv6Address) and (ip.ipv4_mapped or ip in NAT64):
        return IPv4Address(ip.packed[-4:])
    return ip


@dataclass
class Guard:
    """For one request to one host, so that what the operator allows for a name is not lent to its redirects."""

    url: URL
    allowed: Sequence[str]  # GREENROOM_FETCH_ALLOW
    refused: bool = False

    @property
    def has_name(self) -> bool:
        return not _written_out(self.url.raw_host or "")

    @property
    def is_listed(self) -> bool:
        """Whether the operator allows the link's host by its name, wherever that leads."""
        return self.has_name and (self.url.raw_host or "").rstrip(".") in self._hosts

    @property
    def _hosts(self) -> list[str]:
        entries = [URL(f"//{entry}") for entry in self.allowed]
        return [(entry.raw_host or "").rstrip(".") for entry in entries if entry.explicit_port == self.url.port]

    def admits(self, address: str) -> bool:
        """Whether the link's host may be reached at this IP address."""
        return self.is_listed or is_public(address) or _unwrapped(address) in map(_written_out, self._hosts)

    def socket(self, found: AddrInfoType) -> socket.socket:
        """Each connection's real address passes here, whether it was written out or resolved."""
        family, kind, protocol, _, address = found
        with suppress(ValueError):  # such as 0x7f.1, which only the system would make sense of
            if self.admits(str(address[0])):
                return socket.socket(family, kind, protocol)
        self.refused = True
        raise PermissionError("not a public address")


def _written_out(host: str) -> IPv4Address | IPv6Address | None:
    with suppress(ValueError):
        return _unwrapped(host)
    return None
