"""Tells an address on the internet from one on the user's own machine or network."""

import ipaddress

_NAT64 = ipaddress.ip_network("64:ff9b::/96")
_IPV4_COMPATIBLE = ipaddress.ip_network("::/96")


def is_public(address: str) -> bool:
    parsed = ipaddress.ip_address(address)
    if isinstance(parsed, ipaddress.IPv6Address):  # Some carry an IPv4 address, which is where they lead.
        carries = parsed in _NAT64 or parsed in _IPV4_COMPATIBLE
        last_four = ipaddress.IPv4Address(parsed.packed[-4:]) if carries else None
        if parsed.is_site_local:
            return False
        parsed = parsed.ipv4_mapped or parsed.sixtofour or last_four or parsed
    return parsed.is_global and not parsed.is_multicast
