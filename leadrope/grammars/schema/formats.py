"""The string formats that are enforced, as patterns for the whole string. Others are only annotations."""

_YEAR = "(?:[1-9][0-9]{3}|0[1-9][0-9]{2}|00[1-9][0-9]|000[1-9])"
_FOURTH = "(?:0[48]|[2468][048]|[13579][26])"
_DATE = (
    f"(?:{_YEAR}-(?:(?:0[1-9]|1[0-2])-(?:0[1-9]|1[0-9]|2[0-8])|(?:0[13-9]|1[0-2])-(?:29|30)|(?:0[13578]|1[02])-31)"
    f"|(?:[0-9]{{2}}{_FOURTH}|{_FOURTH}00)-02-29)"
)
_MINUTE = "(?:[01][0-9]|2[0-3]):[0-5][0-9]"
_TIME = rf"{_MINUTE}:[0-5][0-9](?:\.[0-9]{{1,9}})?"
_OFFSET = f"(?:Z|[+-]{_MINUTE})"

_N = "[0-9]{1,6}"
_CLOCK = f"T(?:{_N}H(?:{_N}M)?(?:{_N}S)?|{_N}M(?:{_N}S)?|{_N}S)"
_CALENDAR = f"(?:{_N}Y(?:{_N}M)?(?:{_N}D)?|{_N}M(?:{_N}D)?|{_N}D)"

_HEX = "[0-9a-fA-F]"
_OCTET = "(?:25[0-5]|2[0-4][0-9]|1[0-9]{2}|[1-9]?[0-9])"
_IPV4 = rf"{_OCTET}(?:\.{_OCTET}){{3}}"
_GROUP = f"{_HEX}{{1,4}}"


def _groups(least: int, most: int) -> str:
    some = f"{_GROUP}(?::{_GROUP}){{{max(least - 1, 0)},{most - 1}}}" if most else ""
    return some if least else f"(?:{some})?"


_IPV6 = "|".join(
    [_groups(8, 8), f"::(?:[fF]{{4}}:)?{_IPV4}", *(f"{_groups(n, n)}::{_groups(0, 7 - n)}" for n in range(8))]
)

_LABEL = "[a-zA-Z0-9](?:[a-zA-Z0-9-]{0,61}[a-zA-Z0-9])?"
_DOMAIN = rf"(?:{_LABEL}\.)+[a-zA-Z]{{2,24}}"
_ATOM = "[a-zA-Z0-9!#$%&'*+/=?^_`{|}~-]+"


def _uri_text(extra: str) -> str:
    return f"(?:[a-zA-Z0-9._~!$&'()*+,;={extra}-]|%{_HEX}{_HEX})"


_QUERY = rf"(?:\?{_uri_text(':@/?')}*)?(?:#{_uri_text(':@/?')}*)?"
_PATH = f"(?:/{_uri_text(':@/')}*)?"
_AUTHORITY = rf"//(?:{_uri_text(':')}*@)?(?:\[[0-9a-fA-F:.]+\]|{_uri_text('')}*)(?::[0-9]*)?"
_SCHEME = "[a-zA-Z][a-zA-Z0-9+.-]*:"
_URI = f"{_SCHEME}(?:{_AUTHORITY}{_PATH}|/?(?:{_uri_text(':@')}{_uri_text(':@/')}*)?){_QUERY}"

FORMATS = {
    "date": _DATE,
    "time": _TIME + _OFFSET,
    "date-time": f"{_DATE}T{_TIME}{_OFFSET}",
    "duration": f"P(?:{_CALENDAR}(?:{_CLOCK})?|{_CLOCK}|{_N}W)",
    "uuid": f"{_HEX}{{8}}(?:-{_HEX}{{4}}){{3}}-{_HEX}{{12}}",
    "email": rf"{_ATOM}(?:\.{_ATOM})*@{_DOMAIN}",
    "hostname": rf"{_LABEL}(?:\.{_LABEL})*",
    "ipv4": _IPV4,
    "ipv6": _IPV6,
    "uri": _URI,
    "uri-reference": f"{_URI}|(?:{_AUTHORITY}|{_uri_text('@')}*){_PATH}{_QUERY}",
    # The rest are for Python's types, to which the standard formats do not quite correspond.
    "iso-time": f"{_TIME}{_OFFSET}?",
    "iso-date-time": f"{_DATE}T{_TIME}{_OFFSET}?",
    "date-time-local": f"{_DATE}T{_TIME}",
    "http-url": f"https?://(?:{_DOMAIN}|localhost|{_IPV4})(?::[0-9]{{1,5}})?{_PATH}{_QUERY}",
    **{
        f"uuid{version}": f"{_HEX}{{8}}-{_HEX}{{4}}-{version}{_HEX}{{3}}-[89abAB]{_HEX}{{3}}-{_HEX}{{12}}"
        for version in range(1, 9)
    },
}

# A span of the text at hand. See `leadrope.Quote`.
QUOTE = "quote"
