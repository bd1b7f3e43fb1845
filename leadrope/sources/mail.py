"""A saved e-mail, with its attachments."""

import email.policy
from collections.abc import Callable
from email.headerregistry import BaseHeader, HeaderRegistry, UnstructuredHeader
from email.message import EmailMessage
from typing import Any, cast
from urllib.parse import quote, unquote

from leadrope.sources.decoding import page_text
from leadrope.sources.document import Parts, Unreadable, check_length
from leadrope.sources.html import visible_text

_HEADERS = ("From", "To", "Cc", "Date")
_ATTACHMENT = "#attachment="
# The parser's time grows with the lines times their depth, and its memory with the square of a header's length.
_MAX_PARTS, _MAX_DEPTH, _MAX_LINES, _MAX_HEADER = 300, 50, 1_000_000, 20_000

Read = Callable[[str, bytes], Parts]
"""Gives the text of a file with this name and content."""


class _Headers(HeaderRegistry):
    def __init__(self) -> None:
        super().__init__()
        # Addresses are only shown, and the parser for them fails on many that real programs write.
        for name in ("from", "to", "cc"):
            self.map_to_type(name, UnstructuredHeader)  # type: ignore[arg-type]

    def __call__(self, name: str, value: Any) -> BaseHeader:
        return super().__call__(name, value[:_MAX_HEADER])


class _Part(EmailMessage):
    """Stops the parser at the first part that is beyond a limit."""

    parents: tuple["_Part", ...] = ()
    count = 0

    def attach(self, payload: Any) -> None:
        parents = payload.parents = (*self.parents, self)
        parents[0].count += 1
        if parents[0].count > _MAX_PARTS:
            raise Unreadable(f"it has over {_MAX_PARTS} parts and attachments")
        if len(parents) > _MAX_DEPTH:
            raise Unreadable(f"its parts are nested over {_MAX_DEPTH} deep")
        super().attach(payload)


_POLICY = email.policy.default.clone(header_factory=_Headers(), message_factory=_Part)


def read_mail(data: bytes, read: Read) -> Parts:
    if max(data.count(b"\n"), data.count(b"\r")) > _MAX_LINES:
        raise Unreadable(f"it has over {_MAX_LINES:,} lines")
    message, length = email.message_from_bytes(data, policy=_POLICY), 0
    if not message.keys():
        raise Unreadable("it is not an e-mail")

    def read_within_limit(name: str, content: bytes) -> Parts:
        """The attachments share one limit, since each may unpack to a thousand times its size."""
        nonlocal length
        check_length(length)
        parts = read(name, content)
        check_length(length := length + sum(map(len, parts.values())))
        return parts

    return _parts(message, read_within_limit)


def unread_attachments(parts: Parts) -> str:
    unread = (part for part, text in parts.items() if part.startswith(_ATTACHMENT) and not text)
    names = dict.fromkeys(unquote(part.removeprefix(_ATTACHMENT).partition("&")[0]) for part in unread)
    return f"there is an attachment that gave no text ({', '.join(names)})" if names else ""


def _parts(message: EmailMessage, read: Read) -> Parts:
    body, headers = message.get_body(("html", "plain")), [name for name in _HEADERS if message[name]]
    if message.get_content_maintype() == "multipart" and not message.is_multipart():  # Its boundary is missing.
        body = message
    envelope = "\n".join(f"{name}: {message[name]}" for name in headers)
    parts = {"": f"# {message['Subject'] or 'No subject'}\n\n{envelope}\n\n{_text(body) if body else ''}"}
    for number, attachment in enumerate(_attachments(message, body), 1):
        name = attachment.get_filename() or ""
        try:
            if attachment.get_content_type() == "message/rfc822":
                inner = _parts(attachment.get_content(), read)
            elif not name:
                inner = {"": _text(attachment)}
            else:
                inner = read(name, _content(attachment))
        except Unreadable:
            inner = {"": ""}
        key = _ATTACHMENT + quote(name or str(number), safe=" ")
        key += f"&number={number}" * any(known.startswith(key) for known in parts)
        parts |= {key + part.replace("#", "&"): text for part, text in inner.items()}
    return parts


def _attachments(message: EmailMessage, body: object) -> list[EmailMessage]:
    """At any depth. Other versions of the body are none, and nor are the pictures that it shows."""
    if message.get_content_maintype() != "multipart" or not message.is_multipart():
        is_text, name = message.get_content_maintype() == "text", message.get_filename()
        is_shown = (
            message.get_content_maintype() == "image" and bool(message["Content-ID"]) and not message.is_attachment()
        )
        is_wanted = (name and not is_shown) or is_text or message.get_content_type() == "message/rfc822"
        return [message] if is_wanted and message is not body else []
    found = [one for part in message.iter_parts() for one in _attachments(cast(EmailMessage, part), body)]
    return [one for one in found if one.get_filename()] if message.get_content_subtype() == "alternative" else found


def _text(part: email.message.MIMEPart) -> str:
    if not (content := _content(part)).strip():
        return ""
    text = page_text(content, str(part["Content-Type"] or "")).replace("\r\n", "\n")
    return visible_text(text) if part.get_content_subtype() == "html" else text


def _content(part: email.message.MIMEPart) -> bytes:
    return cast(bytes, part.get_payload(decode=True) or b"")
