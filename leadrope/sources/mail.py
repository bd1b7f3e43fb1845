"""A saved e-mail, with its attachments."""

import email.policy
from collections.abc import Callable
from email.headerregistry import HeaderRegistry, UnstructuredHeader
from email.message import EmailMessage
from typing import cast
from urllib.parse import quote, unquote

from leadrope.sources.decoding import page_text
from leadrope.sources.document import Parts, Unreadable
from leadrope.sources.html import visible_text

_HEADERS = ("From", "To", "Cc", "Date")
_ATTACHMENT = "#attachment="
_MAX_ATTACHMENTS = 100
# Addresses are only shown, and the parser for them fails on many that real programs write.
_TEXT_HEADERS = HeaderRegistry()
for _name in ("from", "to", "cc"):
    _TEXT_HEADERS.map_to_type(_name, UnstructuredHeader)  # type: ignore[arg-type]
_POLICY = email.policy.default.clone(header_factory=_TEXT_HEADERS)

Read = Callable[[str, bytes], Parts]
"""Gives the text of a file with this name and content."""


def read_mail(data: bytes, read: Read) -> Parts:
    try:
        message = email.message_from_bytes(data, policy=_POLICY)
        if not message.keys():
            raise Unreadable("it is not an e-mail")
        if sum(1 for _ in message.walk()) > 3 * _MAX_ATTACHMENTS:
            raise Unreadable(f"it has over {_MAX_ATTACHMENTS} attachments")
        return _parts(message, read)
    except RecursionError:
        raise Unreadable("its parts are too deeply nested") from None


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
