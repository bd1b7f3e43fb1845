"""Takes the user name and password out of an address, so that the rest can be shown and stored."""

import re
from base64 import b64encode
from urllib.parse import unquote_to_bytes

# People do not escape passwords, so one may hold `@`, `/` or `#`. Digits alone after the colon are a port.
_USER_AND_PASSWORD = r'[^\s/?#:\["]{0,256}:(?:[^\s/?#"]{0,1024}|(?!\d*[/?#])[^\s@"]{0,1024})'
_IN_TEXT = re.compile(rf"(?<=://){_USER_AND_PASSWORD}@")
_IN_ADDRESS = re.compile(rf"(?P<scheme>https?://)(?P<login>{_USER_AND_PASSWORD}|[^\s/?#]+)@", re.IGNORECASE)
_WITH_BLANKS = re.compile(r"(?P<scheme>https?://)(?P<login>[^/?#]+)@", re.IGNORECASE)
_WITH_HOST = re.compile(rf"{_IN_ADDRESS.pattern}(?:\[[\w:]+\]|[\w.-]+)(?::\d+)?", re.IGNORECASE)


def without_passwords(text: str) -> str:
    return _IN_TEXT.sub("", text)


def logins_in(text: str) -> list[str]:
    """The web addresses that have a login, each as far as its host and port."""
    return [found[0].rstrip(".") for found in _WITH_HOST.finditer(text)]


def without_logins(text: str) -> str:
    """Only web addresses lose theirs."""
    return _IN_ADDRESS.sub(r"\g<scheme>", text)


def split_login(url: str) -> tuple[str, str]:
    """The address alone, and the `Authorization` header for its login, if it had one. A lone name may be a token."""
    if not (found := _IN_ADDRESS.match(url) or _WITH_BLANKS.match(url)):
        return url, ""
    user, _, password = found["login"].partition(":")
    return found["scheme"] + url[found.end() :], f"Basic {b64encode(unquote_to_bytes(f'{user}:{password}')).decode()}"
