"""Proxies, VPNs and passwords. The proxy is a loopback site, and no name is looked up."""

import socket

import httpx
import pytest

import leadrope
from leadrope.errors import LeadropeError, ModelError, UsageError
from leadrope.models import resolve
from leadrope.passwords import split_login, without_passwords
from leadrope.sources.web.addresses import Private
from leadrope.sources.web.fetch import Fetcher
from leadrope.sources.web.logins import Logins
from leadrope.sources.web.rate_limit import Unavailable
from leadrope.sources.web.search import Ddgs
from leadrope.system import networks

DNS = {"public.example": "93.184.216.34", "inner.example": "10.0.0.7", "vpn.example": "198.18.0.9"}


@pytest.fixture(autouse=True)
def dns(monkeypatch):
    real = socket.getaddrinfo

    def look_up(host, port, *more, **options):
        if port is not None:  # To connect.
            assert host == "127.0.0.1"
        return real(DNS.get(host, host), port, *more, **options | {"flags": socket.AI_NUMERICHOST})

    monkeypatch.setattr(socket, "getaddrinfo", look_up)


@pytest.fixture
def proxy(site, monkeypatch):
    for name in ("http_proxy", "https_proxy"):
        monkeypatch.setenv(name, site.url)
    return site


@pytest.mark.parametrize("host", ["public.example", "only-the-proxy-knows.example", "vpn.example"])
def test_pages_go_through_the_proxy(proxy, host):
    proxy.routes[f"http://{host}/a"] = "Hello"
    assert Fetcher(gap=0).get(f"http://{host}/a").body == b"Hello"
    with pytest.raises(Unavailable):
        Fetcher().get(f"https://{host}/a")
    assert (proxy.requests[-1].command, proxy.requests[-1].path) == ("CONNECT", f"{host}:443")


@pytest.mark.parametrize("host", ["inner.example", "10.0.0.7", "2130706433", "198.18.0.9", "intranet", "nas.local"])
def test_the_guard_holds_behind_a_proxy(proxy, host):
    proxy.routes["http://public.example/"] = lambda request: request.reply("", 302, location=f"http://{host}/")
    with pytest.raises(Private):
        Fetcher(gap=0).get("http://public.example/")
    assert all("public.example" in request.path for request in proxy.requests)


def test_a_search_goes_through_the_proxy(proxy):
    with pytest.raises(Unavailable):
        Ddgs("duckduckgo").search("rope", news=False)
    assert proxy.requests[0].command == "CONNECT"


def test_no_proxy_and_this_machine_are_reached_directly(monkeypatch):
    monkeypatch.setenv("http_proxy", "proxy.example:3128")
    monkeypatch.setenv("no_proxy", ".corp.example")
    urls = map(httpx.URL, ["http://a.example", "http://wiki.corp.example", "http://localhost:8080"])
    assert list(map(networks.proxy_for, urls)) == ["http://proxy.example:3128", None, None]


def test_a_models_server_is_behind_the_proxy_and_no_secret_reaches_that_in_clear(proxy, monkeypatch, tmp_path):
    monkeypatch.setenv("LEADROPE_CACHE", str(tmp_path))
    proxy.routes["http://inner.example/v1/models"] = '{"data": [{"id": "a"}]}'
    assert leadrope.load("http://inner.example").backend.name == "a"
    proxy.requests.clear()
    monkeypatch.setenv("LEADROPE_API_KEY", "hunter2")
    for attempt in (
        lambda: leadrope.load("http://inner.example"),
        lambda: resolve("http://ann:hunter2@public.example/a.gguf"),
        lambda: Fetcher().get("http://public.example/", logins=Logins(["http://ann:hunter2@public.example"])),
    ):
        with pytest.raises(UsageError, match="reach the proxy unencrypted"):
            attempt()
    assert not proxy.requests


def test_behind_a_vpn_a_name_is_on_the_internet_and_an_address_is_not(monkeypatch):
    hosts = ["vpn.example", "198.18.0.9", "router.lan"]
    assert [networks.is_on_the_internet(host, ["198.18.0.9"]) for host in hosts] == [True, False, False]
    monkeypatch.setenv("LEADROPE_API_KEY", "hunter2")
    with pytest.raises(ModelError, match="would cross the internet"):
        leadrope.load("http://vpn.example")


@pytest.mark.parametrize("password", ["secret", "p@ss", "p%40ss", "a/b#c", ""])
def test_a_password_is_taken_out_however_it_is_typed(password):
    url = f"https://ann:{password}@a.example:81/x?to=b@c.example"
    assert (
        split_login(url)[0]
        == without_passwords(url)
        == str(LeadropeError(url))
        == "https://a.example:81/x?to=b@c.example"
    )


@pytest.mark.parametrize(
    "text",
    [
        "https://a.example:81/@ann",
        "https://a.example/?to=a:b@c",
        "ssh://git@a.example",
        "http://[::1]:80/@a",
        "http://a.example:80, b@c.example",
    ],
)
def test_what_is_no_password_stays(text):
    assert without_passwords(text) == text


def test_a_password_may_have_a_blank():
    assert split_login("http://ann:two words@a.example/")[0] == "http://a.example/"


def test_a_download_names_neither_its_password_nor_its_token(site, monkeypatch, tmp_path):
    monkeypatch.setenv("LEADROPE_CACHE", str(tmp_path))
    with pytest.raises(ModelError, match="HTTP 404") as raised:
        resolve(site.url.replace("//", "//ann:hunter2@") + "/a.gguf?token=hunter2")
    assert "hunter2" not in str(raised.value) and site.requests[0].headers["authorization"] == "Basic YW5uOmh1bnRlcjI="
