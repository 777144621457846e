"""Word documents: paragraphs, tables, text boxes and notes, as they read with tracked changes accepted."""

from collections.abc import Iterator

import docx
from docx.oxml import parse_xml
from docx.oxml.ns import qn
from lxml import etree

from docclust_spark.reading.formats.html import ROLES
from docclust_spark.reading.markup import Element
from docclust_spark.reading.records import Item, Record, Unreadable
from docclust_spark.reading.source import Source

_TEXTS = (qn("w:t"), qn("m:t"))
_MARKS = {qn("w:p"): "\n", qn("w:br"): "\n", qn("w:cr"): "\n", qn("w:tab"): "\t", qn("w:noBreakHyphen"): "-"}
_REPEATS = ("{*}Fallback", qn("w:moveFrom"), qn("w:pPr"))  # a text box's twin, moved text, tab stops


def read(source: Source) -> Iterator[Item]:
    if source.head.startswith(b"\xd0\xcf\x11\xe0"):
        raise Unreadable("encrypted", "or else in the format of Word 97; save it as DOCX with no password")
    document = docx.Document(source.seekable())
    related = [link.target_part for link in document.part.rels.values() if link.reltype.endswith("notes")]
    trees = [document.element.body, *(parse_xml(part.blob) for part in related)]
    text = "\n".join(filter(None, map(str.strip, "".join(map(_text, trees)).split("\n"))))
    title = document.core_properties.title
    yield Record(None, {"title": title if title not in ("", "Word Document") else None, "text": text}, ROLES)


def _text(tree: Element) -> str:
    etree.strip_elements(tree, *_REPEATS)
    events = etree.iterwalk(tree, events=("start", "end"), tag=(*_TEXTS, *_MARKS))
    return "".join(
        (element.text or "") if element.tag in _TEXTS else _MARKS[element.tag]
        for event, element in events
        if event == "start" or element.tag == qn("w:p")
    )
