"""Where a webhook may point: at public addresses, and at the networks that the operator allows."""

import socket
from collections.abc import Collection
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address

import httpx2

from app.errors import Invalid
from app.wording import quoted

type Address = IPv4Address | IPv6Address
type Network = IPv4Network | IPv6Network

_NAT64 = IPv6Network("64:ff9b::/96")


def find_addresses(url: str, allowed: Collection[Network]) -> list[Address]:
    """A caller connects to one of these, and not to the name, which could lead elsewhere a moment later."""
    try:
        host = httpx2.URL(url).raw_host.decode()
        found = [ip_address(place[0]) for *_, place in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)]
    except (httpx2.InvalidURL, OSError, UnicodeError) as error:
        raise Invalid("The host of that address cannot be found.") from error
    if not all(is_permitted(address, allowed) for address in found):
        raise Invalid(
            f"{quoted(host)} is an internal address. The operator can allow its network with ASKWISE_WEBHOOK_NETWORKS."
        )
    return found


def is_permitted(address: Address, allowed: Collection[Network]) -> bool:
    if isinstance(address, IPv6Address):
        address = IPv4Address(address.packed[-4:]) if address in _NAT64 else address.ipv4_mapped or address
    is_special = address.is_multicast or address.is_reserved or getattr(address, "is_site_local", False)
    return (address.is_global and not is_special) or any(address in network for network in allowed)
