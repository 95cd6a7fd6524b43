"""The guard as a function. Nothing here opens a connection."""

import pytest
from yarl import URL

from greenroom.bot.base.messages import UserError
from greenroom.bot.base.settings import load_settings
from greenroom.bot.features.links.guard import Guard, is_public

NOT_PUBLIC = """
    0.0.0.0 0.1.2.3 127.0.0.1 127.255.0.9 10.0.0.1 172.16.0.1 172.31.255.255 192.168.1.1 169.254.169.254 100.64.0.1
    100.100.100.200 168.63.129.16 192.0.0.192 192.0.2.1 192.88.99.1 198.18.0.1 224.0.0.1 239.1.1.1 240.0.0.1
    255.255.255.255 :: ::1 fe80::1 fe80::1%eth0 fec0::1 fc00::1 fd00:ec2::254 ff02::1 ff0e::1 ::ffff:127.0.0.1
    ::ffff:10.0.0.1 ::127.0.0.1 ::ffff:0:a00:1 64:ff9b::a00:1 64:ff9b::a9fe:a9fe 64:ff9b:1::1 2002:7f00:1::
    2001::80ff:fffe 2001:db8::1 100::1 3fff::1
"""
PUBLIC = "8.8.8.8 172.32.0.1 100.128.0.1 2606:4700::1111 ::ffff:8.8.8.8 64:ff9b::808:808"


def test_only_public_addresses_are_public():
    assert [address for address in NOT_PUBLIC.split() if is_public(address)] == []
    assert [address for address in PUBLIC.split() if not is_public(address)] == []


@pytest.mark.parametrize(
    ("url", "address", "admitted"),
    [
        ("https://wiki.lan/a", "10.0.0.9", True),
        ("https://WIKI.lan.:443/a", "10.0.0.9", True),
        ("http://wiki.lan/a", "10.0.0.9", False),
        ("https://evil.wiki.lan/", "10.0.0.9", False),
        ("http://10.0.0.5:8080/", "10.0.0.5", True),
        ("http://any.example:8080/", "::ffff:10.0.0.5", True),
        ("http://10.0.0.5/", "10.0.0.5", False),
        ("http://10.0.0.6:8080/", "10.0.0.6", False),
        ("http://[fd00:0::5]/", "fd00::5", True),
    ],
)
def test_the_operator_allows_one_host_and_port_at_a_time(url, address, admitted):
    allowed = load_settings({"GREENROOM_FETCH_ALLOW": "Wiki.lan:443, 10.0.0.5:8080,[fd00::5]:80"}).fetch_allow
    assert Guard(URL(url), allowed).admits(address) == admitted


@pytest.mark.parametrize("entry", ["wiki.lan", "http://wiki.lan:80", "*:80", "wiki.lan:99999"])
def test_a_wrong_entry_stops_the_start(entry):
    with pytest.raises(UserError, match="Mend GREENROOM_FETCH_ALLOW"):
        load_settings({"GREENROOM_FETCH_ALLOW": entry})
