"""Tells the internet from the user's own machine and network, and finds the proxy that the user has set."""

import ipaddress
import socket
from urllib.request import getproxies, proxy_bypass

import httpx

from leadrope.errors import UsageError
from leadrope.passwords import split_login

# Reserved for benchmarks, so no network is built on it. Some VPNs answer every lookup from it, and route by name.
_STAND_INS = ipaddress.ip_network("198.18.0.0/15")
# The endings that no registry hands out: RFC 6761, 6762 and 8375, ICANN's, and routers' habits.
_LOCAL_ENDINGS = (".localhost", ".local", ".home.arpa", ".internal", ".lan", ".home", ".corp", ".localdomain")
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


def addresses_of(host: str) -> list[str]:
    """IPv4 first. None if the host is not found."""
    try:
        found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        return []
    return [str(entry[4][0]) for entry in sorted(found, key=lambda entry: entry[0] != socket.AF_INET)]


def is_on_the_internet(host: str, addresses: list[str]) -> bool:
    """Where a VPN or a proxy keeps the real addresses to itself, the name has to tell."""
    if real := [address for address in addresses if ipaddress.ip_address(address) not in _STAND_INS]:
        return all(map(is_public, real))
    name = host.lower().rstrip(".")
    is_number = name.rpartition(".")[2][:1].isdigit()
    return "." in name and not is_number and not name.endswith(_LOCAL_ENDINGS)


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return f".{host}".endswith(".localhost")


def proxy_for(url: httpx.URL, *, has_secret: bool = False) -> str | None:
    """By `HTTP_PROXY`, `HTTPS_PROXY`, `ALL_PROXY` and `NO_PROXY`, or the system's settings."""
    proxies = getproxies()
    if not (proxy := proxies.get(url.scheme) or proxies.get("all")) or proxy_bypass(url.netloc.decode()):
        return None
    proxy = proxy if "://" in proxy else f"http://{proxy}"
    try:
        proxy_host = httpx.Proxy(proxy).url.host
    except (ValueError, httpx.InvalidURL):
        raise UsageError(f"The proxy `{proxy}` is not an http, https or socks5 address.") from None
    if is_loopback(url.host) and not is_loopback(proxy_host):  # Another machine cannot reach this one's loopback.
        return None
    if has_secret and url.scheme == "http":
        raise UsageError(
            f"The key or password for {url.host} would reach the proxy unencrypted. "
            f"Use `https://`, or add {url.host} to `NO_PROXY`."
        )
    return proxy


def check_proxy(address: str, *, has_key: bool = False) -> None:
    """For a library that finds the proxy itself: refuses an address whose login, query or key it could read."""
    bare, login = split_login(address)
    url = httpx.URL(bare)
    proxy_for(url, has_secret=has_key or bool(login or url.query))
