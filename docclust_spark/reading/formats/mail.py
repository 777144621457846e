"""Mail and news messages: the subject and the body. Other headers are there only for --keep and the like."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from docclust_spark.reading.decoding import declared, decode, detect
from docclust_spark.reading.fields import named
from docclust_spark.reading.records import Item, Record, Reject, Roles
from docclust_spark.reading.source import Source

if TYPE_CHECKING:
    from email.message import Message

ROLES = Roles(title="subject", text=("body",))

_HEADERS = re.compile(rb"(?:From [^\n]*\n)?(?:[!-9;-~]++[ \t]*+:[^\n]*+\n?|[ \t][^\n]++\n)*+")
_NOT_PLAIN = re.compile(rb"\ncontent-t(?:ype:\s*+(?!text/plain(?![^:]*delsp))|ransfer-encoding:\s*+(?![78]bit|binary))")
_CHARSET = re.compile(rb"""\ncontent-type:[^:]*?charset\s*=\s*["']?([\w.-]+)""")
_QUOTE = re.compile(
    r"^(?:.{0,200}(?:wrote|writes|said|says|schrieb.{0,80}|écrit ?|escribió):[ \t]*\n+)?(?:[ \t]*\|?>.*\n?)+", re.M
)
_ORIGINAL = re.compile(
    r"^(?:[ \t]*-{2,} ?Original Message ?-{2,}|(?:_{10,}\n+)?From: .*\n(?:Sent|Date): )", re.M | re.I
)


def read(source: Source) -> Iterator[Item]:
    yield record_of(None, source.whole(), source)


def record_of(position: int | None, data: bytes, source: Source) -> Item:
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    data = data.lstrip(b"\n")
    if data[:1].isspace():  # the tail of a header that was cut off
        data = re.sub(rb"\A(?:[ \t].*\n)+(?=[!-9;-~]+:)", b"", data)
    end = _HEADERS.match(data).end()  # type: ignore[union-attr]
    headers = b"\n" + data[:end]
    lowered = headers.lower()
    charset, damage = None, None
    if _NOT_PLAIN.search(lowered):
        body, charset, damage = _mime_body(data, source)
    else:  # most of the email package's time would go into headers that nobody asked for
        if label := _CHARSET.search(lowered):
            charset = declared(label[1].decode())
        body = decode(data[end:], source.encoding or charset)
    if damage:
        return Reject(position, "damaged message", damage)
    if source.settings.drop_quotes:
        body = _QUOTE.sub("", _ORIGINAL.split(body, maxsplit=1)[0])
    fields: dict[str, Any] = {"body": body.strip(), "other headers": None}
    for name, pattern in _header_patterns(source.wanted):
        if found := pattern.search(lowered):
            fields[name] = _header_text(headers[found.start(1) : found.end(1)], source.encoding, charset)
    return Record(position, fields, ROLES)


@lru_cache
def _header_patterns(wanted: Roles) -> list[tuple[str, re.Pattern[bytes]]]:
    names = {"subject", *(name.lower().replace("_", "-") for name in named(wanted))} - {"body", "folder"}
    return [(n, re.compile(rb"\n%s[ \t]*:(.*(?:\n[ \t].*)*)" % re.escape(n.encode()))) for n in sorted(names)]


def _header_text(value: bytes, encoding: str | None, body_charset: str | None) -> str:
    if not (encoding or value.isascii()) and detect(value) != "utf-8":  # before RFC 6532, raw bytes followed the body
        encoding = body_charset
    text = " ".join(decode(value, encoding).split())
    if "=?" in text:
        from email.policy import default

        text = str(default.header_factory("subject", text[:10_000])) + text[10_000:]
    return text.encode(errors="replace").decode()


def _mime_body(data: bytes, source: Source) -> tuple[str, str | None, str | None]:
    """The text, the charset of its first part, and what is wrong with the message if that cost text."""
    from email import message_from_bytes

    message = message_from_bytes(data)
    parts = list(_text_parts(message))
    texts = [_part_text(part, source) for part in parts]
    defects = {type(defect).__name__ for part in (message, *parts) for defect in part.defects}
    damage = None
    if "InvalidBase64LengthDefect" in defects:
        damage = "its base64 text is cut short"
    elif not parts and message.get_content_maintype() == "multipart" and not message.is_multipart():
        damage = "its parts are not where its boundary says"
    elif message.get_content_type() in ("multipart/encrypted", "application/pkcs7-mime"):
        damage = "it is encrypted"
    return "\n\n".join(filter(None, texts)), declared(parts[0].get_content_charset()) if parts else None, damage


def _text_parts(part: "Message") -> Iterator["Message"]:
    """What a mail client shows: no attachment, and one of a set of alternatives."""
    if part.get_content_maintype() == "text":
        if part.get_content_subtype() in ("plain", "html", "enriched", "markdown"):
            yield part
    elif part.is_multipart():
        children: Any = part.get_payload()
        shown = [c for c in children if c.get_content_disposition() != "attachment" and not _is_file(c, children)]
        choices = [list(_text_parts(child)) for child in shown]
        if part.get_content_subtype() in ("alternative", "related"):
            filled = [choice for choice in choices if any(str(p.get_payload()).strip() for p in choice)]
            if part.get_content_subtype() == "alternative":
                filled.sort(key=lambda choice: choice[0].get_content_subtype() != "plain")
            choices = filled[:1]
        for choice in choices:
            yield from choice


def _is_file(part: "Message", siblings: list["Message"]) -> bool:
    return part is not siblings[0] and bool(part.get_filename())


def _part_text(part: "Message", source: Source) -> str:
    data: Any = part.get_payload(decode=True)
    encoding = source.encoding or declared(part.get_content_charset())
    if part.get_content_subtype() == "html":
        from docclust_spark.reading.formats.html import page_fields

        return str(page_fields(data, encoding)["text"])
    text = decode(data, encoding).strip()
    return text.replace(" \n", "") if str(part.get_param("delsp")).lower() == "yes" else text
