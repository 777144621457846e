"""Word documents: paragraphs, tables, text boxes and notes, as they read with tracked changes accepted."""

from collections.abc import Iterator
from zipfile import ZipFile

from docx.opc.part import PartFactory
from docx.oxml import parse_xml
from docx.oxml.ns import qn
from docx.package import Package
from docx.parts.document import DocumentPart
from lxml import etree

from docclust_spark.reading import limits
from docclust_spark.reading.markup import Element
from docclust_spark.reading.records import TITLE_AND_TEXT, Item, Record, Unreadable, over_limit
from docclust_spark.reading.source import Source

PartFactory.part_type_for["application/vnd.ms-word.document.macroEnabled.main+xml"] = DocumentPart  # .docm

_TEXTS = (qn("w:t"), qn("m:t"))
_MARKS = {qn("w:p"): "\n", qn("w:br"): "\n", qn("w:cr"): "\n", qn("w:tab"): "\t", qn("w:noBreakHyphen"): "-"}
_REPEATS = ("{*}Fallback", qn("w:moveFrom"), qn("w:pPr"))  # a text box's twin, moved text, tab stops


def read(source: Source) -> Iterator[Item]:
    with ZipFile(source.seekable()) as archive:
        if sum(info.file_size for info in archive.infolist() if info.filename.endswith(".xml")) > limits.DOCUMENT:
            raise over_limit()
    document = Package.open(source.seekable()).main_document_part
    if not isinstance(document, DocumentPart):
        raise Unreadable("unsupported format", "it is no Word document; convert it to DOCX")
    related = [link.target_part for link in document.rels.values() if link.reltype.endswith("notes")]
    trees = [document.element.body, *(parse_xml(part.blob) for part in related)]
    text = "\n".join(filter(None, map(str.strip, "".join(map(_text, trees)).split("\n"))))
    title = document.core_properties.title
    yield Record(None, {"title": title if title not in ("", "Word Document") else None, "text": text}, TITLE_AND_TEXT)


def _text(tree: Element) -> str:
    etree.strip_elements(tree, *_REPEATS)
    events = etree.iterwalk(tree, events=("start", "end"), tag=(*_TEXTS, *_MARKS))
    return "".join(
        (element.text or "") if element.tag in _TEXTS else _MARKS[element.tag]
        for event, element in events
        if event == "start" or element.tag == qn("w:p")
    )
